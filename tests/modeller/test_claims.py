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
def test_a_run_of_absurd_magnitude_is_left_out_by_every_command(tmp_path, field, name, value):
    sound = runs()
    clean = bundle(tmp_path / "clean.bundle", sound)
    path = bundle(tmp_path / "box.bundle", [*sound, replace(sound[0], **{field: {name: value}})])
    build = ("build", "--out", tmp_path / "p.toml", "--method")
    methods = [(*build, method) for method in ("thesis", "knn")]
    check = ("check", built(clean), "--against")
    for command in (*methods, ["rank"], ["ops"], ["additivity"], check):
        outcome = cli("modeller", *command, path)
        assert outcome.status == cli("modeller", *command, clean).status
        assert outcome.status == 2 or f"run 33: {name}" in outcome.err
    found, expected = (
        cli("modeller", *build, "default", "--json", b).json() for b in (path, clean)
    )
    assert (found["domains"], len(found["dropped"])) == (expected["domains"], 1)
    assert "runs_impossible" in found["warning_codes"]


def test_a_build_is_refused_if_absurd_runs_leave_too_little(tmp_path):
    path = bundle(tmp_path / "box.bundle", runs(watts=lambda load, dice: 1e40))
    outcome = cli("modeller", "build", path, "--out", tmp_path / "p.toml")
    assert outcome.status == 2
    assert "32 runs were impossible" in outcome.err


def test_an_absurd_count_in_a_csv_is_left_out_and_named(tmp_path):
    text = "event,a,b,a_then_b\nloads,1e-320,1e300,5\nstores,2,3,5\n"
    (path := tmp_path / "counts.csv").write_text(text)
    found = cli("modeller", "additivity", path, "--json").json()
    assert found["results"]["stores"]["error"] == 0
    assert "2. The first is 1e-320 in row 2" in found["warnings"][0]
