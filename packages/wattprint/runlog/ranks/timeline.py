"""When each rank on a host ran, and how many CPUs the ranks held between them. Pure arithmetic."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from operator import or_

from wattprint.runlog.entries import LogEntry
from wattprint.runlog.overlap import Span
from wattprint_core.formats.tracked_result import HostUse, UsageSample

_START = UsageSample(0.0, 0.0, 0.0, {})
_LAG_S = 2.0


@dataclass(frozen=True, eq=False)
class RankActivity:
    entry: LogEntry
    use: HostUse
    spans: Sequence[Span]
    """In order: the time in which no window around it counts its work. Never empty."""


@dataclass(frozen=True, eq=False)
class RankInterval:
    """What a rank saw between two of its marks."""

    rank: RankActivity
    start_s: float
    end_s: float
    before: UsageSample
    after: UsageSample

    @property
    def load(self) -> float:
        """Its busy CPUs."""
        return max(self.after.cpu_s - self.before.cpu_s, 0.0) / (self.end_s - self.start_s)

    @property
    def host_load(self) -> float:
        return max(self.after.busy_s - self.before.busy_s, 0.0) / (self.end_s - self.start_s)

    def watts(self, domain: str) -> float:
        joules = self.after.meter_j.get(domain, 0.0) - self.before.meter_j.get(domain, 0.0)
        return max(joules, 0.0) / (self.end_s - self.start_s)


@dataclass(frozen=True)
class TimeSlice:
    """A time in which no rank starts, ends or passes a mark."""

    start_s: float
    end_s: float
    intervals: Sequence[RankInterval]
    """One for each rank that runs. Those of the rank that began first come first."""
    load: float
    alone_cpus: Sequence[float]
    """What each was charged for by itself."""
    cpus: float
    """What they hold between them."""

    @property
    def wall_s(self) -> float:
        return self.end_s - self.start_s


def last_reading_s(entry: LogEntry, use: HostUse) -> float:
    """A window's end is stamped after its last reading, and well after it on a busy machine.

    A longer gap is a suspend or a change of the clock, over which the marks are stretched.
    """
    read_s = entry.started_unix_s + use.marks[-1].wall_s
    return read_s if 0 < entry.ended_unix_s - read_s < _LAG_S else entry.ended_unix_s


def side_by_side(ranks: Iterable[RankActivity]) -> list[list[RankActivity]]:
    """Groups in which each rank begins before an earlier one has ended."""
    groups: list[list[RankActivity]] = []
    until_s = float("-inf")
    for rank in sorted(ranks, key=lambda rank: rank.spans[0][0]):
        if rank.spans[0][0] >= until_s:
            groups.append([])
        groups[-1].append(rank)
        until_s = max(until_s, rank.spans[-1][1])
    return groups


def slices(ranks: Sequence[RankActivity]) -> list[TimeSlice]:
    """In order. `ranks` is one group of `side_by_side`."""
    order = {rank: index for index, rank in enumerate(ranks)}
    masks = {rank: int(rank.use.cpu_mask, 16) for rank in ranks}
    starts: dict[float, list[tuple[float, RankInterval]]] = defaultdict(list)
    moments: set[float] = set()
    for rank in ranks:
        for start_s, end_s, interval in _own_intervals(rank):
            starts[start_s].append((end_s, interval))
            moments |= {start_s, end_s}
    found = []
    running: list[tuple[float, RankInterval]] = []
    for start_s, end_s in pairwise(sorted(moments)):
        running = [pair for pair in running if pair[0] > start_s] + starts.get(start_s, [])
        if now := sorted((pair[1] for pair in running), key=lambda one: order[one.rank]):
            alone = [_held_cpus([one], masks) for one in now]
            load = sum(one.load for one in now)
            found.append(TimeSlice(start_s, end_s, now, load, alone, _held_cpus(now, masks)))
    return found


class JobLoad:
    """The ranks' busy CPUs together, over time."""

    def __init__(self, cut: Sequence[TimeSlice]) -> None:
        self._slices, self._starts = cut, [part.start_s for part in cut]
        self._before_s = [0.0]
        for part in cut:
            self._before_s.append(self._before_s[-1] + part.load * part.wall_s)

    def during(self, interval: RankInterval) -> float:
        cpu_s = self._cpu_s(interval.end_s) - self._cpu_s(interval.start_s)
        return cpu_s / (interval.end_s - interval.start_s)

    def _cpu_s(self, moment_s: float) -> float:
        index = max(bisect_right(self._starts, moment_s) - 1, 0)
        part = self._slices[index]
        return self._before_s[index] + part.load * min(max(moment_s - part.start_s, 0), part.wall_s)


def _own_intervals(rank: RankActivity) -> Iterator[tuple[float, float, RankInterval]]:
    first_s, last_s = rank.entry.started_unix_s, last_reading_s(rank.entry, rank.use)
    marks = (_START, *rank.use.marks)
    whole_s = marks[-1].wall_s or 1.0
    times = [first_s + (last_s - first_s) * mark.wall_s / whole_s for mark in marks[:-1]]
    for (start_s, before), (end_s, after) in pairwise(zip([*times, last_s], marks, strict=True)):
        interval = RankInterval(rank, start_s, end_s, before, after)
        for low_s, high_s in rank.spans:
            if max(low_s, start_s) < min(high_s, end_s):
                yield max(low_s, start_s), min(high_s, end_s), interval


def _held_cpus(intervals: Sequence[RankInterval], masks: dict[RankActivity, int]) -> float:
    """The CPUs that any may use, within their quotas. As in tracking, at least what they used."""
    groups: dict[tuple[str | None, float | None], int] = defaultdict(int)
    for rank in (one.rank for one in intervals):
        groups[rank.use.quota_group, rank.use.quota_cpus] |= masks[rank]
    granted = sum(min(mask.bit_count(), quota or 1e9) for (_, quota), mask in groups.items())
    allowed = min(granted, reduce(or_, groups.values()).bit_count())
    used = sum(one.load for one in intervals) / 1.05
    return min(max(allowed, used), intervals[0].rank.entry.host_cpus)
