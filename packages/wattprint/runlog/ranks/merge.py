"""Finding the ranks of a job that shared a host, and giving each its part of one joint figure."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import fsum

from wattprint.runlog.entries import LogEntry, MergedRank, Span
from wattprint.runlog.overlap import CountedRun, ExclusivePart, union
from wattprint.runlog.ranks import shared_host
from wattprint.runlog.ranks.shared_host import CpuSeconds, RankEnergies
from wattprint.runlog.ranks.timeline import RankActivity, last_reading_s, side_by_side, time_slices
from wattprint_core.energy import Energy
from wattprint_core.estimate import DomainEstimate


def merge(counted: Sequence[CountedRun]) -> list[CountedRun]:
    """Replace each rank that ran beside another by its part of their joint figure."""
    hosts: dict[tuple[str, str], list[RankActivity]] = defaultdict(list)
    for entry, part in counted:
        if entry.job and entry.host_use:
            last_s = last_reading_s(entry, entry.host_use)
            if spans := [(at, min(end, last_s)) for at, end in _spans(entry, part) if at < last_s]:
                rank = RankActivity(entry, part, entry.host_use, spans)
                hosts[entry.job.id, entry.host].append(rank)
    groups = (group for ranks in hosts.values() for group in side_by_side(ranks) if len(group) > 1)
    merged = {run[0].id: run for group in groups for run in _merge_group(group)}
    return [merged.get(run[0].id, run) for run in counted]


def time_fractions(counted: Iterable[CountedRun]) -> dict[str, float]:
    """Return, for each job, the time in which any of its ranks ran over the sum of their times."""
    jobs: dict[str, list[Span]] = defaultdict(list)
    for entry, part in counted:
        if entry.job:
            jobs[entry.job.id] += _spans(entry, part)
    return {job: _length_s(union(spans)) / _length_s(spans) for job, spans in jobs.items() if spans}


def missing_ranks(entries: Iterable[LogEntry]) -> Iterator[tuple[str, int, list[range]]]:
    """Yield each incomplete job's id, its size, and the ranks that have no result."""
    seen: dict[tuple[str, int], set[int]] = defaultdict(set)
    for job in (entry.job for entry in entries):
        if job and job.rank is not None and job.ranks:
            seen[job.id, job.ranks].add(job.rank)
    for (name, size), ranks in seen.items():
        edges = zip([-1, *sorted(ranks)], [*sorted(ranks), size], strict=True)
        if gaps := [range(low + 1, high) for low, high in edges if high > low + 1]:
            yield name, size, gaps


def _spans(entry: LogEntry, part: ExclusivePart) -> list[Span]:
    spans = [(entry.started_unix_s, entry.ended_unix_s)] if part.spans is None else part.spans
    return [(start, end) for start, end in spans if end > start]


def _length_s(spans: Iterable[Span]) -> float:
    return fsum(end - start for start, end in spans)


def _merge_group(ranks: Sequence[RankActivity]) -> Iterator[CountedRun]:
    slices = time_slices(ranks)
    if all(len(piece.intervals) == 1 for piece in slices):
        return
    seconds = shared_host.cpu_seconds_by_rank(slices)
    sources: dict[tuple[str, str], RankEnergies] = defaultdict(dict)
    for rank in ranks:
        for name, domain in rank.entry.domains.items():
            sources[name, _source(rank, name)][rank] = domain.scaled(rank.exclusive.energy)
    domains: dict[RankActivity, dict[str, DomainEstimate]] = defaultdict(dict)
    for (name, source), logged in sources.items():
        if source == "boards":
            merged = shared_host.boards(logged, slices)
        elif source == "meter":
            merged = shared_host.metered(name, logged, slices, seconds)
        else:
            merged = shared_host.modelled(name, logged, slices, seconds)
        for rank, domain in merged.items():
            domains[rank][name] = domain
    span = slices[0].start_s, slices[-1].end_s
    for rank in ranks:
        entry = _merged_entry(rank, domains[rank], seconds[rank], span)
        yield entry, ExclusivePart(1.0, 1.0, rank.exclusive.spans)


def _source(rank: RankActivity, name: str) -> str:
    if name not in rank.use.marks[-1].meter_j:
        return "model"
    if name == "gpu" and rank.use.gpus:
        return "boards"
    return "meter" if name in rank.use.idle_w else "model"


def _merged_entry(
    rank: RankActivity, domains: dict[str, DomainEstimate], seconds: CpuSeconds, span: Span
) -> LogEntry:
    """Give a rank its merged domains. Its carbon scales with energy, and embodied with CPUs."""
    entry, fraction, logged_j = rank.entry, rank.exclusive.energy, rank.entry.energy.energy_j
    parts = [domains[name] for name in entry.boundary]
    energy, cpu_fraction = Energy.sum(parts), seconds.merged_s / seconds.alone_s
    statics_j = [part.static_j for part in parts if part.static_j is not None]
    embodied_g = entry.embodied_g and entry.embodied_g * fraction * cpu_fraction
    if (co2e_g := entry.co2e_g) is not None:
        g_per_j = (co2e_g - (entry.embodied_g or 0)) / (logged_j or 1.0)
        co2e_g = energy.energy_j * g_per_j + (embodied_g or 0)
    return replace(
        entry,
        domains=dict(zip(entry.boundary, parts, strict=True)),
        domains_j=tuple(part.energy_j for part in parts),
        wall_s=entry.wall_s * rank.exclusive.time,
        share=entry.share * cpu_fraction,
        energy=energy,
        static_j=fsum(statics_j) if len(statics_j) == len(parts) else None,
        co2e_g=co2e_g,
        embodied_g=embodied_g,
        merged=MergedRank(logged_j * fraction, logged_j * (1 - fraction), span),
    )
