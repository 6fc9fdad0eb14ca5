"""The arithmetic of claims on one resource over time, which are cut to fit where they exceed it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import fsum
from typing import NamedTuple

from wattprint.runlog.entry import Span
from wattprint.runlog.overlap import length_s

_ROUNDING = 1e-6


class Claim(NamedTuple):
    """An amount of a resource, such as a part of a machine, that is wanted during some spans."""

    spans: Sequence[Span]
    amount: float


class Pool(NamedTuple):
    """Claims on a part of the whole, which they cannot exceed between them."""

    claims: Sequence[Claim]
    size: float


def excess_s(claims: Sequence[Claim]) -> list[float]:
    """Return the seconds that each claim gives up, if those that add up to over 1 are cut to 1."""
    lost_s = [
        (span, length_s([span]) * (1 - 1 / total) if total > 1 + _ROUNDING else 0.0)
        for span, total in _totals(claims)
    ]
    return _summed_by_claim(lost_s, claims)


def granted_s(pools: Sequence[Pool]) -> list[list[float]]:
    """Return amount × seconds for each claim, once it fits its pool, and the pools fit in 1."""
    totals = [_totals(pool.claims) for pool in pools]
    held = [
        Claim([span], min(total, pool.size))
        for pool, stretches in zip(pools, totals, strict=True)
        for span, total in stretches
    ]
    held_s = (
        claim.amount * (length_s(claim.spans) - lost_s)
        for claim, lost_s in zip(held, excess_s(held), strict=True)
    )
    granted = []
    for pool, stretches in zip(pools, totals, strict=True):
        per_amount_s = [(span, next(held_s) / (total or 1.0)) for span, total in stretches]
        kept = zip(pool.claims, _summed_by_claim(per_amount_s, pool.claims), strict=True)
        granted.append([claim.amount * seconds for claim, seconds in kept])
    return granted


def _totals(claims: Iterable[Claim]) -> list[tuple[Span, float]]:
    """Cut time at each claim's start and end, and give the amount that is claimed in between."""
    changes: dict[float, float] = defaultdict(float)
    for spans, amount in claims:
        for start, end in spans:
            changes[start] += amount
            changes[end] -= amount
    totals, total = [], 0.0
    for span in pairwise(sorted(changes)):
        total += changes[span[0]]
        totals.append((span, total))
    return totals


def _summed_by_claim(values: Iterable[tuple[Span, float]], claims: Iterable[Claim]) -> list[float]:
    """Add up for each claim the values of the stretches, cut as by `_totals`, that it covers."""
    so_far: dict[float, float] = defaultdict(float)
    for (start, end), value in values:
        so_far[end] = so_far[start] + value
    return [fsum(so_far[end] - so_far[start] for start, end in spans) for spans, _ in claims]
