"""The usage of this process, its threads and its descendants."""

import os
import time
from collections.abc import Collection
from typing import Literal

from wattprint_sensors.usage import cpu_limits
from wattprint_sensors.usage.cpu_time import descendants_cpu_s, waited_cpu_s
from wattprint_sensors.usage.process_identity import ProcessIdentity, this_process
from wattprint_sensors.usage.source import UsageSource

_SCAN_BUDGET = 0.01
"""Steps spend at most this fraction of the job's time looking at its children."""


class ProcessTree(UsageSource):
    """This process and all that it starts. Their CPU time never runs backwards."""

    def __init__(self) -> None:
        self._in_tree_s = self._orphaned_s = self._next_scan_s = 0.0

    def cpu_s(self, thorough: bool) -> float:
        return self._descendants_cpu_s(thorough) + time.process_time()

    def identity(self) -> ProcessIdentity:
        return this_process(os.getpid())

    def allowed_cpus(self) -> float:
        return cpu_limits.allowed_cpus().cpus

    def cpu_ids(self) -> Collection[int]:
        return cpu_limits.affinity(os.getpid()) or super().cpu_ids()

    def counter_scope(self) -> Literal["process", "launched"] | None:
        """Return None if a child is running, since counters reach only later children."""
        return None if descendants_cpu_s() > waited_cpu_s() else "process"

    def _descendants_cpu_s(self, thorough: bool) -> float:
        started_s = time.perf_counter()
        if thorough or started_s >= self._next_scan_s:
            in_tree_s = descendants_cpu_s()
            # An orphan leaves the tree and takes its time along, but that time was spent.
            if self._in_tree_s - in_tree_s > 0.02:
                self._orphaned_s += self._in_tree_s - in_tree_s
                self._in_tree_s = in_tree_s
            self._in_tree_s = max(self._in_tree_s, in_tree_s)
            cost_s = time.perf_counter() - started_s
            self._next_scan_s = started_s + (cost_s / _SCAN_BUDGET if cost_s > 5e-5 else 0)
        return self._in_tree_s + self._orphaned_s
