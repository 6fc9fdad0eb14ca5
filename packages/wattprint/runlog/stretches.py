"""Arithmetic on things that overlap in time, without visiting every pair of them.

Time is cut at sorted moments, and a quantity has one value in each stretch between two. Its
integral is kept at each moment, so that the part in any span is one subtraction.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from heapq import heappop, heappush
from itertools import accumulate, repeat
from math import inf
from operator import mul, sub
from typing import Protocol, TypeVar

from wattprint.runlog.entry import Span

Integral = Mapping[float, float]
"""The total of a quantity up to each moment."""


class Spanned(Protocol):
    """Anything that runs during one or more spans, which are in order."""

    @property
    def spans(self) -> Sequence[Span]: ...


S = TypeVar("S", bound=Spanned)
_NEVER = (inf, inf), 0


def side_by_side(runs: Iterable[S]) -> list[list[S]]:
    """Return the groups of several runs in which each begins before an earlier one has ended."""
    groups: list[list[S]] = []
    until_s = -inf
    for run in sorted(runs, key=lambda run: run.spans[0][0]):
        if run.spans[0][0] >= until_s:
            groups.append([])
        groups[-1].append(run)
        if run.spans[-1][1] > until_s:
            until_s = run.spans[-1][1]
    return [group for group in groups if len(group) > 1]


def first_running(spans: Sequence[Span]) -> Iterator[tuple[float, float, int]]:
    """Yield the start, end and index of each time in which a span is the first listed that runs."""
    running: list[int] = []
    since_s = -inf
    for (start_s, _), index in [*sorted(zip(spans, range(len(spans)), strict=True)), _NEVER]:
        while running and (end_s := spans[running[0]][1]) <= start_s:
            first = heappop(running)
            if end_s > since_s:
                yield since_s, end_s, first
                since_s = end_s
        if not running or index < running[0]:
            if running and start_s > since_s:
                yield since_s, start_s, running[0]
            since_s = start_s
        heappush(running, index)


def running_total(moments: Sequence[float], changes: Mapping[float, float]) -> Iterator[float]:
    """Yield a quantity's value after each moment, from the changes at some of them."""
    return accumulate(map(changes.get, moments, repeat(0.0)))


def integral(moments: Sequence[float], values: Iterable[float]) -> Integral:
    """Integrate a quantity over time, from its value after each moment."""
    amounts = map(mul, map(sub, moments[1:], moments), values)
    return dict(zip(moments, accumulate(amounts, initial=0.0), strict=False))


def during(so_far: Integral, spans: Iterable[Span]) -> float:
    """Return the part of an integral that falls in spans whose ends are among its moments."""
    total = 0.0
    for start_s, end_s in spans:
        total += so_far[end_s] - so_far[start_s]
    return total
