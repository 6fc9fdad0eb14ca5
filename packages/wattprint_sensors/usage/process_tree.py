"""A job's CPU time, with its children's, as a clock that never runs backwards."""

import time

from wattprint_sensors.usage.cpu_time import descendants_cpu_s, waited_cpu_s

_SCAN_BUDGET = 0.01
"""Steps spend at most this fraction of the job's time looking at its children."""


class CpuClock:
    def __init__(self, *, children_only: bool) -> None:
        self._children_only = children_only
        self._others_s = 0.0
        self._lost_s = 0.0
        self._next_scan_s = 0.0

    def __call__(self, thorough: bool) -> float:
        started_s = time.perf_counter()
        if thorough or started_s >= self._next_scan_s:
            others_s = descendants_cpu_s()
            # An orphan leaves the tree and takes its time along, but that time was spent.
            if self._others_s - others_s > 0.02:
                self._lost_s += self._others_s - others_s
                self._others_s = others_s
            self._others_s = max(self._others_s, others_s)
            cost_s = time.perf_counter() - started_s
            self._next_scan_s = started_s + (cost_s / _SCAN_BUDGET if cost_s > 5e-5 else 0)
        own_s = 0.0 if self._children_only else time.process_time()
        return own_s + self._others_s + self._lost_s


def has_running_children() -> bool:
    return descendants_cpu_s() > waited_cpu_s()
