"""Adding results up, with no joule counted twice. Pure arithmetic."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import fsum
from typing import TypeVar

from wattprint.runlog.entries import LogEntry, make_entry
from wattprint.runlog.overlap import Span, exclusive_parts
from wattprint.runlog.ranks.merge import CountedRun, merge, time_fractions
from wattprint_core.estimate import Basis, total, weakest
from wattprint_core.formats.tracked_result import TrackedResult

T = TypeVar("T")

_JOULES = ("energy_j", "low_j", "high_j", "static_j", "dynamic_j")


@dataclass(frozen=True, slots=True)
class RunTotals:
    runs: int
    unfinished: int
    wall_s: float
    """The time in which several ranks of a job ran counts once."""
    energy_j: float
    low_j: float
    high_j: float
    """Bounds add, since runs that share a model share its error."""
    counted_elsewhere_j: float
    """What these runs also used, which is in the figures of the windows around them."""
    merged_j: float
    """What these runs logged beyond their part, as ranks on a host that each paid for it."""
    co2e_g: float | None
    """None if any run has none."""
    basis: Basis
    boundaries: tuple[str, ...]


def count(entries: Sequence[LogEntry]) -> list[CountedRun]:
    return merge(list(zip(entries, exclusive_parts(entries), strict=True)))


def add_up(counted: Sequence[CountedRun]) -> RunTotals:
    carbon = [(entry.co2e_g, own) for entry, own in counted if entry.co2e_g is not None]
    merged = [(entry.merged, entry.energy_j) for entry, _ in counted if entry.merged]
    nested_j = fsum(entry.energy_j * (1 - own.energy) for entry, own in counted)
    return RunTotals(
        runs=len(counted),
        unfinished=sum(entry.status == "running" for entry, _ in counted),
        wall_s=fsum(_times_s(counted)),
        energy_j=fsum(entry.energy_j * own.energy for entry, own in counted),
        low_j=fsum(entry.low_j * own.energy for entry, own in counted),
        high_j=fsum(entry.high_j * own.energy for entry, own in counted),
        counted_elsewhere_j=nested_j + fsum(was.nested_j for was, _ in merged),
        merged_j=fsum(was.alone_j - energy_j for was, energy_j in merged),
        co2e_g=fsum(g * own.energy for g, own in carbon) if len(carbon) == len(counted) else None,
        basis=weakest({entry.basis for entry, _ in counted}),
        boundaries=tuple(sorted({"+".join(entry.boundary) for entry, _ in counted})),
    )


def _times_s(counted: Sequence[CountedRun]) -> Iterator[float]:
    fractions = time_fractions(counted)
    for entry, own in counted:
        yield entry.wall_s * own.time * (fractions.get(entry.job.id, 1) if entry.job else 1)


def add_up_by(counted: Iterable[CountedRun], key: Callable[[LogEntry], T]) -> dict[T, RunTotals]:
    """In order of first appearance. The groups add up to the total."""
    groups = defaultdict(list)
    for pair in counted:
        groups[key(pair[0])].append(pair)
    return {name: add_up(members) for name, members in groups.items()}


def excess_idle_j(counted: Iterable[CountedRun]) -> float:
    """Idle energy beyond the machine's own, where unrelated runs were allowed the same CPUs.

    Each such run is right to pay for its share. Their shares just add up to more than one.
    """
    changes: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
    for entry, own in counted:
        start, end, share = entry.started_unix_s, entry.ended_unix_s, entry.share
        if entry.merged:  # its part rose and fell as the other ranks came and went
            start, end = entry.merged.span
            share *= entry.wall_s / (end - start)
        if entry.static_j and end > start and own.time == 1:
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


def exclusive_results(results: Sequence[TrackedResult]) -> list[TrackedResult]:
    """Results that can simply be summed: each cut down to the part that no other counts."""
    counted = count([make_entry(result) for result in results])
    shares = _joint_shares(counted)
    cut = []
    for result, (entry, own), wall_s in zip(results, counted, _times_s(counted), strict=True):
        if entry.merged:
            result = _as_merged(result, entry, shares[entry.host, entry.merged.span])
        if own.energy > 1e-9:
            cut.append(_cut(result, own.energy, wall_s))
    return cut


def _joint_shares(counted: Iterable[CountedRun]) -> dict[tuple[str, Span], float]:
    shares: dict[tuple[str, Span], float] = defaultdict(float)
    for entry, _ in counted:
        if entry.merged:
            start, end = entry.merged.span
            shares[entry.host, entry.merged.span] += entry.share * entry.wall_s / (end - start)
    return shares


def _as_merged(result: TrackedResult, entry: LogEntry, share: float) -> TrackedResult:
    footprint = result.footprint
    if footprint:
        factor = entry.energy_j / (result.energy_j or 1.0)
        footprint = _scaled(footprint, factor, "computing_g", "overhead_g")
        footprint = replace(footprint, embodied_g=entry.embodied_g)
    joint = total(entry.domains, inputs=result.inputs, share=min(share, 1.0))
    figures = {name: getattr(joint, name) for name in (*_JOULES, "domains", "share")}
    return replace(result, **figures, co2e_g=entry.co2e_g, footprint=footprint)


def _cut(result: TrackedResult, fraction: float, wall_s: float) -> TrackedResult:
    factors = {"frequency_hz": 1.0}
    inputs = {name: value * factors.get(name, fraction) for name, value in result.inputs.items()}
    return replace(
        _scaled(result, fraction, *_JOULES, "co2e_g"),
        inputs=inputs | {"wall_s": wall_s},
        domains={name: _scaled(part, fraction, *_JOULES) for name, part in result.domains.items()},
        footprint=result.footprint
        and _scaled(result.footprint, fraction, "computing_g", "overhead_g", "embodied_g"),
        shared_j={},
        ancestors=(),
        host_use=None,
    )


def _scaled(record: T, factor: float, *names: str) -> T:
    values = {name: getattr(record, name) for name in names}
    changed = {name: value * factor for name, value in values.items() if value is not None}
    return replace(record, **changed)  # type: ignore[type-var]
