"""Which CPUs the `power` PMU is read on. test_real_pmu.py reads it through a real kernel."""

import io
import struct

import pytest

from tests.support import sysfs
from wattprint_sensors.counters.perf import syscall
from wattprint_sensors.meters.backends import open_meter

SOCKET_OF_CPU = {0: 0, 8: 0, 16: 1, 24: 1}


@pytest.mark.parametrize(
    ("events", "expected_j"),
    [(["pkg"], {"package": 18}), (["pkg", "ram", "psys"], {"package": 52, "dram": 52, "psys": 1})],
    ids=["amd-mirrors-its-dies", "intel-counts-each-die"],
)
def test_two_sockets_of_two_dies(root, clock, monkeypatch, events, expected_j):
    class Counter(io.RawIOBase):
        """Draws one watt more than its CPU's number."""

        def __init__(self, event, *, pid, cpu):
            self.watts = cpu + 1

        def read(self, size):
            return struct.pack("=QQQ", round(clock.now_s * self.watts * 1e9), 1, 1)

    monkeypatch.setattr(syscall, "open_event", Counter)
    sysfs.power_pmu(root, "0,8,16,24", events)
    sockets = {f"cpu{cpu}/topology/physical_package_id": n for cpu, n in SOCKET_OF_CPU.items()}
    sysfs.write_files(root / "devices/system/cpu", sockets)
    meter = open_meter()
    clock.now_s += 1
    assert meter.read_j() == pytest.approx(expected_j)
