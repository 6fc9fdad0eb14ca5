"""A GPU of another maker is one module and one line in the table."""

import os
import subprocess
import sys
import types
from contextlib import ExitStack

import pytest

import wattprint
from tests.support.commands import cli
from wattprint_collector import meters as collector_meters
from wattprint_core.errors import InputError, SensorError
from wattprint_sensors.availability import NoGpu, Unavailable
from wattprint_sensors.meters import backends
from wattprint_sensors.meters.meter import GpuMeter


class Boards(GpuMeter):
    joules = 0.0

    def read_j(self):
        return {"gpu": self.joules}


@pytest.fixture
def add_maker(root, monkeypatch):
    """Add a meter to the table. It opens as `outcome`, or raises it."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")

    def add(name, outcome, **entry):
        def open_meter():
            if isinstance(outcome, Exception):
                raise outcome
            return outcome

        module = types.SimpleNamespace(open_meter=open_meter, BOARD_VARIABLES=["ACME_BOARDS"])
        monkeypatch.setitem(sys.modules, f"wattprint_sensors.meters.{name}", module)
        monkeypatch.setitem(backends.METERS, name, backends.MeterEntry(name, "gpu", **entry))
        return outcome

    return add


def test_tracking_adds_up_every_maker_that_has_boards(add_maker):
    add_maker("absent", NoGpu("There is no board."))
    add_maker("unasked", Boards(["U1"], ["u"]), automatic=False)
    boards = add_maker("acme", Boards(["A1"], ["a"]))
    others = add_maker("later", Boards(["L1"], ["l"]))
    with wattprint.track() as run:
        boards.joules += 100
        others.joules += 20
    gpu = run.result.domains["gpu"]
    assert (gpu.energy_j, gpu.basis) == (120, "measured")
    assert (run.result.alone, gpu.low_j) == (None, 0)  # neither meter lists processes
    assert backends.open_gpu_meter().names == ("A1", "L1")
    assert backends.open_gpu_meter("unasked").names == ("U1",)


def test_boards_that_cannot_be_read_are_not_passed_over(add_maker):
    add_maker("acme", Unavailable("Only root may read it."))
    readable = add_maker("later", Boards(["L1"], ["l"]))
    with wattprint.track() as run:
        readable.joules += 20
    assert run.result.domains["gpu"].energy_j == 20
    assert "gpu_left_out" in run.result.warning_codes
    assert collector_meters.find_gpu_meter() == "acme"


def test_the_doctor_and_the_errors_name_it(add_maker):
    add_maker("acme", Boards(["A1"], ["a"]))
    report = cli("collector", "doctor", "--json").json()
    assert report["can_calibrate"]
    assert "--meter acme" in report["verdict"]
    assert (report["meters"][-1]["sensor"], report["meters"][-1]["available"]) == ("acme", True)
    assert "--meter acme" in cli("collector", "calibrate", "--dry-run").err
    with pytest.raises(InputError, match="nvml, amd, acme"):
        backends.open_meter("rapl")


def test_a_calibration_opens_it_alone_or_beside_the_processors(add_maker, live_tree):
    add_maker("acme", Boards(["A1", "A1"], ["a", "b"]))
    live_tree({"intel-rapl:0": "package-0"})
    with ExitStack() as stack:
        both = collector_meters.open_meters("auto+acme", stack, one_gpu=False)
        assert (both.whole.name, both.whole.domains) == ("powercap+acme", ("package", "gpu"))
        assert both.gpus.names == ("A1", "A1")
        with pytest.raises(SensorError, match="acme"):  # it cannot hide the second board
            collector_meters.open_meters("acme", stack, one_gpu=True)
        with pytest.raises(InputError) as error:
            collector_meters.open_meters("nvml+acme", stack, one_gpu=False)
    assert error.value.fields == ("meter",)


def test_the_variables_that_choose_boards_come_from_each_maker(add_maker):
    add_maker("acme", NoGpu("There is no board."))
    assert {"CUDA_VISIBLE_DEVICES", "ACME_BOARDS"} <= set(backends.board_variables.__wrapped__())


def test_a_machine_without_meters_imports_no_driver(root):
    code = "import sys, wattprint; wattprint.track().start().stop(); print(*sys.modules)"
    code = f"from wattprint_sensors.meters import nvml; nvml.DRIVER_FILES = (); {code}"
    environment = {k: v for k, v in os.environ.items() if k not in ("PATH", "CUDA_VISIBLE_DEVICES")}
    modules = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    for needless in ("pynvml", "amdsmi", "meters.boards", "pyrapl", "counters.perf"):
        assert needless not in modules
