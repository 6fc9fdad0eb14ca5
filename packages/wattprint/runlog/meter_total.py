"""What a meter read in all, from its readings over windows that overlap."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from wattprint.runlog.entry import Span, WholeReading
from wattprint.runlog.overlap import length_s

MOST_TIMES_MEAN = 2.0
"""The end of a window that no other covers is taken to draw at most this times its mean power."""


class MeterWindow(NamedTuple):
    """A meter's reading between two times."""

    start_s: float
    end_s: float
    reading: WholeReading

    @property
    def wall_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def power_w(self) -> float:
        return self.reading.energy_j / self.wall_s


_Piece = tuple[float, float, MeterWindow]


def read_in_all_j(windows: Iterable[MeterWindow]) -> float:
    """Return the energy over the time that any window covers.

    It is exact for windows that lie within one another. A log does not say when in a window the
    energy was drawn, so one that reaches beyond the others adds an estimate.
    """
    covered: dict[frozenset[str], list[_Piece]] = defaultdict(list)
    total_j = 0.0
    timed = (window for window in windows if window.wall_s > 0)
    for window in sorted(timed, key=lambda w: (-len(w.reading.devices), -w.wall_s)):
        free, overlap_j = [(window.start_s, window.end_s)], 0.0
        for devices, pieces in covered.items():
            if devices >= window.reading.devices:
                free, more_j = _uncovered(window, free, pieces)
                overlap_j += more_j
        free_s = length_s(free)
        most_j = MOST_TIMES_MEAN * window.power_w * free_s
        total_j += max(min(window.reading.energy_j - overlap_j, most_j), 0.0)
        _cover(covered[window.reading.devices], window)
    return total_j


def _cover(pieces: list[_Piece], window: MeterWindow) -> None:
    """Put a window in place of what lies within it, so that no later one goes through all that."""
    start, end = window.start_s, window.end_s
    first = bisect_right(pieces, start, key=lambda piece: piece[1])
    last = bisect_left(pieces, end, key=lambda piece: piece[0])
    within = pieces[first:last]
    before = [(low, start, other) for low, _, other in within[:1] if low < start]
    after = [(end, high, other) for _, high, other in within[-1:] if high > end]
    pieces[first:last] = [*before, (start, end, window), *after]


def _uncovered(
    window: MeterWindow, spans: list[Span], pieces: list[_Piece]
) -> tuple[list[Span], float]:
    """Return the parts of a window's spans that lie outside the pieces, and the rest's energy."""
    free, overlap_j = [], 0.0
    for start, end in spans:
        index = bisect_right(pieces, start, key=lambda piece: piece[1])
        while index < len(pieces) and pieces[index][0] < end:
            low, high, other = pieces[index]
            if low > start:
                free.append((start, low))
            overlap_j += (min(high, end) - max(low, start)) * _overlap_w(window, other)
            start, index = high, index + 1
        if start < end:
            free.append((start, end))
    return free, overlap_j


def _overlap_w(first: MeterWindow, second: MeterWindow) -> float:
    """Return the lower mean power, or idle power if neither run saw any of the other's work."""
    idles_j = first.reading.idle_if_alone_j, second.reading.idle_if_alone_j
    if idles_j[0] is not None and idles_j[1] is not None:
        return min(idles_j[0] / first.wall_s, idles_j[1] / second.wall_s)
    return min(first.power_w, second.power_w)
