import json
import sys
import time
from dataclasses import replace

import pytest

import wattprint
from tests.support.commands import cli
from tests.support.logged import MACHINE, result, write_log
from tests.support.meter import simulated_meter
from wattprint_core.estimate import DomainEstimate
from wattprint_core.formats.envelope import read_bundle


def metered(label, start, end=None, **fields):
    return result(label, 100, start, end, basis="measured", **{"alone": True} | fields)


@pytest.fixture
def run_import(tmp_path):
    def run(*results, flags=(), name="runs.jsonl"):
        log, out = write_log(tmp_path / name, *results), tmp_path / "bundle.json"
        outcome = cli("collector", "import", log, "--out", out, *flags)
        return outcome, read_bundle(out).bundle if out.exists() else None

    return run


def test_a_metered_job_becomes_a_run(run_import):
    inputs = {"wall_s": 10.0, "instructions": 1e9, "cycles": 2e9, "frequency_hz": 2e9}
    job = metered("SVM", 0, inputs=inputs, counting="user")
    job = replace(job, domains={**job.domains, "dram": DomainEstimate(5, 1, 9, "calibrated")})
    outcome, bundle = run_import(job, metered(" svm", 20), name="no-suffix")
    first, second = bundle.runs
    assert first.features == {"wall_s": 10, "instructions": 1e9, "cycles": 2e9}
    assert (first.energy_j, first.conditions) == ({"package": 100}, {"frequency_hz": 2e9})
    assert (first.workload, second.workload) == ("SVM", "SVM")
    assert (bundle.machine, bundle.sensors.counting, bundle.origin) == (MACHINE, "user", "imported")
    assert (outcome.err, "runs: 2, workloads: 1" in outcome.out) == ("", True)


def test_what_is_left_out_is_counted_by_reason(run_import):
    kept = metered("kept", 0, counting="user")
    outcome, bundle = run_import(
        metered("inner", 2, 5),
        kept,
        kept,
        metered("on another node", 0, node="b", counting="user"),
        metered("neighbours", 20, alone=False),
        result("estimated", start=40),
        metered("", 60),
        metered("running", 80, status="running"),
        metered("kernel", 100, counting="user+kernel"),
        metered("negative", 120, inputs={"wall_s": -1.0}),
        flags=["--json", "--machine", "rack", "--ignore", "cpu_s"],
    )
    assert [run.workload for run in bundle.runs] == ["kept", "on another node"]
    assert (bundle.machine.name, bundle.runs[0].features) == ("rack", {"wall_s": 10})
    assert [entry["results"] for entry in outcome.json()["left_out"]] == [2, 1, 1, 1, 1, 1, 1]
    assert outcome.json()["warning_codes"] == ["runs_left_out"] * 7
    assert bundle.plan.keys() == {"left_out"}
    for words in ("overlaps", "other work", "no meter", "no label", "unfinished", "be real"):
        assert words in outcome.err


def test_a_log_without_the_fields_that_calibration_ignores_is_imported(run_import, tmp_path):
    line = metered("a/b", 0).to_dict()
    for key in ("pid", "ancestors", "host_cpus", "low_j", "high_j", "profile"):
        del line[key]
    (tmp_path / "runs.jsonl").write_text(json.dumps(line) + "\n")
    outcome, bundle = run_import(flags=["--json"])
    assert [run.workload for run in bundle.runs] == ["a/b"]
    assert outcome.json()["warning_codes"] == ["labels_like_paths"]


def test_a_log_of_two_machines_needs_a_choice(run_import):
    other = replace(MACHINE, cpu_model="AMD EPYC 7763")
    outcome, bundle = run_import(metered("a", 0), metered("b", 20, machine=other))
    assert (outcome.status, bundle) == (2, None)
    assert "--cpu 'AMD EPYC 7763' --sockets 2 --logical-cpus 32" in outcome.err
    outcome, bundle = run_import(flags=["--cpu", "amd epyc 7763"])
    assert ([run.workload for run in bundle.runs], bundle.machine) == (["b"], other)


@pytest.mark.parametrize(
    ("job", "flags", "message"),
    [
        (result(), [], "1: no meter read it"),
        (metered("a", 0), ["--column", "a=b"], "is a run log"),
        (metered("a", 0), ["--ignore", "cycles"], "are cpu_s, wall_s"),
        (metered("a", 0), ["--machine", " "], "needs a name"),
    ],
)
def test_refusals(run_import, job, flags, message):
    outcome, bundle = run_import(job, flags=flags)
    assert (outcome.status, bundle) == (2, None)
    assert message in outcome.err


def test_a_csv_still_needs_a_machine(tmp_path):
    (tmp_path / "runs.csv").write_text("workload,wall_s,package_j\na,1,2\n")
    outcome = cli("collector", "import", tmp_path / "runs.csv", "--out", tmp_path / "bundle.json")
    assert (outcome.status, "--machine needs a name" in outcome.err) == (2, True)


@pytest.mark.skipif(sys.platform != "linux", reason="the simulated meter needs Linux")
def test_what_the_tracker_logs_under_a_meter_is_imported(run_import, tmp_path, monkeypatch):
    with simulated_meter(tmp_path / "sys") as meter:
        monkeypatch.setenv("WATTPRINT_SYSFS", str(meter.root))
        with wattprint.track("sleep", log=False) as tracker:
            time.sleep(0.5)
    # Whether it was alone depends on what else this machine is doing.
    _, bundle = run_import(replace(tracker.result, alone=True))
    (run,) = bundle.runs
    assert run.energy_j == {"package": tracker.result.domains["package"].energy_j}
    assert run.features["wall_s"] == tracker.result.inputs["wall_s"]


def test_a_doubt_about_the_meter_is_not_lost(run_import):
    def warned(label, start, code, **fields):
        return metered(label, start, warnings=("A doubt.",), warning_codes=(code,), **fields)

    unsure = warned("unsure", 20, "gpu_sharing_unknown", alone=None)
    _, bundle = run_import(warned("kept", 0, "meter_may_be_simulated"), unsure)
    left_out = {"other work may have shared its GPU": 1}
    assert bundle.plan == {"sysfs_replaced": True, "left_out": left_out}
