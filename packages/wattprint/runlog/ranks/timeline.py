"""The timeline of the ranks on a host: when each ran, its load, and the CPUs that they had."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, pairwise
from operator import or_

from wattprint.runlog.entry import LogEntry, Span
from wattprint.runlog.overlap import ExclusivePart
from wattprint_core.formats.tracked_result import HostUse, UsageSample
from wattprint_core.plausibility import CPU_USE_SLACK

_START = UsageSample(0.0, 0.0, 0.0, {})
_LAG_S = 2.0


@dataclass(frozen=True, eq=False)
class RankActivity:
    """One rank that is to be merged."""

    entry: LogEntry
    exclusive: ExclusivePart
    use: HostUse
    spans: Sequence[Span]
    """The times, in order, in which no run around it counts its energy. There is at least one."""


@dataclass(frozen=True, eq=False)
class RankInterval:
    """The time between two of a rank's usage samples."""

    rank: RankActivity
    start_s: float
    end_s: float
    before: UsageSample
    after: UsageSample

    @property
    def load(self) -> float:
        """The mean number of CPUs that the rank kept busy."""
        return max(self.after.cpu_s - self.before.cpu_s, 0.0) / (self.end_s - self.start_s)

    @property
    def host_load(self) -> float:
        return max(self.after.busy_s - self.before.busy_s, 0.0) / (self.end_s - self.start_s)

    def watts(self, domain: str) -> float:
        joules = self.after.meter_j.get(domain, 0.0) - self.before.meter_j.get(domain, 0.0)
        return max(joules, 0.0) / (self.end_s - self.start_s)


@dataclass(frozen=True)
class TimeSlice:
    """A time in which no rank starts, ends or takes a sample."""

    start_s: float
    end_s: float
    intervals: Sequence[RankInterval]
    """The current interval of each running rank, in order of the ranks' starts."""
    load: float
    alone_cpus: Sequence[float]
    """The CPUs that each of those ranks was allowed."""
    cpus: float
    """The CPUs that they were allowed between them."""

    @property
    def wall_s(self) -> float:
        return self.end_s - self.start_s


def last_reading_s(entry: LogEntry, use: HostUse) -> float:
    """Return the time of a rank's last sample, which on a busy machine is well before its end.

    A longer gap is a suspend or a change of the clock, over which the samples are stretched.
    """
    read_s = entry.started_unix_s + use.marks[-1].wall_s
    return read_s if 0 < entry.ended_unix_s - read_s < _LAG_S else entry.ended_unix_s


def side_by_side(ranks: Iterable[RankActivity]) -> list[list[RankActivity]]:
    """Group the ranks, so that each begins before an earlier one of its group has ended."""
    groups: list[list[RankActivity]] = []
    until_s = float("-inf")
    for rank in sorted(ranks, key=lambda rank: rank.spans[0][0]):
        if rank.spans[0][0] >= until_s:
            groups.append([])
        groups[-1].append(rank)
        until_s = max(until_s, rank.spans[-1][1])
    return groups


def time_slices(ranks: Sequence[RankActivity]) -> list[TimeSlice]:
    """Cut the time of one group of `side_by_side` into slices, in order."""
    order = {rank: index for index, rank in enumerate(ranks)}
    masks = {rank: int(rank.use.cpu_mask, 16) for rank in ranks}
    starts: dict[float, list[tuple[float, RankInterval]]] = defaultdict(list)
    moments: set[float] = set()
    for rank in ranks:
        for start_s, end_s, interval in _intervals(rank):
            starts[start_s].append((end_s, interval))
            moments |= {start_s, end_s}
    found = []
    running: list[tuple[float, RankInterval]] = []
    for start_s, end_s in pairwise(sorted(moments)):
        running = [pair for pair in running if pair[0] > start_s] + starts.get(start_s, [])
        if now := sorted((pair[1] for pair in running), key=lambda i: order[i.rank]):
            alone = [_allowed_cpus([interval], masks) for interval in now]
            load = sum(interval.load for interval in now)
            found.append(TimeSlice(start_s, end_s, now, load, alone, _allowed_cpus(now, masks)))
    return found


class JobLoad:
    """The number of CPUs that the ranks kept busy together, to be averaged over any interval."""

    def __init__(self, slices: Sequence[TimeSlice]) -> None:
        self._slices, self._starts = slices, [piece.start_s for piece in slices]
        self._before_s = [0.0, *accumulate(piece.load * piece.wall_s for piece in slices)]

    def during(self, interval: RankInterval) -> float:
        cpu_s = self._cpu_s(interval.end_s) - self._cpu_s(interval.start_s)
        return cpu_s / (interval.end_s - interval.start_s)

    def _cpu_s(self, moment_s: float) -> float:
        index = max(bisect_right(self._starts, moment_s) - 1, 0)
        piece = self._slices[index]
        within_s = min(max(moment_s - piece.start_s, 0), piece.wall_s)
        return self._before_s[index] + piece.load * within_s


def _intervals(rank: RankActivity) -> Iterator[tuple[float, float, RankInterval]]:
    first_s, last_s = rank.entry.started_unix_s, last_reading_s(rank.entry, rank.use)
    samples = (_START, *rank.use.marks)
    whole_s = samples[-1].wall_s or 1.0
    times = [first_s + (last_s - first_s) * sample.wall_s / whole_s for sample in samples[:-1]]
    for (start_s, before), (end_s, after) in pairwise(zip([*times, last_s], samples, strict=True)):
        interval = RankInterval(rank, start_s, end_s, before, after)
        for low_s, high_s in rank.spans:
            if max(low_s, start_s) < min(high_s, end_s):
                yield max(low_s, start_s), min(high_s, end_s), interval


def _allowed_cpus(intervals: Sequence[RankInterval], masks: dict[RankActivity, int]) -> float:
    """Count the CPUs that any may use within its quota or, as in tracking, more if they did."""
    groups: dict[tuple[str | None, float | None], int] = defaultdict(int)
    for rank in (interval.rank for interval in intervals):
        groups[rank.use.quota_group, rank.use.quota_cpus] |= masks[rank]
    granted = sum(min(mask.bit_count(), quota or 1e9) for (_, quota), mask in groups.items())
    allowed = min(granted, reduce(or_, groups.values()).bit_count())
    used = sum(interval.load for interval in intervals) / CPU_USE_SLACK
    return min(max(allowed, used), intervals[0].rank.entry.host_cpus)
