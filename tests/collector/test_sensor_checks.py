"""`collector doctor --test` on stand-ins: sound ones pass, and each fault fails its own check."""

import getpass
import itertools
import json
import math
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.commands import cli
from tests.support.meter import simulated_meter
from tests.support.nvml import Board, stand_in
from wattprint_collector.doctor import counter_checks, gpu_load, loads, meter_checks, sensor_test
from wattprint_core.errors import SensorError
from wattprint_sensors.availability import Availability
from wattprint_sensors.counters.backends import open_counters
from wattprint_sensors.meters import backends
from wattprint_sensors.meters.channel_total import Channel
from wattprint_sensors.meters.channels import ChannelMeter
from wattprint_sensors.meters.meter import Meter

PHASE_S = 1.0
QUICKLY = f"""
import sys
sys.modules.update(dict.fromkeys(["numpy", "onnxruntime", "securesystemslib", "sklearn", "torch"]))
from wattprint_collector import cli
from wattprint_collector.doctor import sensor_test
sensor_test.PHASE_S, sensor_test.probe_counters = {PHASE_S}, list
cli.main()
"""


class Steady(Meter):
    """A meter that gives the same watts whatever the load. None is no reading."""

    def __init__(self, name, **watts):
        self.name, self.covers, self._watts = name, dict.fromkeys(watts, ""), watts

    def read_j(self):
        return {name: w * time.monotonic() for name, w in self._watts.items() if w is not None}


def jumping_meter():
    """A counter that leaps by a gigajoule at its tenth reading, and is sound otherwise."""
    readings = itertools.count()
    channel = Channel("core", "", lambda: 5 * time.monotonic() + 1e9 * (next(readings) > 9))
    meter = ChannelMeter([channel], {"core": ""})
    meter.name, meter.may_be_simulated = "jumps", False
    return meter


@pytest.fixture(autouse=True)
def only_stand_ins(monkeypatch, tmp_path):
    monkeypatch.setattr(sensor_test, "PHASE_S", PHASE_S)
    monkeypatch.setattr(sensor_test, "probe_counters", list)
    monkeypatch.setenv("WATTPRINT_SYSFS", str(tmp_path / "no meters"))
    for name in backends.board_variables():
        monkeypatch.setenv(name, "")


def statuses(checks):
    rows = (check if isinstance(check, dict) else vars(check) for check in checks)
    return {(row["name"], row["sensor"]): row["status"] for row in rows}


def assert_impersonal(text, tmp_path):
    names = {socket.gethostname(), getpass.getuser(), "Jane", "Doe"} - {"root", "gpu", "test"}
    assert names.isdisjoint(re.findall(r"[\w-]+(?:\.[\w-]+)*", text))
    assert [part for part in (tmp_path.name, str(Path.home()), "GPU-") if part in text] == []


def test_with_nothing_to_test_it_says_so_without_waiting(monkeypatch, tmp_path):
    monkeypatch.setattr(sensor_test, "check_meters", None)
    said, report = (
        cli("collector", "doctor", "--test"),
        cli("collector", "doctor", "--test", "--json"),
    )
    assert (said.status, said.out.startswith("There is nothing to test")) == (0, True)
    assert (report.json()["status"], report.json()["checks"]) == ("skipped", [])
    assert "under $WATTPRINT_SYSFS" in report.json()["not_tested"]["powercap meter"]
    assert_impersonal(said.out + report.out, tmp_path)


def test_a_sound_meter_passes_and_is_known_to_be_simulated(monkeypatch, tmp_path, home):
    with simulated_meter(tmp_path / "Jane Doe" / "sys", core_w=40, range_j=1e5) as meter:
        monkeypatch.setenv("WATTPRINT_SYSFS", str(meter.root))
        said = cli("collector", "doctor", "--test")
    assert (said.status, said.out.splitlines()[0]) == (0, "Of 3 checks, 3 passed."), said.out
    assert "may be simulated" in " ".join(said.out.split())
    assert_impersonal(said.out + said.err, tmp_path)
    assert not home.exists()


