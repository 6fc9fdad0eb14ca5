"""The timeline of the ranks on a host: their joint load, and the CPUs that they had."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from operator import truediv
from typing import NamedTuple

from wattprint.runlog.ranks.activity import RankActivity
from wattprint.runlog.ranks.allowed_cpus import allowed_cpus_changes
from wattprint.runlog.stretches import first_running, integral, running_total
from wattprint_core.plausibility import CPU_USE_SLACK

_ROUNDING = 1e-9
"""A running total of CPUs that is below this is what rounding has left of those that ended."""


class CpuSeconds(NamedTuple):
    """The CPU seconds that a rank used, and those whose idle power it answers for."""

    used_s: float
    alone_s: float
    """The seconds of CPUs that it was allowed, whose idle power it logged by itself."""
    merged_s: float
    """Its part of the seconds of CPUs that the ranks were allowed between them."""


class RankTimeline:
    """Ranks that ran side by side, in order of their starts, and what they came to together."""

    def __init__(self, ranks: Sequence[RankActivity]) -> None:
        self.intervals = {rank: rank.intervals() for rank in ranks}
        load_changes: dict[float, float] = defaultdict(float)
        alone_changes: dict[float, float] = defaultdict(float)
        for intervals in self.intervals.values():
            for interval in intervals:
                start_s, end_s = interval.span
                load_changes[start_s] += interval.load
                load_changes[end_s] -= interval.load
                alone_changes[start_s] += interval.cpus
                alone_changes[end_s] -= interval.cpus
        self.moments = moments = sorted(load_changes)
        """The times at which a rank starts, ends or takes a sample."""
        self.loads = [n if n > _ROUNDING else 0.0 for n in running_total(moments, load_changes)]
        """The CPUs that the ranks kept busy after each moment."""
        self.cpus = self._joint_cpus(ranks)
        """The CPUs that they were allowed between them or, as in tracking, more if they used it."""
        self._cpu_s = integral(moments, self.loads)
        alone = [n if n > _ROUNDING else 1.0 for n in running_total(moments, alone_changes)]
        self._kept_s = integral(moments, map(truediv, self.cpus, alone))
        self.seconds = {rank: self._cpu_seconds(rank) for rank in ranks}

    def cpu_s(self, start_s: float, end_s: float) -> float:
        """Return the CPU time that the ranks used together between any two times."""
        return self._cpu_s_until(end_s) - self._cpu_s_until(start_s)

    def _cpu_s_until(self, moment_s: float) -> float:
        if moment_s in self._cpu_s:
            return self._cpu_s[moment_s]
        if (at := bisect_right(self.moments, moment_s) - 1) < 0:
            return 0.0
        return self._cpu_s[self.moments[at]] + self.loads[at] * (moment_s - self.moments[at])

    def _joint_cpus(self, ranks: Sequence[RankActivity]) -> list[float]:
        allowed = running_total(self.moments, allowed_cpus_changes(ranks))
        # If the ranks disagree on the size of their host, the one that started first is believed.
        sizes = [rank.entry.host_cpus for rank in ranks for _ in rank.spans]
        changes: dict[float, float] = defaultdict(float)
        for start_s, end_s, at in first_running([span for rank in ranks for span in rank.spans]):
            changes[start_s] += sizes[at]
            changes[end_s] -= sizes[at]
        host = running_total(self.moments, changes)
        return [
            cpus if load <= cpus <= most else min(max(cpus, load / CPU_USE_SLACK), most)
            for cpus, load, most in zip(allowed, self.loads, host, strict=True)
        ]

    def _cpu_seconds(self, rank: RankActivity) -> CpuSeconds:
        used_s = alone_s = merged_s = 0.0
        for interval in self.intervals[rank]:
            start_s, end_s = interval.span
            used_s += interval.load * (end_s - start_s)
            alone_s += interval.cpus * (end_s - start_s)
            merged_s += interval.cpus * (self._kept_s[end_s] - self._kept_s[start_s])
        return CpuSeconds(used_s, alone_s, merged_s)
