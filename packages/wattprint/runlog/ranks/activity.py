"""One rank's activity: when it ran, and its load between each two of its usage samples."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from wattprint.runlog.entry import LogEntry, Span
from wattprint.runlog.overlap import ExclusivePart, exclusive_spans
from wattprint_core.formats.tracked_result import HostUse, UsageSample
from wattprint_core.plausibility import CPU_USE_SLACK

_START = UsageSample(0.0, 0.0, 0.0, {})
_LAG_S = 2.0


@dataclass(eq=False, slots=True)
class RankInterval:
    """The time between two of a rank's usage samples, or a part of it."""

    span: Span
    """The part in which no run around the rank counts its energy."""
    from_s: float
    to_s: float
    before: UsageSample
    after: UsageSample
    load: float
    """The mean number of CPUs that the rank kept busy."""
    cpus: float
    """The CPUs that it may use within its quota or, as in tracking, more if it did."""

    def host_load(self) -> float:
        return max(self.after.busy_s - self.before.busy_s, 0.0) / (self.to_s - self.from_s)

    def watts(self, domain: str) -> float:
        joules = self.after.meter_j.get(domain, 0.0) - self.before.meter_j.get(domain, 0.0)
        return joules / (self.to_s - self.from_s) if joules > 0 else 0.0


@dataclass(eq=False, slots=True)
class RankActivity:
    """One rank that is to be merged."""

    place: int
    """Its place among the runs that are counted."""
    entry: LogEntry
    exclusive: ExclusivePart
    use: HostUse
    spans: Sequence[Span]
    """The times, in order, in which no run around it counts its energy. There is at least one."""

    def intervals(self) -> list[RankInterval]:
        """Cut its spans at each of its samples, which are spread over the time that it ran."""
        use, host_cpus = self.use, self.entry.host_cpus
        first_s, last_s = self.entry.started_unix_s, _last_reading_s(self.entry, use)
        samples, whole_s = (_START, *use.marks), use.marks[-1].wall_s or 1.0
        times = [first_s + (last_s - first_s) * sample.wall_s / whole_s for sample in samples]
        times[-1] = last_s
        allowed = min(int(use.cpu_mask, 16).bit_count(), use.quota_cpus or host_cpus, host_cpus)
        found = []
        for low_s, high_s in self.spans:
            for at in range(bisect_right(times, low_s), bisect_left(times, high_s) + 1):
                from_s, to_s, before, after = times[at - 1], times[at], samples[at - 1], samples[at]
                if from_s < to_s:
                    span = from_s if from_s > low_s else low_s, to_s if to_s < high_s else high_s
                    cpu_s = after.cpu_s - before.cpu_s
                    load = cpu_s / (to_s - from_s) if cpu_s > 0 else 0.0
                    used = load / CPU_USE_SLACK
                    cpus = allowed if used <= allowed else min(used, host_cpus)
                    found.append(RankInterval(span, from_s, to_s, before, after, load, cpus))
        return found


def spans_until_last_reading(entry: LogEntry, part: ExclusivePart, use: HostUse) -> list[Span]:
    first_s, last_s = entry.started_unix_s, _last_reading_s(entry, use)
    spans = [(max(start, first_s), min(end, last_s)) for start, end in exclusive_spans(entry, part)]
    return [(start, end) for start, end in spans if start < end]


def _last_reading_s(entry: LogEntry, use: HostUse) -> float:
    """Return the time of a rank's last sample, which on a busy machine is well before its end.

    A longer gap is a suspend or a change of the clock, over which the samples are stretched.
    """
    read_s = entry.started_unix_s + use.marks[-1].wall_s
    return read_s if 0 < entry.ended_unix_s - read_s < _LAG_S else entry.ended_unix_s
