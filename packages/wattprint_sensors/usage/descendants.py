"""The CPU time of this process's descendants, read cheaply enough for every step of a job."""

import os
import sys
import threading
import time

from wattprint_core.job_errors import suppress
from wattprint_sensors import sysfs
from wattprint_sensors.usage import cpu_time

_SCAN_BUDGET = 0.01
"""Steps spend at most this part of the job's time finding its children, and as much timing them."""
_SAVED_UP_S = 10.0
"""The budget of this long may be spent at once, as when a data loader starts its workers."""
_NEGLIGIBLE_S = 5e-5


class Descendants:
    """A total that never runs backwards. Finding the processes is slow, and timing them is not."""

    def __init__(self) -> None:
        self.left_out: int | None = None
        """A child that is not part of the job."""
        self.ignores_children = False
        """Whether one of them ignored SIGCHLD, so that its children's time may be lost."""
        self.is_hidden = False
        """Whether some were running where /proc does not show them."""
        self._lock = threading.RLock()
        self._pids: list[int] | None = None
        self._newest_pid: str | None = None
        self._in_tree_s = self._orphaned_s = self._reaped_s = 0.0
        self._next_scan_s = self._next_timing_s = float("-inf")

    def cpu_s(self, thorough: bool) -> float:
        """Return the seconds so far. Unless `thorough`, keep to the budget."""
        with self._lock:
            if cpu_time.is_childless():
                self._pids = None
                self._update(cpu_time.waited_cpu_s())
            elif thorough:
                self._scan()
            elif (now_s := time.perf_counter()) >= self._next_timing_s:
                is_complete = self._time_known() and self._newest_pid == _newest_pid()
                if (cost_s := time.perf_counter() - now_s) > _NEGLIGIBLE_S:
                    self._next_timing_s = now_s + min(cost_s / _SCAN_BUDGET, 0.02)
                if not is_complete and now_s >= self._next_scan_s:
                    self._scan()
                    spent_s = (time.perf_counter() - now_s) / _SCAN_BUDGET
                    self._next_scan_s = max(self._next_scan_s, now_s - _SAVED_UP_S) + spent_s
            return self._in_tree_s + self._orphaned_s

    def _scan(self) -> None:
        self._newest_pid = _newest_pid()
        times = cpu_time.tree_times(os.getpid())
        waited_s = times.pop(os.getpid()).reaped_s
        times.pop(self.left_out or 0, None)
        self._pids = list(times)
        self.is_hidden |= not times and not cpu_time.sees_children()
        self._reaped_s = sum(one.reaped_s for one in times.values())
        self.ignores_children |= any(one.ignores_children for one in times.values())
        self._update(waited_s + self._reaped_s + sum(one.own_s for one in times.values()))

    def _time_known(self) -> bool:
        """Add what the known processes have used since, and say whether all are still there."""
        if self._pids is not None and sys.platform == "linux":
            with suppress(OSError):
                total_s = cpu_time.waited_cpu_s() + self._reaped_s
                total_s += sum(map(cpu_time.process_clock_s, self._pids))
                self._in_tree_s = max(self._in_tree_s, total_s)
                return True
        self._pids = None
        return False

    def _update(self, in_tree_s: float) -> None:
        # An orphan leaves the tree and takes its time along, but that time was spent.
        if self._in_tree_s - in_tree_s > 0.02:
            self._orphaned_s += self._in_tree_s - in_tree_s
            self._in_tree_s = in_tree_s
        self._in_tree_s = max(self._in_tree_s, in_tree_s)


def _newest_pid() -> str:
    """Return the last process id that Linux gave out. If it is unchanged, no child is new."""
    return (sysfs.text("/proc/loadavg") or "").rpartition(" ")[2]
