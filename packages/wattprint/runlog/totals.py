"""Adding results up, with no joule counted twice. Pure arithmetic."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import fsum
from typing import TypeVar

from wattprint.result import TrackedResult
from wattprint.runlog.entries import Entry
from wattprint.runlog.overlap import Own, own_parts
from wattprint_core.estimate import Basis, weakest

T = TypeVar("T")
Counted = tuple[Entry, Own]

_JOULES = ("energy_j", "low_j", "high_j", "static_j", "dynamic_j")


@dataclass(frozen=True, slots=True)
class Total:
    runs: int
    unfinished: int
    wall_s: float
    energy_j: float
    low_j: float
    high_j: float
    """Bounds add, since runs that share a model share its error."""
    counted_elsewhere_j: float
    """What these runs also used, which is in the figures of the windows around them."""
    co2e_g: float | None
    """None if any run has none."""
    basis: Basis
    boundaries: tuple[str, ...]


def count(entries: Sequence[Entry]) -> list[Counted]:
    return list(zip(entries, own_parts(entries), strict=True))


def add_up(counted: Sequence[Counted]) -> Total:
    carbon = [(entry.co2e_g, own) for entry, own in counted if entry.co2e_g is not None]
    return Total(
        runs=len(counted),
        unfinished=sum(entry.status == "running" for entry, _ in counted),
        wall_s=fsum(entry.wall_s * own.time for entry, own in counted),
        energy_j=fsum(entry.energy_j * own.energy for entry, own in counted),
        low_j=fsum(entry.low_j * own.energy for entry, own in counted),
        high_j=fsum(entry.high_j * own.energy for entry, own in counted),
        counted_elsewhere_j=fsum(entry.energy_j * (1 - own.energy) for entry, own in counted),
        co2e_g=fsum(g * own.energy for g, own in carbon) if len(carbon) == len(counted) else None,
        basis=weakest({entry.basis for entry, _ in counted}),
        boundaries=tuple(sorted({"+".join(entry.boundary) for entry, _ in counted})),
    )


def add_up_by(counted: Iterable[Counted], key: Callable[[Entry], T]) -> dict[T, Total]:
    """In order of first appearance. The groups add up to the total."""
    groups = defaultdict(list)
    for pair in counted:
        groups[key(pair[0])].append(pair)
    return {name: add_up(members) for name, members in groups.items()}


def idle_overcharge_j(counted: Iterable[Counted]) -> float:
    """Idle energy beyond the machine's own, where unrelated runs were allowed the same CPUs.

    Each such run is right to pay for its share. Their shares just add up to more than one.
    """
    changes = defaultdict(list)
    for entry, own in counted:
        span_s = entry.ended_unix_s - entry.started_unix_s
        if entry.static_j and span_s > 0 and own.time == 1:
            idle_w = entry.static_j / span_s
            changes[entry.node].append((entry.started_unix_s, entry.share, idle_w))
            changes[entry.node].append((entry.ended_unix_s, -entry.share, -idle_w))
    excess_j = 0.0
    for node_changes in changes.values():
        share = idle_w = since = 0.0
        for moment, more_share, more_w in sorted(node_changes):
            if share > 1:
                excess_j += idle_w * (1 - 1 / share) * (moment - since)
            share, idle_w, since = share + more_share, idle_w + more_w, moment
    return excess_j


def own_results(results: Sequence[TrackedResult]) -> list[TrackedResult]:
    """Results that can simply be summed: each cut down to the part that no other counts."""
    parts = zip(results, own_parts(results), strict=True)
    return [_cut(result, own) for result, own in parts if own.energy > 1e-9]


def _cut(result: TrackedResult, own: Own) -> TrackedResult:
    def scaled(record: T, *names: str) -> T:
        values = {name: getattr(record, name) for name in names}
        changed = {name: v * own.energy for name, v in values.items() if v is not None}
        return replace(record, **changed)  # type: ignore[type-var]

    factors = {"wall_s": own.time, "frequency_hz": 1.0}
    return replace(
        scaled(result, *_JOULES, "co2e_g"),
        inputs={name: v * factors.get(name, own.energy) for name, v in result.inputs.items()},
        domains={name: scaled(part, *_JOULES) for name, part in result.domains.items()},
        footprint=result.footprint
        and scaled(result.footprint, "computing_g", "overhead_g", "embodied_g"),
        shared_j={},
        ancestors=(),
    )
