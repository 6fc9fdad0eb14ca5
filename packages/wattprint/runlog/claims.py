"""The arithmetic of claims on one resource over time, which are cut to fit where they exceed it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from wattprint.runlog.entry import Span
from wattprint.runlog.stretches import Integral, during, integral, running_total

_ROUNDING = 1e-6

Claim = tuple[Sequence[Span], float]
"""Some spans, and the amount of a resource, such as a part of a machine, that is wanted in them."""
Pool = tuple[Sequence[Claim], float]
"""Claims that each fit in a part of the whole, and that part, which they must share."""


def excess_s(claims: Sequence[Claim]) -> list[float]:
    """Return the seconds that each claim gives up, if those that add up to over 1 are cut to 1."""
    moments, totals = _totals(claims)
    lost_s = integral(moments, [1 - 1 / t if t > 1 + _ROUNDING else 0.0 for t in totals])
    return [during(lost_s, spans) for spans, _ in claims]


def granted_s(pools: Sequence[Pool]) -> list[list[float]]:
    """Return amount × seconds for each claim, once it fits its pool, and the pools fit in 1."""
    # Most claims have a pool to themselves, whose time need not be cut up.
    shared = {n: _totals(claims) for n, (claims, _) in enumerate(pools) if len(claims) > 1}
    held: list[Claim] = []
    for number, (claims, size) in enumerate(pools):
        if number in shared:
            moments, totals = shared[number]
            claims = [([span], t) for span, t in zip(pairwise(moments), totals, strict=False)]
        held += [(spans, min(amount, size)) for spans, amount in claims]
    moments, totals = _totals(held)
    kept_s = integral(moments, [1 / t if t > 1 + _ROUNDING else 1.0 for t in totals])
    granted = []
    for number, (claims, size) in enumerate(pools):
        own_s = _kept_in_pool_s(*shared[number], size, kept_s) if number in shared else kept_s
        granted.append([amount * during(own_s, spans) for spans, amount in claims])
    return granted


def _totals(claims: Iterable[Claim]) -> tuple[list[float], list[float]]:
    """Return the moments at which claims start or end, and the amount claimed after each."""
    changes: dict[float, float] = defaultdict(float)
    for spans, amount in claims:
        for start, end in spans:
            changes[start] += amount
            changes[end] -= amount
    moments = sorted(changes)
    return moments, list(running_total(moments, changes))


def _kept_in_pool_s(
    moments: Sequence[float], totals: Sequence[float], size: float, kept_s: Integral
) -> Integral:
    """Cut the seconds that a pool keeps down to those that each claim in it keeps."""
    seconds = [
        (kept_s[end] - kept_s[start]) * (size / total if total > size else 1.0)
        for (start, end), total in zip(pairwise(moments), totals, strict=False)
    ]
    return dict(zip(moments, accumulate(seconds, initial=0.0), strict=True))
