"""Merging a job's ranks, so that what they share on a host counts once. Pure arithmetic."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import fsum

from wattprint.runlog.entries import LogEntry, MergedRank
from wattprint.runlog.overlap import ExclusivePart, Span, union
from wattprint.runlog.ranks import shared_host
from wattprint.runlog.ranks.shared_host import CpuSeconds, Parts
from wattprint.runlog.ranks.timeline import RankActivity, last_reading_s, side_by_side, slices
from wattprint_core.estimate import DomainEstimate

CountedRun = tuple[LogEntry, ExclusivePart]


def merge(counted: Sequence[CountedRun]) -> list[CountedRun]:
    """In the same order. A rank that ran beside another becomes its part of their joint figure."""
    hosts: dict[tuple[str, str], list[RankActivity]] = defaultdict(list)
    owns = {}
    for entry, own in counted:
        if not (entry.job and entry.host_use):
            continue
        last_s = last_reading_s(entry, entry.host_use)
        if spans := [
            (at, min(end, last_s)) for at, end in exclusive_spans(entry, own) if at < last_s
        ]:
            rank = RankActivity(entry, entry.host_use, spans)
            hosts[entry.job.id, entry.host].append(rank)
            owns[rank] = own
    merged = {
        entry.id: (entry, own)
        for ranks in hosts.values()
        for group in side_by_side(ranks)
        if len(group) > 1
        for entry, own in _merged({rank: owns[rank] for rank in group})
    }
    return [merged.get(pair[0].id, pair) for pair in counted]


def exclusive_spans(entry: LogEntry, own: ExclusivePart) -> list[Span]:
    spans = [(entry.started_unix_s, entry.ended_unix_s)] if own.spans is None else own.spans
    return [(start, end) for start, end in spans if end > start]


def time_fractions(counted: Iterable[CountedRun]) -> dict[str, float]:
    """By job: the time in which any of its ranks ran, over the sum of their times."""
    spans: dict[str, list[Span]] = defaultdict(list)
    for entry, own in counted:
        if entry.job:
            spans[entry.job.id] += exclusive_spans(entry, own)
    return {job: _length_s(union(all_)) / _length_s(all_) for job, all_ in spans.items() if all_}


def missing_ranks(entries: Iterable[LogEntry]) -> Iterator[tuple[str, int, list[range]]]:
    """A job, its size, and the ranks that have no result."""
    seen: dict[tuple[str, int], set[int]] = defaultdict(set)
    for job in (entry.job for entry in entries):
        if job and job.rank is not None and job.ranks:
            seen[job.id, job.ranks].add(job.rank)
    for (name, size), ranks in seen.items():
        edges = zip([-1, *sorted(ranks)], [*sorted(ranks), size], strict=True)
        if gaps := [range(low + 1, high) for low, high in edges if high > low + 1]:
            yield name, size, gaps


def _length_s(spans: Iterable[Span]) -> float:
    return fsum(end - start for start, end in spans)


def _merged(owns: dict[RankActivity, ExclusivePart]) -> Iterator[CountedRun]:
    cut = slices(list(owns))
    if all(len(part.intervals) == 1 for part in cut):
        return
    held = shared_host.cpu_seconds_by_rank(cut)
    sources: dict[tuple[str, str], Parts] = defaultdict(dict)
    for rank, own in owns.items():
        for name, domain in rank.entry.domains.items():
            sources[name, _source(rank, name)][rank] = domain.scaled(own.energy)
    domains: dict[RankActivity, dict[str, DomainEstimate]] = defaultdict(dict)
    for (name, source), alone in sources.items():
        if source == "boards":
            parts = shared_host.boards(alone, cut)
        elif source == "meter":
            parts = shared_host.metered(name, alone, cut, held)
        else:
            parts = shared_host.modelled(name, alone, cut, held)
        for rank, part in parts.items():
            domains[rank][name] = part
    span = cut[0].start_s, cut[-1].end_s
    for rank, own in owns.items():
        yield (
            _part(rank.entry, own, domains[rank], held[rank], span),
            ExclusivePart(1.0, 1.0, own.spans),
        )


def _source(rank: RankActivity, name: str) -> str:
    if name not in rank.use.marks[-1].meter_j:
        return "model"
    if name == "gpu" and rank.use.gpus:
        return "boards"
    return "meter" if name in rank.use.idle_w else "model"


def _part(
    entry: LogEntry,
    own: ExclusivePart,
    domains: dict[str, DomainEstimate],
    held: CpuSeconds,
    span: Span,
) -> LogEntry:
    """Carbon follows the energy, and embodied carbon the CPUs held."""
    parts = [domains[name] for name in entry.boundary]
    energy_j, of_cpus = fsum(part.energy_j for part in parts), held.merged_s / held.alone_s
    statics = [part.static_j for part in parts if part.static_j is not None]
    embodied_g = entry.embodied_g and entry.embodied_g * own.energy * of_cpus
    co2e_g = entry.co2e_g
    if co2e_g is not None:
        g_per_j = (co2e_g - (entry.embodied_g or 0)) / (entry.energy_j or 1.0)
        co2e_g = energy_j * g_per_j + (embodied_g or 0)
    return replace(
        entry,
        domains=dict(zip(entry.boundary, parts, strict=True)),
        domains_j=tuple(part.energy_j for part in parts),
        wall_s=entry.wall_s * own.time,
        share=entry.share * of_cpus,
        energy_j=energy_j,
        low_j=fsum(part.low_j for part in parts),
        high_j=fsum(part.high_j for part in parts),
        static_j=fsum(statics) if len(statics) == len(parts) else None,
        co2e_g=co2e_g,
        embodied_g=embodied_g,
        merged=MergedRank(entry.energy_j * own.energy, entry.energy_j * (1 - own.energy), span),
    )
