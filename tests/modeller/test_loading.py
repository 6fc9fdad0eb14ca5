import pytest

from tests.support.commands import cli
from tests.support.notices import codes
from wattprint_core.formats.bundle import Bundle
from wattprint_core.formats.envelope import write_bundle
from wattprint_core.machine import Machine
from wattprint_core.run import Run
from wattprint_modeller.additivity.verdicts import examine
from wattprint_modeller.prepare.load_bundles import load_bundles


def collected(path, a_steps, **plan):
    def run(workload, steps, **tags):
        features = {"wall_s": steps / 10, "instructions": steps * 1e9}
        return Run(workload, features, {"package": 3.0 * steps}, tags={"variant": workload, **tags})

    runs = [run("a", a_steps), run("b", 20), run("a then b", a_steps + 20, first="a", second="b")]
    plan["steps"] = {"a": a_steps, "b": 20}
    write_bundle(Bundle(Machine("m"), "collected", tuple(runs * 3), plan=plan), path)
    return path


def test_variants_that_did_different_work_are_not_repeats(tmp_path):
    runs = load_bundles([collected(tmp_path / "1", 10), collected(tmp_path / "2", 30)]).runs
    assert {run.tags["variant"] for run in runs} == {
        "a (10 steps)",
        "a (30 steps)",
        "b",
        "a (10 steps) then b",
        "a (30 steps) then b",
    }
    (counter,) = examine(runs).counters
    assert (counter.spread, counter.error, counter.pairs) == (0, 0, 2)


def test_variants_that_did_the_same_work_stay_repeats(tmp_path):
    paths = [collected(tmp_path / name, 10, seed=name) for name in "12"]
    assert {run.tags["variant"] for run in load_bundles(paths).runs} == {"a", "b", "a then b"}


@pytest.mark.parametrize("replaced", [True, False])
def test_a_meter_that_may_be_simulated_is_pointed_out(tmp_path, capsys, replaced):
    path = collected(tmp_path / "runs.bundle", 10, sysfs_replaced=replaced)
    notices = load_bundles([path]).notices
    assert codes(notices) == (["meter_may_be_simulated"] if replaced else [])
    assert all("runs.bundle" in notice.text for notice in notices)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("command", ["rank", "additivity"])
def test_a_command_tells_of_such_a_meter_once(tmp_path, command):
    path = collected(tmp_path / "runs.bundle", 10, sysfs_replaced=True)
    outcome = cli("modeller", command, path, "--json")
    assert outcome.json()["warning_codes"][0] == "meter_may_be_simulated"
    assert outcome.err.count(outcome.json()["warnings"][0]) == 1
