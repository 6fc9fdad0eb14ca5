"""NVIDIA's boards, through the real nvidia-ml-py and a stand-in whose clock the test moves."""

import ctypes
import os
import signal
import sys
import types
from itertools import product
from pathlib import Path

import pynvml
import pytest

from tests.support.nvml import Board, set_load, stand_in
from wattprint.tracking.gpu_attribution import gpu_figure, gpu_findings
from wattprint.tracking.probe import Probe
from wattprint_core.energy import NO_ENERGY
from wattprint_sensors.availability import NoGpu
from wattprint_sensors.meters import boards, gpu_sharing, nvml, nvml_boards
from wattprint_sensors.meters.backends import open_gpu_meter

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
START_S = 1000.0
STRANGER = 2**22 + 1


class Machine:
    """The stand-in, loaded into this process, with one clock for it and for the meter."""

    def __init__(self, folder, monkeypatch):
        self._folder, self._monkeypatch = folder, monkeypatch
        self.variables = stand_in(folder, [])
        self.library = ctypes.CDLL(self.variables["LD_LIBRARY_PATH"] + "/libnvidia-ml.so.1")
        self._clock = ctypes.c_double.in_dll(self.library, "stand_in_now_s")
        monkeypatch.setattr(pynvml, "nvmlLib", self.library)
        monkeypatch.setattr(pynvml, "_nvmlGetFunctionPointer_cache", {})
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        for module in (boards, gpu_sharing):
            monkeypatch.setattr(module, "time", self)
        for name in ("PATH", "STAND_IN_LOAD"):
            monkeypatch.setenv(name, self.variables[name])

    def monotonic(self):
        return self._clock.value

    def open(self, *devices, at_s=START_S, load=()):
        Path(self.variables["STAND_IN_LOAD"]).write_text("")
        for change_s, watts in load:
            set_load(self.variables, watts, at_s=change_s)
        self._clock.value = at_s
        self.become(*devices)
        self.meter = open_gpu_meter("nvml")
        return self.meter

    def become(self, *devices):
        self._monkeypatch.setenv("STAND_IN_GPUS", ",".join(map(str, devices)))
        self.library.nvmlInitWithFlags(0)

    def wait(self, seconds):
        """Let time pass, and poll the meter as the sampler does."""
        end_s = self.monotonic() + seconds
        while self.monotonic() + self.meter.poll_s < end_s:
            self._clock.value += self.meter.poll_s + 1e-4
            self.meter.read_j()
        self._clock.value = max(end_s, self.monotonic())

    def window(self, seconds):
        """Return the figure of a window, as the sum of intervals of 3 s."""
        energy, self.usage = NO_ENERGY, None
        source = types.SimpleNamespace(clock_s=self.monotonic, cpu_s=float, has_neighbours=False)
        probe = Probe(source, None, self.meter)
        while seconds > 0:
            wall_s, seconds = min(seconds, 3), seconds - 3
            start = probe.snapshot()
            self.wait(wall_s)
            usage = probe.usage(start, probe.snapshot())
            figure, self.notices = gpu_figure(self.meter, usage, self.usage)
            energy, self.usage = energy + figure, self.usage.plus(usage) if self.usage else usage
        return energy

    def codes(self):
        whole = types.SimpleNamespace(domains={"gpu": None}, usage=self.usage)
        notices = (*self.notices, *self.usage.gpu_faults, *gpu_findings(self.meter, whole))
        return [notice.code for notice in dict.fromkeys(notices)]

    def verdict(self, after_s=3):
        self.wait(after_s)
        meter = self.meter
        return "shared" if meter.sharing() else "unknown" if meter.sharing_doubt() else "alone"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("stand-in")


@pytest.fixture
def machine(folder, monkeypatch):
    monkeypatch.setattr(gpu_sharing, "sees_every_process", lambda: True)
    return Machine(folder, monkeypatch)


@pytest.fixture
def container(machine, monkeypatch):
    monkeypatch.setattr(gpu_sharing, "sees_every_process", lambda: False)
    return machine


def test_the_stand_in_averages_its_power_and_moves_its_counter_in_steps(machine):
    meter = machine.open(Board(70, limit_w=700), load=[(START_S, 700)])
    before_j, _ = meter.raw_readings()[0]
    machine.wait(0.55)
    assert meter.raw_readings() == [(pytest.approx(before_j + 350), 700)]
    assert pynvml.nvmlDeviceGetPowerUsage(pynvml.nvmlDeviceGetHandleByIndex(0)) == 385_000


