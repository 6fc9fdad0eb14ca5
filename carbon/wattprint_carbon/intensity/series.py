"""A series of intensities over time. A gap is a time with no figure, never a zero."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate, product
from typing import NamedTuple


class Point(NamedTuple):
    """The intensity during one interval."""

    start_s: float
    end_s: float
    g_per_kwh: float
    forecast: bool = False


class Sums(NamedTuple):
    """The integrals over the part of a span that has figures."""

    covered_s: float
    g_per_kwh_s: float
    forecast_s: float


class IntensitySeries:
    """Points in order of time. Where they overlap, the one that starts later holds."""

    def __init__(self, points: Iterable[Point] = ()) -> None:
        ordered = sorted({point.start_s: point for point in points}.values())
        self._starts = [point.start_s for point in ordered]
        self.points = [
            point if point.end_s <= following else point._replace(end_s=following)
            for point, following in zip(ordered, [*self._starts[1:], float("inf")], strict=False)
        ]
        self._ends = [point.end_s for point in self.points]
        whole = [_part(point, point.start_s, point.end_s) for point in self.points]
        self._running = [
            list(accumulate(column, initial=0.0)) for column in zip(*whole, strict=True)
        ]

    def sums(self, start_s: float, end_s: float) -> Sums:
        first, last = bisect_right(self._ends, start_s), bisect_left(self._starts, end_s) - 1
        if first > last:
            return Sums(0.0, 0.0, 0.0)
        head = _part(self.points[first], start_s, end_s)
        if first == last:
            return head
        tail = _part(self.points[last], start_s, end_s)
        middle = (running[last] - running[first + 1] for running in self._running)
        return Sums(*map(sum, zip(head, middle, tail, strict=True)))

    def mean(self, start_s: float, end_s: float) -> float | None:
        """Return the mean over a span, or None unless there are figures for all of it."""
        covered_s, g_per_kwh_s, _ = self.sums(start_s, end_s)
        return g_per_kwh_s / covered_s if covered_s > max(end_s - start_s - 1e-3, 0) else None

    def between(self, start_s: float, end_s: float) -> list[Point]:
        return self.points[bisect_right(self._ends, start_s) : bisect_left(self._starts, end_s)]

    def last_before(self, unix_s: float) -> Point | None:
        """Return the last point to start by then."""
        index = bisect_right(self._starts, unix_s)
        return self.points[index - 1] if index else None

    def updated(self, newer: Iterable[Point]) -> "IntensitySeries":
        """Merge in newer figures. They replace older ones, but a forecast replaces no actual."""
        merged, layers = IntensitySeries(), (list(newer), self.points)
        for forecast, layer in product((False, True), layers):
            of_kind = (point for point in layer if point.forecast == forecast)
            if free := [point for point in of_kind if not merged.sums(*point[:2]).covered_s]:
                merged = IntensitySeries(merged.points + free)
        return merged


def _part(point: Point, start_s: float, end_s: float) -> Sums:
    seconds = min(point.end_s, end_s) - max(point.start_s, start_s)
    return Sums(seconds, seconds * point.g_per_kwh, seconds if point.forecast else 0.0)
