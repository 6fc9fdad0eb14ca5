"""The optional back ends, with the real pyRAPL and python-papi."""

import json
import subprocess
import sys

import pytest

from tests.support import needs, sysfs
from wattprint_core.errors import SensorError
from wattprint_sensors.meters.backends import open_meter

TWO_CPUS_ON_TWO_SOCKETS = {
    "present": "0-1",
    "cpu0/topology/physical_package_id": 0,
    "cpu1/topology/physical_package_id": 1,
}


def job(*command):
    done = subprocess.run(command, cwd=needs.ROOT, capture_output=True, text=True, timeout=600)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


@pytest.fixture
def pyrapl(tmp_path):
    """pyRAPL's paths are fixed, so a private mount namespace puts the tree at /sys."""
    needs.library("pyRAPL")
    unshare = needs.program("unshare")
    allowed = subprocess.run([unshare, "-rm", "true"], capture_output=True).returncode == 0
    needs.require(allowed, "needs user namespaces")

    def run(zones, cpus=TWO_CPUS_ON_TWO_SOCKETS, frozen=False):
        sysfs.write_files(tmp_path / "devices/system/cpu", cpus)
        inside = [sys.executable, "-m", "tests.sensors.pyrapl_job", tmp_path]
        script = 'mount --bind "$0" /sys && exec "$@"'
        return job(
            unshare, "-rm", "sh", "-c", script, tmp_path, *inside, json.dumps([zones, frozen])
        )

    return run


@pytest.mark.heavy
def test_pyrapl_adds_two_sockets_through_many_wraps_and_logs_nothing(pyrapl):
    seen = pyrapl(sysfs.TWO_SOCKETS)
    assert seen["joules"] == pytest.approx({"package": 20 * 60, "dram": 20 * 8})
    assert seen["log_handlers"] == 0


@pytest.mark.heavy
def test_pyrapl_without_dram_gives_no_dram(pyrapl):
    one_socket = TWO_CPUS_ON_TWO_SOCKETS | {"cpu1/topology/physical_package_id": 0}
    assert pyrapl(sysfs.LAPTOP, one_socket)["joules"] == pytest.approx({"package": 20 * 30})


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("zones", "options", "cause"),
    [
        (sysfs.MULTI_DIE, {}, "meter='powercap'"),
        (sysfs.AMD_ZEN, {}, "one RAPL package for each socket"),
        (sysfs.TWO_SOCKETS, {"frozen": True}, "is frozen"),
        (sysfs.TWO_SOCKETS, {"cpus": TWO_CPUS_ON_TWO_SOCKETS | {"present": "0-2"}}, "cpu2"),
        ({}, {}, "No RAPL zone"),
    ],
    ids=["dies", "socket-missing", "frozen", "cpu-offline", "no-rapl"],
)
def test_what_pyrapl_cannot_read_is_explained(pyrapl, zones, options, cause):
    assert cause in pyrapl(zones, **options)["error"]


@pytest.mark.heavy
def test_pyrapl_never_reads_another_tree_than_the_one_asked_for(live_tree):
    needs.library("pyRAPL")
    live_tree(sysfs.AMD_ZEN)
    with pytest.raises(SensorError, match="not WATTPRINT_SYSFS"):
        open_meter("pyrapl")


def test_a_missing_pyrapl_names_the_install(live_tree, monkeypatch):
    live_tree(sysfs.AMD_ZEN)
    monkeypatch.setitem(sys.modules, "pyRAPL", None)
    with pytest.raises(SensorError, match="pip install pyRAPL"):
        open_meter("pyrapl")


def test_a_missing_papi_names_the_install():
    needs.require(sys.platform == "linux", "needs Linux")
    code = (
        "import json, sys; sys.modules['pypapi'] = None\n"
        "from wattprint_sensors.counters.backends import *\n"
        "print(json.dumps([probe_counters()[1].fix, available_events('papi')]))"
    )
    assert job(sys.executable, "-c", code) == ["pip install python-papi cffi", []]


@pytest.fixture(scope="module")
def papi():
    """PAPI refuses a CPU newer than its tables, but accepts the one that valgrind emulates."""
    needs.library("pypapi")
    valgrind = [needs.program("valgrind"), "-q", "--tool=none"]
    return job(*valgrind, sys.executable, "-m", "tests.sensors.papi_job")


@pytest.mark.heavy
def test_papi_counts_the_calling_thread(papi):
    assert 1 <= papi["own"] < 1.2


@pytest.mark.heavy
@pytest.mark.parametrize("place", ["new_thread", "existing_thread", "child"])
def test_papi_never_misses_other_threads_in_silence(papi, place):
    if papi["available"]:
        assert 1 <= papi[place] < 1.5
    else:  # it follows them only where there is a PMU: see test_real_pmu.py
        assert papi[place] is None


@pytest.mark.heavy
def test_papi_counts_the_kernel_only_when_it_says_so(papi):
    assert papi["kernel_unseen"] < 0.2
    counting, kernel_faults = papi["best"]
    assert (kernel_faults >= 1) == (counting == "user+kernel")


@pytest.mark.heavy
def test_papi_keeps_only_the_events_that_run(papi):
    assert papi["events"] == ["task_clock", "page_faults"]
    assert papi["closed"] == {}
    assert papi["finding"] == bool(papi["available"])
