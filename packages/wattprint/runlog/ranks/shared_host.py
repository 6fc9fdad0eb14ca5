"""The ranks on one host, priced as one process would have been, and each rank's part of that.

Pure arithmetic. Each function gives one domain's figures for the ranks that it is given.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from wattprint.runlog.ranks.timeline import JobLoad, RankActivity, RankInterval, TimeSlice
from wattprint_core.energy import Power
from wattprint_core.estimate import DomainEstimate
from wattprint_models.meter_share import is_quiet, job_share_of_reading

Parts = dict[RankActivity, DomainEstimate]


@dataclass
class CpuSeconds:
    """A rank's seconds of CPUs."""

    used_s: float = 0.0
    alone_s: float = 0.0
    """Those whose idle power it was charged by itself."""
    merged_s: float = 0.0
    """Its part of those that the ranks held between them."""


def cpu_seconds_by_rank(cut: Sequence[TimeSlice]) -> dict[RankActivity, CpuSeconds]:
    held: dict[RankActivity, CpuSeconds] = defaultdict(CpuSeconds)
    for part in cut:
        fraction = part.cpus / sum(part.alone_cpus)
        for interval, cpus in zip(part.intervals, part.alone_cpus, strict=True):
            one = held[interval.rank]
            one.used_s += interval.load * part.wall_s
            one.alone_s += cpus * part.wall_s
            one.merged_s += cpus * fraction * part.wall_s
    return held


def metered(
    name: str, own: Parts, cut: Sequence[TimeSlice], held: Mapping[RankActivity, CpuSeconds]
) -> Parts:
    """One rank at a time speaks for the meter, and the job takes its part of that reading."""
    idle = Power(*map(fmean, zip(*(rank.use.idle_w[name] for rank in own), strict=True)))
    job_load = JobLoad(cut)
    reading_j = by_time_j = by_load_j = wall_s = busy_s = 0.0
    for part, (first, *_) in _running(cut, own):
        # The reader's interval may span another rank's start or end, where the power steps.
        usual = job_load.during(first)
        others = max(first.host_load - usual, 0.0)
        activity = (part.load + others) / (usual + others) if usual + others else 1.0
        watts = first.watts(name)
        idle_w = min(idle.power_w, watts)
        reading_j += (idle_w + (watts - idle_w) * activity) * part.wall_s
        by_time_j += watts * part.wall_s
        by_load_j += watts * activity * part.wall_s
        busy_s += first.host_load * activity * part.wall_s
        wall_s += part.wall_s
    cpu_s = sum(held[rank].used_s for rank in own)
    held_s = sum(held[rank].merged_s for rank in own)
    entry = next(iter(own)).entry
    cpus = entry.machine.logical_cpus or entry.host_cpus
    other_s = 0.0 if is_quiet(busy_s - cpu_s, wall_s, cpus, cpu_s) else busy_s - cpu_s
    share = min(round(held_s / wall_s / cpus, 9), 1.0)
    job = job_share_of_reading(reading_j, wall_s, cpu_s, other_s, share, idle)
    if reading_j:  # the two extremes of that interpolation
        low, high = (pick(by_time_j, by_load_j, reading_j) / reading_j for pick in (min, max))
        job = replace(job, low_j=job.low_j * low, high_j=job.high_j * high)
    parts = {}
    for rank in own:
        of_idle = held[rank].merged_s / held_s
        static_j = (job.static_j or 0.0) * of_idle
        dynamic_j = (job.dynamic_j or 0.0) * (held[rank].used_s / cpu_s if cpu_s else of_idle)
        parts[rank] = _resized(job, static_j, dynamic_j)
    return parts


def modelled(
    name: str, own: Parts, cut: Sequence[TimeSlice], held: Mapping[RankActivity, CpuSeconds]
) -> Parts:
    """Idle power follows the CPUs held, and the bends the joint load. Other terms simply add."""
    alone_j: dict[RankActivity, float] = defaultdict(float)
    merged_j: dict[RankActivity, float] = defaultdict(float)
    for part in cut:
        for interval, cpus in zip(part.intervals, part.alone_cpus, strict=True):
            rank, load = interval.rank, interval.load
            if load and rank in own:
                alone_j[rank] += _bent_w(rank, name, load, cpus) * part.wall_s
                together_w = _bent_w(rank, name, part.load, part.cpus)
                merged_j[rank] += together_w * load / part.load * part.wall_s
    parts = {}
    for rank, domain in own.items():
        static_j = domain.static_j or 0.0
        dynamic_j = max(domain.energy_j - static_j, 0.0)
        if alone_j[rank]:
            dynamic_j += min(alone_j[rank], dynamic_j) * (merged_j[rank] / alone_j[rank] - 1)
        static_j *= held[rank].merged_s / held[rank].alone_s
        parts[rank] = _resized(domain, static_j, dynamic_j)
    return parts


def boards(own: Parts, cut: Sequence[TimeSlice]) -> Parts:
    """Each board once. Ranks that see the same boards split them evenly."""
    sums_j = {rank: [0.0, 0.0, 0.0] for rank in own}
    for part, intervals in _running(cut, own):
        viewers: dict[frozenset[str], list[RankInterval]] = defaultdict(list)
        for interval in intervals:
            viewers[frozenset(interval.rank.use.gpus)].append(interval)
        counted: set[str] = set()
        for seen in sorted(viewers, key=len, reverse=True):
            # Only the sum of a rank's boards is known, so a part of them may be any part of it.
            new = len(seen - counted) / len(seen)
            counted |= seen
            each_j = viewers[seen][0].watts("gpu") * part.wall_s / len(viewers[seen])
            for interval in viewers[seen]:
                for index, fraction in enumerate((new, new == 1, new > 0)):
                    sums_j[interval.rank][index] += each_j * fraction
    parts = {}
    for rank, domain in own.items():
        energy_j, low_j, high_j = sums_j[rank]
        certain = domain.low_j / domain.energy_j if domain.energy_j else 1.0
        parts[rank] = DomainEstimate(energy_j, low_j * certain, high_j, domain.basis, domain.model)
    return parts


def _running(
    cut: Sequence[TimeSlice], ranks: Collection[RankActivity]
) -> Iterator[tuple[TimeSlice, list[RankInterval]]]:
    for part in cut:
        if intervals := [interval for interval in part.intervals if interval.rank in ranks]:
            yield part, intervals


def _bent_w(rank: RankActivity, name: str, load: float, cpus: float) -> float:
    share = cpus / rank.entry.host_cpus
    return sum(joules * min(load, cap * share) for cap, joules in rank.use.bends.get(name, ()))


def _resized(domain: DomainEstimate, static_j: float, dynamic_j: float) -> DomainEstimate:
    """With the same relative bounds."""
    energy_j = static_j + dynamic_j
    low, high = (j / (domain.energy_j or 1.0) for j in (domain.low_j, domain.high_j))
    is_split = domain.static_j is not None
    return replace(
        domain,
        energy_j=energy_j,
        low_j=energy_j * low,
        high_j=energy_j * high,
        static_j=static_j if is_split else None,
        dynamic_j=dynamic_j if is_split else None,
        parts_j={},
    )