SENSORS = {
    "counter and instant power": {},
    "counter and averaged power": {"flags": "o"},
    "instant power": {"counter": False},
    "averaged power": {"counter": False, "flags": "o"},
    "frozen counter": {"freeze_s": 0},
}


@pytest.mark.parametrize("sensors", SENSORS)
@pytest.mark.parametrize("watts", [(70, 700, 70), (700, 70, 700), (70, 700, 700), (400, 400, 400)])
def test_the_interval_holds_the_true_energy_of_any_window(machine, sensors, watts):
    before_w, during_w, after_w = watts
    board = Board(before_w, limit_w=700, **SENSORS[sensors])
    lengths_s, phases_s = (0.005, 0.05, 0.12, 0.2, 0.35, 0.5, 1, 2, 7), (0.001, 0.03, 0.06, 0.099)
    for seconds, phase_s, open_for_s in product(lengths_s, phases_s, (0, 0.07, 0.55, 4)):
        start_s = START_S + phase_s
        load = [(start_s, during_w), (start_s + seconds, after_w)]
        machine.open(board, at_s=start_s - open_for_s, load=load)
        machine.wait(open_for_s)
        energy, true_j = machine.window(seconds), during_w * seconds
        case = (seconds, phase_s, open_for_s, energy)
        assert energy.low_j <= true_j <= energy.high_j * (1 + 1e-9), case
        assert energy.energy_j > 0, case
        if seconds <= 1:
            assert "window_too_short" in machine.codes(), case


def test_the_lag_is_allowed_for_once_however_long_the_window(machine):
    machine.open(Board(70, limit_w=700, pid=-1), load=[(START_S + 0.04, 500)])
    energy = machine.window(600)
    assert energy.energy_j == pytest.approx(300_000, abs=70)
    assert energy.high_j - energy.energy_j == pytest.approx(140)
    assert energy.energy_j - energy.low_j == pytest.approx(140)
    assert (machine.codes(), machine.meter.poll_s) == ([], 10)


@pytest.mark.parametrize("freeze_s", [0, 1, 10, 11.9])
def test_a_frozen_counter_gives_way_to_sampled_power(machine, freeze_s):
    load = [(START_S + 20.5, 300), (START_S + 21.5, 150)]  # between two of the sampler's ticks
    machine.open(Board(150, freeze_s=freeze_s, pid=-1), load=load)
    assert machine.window(30).energy_j == pytest.approx(150 * 30 + 150, abs=20)
    assert machine.codes() == ["gpu_counter_frozen"]


@pytest.mark.parametrize("gain", [1, 0.01])
def test_a_counter_that_catches_up_or_starts_again_is_not_counted_twice(machine, gain):
    machine.open(Board(150, freeze_s=3))
    assert machine.window(9).energy_j == pytest.approx(1350, abs=20)
    machine.become(Board(150 * gain))
    set_load(machine.variables, 150, at_s=machine.monotonic())
    assert machine.window(9).energy_j == pytest.approx(1350, abs=20)
    assert machine.meter.poll_s == 10
    machine.window(3)
    assert "gpu_counter_frozen" not in machine.codes()


def test_only_the_windows_with_a_fault_warn_of_it(machine):
    machine.open(Board(150, counter=False, pid=-1), load=[(START_S + 4, 4e6), (START_S + 5, 150)])
    for expected in ([], ["reading_implausible"], []):
        machine.window(3)
        assert machine.codes() == expected


def test_the_jobs_time_limit_is_not_taken_for_a_failed_query(machine, monkeypatch):
    def on_signal(number, frame):
        raise TimeoutError

    def query(handle):
        signal.raise_signal(signal.SIGUSR1)

    machine.open(Board())
    monkeypatch.setattr(pynvml, "nvmlDeviceGetTotalEnergyConsumption", query)
    previous = signal.signal(signal.SIGUSR1, on_signal)
    try:
        with pytest.raises(TimeoutError):
            machine.window(1)
    finally:
        signal.signal(signal.SIGUSR1, previous)


def test_a_board_that_stops_answering_gives_no_reading(machine):
    meter = machine.open(Board())
    machine.become(Board(counter=False, power=False))
    machine.wait(3)
    assert meter.read_j() == {}


