import base64
import json
from dataclasses import replace

import pytest

from tests.support.commands import cli
from tests.support.synthetic import linear, synthetic_runs, with_energy
from wattprint_core.formats.bundle import Bundle, Sensors
from wattprint_core.formats.envelope import write_bundle
from wattprint_core.machine import Machine
from wattprint_core.run import Run
from wattprint_models.profiles.profile import read_profile
from wattprint_models.profiles.registry import find_profile


@pytest.fixture
def bundle(tmp_path):
    def write(name="one", runs=None, machine=None, **sensors):
        runs = tuple(runs or synthetic_runs())
        content = Bundle(machine or Machine("bench"), "imported", runs, Sensors(**sensors))
        write_bundle(content, tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.toml"


def test_build_prints_each_model_beside_the_baselines(bundle, out):
    runs = synthetic_runs(lambda f: {"package": linear(f), "dram": f["wall_s"]}, counters="a")
    runs.append(with_energy(runs[5], 4))
    result = cli("modeller", "build", bundle(runs=runs), "--out", out)
    assert result.status == 0
    assert result.out.startswith("bench: package + dram is off by ")
    for text in ("time", "ins-cyc", "constant power", "plain OLS", "total"):
        assert text in result.out
    assert f"run {len(runs)} (w1, package)" in result.err


def test_an_input_that_got_no_weight_is_named_and_idle_is_not_blamed(bundle, out):
    runs = [
        Run(f"w{w}", {"instructions": (1 + w) * 1e9 * n, "cycles": 2e9 * n}, {"package": 8.0 * n})
        for w in range(4)
        for n in range(1, 9)
    ]
    runs += [Run("idle", {"instructions": 1e6, "cycles": 1e6}, {"package": 5.0})] * 8
    result = cli("modeller", "build", bundle(runs=runs), "--out", out)
    assert "package ins-cyc: the fit gave no weight to instructions\n" in result.out
    assert "warning" not in result.err


def test_json_gives_the_figures_that_the_profile_holds(bundle, out):
    result = cli("modeller", "build", bundle(), "--out", out, "--json").json()
    model = read_profile(out).domains["package"].linear_models["time"]
    printed = result["domains"]["package"]["models"]["time"]
    assert printed["coefficients"] == model.coefficients
    assert printed["held_out_error"] == model.held_out_error < model.max_error
    assert result["baselines"]["package"]["constant_power"] > 10 * model.held_out_error


def test_install_makes_the_profile_known_by_its_name(bundle, out):
    assert cli("modeller", "build", bundle(), "--out", out, "--name", "Rack 7", "--install").out
    assert find_profile("rack 7") == read_profile(out)


def test_bundles_merge_whatever_their_order_and_one_given_twice_counts_once(bundle, out):
    one, two = bundle(), bundle("two", synthetic_runs(seed=1))
    assert cli("modeller", "build", one, two, "--out", out).status == 0
    text = out.read_text()
    assert cli("modeller", "build", two, one, two, "--out", out).status == 0
    assert out.read_text() == text
    assert [record.runs for record in read_profile(out).bundles] == [38, 38]


BOX = Machine("box", cpu_model="Xeon", logical_cpus=8)


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({}, {"machine": Machine("other")}, "different machines"),
        ({"machine": BOX}, {"machine": replace(BOX, cpu_model="EPYC")}, "cpu_model"),
        ({"machine": BOX}, {"machine": replace(BOX, logical_cpus=16)}, "logical_cpus"),
        ({"counting": "user"}, {"counting": "user+kernel"}, "cannot share a model"),
    ],
)
def test_bundles_that_do_not_belong_together_are_refused(bundle, out, first, second, message):
    result = cli("modeller", "build", bundle(**first), bundle("two", **second), "--out", out)
    assert (result.status, out.exists()) == (2, False)
    assert message in result.err


def test_an_altered_bundle_writes_no_profile(bundle, out):
    path = bundle()
    envelope = json.loads(path.read_text())
    payload = base64.b64decode(envelope["payload"]).replace(b"w1", b"w9")
    path.write_text(json.dumps({**envelope, "payload": base64.b64encode(payload).decode()}))
    result = cli("modeller", "build", path, "--out", out)
    assert (result.status, out.exists()) == (2, False)
    assert "altered" in result.err


