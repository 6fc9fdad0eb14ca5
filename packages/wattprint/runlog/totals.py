"""Adding logged runs up, with no joule counted twice."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import fsum
from typing import TypeVar

from wattprint.runlog.overlap import CountedRun, exclusive_parts, exclusive_spans, union
from wattprint.runlog.ranks.merge import merge
from wattprint.runlog.reader import LogEntry, Span, make_entry
from wattprint_core.energy import Energy
from wattprint_core.estimate import Basis, total, weakest
from wattprint_core.formats.tracked_result import TrackedResult

T = TypeVar("T")


@dataclass(frozen=True)
class RunTotals(Energy):
    """The sums over some runs. Their bounds add, since runs that share a model share its error."""

    runs: int
    unfinished: int
    wall_s: float
    """The time that they ran. Where several ranks of a job ran at once, it counts once."""
    counted_elsewhere_j: float
    """The further energy of these runs that is in the figures of the runs around them."""
    merged_j: float
    """The energy that ranks logged beyond their part, as each had counted their shared host."""
    co2e_g: float | None
    """The carbon, or None if any run has none."""
    basis: Basis
    boundaries: tuple[str, ...]


def counted_runs(entries: Sequence[LogEntry]) -> list[CountedRun]:
    """Pair each entry with the part of it that counts, and merge ranks that shared a host."""
    return merge(list(zip(entries, exclusive_parts(entries), strict=True)))


def add_up(counted: Sequence[CountedRun]) -> RunTotals:
    grams = [entry.co2e_g * part.energy for entry, part in counted if entry.co2e_g is not None]
    merged = [(entry.merged, entry.energy.energy_j) for entry, _ in counted if entry.merged]
    nested_j = fsum(entry.energy.energy_j * (1 - part.energy) for entry, part in counted)
    return RunTotals(
        *Energy.sum(entry.energy * part.energy for entry, part in counted).joules,
        runs=len(counted),
        unfinished=sum(entry.status == "running" for entry, _ in counted),
        wall_s=fsum(_times_s(counted)),
        counted_elsewhere_j=nested_j + fsum(logged.nested_j for logged, _ in merged),
        merged_j=fsum(logged.alone_j - energy_j for logged, energy_j in merged),
        co2e_g=fsum(grams) if len(grams) == len(counted) else None,
        basis=weakest({entry.basis for entry, _ in counted}),
        boundaries=tuple(sorted({"+".join(entry.boundary) for entry, _ in counted})),
    )


def _times_s(counted: Sequence[CountedRun]) -> Iterator[float]:
    """Yield each run's time, scaled so that a job's ranks add up to the time in which any ran."""
    jobs: dict[str, list[Span]] = defaultdict(list)
    for entry, part in counted:
        if entry.job:
            jobs[entry.job.id] += exclusive_spans(entry, part)
    fractions = {job: _union_fraction(spans) for job, spans in jobs.items() if spans}
    for entry, part in counted:
        yield entry.wall_s * part.time * (fractions.get(entry.job.id, 1) if entry.job else 1)


def _union_fraction(spans: Sequence[Span]) -> float:
    return fsum(end - at for at, end in union(spans)) / fsum(end - at for at, end in spans)


def add_up_by(counted: Iterable[CountedRun], key: Callable[[LogEntry], T]) -> dict[T, RunTotals]:
    """Return each group's sums, in order of first appearance. They add up to the total."""
    groups = defaultdict(list)
    for run in counted:
        groups[key(run[0])].append(run)
    return {name: add_up(members) for name, members in groups.items()}


def excess_idle_j(counted: Iterable[CountedRun]) -> float:
    """Return the idle energy beyond the machine's own, where unrelated runs had the same CPUs.

    Each such run is right to count its share. Their shares just add up to more than one.
    """
    changes: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
    for entry, part in counted:
        (start, end), share = _span_and_share(entry)
        if entry.static_j and end > start and part.time == 1:
            idle_w = entry.static_j / (end - start)
            changes[entry.host] += [(start, share, idle_w), (end, -share, -idle_w)]
    excess_j = 0.0
    for host_changes in changes.values():
        share = idle_w = since = 0.0
        for moment, more_share, more_w in sorted(host_changes):
            if share > 1:
                excess_j += idle_w * (1 - 1 / share) * (moment - since)
            share, idle_w, since = share + more_share, idle_w + more_w, moment
    return excess_j


def _span_and_share(entry: LogEntry) -> tuple[Span, float]:
    """Return when a run held CPUs, and its mean share of the machine over that time.

    A merged rank's share rose and fell as others came and went, so it is spread over their span.
    """
    if not entry.merged:
        return (entry.started_unix_s, entry.ended_unix_s), entry.share
    start, end = entry.merged.span
    return (start, end), entry.share * entry.wall_s / (end - start)


def exclusive_results(results: Sequence[TrackedResult]) -> list[TrackedResult]:
    """Cut each result down to the part that no other counts, so that they can simply be summed."""
    counted = counted_runs([make_entry(result) for result in results])
    joint_shares: dict[tuple[str, Span], float] = defaultdict(float)
    for entry, _ in counted:
        if entry.merged:
            joint_shares[entry.host, entry.merged.span] += _span_and_share(entry)[1]
    exclusive = []
    for result, (entry, part), wall_s in zip(results, counted, _times_s(counted), strict=True):
        if entry.merged:
            result = _as_merged(result, entry, joint_shares[entry.host, entry.merged.span])
        if part.energy > 1e-9:
            exclusive.append(_fraction_of(result, part.energy, wall_s))
    return exclusive


def _as_merged(result: TrackedResult, entry: LogEntry, share: float) -> TrackedResult:
    if footprint := result.footprint:
        factor = entry.energy.energy_j / (result.energy_j or 1.0)
        footprint = _scaled(footprint, factor, "computing_g", "overhead_g")
        footprint = replace(footprint, embodied_g=entry.embodied_g)
    joint = total(entry.domains, inputs=result.inputs, share=min(share, 1.0))
    figures = {name: getattr(joint, name) for name in ("static_j", "dynamic_j", "domains", "share")}
    return replace(
        result, **vars(entry.energy), **figures, co2e_g=entry.co2e_g, footprint=footprint
    )


def _fraction_of(result: TrackedResult, fraction: float, wall_s: float) -> TrackedResult:
    inputs = {k: v if k == "frequency_hz" else v * fraction for k, v in result.inputs.items()}
    return replace(
        _scaled(result, fraction, "static_j", "dynamic_j", "co2e_g"),
        **vars(result * fraction),
        inputs=inputs | {"wall_s": wall_s},
        domains={name: domain.scaled(fraction) for name, domain in result.domains.items()},
        footprint=result.footprint
        and _scaled(result.footprint, fraction, "computing_g", "overhead_g", "embodied_g"),
    )


def _scaled(record: T, factor: float, *names: str) -> T:
    """Return a copy in which the named fields are multiplied, unless they are None."""
    changed = {n: getattr(record, n) * factor for n in names if getattr(record, n) is not None}
    return replace(record, **changed)  # type: ignore[type-var]
