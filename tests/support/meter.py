"""A powercap tree that a separate process advances by a known law of real CPU load.

    with simulated_meter(tmp_path / "sys") as meter:
        monkeypatch.setenv("WATTPRINT_SYSFS", str(meter.root))

By hand: `python -m tests.support.meter DIR`. It tests plumbing: a profile made from it says
nothing about any CPU.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

_TICK_S = 0.005
_SEARCH_S = 0.1
"""How often to look for new processes, which costs far more than reading the known ones."""


@dataclass(frozen=True)
class SimulatedMeter:
    root: Path
    """The value for WATTPRINT_SYSFS."""
    idle_w: float
    core_w: float
    """For each busy logical CPU."""
    range_j: float
    """Where the counter wraps."""

    @property
    def counter(self):
        return self.root / "devices/virtual/powercap/intel-rapl/intel-rapl:0/energy_uj"

    def energy_j(self, wall_s, cpu_s):
        return self.idle_w * wall_s + self.core_w * cpu_s


@contextlib.contextmanager
def simulated_meter(root, *, idle_w=20.0, core_w=12.0, range_j=200.0, whole_machine=False):
    """Meter this process and its descendants, whatever else the machine does, or all of it."""
    command = [sys.executable, __file__, str(root), f"--idle-w={idle_w}", f"--core-w={core_w}"]
    command += [f"--range-j={range_j}", f"--parent={os.getpid()}"]
    command += [] if whole_machine else [f"--tree={os.getpid()}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline(), "the simulated meter did not start"
            yield SimulatedMeter(Path(root), idle_w, core_w, range_j)
        finally:
            process.kill()


def build_tree(meter):
    """One package zone, with its counter standing still."""
    zone = meter.counter.parent
    zone.mkdir(parents=True, exist_ok=True)
    (zone / "name").write_text("package-0\n")
    (zone / "max_energy_range_uj").write_text(f"{round(meter.range_j * 1e6)}\n")
    meter.counter.write_text("0\n")
    links = meter.root / "class/powercap"
    links.mkdir(parents=True, exist_ok=True)
    for target in (zone, zone.parent):
        if not (links / target.name).is_symlink():
            (links / target.name).symlink_to(os.path.relpath(target, links))


def _machine_busy_s():
    times = psutil.cpu_times()
    return times.user + times.nice + times.system + times.irq + times.softirq


class _TreeClock:
    """CPU seconds of a process and its descendants, less the meter's own.

    A process that lives for less than `_SEARCH_S` may be missed. `whole_machine` misses none.
    """

    def __init__(self, pid):
        self._root = psutil.Process(pid)
        self._seen_s = {}
        self._total_s = 0.0
        self._searched = 0.0

    def __call__(self):
        if time.monotonic() - self._searched > _SEARCH_S:
            self._searched = time.monotonic()
            for process in (self._root, *self._root.children(recursive=True)):
                if process.pid != os.getpid():
                    self._seen_s.setdefault(process.pid, 0.0)
        for pid, before_s in list(self._seen_s.items()):
            try:
                now_s = time.clock_gettime(~pid << 3 | 2)  # what clock_getcpuclockid(3) returns
            except OSError:
                del self._seen_s[pid]
            else:
                self._total_s += max(now_s - before_s, 0)
                self._seen_s[pid] = now_s
        return self._total_s


def _advance(meter, busy_s, parent):
    # Rewritten in place, at one width, because some readers keep the file open.
    descriptor = os.open(meter.counter, os.O_WRONLY)
    start_s, start_busy_s, announced = time.monotonic(), busy_s(), False
    while parent is None or os.getppid() == parent:
        cpu_s = busy_s() - start_busy_s
        energy_j = meter.energy_j(time.monotonic() - start_s, cpu_s) % meter.range_j
        os.pwrite(descriptor, b"%015d\n" % int(energy_j * 1e6), 0)
        if not announced:
            print(f"export WATTPRINT_SYSFS={meter.root}", flush=True)
            announced = True
        time.sleep(_TICK_S)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("root", type=Path, metavar="DIR")
    parser.add_argument("--idle-w", type=float, default=20.0)
    parser.add_argument("--core-w", type=float, default=12.0, help="for each busy logical CPU")
    parser.add_argument("--range-j", type=float, default=200.0, help="where the counter wraps")
    parser.add_argument("--tree", type=int, metavar="PID", help="meter only this process's tree")
    parser.add_argument("--parent", type=int, metavar="PID", help="stop when this parent ends")
    options = parser.parse_args()
    meter = SimulatedMeter(options.root.absolute(), options.idle_w, options.core_w, options.range_j)
    build_tree(meter)
    with contextlib.suppress(PermissionError):  # A meter that is starved of CPU time stalls.
        os.nice(-15)
    with contextlib.suppress(KeyboardInterrupt, psutil.NoSuchProcess):
        busy_s = _TreeClock(options.tree) if options.tree else _machine_busy_s
        _advance(meter, busy_s, options.parent)


if __name__ == "__main__":
    main()