@pytest.mark.parametrize(
    ("board", "load"),
    [
        (Board(150, counter_gain=1000, pid=-1), []),
        (Board(150, counter=False, pid=-1), [(START_S + 5, 4e6), (START_S + 5.3, 150)]),
    ],
)
def test_an_implausible_reading_is_not_used(machine, board, load):
    machine.open(board, load=load)
    assert machine.window(12).energy_j == pytest.approx(1800, abs=20)
    assert machine.codes() == ["reading_implausible"]


def test_a_grace_modules_cpu_is_not_in_the_gpus_figure(machine):
    machine.open(Board(100, flags="g"))
    assert machine.window(10).energy_j == pytest.approx(1000)


@pytest.mark.parametrize(
    ("board", "on_the_host", "in_a_container"),
    [
        (Board(), "alone", "alone"),
        (Board(pid=-1), "alone", "alone"),
        (Board(pid=STRANGER), "shared", "shared"),
        (Board(mig=True), "shared", "shared"),
        (Board(flags="h"), "shared", "shared"),
        (Board(flags="hq"), "shared", "shared"),
        (Board(flags="h", pid=-1), "alone", "unknown"),
        (Board(flags="q"), "alone", "unknown"),
        (Board(flags="q", pid=-1), "alone", "unknown"),
        (Board(flags="g", pid=-1), "alone", "unknown"),
        (Board(flags="u"), "unknown", "unknown"),
        (Board(flags="d"), "unknown", "unknown"),
        (Board(flags="uh"), "shared", "shared"),
    ],
    ids=str,
)
def test_who_else_is_on_the_board(machine, monkeypatch, board, on_the_host, in_a_container):
    for sees_all, expected in ((True, on_the_host), (False, in_a_container)):
        monkeypatch.setattr(gpu_sharing, "sees_every_process", lambda sees=sees_all: sees)
        machine.open(board)
        energy = machine.window(6)
        assert machine.verdict() == expected
        codes = {"alone": [], "shared": ["gpu_shared"], "unknown": ["gpu_sharing_unknown"]}
        assert machine.codes() == codes[expected]
        assert (energy.low_j == 0) == (expected != "alone")


def test_an_older_drivers_host_ids_cannot_be_matched_in_a_container(container, monkeypatch):
    monkeypatch.setattr(nvml_boards, "DEVICE_FILES", [__file__])
    container.open(Board(pid=STRANGER))
    with Path(__file__).open():  # as when the job has started CUDA
        assert container.verdict() == "unknown"
    assert container.verdict() == "shared"


def test_the_load_of_a_command_that_has_just_ended_is_no_stranger(container):
    container.open(Board(pid=-1))
    container.become(Board(flags="b"))
    assert container.verdict() == "alone"
    container.open(Board(flags="b"))  # two commands in a row, each too short to be seen
    assert container.verdict(after_s=2.5) == "unknown"


@pytest.mark.parametrize(("visible", "codes"), [(None, ["gpu_unused"]), ("0,1", [])])
def test_boards_that_the_job_only_sees_are_counted_and_named(machine, monkeypatch, visible, codes):
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    machine.open(Board(300, pid=-1), Board(70))
    assert machine.window(12).energy_j == pytest.approx(370 * 12, rel=0.01)
    assert machine.codes() == codes


def test_the_library_is_never_shut_down_and_the_environment_never_changed(machine):
    meter = machine.open(Board(), Board())
    environment = dict(os.environ)
    open_gpu_meter("nvml").close()
    machine.window(4)
    meter.close()
    with pytest.raises(NoGpu):
        machine.open()
    assert ctypes.c_int.in_dll(machine.library, "stand_in_shutdowns").value == 0
    assert dict(os.environ) == environment | {"STAND_IN_GPUS": ""}


def test_wsl_needs_no_nvidia_smi_on_the_path(machine, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    files = [tmp_path / name.lstrip("/") for name in nvml.DRIVER_FILES]
    monkeypatch.setattr(nvml, "DRIVER_FILES", files)
    with pytest.raises(NoGpu):
        machine.open(Board())
    (tmp_path / "usr/lib/wsl/lib").mkdir(parents=True)
    (tmp_path / "usr/lib/wsl/lib/libnvidia-ml.so.1").touch()
    assert machine.open(Board()).names == ("Stand-in",)
