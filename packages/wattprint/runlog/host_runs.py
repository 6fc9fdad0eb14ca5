"""The separate runs that were on one host at the same time, timed by that host's clock."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wattprint.runlog.entry import LogEntry, Span
from wattprint.runlog.overlap import CountedRun, exclusive_spans
from wattprint.runlog.stretches import side_by_side


class _TimedRun(NamedTuple):
    """A run's place among those counted, and its times on its host's clock."""

    place: int
    window: Span
    spans: Sequence[Span]


class HostRun:
    """A run beside others, with the joules of each domain that still count."""

    def __init__(self, timed: _TimedRun, entry: LogEntry, fraction: float) -> None:
        self.place, self.window, self.spans = timed
        self.entry = entry
        self.fraction = fraction
        """The part of the run that no run around it counts."""
        self.figures = dict(zip(entry.boundary, entry.figures, strict=True))
        self.logged_j = {name: part.energy_j * fraction for name, part in self.figures.items()}
        self.kept_j = self.logged_j.copy()
        self.idle_kept = 1.0
        self.margin_kept: dict[str, float] = {}
        """For each metered domain, the part of the margin up to its upper bound that stays."""


def sharing_a_host(counted: Sequence[CountedRun]) -> Iterator[list[HostRun]]:
    """Yield each group of runs that overlapped on a host, unless merging has counted it once."""
    hosts: dict[str, list[int]] = defaultdict(list)
    for place, (entry, part) in enumerate(counted):
        if part.energy:
            hosts[entry.host].append(place)
    for places in hosts.values():
        for group in side_by_side(_on_host_clock(counted, places)) if len(places) > 1 else ():
            runs = [counted[timed.place] for timed in group]
            if not _are_merged_ranks(runs):
                pairs = zip(group, runs, strict=True)
                yield [HostRun(timed, entry, part.energy) for timed, (entry, part) in pairs]


def _on_host_clock(counted: Sequence[CountedRun], places: Sequence[int]) -> Iterator[_TimedRun]:
    """Time the runs from the host's boot if they all can be, since its clock may have been set."""
    by_uptime = all(counted[place][0].uptime_s for place in places)
    for place in places:
        entry, part = counted[place]
        logged = entry.started_unix_s, entry.ended_unix_s
        window = entry.uptime_s if by_uptime and entry.uptime_s else logged
        # A merged rank's share rose and fell as others came and went, so it is spread over all.
        spans = [entry.merged.span] if entry.merged else exclusive_spans(entry, part)
        if spans != [logged]:
            shift_s = window[0] - logged[0]
            moved = [(start + shift_s, end + shift_s) for start, end in spans]
            if spans := [(start, end) for start, end in moved if end > start]:
                yield _TimedRun(place, window, spans)
        elif window[1] > window[0]:
            yield _TimedRun(place, window, [window])


def _are_merged_ranks(runs: Sequence[CountedRun]) -> bool:
    merges = {(e.job.id, e.merged.span) if e.job and e.merged else None for e, _ in runs}
    return len(merges) == 1 and None not in merges
