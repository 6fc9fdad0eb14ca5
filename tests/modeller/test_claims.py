"""What the modeller says of doubtful bundles, of its own runs, and of numbers that cannot be."""

import random
from dataclasses import replace

import pytest

import wattprint
from tests.support.commands import cli
from wattprint_core.caveats import CAVEATS
from wattprint_core.formats.bundle import Bundle
from wattprint_core.formats.envelope import write_bundle
from wattprint_core.machine import Machine
from wattprint_core.run import Run


def runs(seed=0, watts=lambda load, dice: 20 + 12 * load + dice.random()):
    dice, found = random.Random(seed), []
    for number in range(32):
        load, wall_s = 0.5 + number % 8 / 2, 1.0 + number % 3
        features = {"wall_s": wall_s, "cpu_s": load * wall_s}
        found.append(Run(f"w{number % 8}", features, {"package": watts(load, dice) * wall_s}))
    return found


def bundle(path, measured, origin="imported", **plan):
    write_bundle(Bundle(Machine("box"), origin, tuple(measured), plan=plan), path)
    return path


def built(path):
    profile = path.with_suffix(".toml")
    cli("modeller", "build", path, "--out", profile, "--json").json()
    return profile


@pytest.mark.parametrize(
    ("measured", "plan", "code"),
    [
        (runs(), {"sysfs_replaced": True}, "meter_may_be_simulated"),
        (runs(), {"meter_ignores_load": True}, "meter_ignores_load"),
        (runs(watts=lambda load, dice: 30 + dice.random() / 10), {}, "meter_ignores_load"),
    ],
    ids=["simulated", "noted by the collector", "as the release wrote it"],
)
def test_a_doubt_about_the_meter_reaches_each_result_and_the_paper(tmp_path, measured, plan, code):
    profile = built(bundle(tmp_path / "box.bundle", measured, "collected", **plan))
    assert cli("estimate", "profiles", "--add", profile, "--json").json()["warning_codes"] == [code]
    result = wattprint.estimate("box", wall_s=2, cpu_s=2)
    assert (result.warning_codes, result.interval_assumed) == ((code,), True)
    assert code in wattprint.track(profile="box").start().stop().warning_codes
    assert CAVEATS[code].text in cli("estimate", "report", "--format", "paper").out


def test_a_sound_calibration_raises_no_doubt(tmp_path):
    profile = built(bundle(tmp_path / "box.bundle", runs(), "collected"))
    result = wattprint.estimate(profile, wall_s=2, cpu_s=2)
    assert (result.warnings, result.interval_assumed) == ((), False)


def test_a_check_says_when_these_are_the_runs_of_the_fit(tmp_path):
    own, other = (bundle(tmp_path / f"{seed}.bundle", runs(seed)) for seed in (0, 1))
    profile = built(own)
    for against, is_fitted in ((own, True), (other, False)):
        check = ("modeller", "check", profile, "--against", against)
        assert cli(*check, "--json").json()["profiles"][0]["fitted_to_these_runs"] is is_fitted
        out = cli(*check).out
        assert ("the runs that the profile was fitted to" in out) is is_fitted
        assert out.startswith("Passed: box is off by ") is not is_fitted


def test_random_joules_do_not_simply_pass(tmp_path):
    path = bundle(tmp_path / "box.bundle", runs(watts=lambda _, dice: 10 ** dice.uniform(0, 3)))
    check = ("modeller", "check", built(path), "--against", path)
    assert cli(*check, "--json").json()["profiles"][0]["rough"]
    out = cli(*check).out
    assert out.startswith("Within the threshold, but rough: box is off by ")
    assert ("Passed" in out, " ok" in out) == (False, False)


@pytest.mark.parametrize("value", [1e-300, 5e-324, 1e300])
@pytest.mark.parametrize(
    ("field", "name"), [("energy_j", "package"), ("features", "cpu_s"), ("conditions", "nodes")]
)
def test_an_absurd_magnitude_is_one_line_in_every_command(tmp_path, field, name, value):
    *sound, last = runs()
    path = bundle(tmp_path / "box.bundle", [*sound, replace(last, **{field: {name: value}})])
    build = ("build", "--out", tmp_path / "p.toml", "--method")
    methods = [(*build, method) for method in ("default", "thesis", "knn")]
    for command in (*methods, ["rank"], ["ops"], ["additivity"], ["check", "--against"]):
        outcome = cli("modeller", *command, path)
        assert (outcome.status, outcome.err.count("\n")) == (2, 1)
        assert f"run 32: {name}" in outcome.err


def test_an_absurd_count_in_a_csv_is_named_by_its_cell(tmp_path):
    (path := tmp_path / "counts.csv").write_text("event,a,b,a_then_b\nloads,1e-320,1e-320,5\n")
    outcome = cli("modeller", "additivity", path)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert "1e-320" in outcome.err