def test_each_fault_of_a_meter_fails_its_check(monkeypatch, meter):
    meters = {
        "powercap": Steady("powercap", package=500, dram=10),  # track() reads the simulated one
        "perf": Steady("perf", package=1500, dram=10),
        "hwmon": Steady("hwmon", system=100),
        "absurd": Steady("absurd", psys=4.29e6),
        "silent": Steady("silent", package=None),
        "jumps": jumping_meter(),
    }
    monkeypatch.setattr(sensor_test, "METERS", meters)
    monkeypatch.setattr(sensor_test, "open_meter", meters.get)
    monkeypatch.setattr(meter_checks, "LEAST_ADDED_LOAD", -math.inf)  # however busy this machine is
    said = cli("collector", "doctor", "--test", "--json")
    report = json.loads(said.out)
    assert (said.status, report["status"], report["warning_codes"]) == (1, "failed", [])
    expected = {
        ("readings_plausible", "powercap"): "passed",
        ("readings_plausible", "absurd"): "failed",
        ("readings_plausible", "silent"): "failed",
        ("readings_plausible", "jumps"): "failed",
        ("idle_below_busy", "powercap package"): "failed",
        ("idle_below_busy", "silent package"): "skipped",
        ("parts_within_whole", "system"): "failed",
        ("track_matches_meter", "track()"): "failed",
    }
    assert expected.items() <= statuses(report["checks"]).items()
    agreements = [c["status"] for c in report["checks"] if c["name"] == "sources_agree"]
    assert agreements == ["failed", "passed"]  # perf's package, and its dram


def test_power_need_not_rise_with_a_few_of_many_cpus_and_track_must_measure():
    meters = [Steady("hwmon", system=200), Steady("pyrapl", package=100)]
    found = statuses(meter_checks.check_meters(meters, 100_000, 0.3, print))
    assert found["idle_below_busy", "hwmon system"] == "skipped"
    assert found["parts_within_whole", "system"] == "passed"
    assert found["track_matches_meter", "track()"] == "failed"  # it has no meter


def test_track_must_read_the_same_power(meter):
    check = meter_checks.check_track([Steady("powercap", package=500)], 0.5)
    assert (check.status, "500 W from the meters" in check.detail) == ("failed", True)


@pytest.mark.parametrize("code", ["raise SystemExit(3)", "import time; time.sleep(60)"])
def test_a_tracked_job_that_crashes_or_hangs_fails(monkeypatch, code):
    monkeypatch.setattr(loads, "_TRACKED_JOB", code)
    monkeypatch.setattr(loads, "PATIENCE_S", 0.3)
    assert meter_checks.check_track([Steady("powercap", package=1)], 0.1).status == "failed"


@pytest.fixture
def on_gpus(tmp_path):
    def run(boards, **variables):
        environment = {k: v for k, v in os.environ.items() if k != "CUDA_VISIBLE_DEVICES"}
        environment |= stand_in(tmp_path, boards) | {"STAND_IN_IDLE_W": "70"} | variables
        source, library = needs.ROOT / "tests/support/cuda.c", tmp_path / "nvml/libcuda.so.1"
        subprocess.run([needs.program("cc"), "-shared", "-fPIC", "-o", library, source], check=True)
        command = [sys.executable, "-c", QUICKLY, "doctor", "--test", "--json"]
        ended = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert ended.stdout, ended.stderr
        assert_impersonal(ended.stdout + ended.stderr, tmp_path)
        return ended.returncode, json.loads(ended.stdout)

    return run


@pytest.mark.heavy
def test_the_first_visible_gpu_is_loaded(on_gpus):
    boards = [Board(500), Board(70), Board(70, counter=False)]
    status, report = on_gpus(boards, STAND_IN_BUSY_W="250", CUDA_VISIBLE_DEVICES="1,2")
    assert statuses(report["checks"]) == {
        ("readings_plausible", "nvml"): "passed",
        ("idle_below_busy", "nvml gpu"): "passed",
        ("sources_agree", "nvml board 0"): "passed",
        ("sources_agree", "nvml board 1"): "skipped",
        ("track_matches_meter", "track()"): "passed",
    }
    assert (status, report["gpus"][0]["names"]) == (0, ["Stand-in"] * 2)


