"""Whole calibrations through the real pyRAPL and python-papi."""

import subprocess
import sys

import pytest

from tests.collector.calibrations import QUICK
from tests.support import needs, sysfs
from tests.support.commands import executable
from wattprint_core.formats.envelope import read_bundle

pytestmark = [pytest.mark.heavy, pytest.mark.usefixtures("two_cpus")]


def calibrate(launcher, folder, *options):
    command = [sys.executable, executable("collector"), "calibrate", *QUICK, "--only", "integer"]
    done = subprocess.run(
        [*launcher, *command, *options, "--out", folder / "b"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return read_bundle(folder / "b").bundle


def test_pyrapl_meters_a_calibration(meter, tmp_path, monkeypatch):
    """pyRAPL's paths are fixed, so a private mount namespace puts the tree at /sys."""
    needs.library("pyRAPL")
    unshare = [needs.program("unshare"), "-rm"]
    needs.require(subprocess.run([*unshare, "true"]).returncode == 0, "needs user namespaces")
    monkeypatch.delenv("WATTPRINT_SYSFS")
    cpus = {"present": "0", "cpu0/topology/physical_package_id": 0}
    sysfs.write_files(meter.root / "devices/system/cpu", cpus)
    launcher = [*unshare, "sh", "-c", 'mount --bind "$0" /sys && exec "$@"', meter.root]
    bundle = calibrate(launcher, tmp_path, "--meter", "pyrapl")
    assert bundle.sensors.meter == "pyrapl"
    law_j = sum(
        meter.energy_j(run.features["wall_s"], run.features["cpu_s"]) for run in bundle.runs
    )
    assert sum(run.energy_j["package"] for run in bundle.runs) == pytest.approx(law_j, rel=0.2)


def test_papi_counts_in_every_run_of_a_calibration(meter, tmp_path):
    """PAPI refuses a CPU newer than its tables, but accepts the one that valgrind emulates."""
    needs.library("pypapi")
    valgrind = [needs.program("valgrind"), "-q", "--tool=none", "--trace-children=yes"]
    options = ("--counters", "papi", "--events", "task_clock", "--minutes", "0.1")
    bundle = calibrate(valgrind, tmp_path, *options, "--timeout", "300")
    assert bundle.sensors.counters == "papi"
    assert {run.workload for run in bundle.runs} == {"idle", "integer"}
    for run in bundle.runs:
        assert run.features["task_clock"] >= 0.9e9 * (run.features["cpu_s"] - 0.05)
