"""The real commands on real measurements."""

from dataclasses import replace
from statistics import fmean

import pytest

from scripts import accuracy
from scripts.build_profiles import import_and_build, write_reference
from scripts.machines import MACHINES
from tests.support import needs
from tests.support.bundled import imported
from tests.support.commands import cli
from wattprint_models.profiles.profile import profile_data, read_profile
from wattprint_models.profiles.registry import shipped_folder

pytestmark = pytest.mark.heavy

# The best of a simpler fit (weighted least squares, negative terms dropped), by accuracy.ROWS.
SIMPLER_FIT = (0.245, 0.248, 0.039, 0.014, 0.122, 0.132, 0.053, 0.020, 0.070, 0.069)


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory):
    """The folder of the rebuilt profiles, and what each build printed."""
    data, folder = needs.shared("cpu").parent, tmp_path_factory.mktemp("profiles")
    builds = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WATTPRINT_HOME", str(folder / "home"))
        for machine in MACHINES:
            builds[machine.name] = import_and_build(machine, data, folder / f"{machine.name}.toml")
            write_reference(machine, data, folder / f"{machine.name}.toml")
    return folder, builds


def flat(data, path=""):
    if not isinstance(data, dict | list):
        return {path: data}
    items = data.items() if isinstance(data, dict) else enumerate(data)
    return {k: v for key, item in items for k, v in flat(item, f"{path}/{key}").items()}


def content(path):
    """All of a profile but who signed its bundles."""
    profile = read_profile(path)
    bundles = tuple(replace(bundle, signer="") for bundle in profile.bundles)
    return flat(profile_data(replace(profile, bundles=bundles)))


@pytest.mark.parametrize("name", [machine.name for machine in MACHINES if machine.shipped])
def test_a_shipped_profile_is_what_its_measurements_give(name, rebuilt):
    folder, _ = rebuilt
    new, old = (content(each / f"{name}.toml") for each in (folder, shipped_folder()))
    roughly = {
        key: pytest.approx(value, rel=1e-3, abs=0) if isinstance(value, float) else value
        for key, value in old.items()
    }
    assert new == roughly, "run `make profiles`"
    figures = f"{name}.reference.csv"
    assert (folder / figures).read_text() == (shipped_folder() / figures).read_text()


def test_no_row_is_a_point_behind_the_simpler_fit_and_the_mean_is_no_worse(rebuilt):
    best = [row.best for row in accuracy.rows(rebuilt[1])]
    assert all(ours <= other + 0.01 for ours, other in zip(best, SIMPLER_FIT, strict=True)), best
    assert fmean(best) <= fmean(SIMPLER_FIT)


def test_the_plainer_models_are_accurate_too(rebuilt):
    models = rebuilt[1]["obelix96"]["domains"]["package"]["models"]
    assert models["basic"]["held_out_error"] <= 0.045
    assert models["time"]["held_out_error"] <= 0.06


def test_the_intervals_cover_what_they_promise(rebuilt):
    rows = accuracy.rows(rebuilt[1])
    assert accuracy.misses(rows) == []
    assert len(accuracy.misses([replace(row, coverage=0.7) for row in rows])) == len(rows) + 1
    for built in rebuilt[1].values():
        for domain in built["domains"].values():
            assert min(model["coverage"] for model in domain["models"].values()) >= 0.8


def test_the_manual_holds_todays_table(rebuilt):
    page = (needs.ROOT / "docs" / "method.md").read_text(encoding="utf-8")
    assert accuracy.table(accuracy.rows(rebuilt[1])) in page, "paste in `make accuracy`"


def test_broken_counters_give_a_good_time_model_and_say_why_there_is_no_other(tmp_path):
    bundle = imported("energy-languages/broken-counters.csv", tmp_path)
    built = cli("modeller", "build", bundle, "--out", tmp_path / "out.toml", "--json").json()
    assert [list(domain["models"]) for domain in built["domains"].values()] == [["time"], ["time"]]
    assert "missed the program" in built["notes"][0]
    error = built["domains"]["package"]["models"]["time"]["held_out_error"]
    assert error < min(0.1, built["baselines"]["package"]["constant_power"] / 2)
