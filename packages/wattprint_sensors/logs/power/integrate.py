"""Samples to joules, by the trapezoid rule. Pure arithmetic."""

import math
import statistics
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from wattprint_sensors.logs.power.samples import PowerSeries

ACTIVE_FRACTION = 0.1
"""A device is active once its power is this far up from its lowest to its highest."""
MIN_RISE = 1.2
"""A device whose highest power is not this many times its lowest shows no load."""


@dataclass(frozen=True)
class Integral:
    device: str
    field: str
    samples: int
    duration_s: float
    energy_j: float
    mean_power_w: float
    min_power_w: float
    max_power_w: float
    max_gap_s: float | None


def integrate(series: PowerSeries) -> Integral:
    watts, duration_s = series.watts, series.times_s[-1] - series.times_s[0]
    energy_j = math.fsum(joules for *_, joules in _steps(series))
    return Integral(
        device=series.device,
        field=series.field,
        samples=len(watts),
        duration_s=duration_s,
        energy_j=energy_j,
        mean_power_w=energy_j / duration_s if duration_s else statistics.fmean(watts),
        min_power_w=min(watts),
        max_power_w=max(watts),
        max_gap_s=max(
            (later - earlier for earlier, later in pairwise(series.times_s)), default=None
        ),
    )


def span_s(series: Sequence[PowerSeries]) -> tuple[float, float]:
    return min(each.times_s[0] for each in series), max(each.times_s[-1] for each in series)


def active_span_s(series: Sequence[PowerSeries]) -> tuple[float, float] | None:
    """From just before any device's first rise to just after the last fall. None without load."""
    spans = []
    for each in series:
        low_w, high_w = min(each.watts), max(each.watts)
        if high_w > MIN_RISE * low_w:
            level_w = low_w + ACTIVE_FRACTION * (high_w - low_w)
            indices = range(len(each.watts))
            first = next(i for i in indices if each.watts[i] > level_w)
            last = next(i for i in reversed(indices) if each.watts[i] > level_w)
            spans += [each.times_s[max(first - 1, 0)], each.times_s[min(last + 1, indices[-1])]]
    return (min(spans), max(spans)) if spans else None


def cut(series: PowerSeries, start_s: float, end_s: float) -> PowerSeries:
    """The samples that span a window: those in it, and the nearest outside where none is on it."""
    first = max(bisect_right(series.times_s, start_s) - 1, 0)
    last = bisect_left(series.times_s, end_s) + 1
    return replace(series, times_s=series.times_s[first:last], watts=series.watts[first:last])


def bridged(series: PowerSeries) -> tuple[float, float]:
    """The seconds and joules in pauses of over ten times the usual step, and over 5 s."""
    gaps_s = [later - earlier for earlier, later in pairwise(series.times_s[:10_000])]
    limit_s = max(10 * statistics.median_low(gaps_s or [0]), 5)
    pauses = [(end - start, j) for start, end, j in _steps(series) if end - start > limit_s]
    return sum(seconds for seconds, _ in pauses), sum(joules for _, joules in pauses)


def timeline(series: Sequence[PowerSeries], shift_s: float = 0) -> list[tuple[float, float, float]]:
    """Start, end and joules, about a minute at a time."""
    steps: defaultdict[float, list[float]] = defaultdict(lambda: [math.inf, -math.inf, 0.0])
    for each in series:
        for start_s, end_s, joules in _steps(each):
            step = steps[start_s // 60]
            step[:] = min(step[0], start_s), max(step[1], end_s), step[2] + joules
    return [(start + shift_s, end + shift_s, j) for start, end, j in sorted(steps.values())]


def _steps(series: PowerSeries) -> Iterator[tuple[float, float, float]]:
    for (start_s, end_s), (a, b) in zip(
        pairwise(series.times_s), pairwise(series.watts), strict=True
    ):
        yield start_s, end_s, (end_s - start_s) * (a + b) / 2