def test_the_bundle_is_never_overwritten(bundle):
    path = bundle()
    before = path.read_bytes()
    assert cli("modeller", "build", path, "--out", path).status == 2
    assert path.read_bytes() == before


@pytest.mark.parametrize(("factor", "status"), [(1, 0), (1.2, 1)])
def test_check_against_a_fresh_calibration(bundle, out, factor, status):
    cli("modeller", "build", bundle(), "--out", out, "--install")
    fresh = bundle("fresh", [with_energy(run, factor) for run in synthetic_runs(seed=2)])
    assert cli("modeller", "check", out, "--against", fresh).status == status
    assert cli("modeller", "check", "--against", fresh).status == status
    assert cli("modeller", "check", out, "--against", fresh, "--max-error", "20%").status == 0


def test_check_never_passes_on_runs_that_test_nothing(bundle, out):
    cli("modeller", "build", bundle(), "--out", out)
    assert "--against" in cli("modeller", "check", out).err
    for runs in (synthetic_runs(lambda f: {"gpu": 1.0}), synthetic_runs(workloads=0)):
        result = cli("modeller", "check", out, "--against", bundle("other", runs))
        assert result.status == 2
        assert "cannot test bench" in result.err


@pytest.mark.parametrize(
    ("method", "replaced"), [("default", True), ("thesis", True), ("default", False)]
)
def test_a_meter_that_may_be_simulated_marks_all_that_is_built(tmp_path, out, method, replaced):
    path, page, plan = tmp_path / "runs.bundle", tmp_path / "r.html", {"sysfs_replaced": replaced}
    runs = tuple(
        replace(run, features={**run.features, "instructions": 1e9 + n**2, "cycles": 2e9 + n})
        for n, run in enumerate(synthetic_runs())
    )
    write_bundle(Bundle(Machine("m"), "collected", runs, plan=plan), path)
    options = ("--out", out, "--report", page, "--method", method, "--json")
    warnings = cli("modeller", "build", path, *options).json()["warnings"]
    for text in (" ".join(warnings), page.read_text("utf-8"), out.read_text("utf-8")):
        assert text.count("may be simulated") == replaced
    assert read_profile(out).bundles[0].sysfs_replaced is (replaced or None)
    if (method, replaced) == ("default", True):
        for command in (["rank"], ["additivity"], ["check", out, "--against"]):
            assert cli("modeller", *command, path, "--json").json()["warnings"][0] == warnings[0]


@pytest.mark.parametrize("percent", ["7.5", "7,5", "7.5%", " 7.5 % "])
def test_a_threshold_is_read_as_people_type_it(bundle, out, percent):
    cli("modeller", "build", bundle(), "--out", out, "--max-error", percent, "--json").json()
    assert read_profile(out).totals["time"].max_error == 0.075


@pytest.mark.parametrize("percent", ["-1", "nan", "inf", "some"])
def test_a_threshold_that_is_no_percentage_names_its_flag(bundle, out, percent):
    result = cli("modeller", "build", bundle(), "--out", out, f"--max-error={percent}")
    assert (result.status, out.exists()) == (2, False)
    assert "--max-error" in result.err


@pytest.mark.parametrize("output", [(), ("--json",)])
@pytest.mark.parametrize("replaced", [True, False])
def test_build_and_check_warn_once_of_a_simulated_meter(tmp_path, out, replaced, output):
    path, plan = tmp_path / "runs.bundle", {"sysfs_replaced": replaced}
    write_bundle(Bundle(Machine("m"), "collected", tuple(synthetic_runs()), plan=plan), path)
    for command in (("build", path, "--out", out), ("check", out, "--against", path)):
        result = cli("modeller", *command, *output)
        warnings = [line for line in result.err.splitlines() if "WATTPRINT_SYSFS" in line]
        assert (result.status, len(warnings)) == (0, int(replaced))
        assert all(line.startswith("warning: runs.bundle") for line in warnings)


def test_knn_warns_on_standard_error_with_json_too(bundle, out):
    counts = [{"wall_s": 1.0, "ld_global": 1.0 + n, "add": 9.0} for n in range(5)]
    runs = [Run(f"w{n}", features, {"gpu": 100.0}) for n, features in enumerate(counts)]
    result = cli("modeller", "build", bundle(runs=runs), "--out", out, "--method=knn", "--json")
    assert "no_better_than_mean" in result.json()["warning_codes"]
    assert all(text in result.err for text in result.json()["warnings"])