@pytest.mark.heavy
def test_a_gpu_that_ignores_its_load_and_counters_that_are_wrong_fail(on_gpus):
    boards = [Board(70, counter=False), Board(1, counter_gain=3), Board(1, freeze_s=0)]
    status, report = on_gpus(boards, STAND_IN_BUSY_W="35")
    found = statuses(report["checks"])
    assert (status, found["idle_below_busy", "nvml gpu"]) == (1, "failed")
    assert [found["sources_agree", f"nvml board {n}"] for n in (1, 2)] == ["failed"] * 2


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("board", "variables", "reason"),
    [(Board(70), {}, "CUDA error 100"), (Board(70, mig=True), {"STAND_IN_BUSY_W": "250"}, "MIG")],
    ids=["no-device", "shared"],
)
def test_a_gpu_that_is_not_loaded_is_skipped(on_gpus, tmp_path, board, variables, reason):
    _, report = on_gpus([board], **variables)
    (check,) = [check for check in report["checks"] if check["name"] == "idle_below_busy"]
    assert (check["status"], reason in check["detail"]) == ("skipped", True)
    assert not (tmp_path / "nvml/load").exists()


@pytest.mark.heavy
@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_nvidias_assembler_takes_the_kernel(tmp_path, architecture):
    if not (ptxas := shutil.which("ptxas")):
        pytest.skip("needs ptxas, of the CUDA toolkit")
    (tmp_path / "spin.ptx").write_bytes(gpu_load.PTX)
    subprocess.run([ptxas, f"-arch={architecture}", "spin.ptx"], cwd=tmp_path, check=True)


@pytest.fixture
def count(monkeypatch):
    """Check the kernel's software events, which need no PMU."""

    def run(*events, backends=("perf",)):
        found = [Availability(name, True, "") for name in backends]
        monkeypatch.setattr(sensor_test, "probe_counters", lambda: found)
        monkeypatch.setattr(counter_checks, "EVENTS", events)
        monkeypatch.setattr(counter_checks, "ITERATIONS", 300_000)
        return statuses(sensor_test.run_checks(print).checks)

    try:
        open_counters(["task_clock"]).close()
    except SensorError:
        needs.require(False, "needs perf_event_open")
    return run


def test_a_count_that_does_not_follow_the_work_fails(count):
    assert count("task_clock", "page_faults", "no_such_event") == {
        ("counts_grow", "perf task_clock"): "passed",
        ("counts_grow", "perf page_faults"): "failed",
        ("counts_grow", "perf no_such_event"): "failed",
    }
    assert count("no_such_event") == {("counts_grow", "perf"): "failed"}


@pytest.mark.parametrize(("papi_gain", "status"), [(1.02, "passed"), (1.2, "failed")])
def test_back_ends_must_count_the_same(monkeypatch, papi_gain, status):
    def counted(backend, iterations):
        return dict.fromkeys(
            counter_checks.EVENTS, iterations * {"papi": papi_gain}.get(backend, 1)
        )

    monkeypatch.setattr(counter_checks, "_count", counted)
    found = statuses(counter_checks.check_counters(["perf", "papi"]))
    assert found["sources_agree", "perf and papi"] == status


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Cannot load /home/jane/lib/papi.so: no.", "Cannot load PATH: no."),
        (r"It is in C:\Users\jane\nvml.dll.", "It is in PATH."),
        ("No device MIG-GPU-4f2a-77/1/0.", "No device ID."),
        ("The board at 0000:3b:00.0 is asleep.", "The board at ADDRESS is asleep."),
        ("Cannot read /sys, /sys/class/hwmon or power/energy-pkg/.", None),
    ],
)
def test_messages_lose_paths_and_ids(text, shown):
    assert sensor_test.impersonal(text) == (shown or text)
