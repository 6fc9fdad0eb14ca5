"""When a window used its energy, by a calendar clock that may be set while it runs."""

import sys
import time
from itertools import pairwise

from wattprint_sensors.usage.process_identity import uptime_s

GRID_PERIOD_S = 300
"""Grids publish their intensity for multiples of this, so the energy is kept at this grain."""
_JITTER_S = 0.25


class EnergyTimeline:
    """A window's start, and its joules so far as each of the grid's periods began."""

    def __init__(self) -> None:
        self._points = [(time.time(), 0.0)]
        self._started_s = self._last_s = uptime_s()
        self._last_unix_s = self._points[0][0]

    def note(self, energy_j: float) -> None:
        unix_s = self._now_s()
        if unix_s // GRID_PERIOD_S > self._points[-1][0] // GRID_PERIOD_S:
            self._points.append((unix_s, energy_j))

    def spans(self) -> tuple[tuple[float, float], tuple[float, float] | None]:
        """Return the start and the present: in Unix time, and as uptime if the system has that."""
        now_s = self._now_s()
        uptimes_s = self._started_s, self._last_s
        return (self._points[0][0], now_s), uptimes_s if sys.platform == "linux" else None

    def periods(self, end_unix_s: float, energy_j: float) -> list[tuple[float, float, float]]:
        """Return the start, end and joules of each period, given the window's end and total."""
        points = [*self._points, (end_unix_s, energy_j)]
        return [
            (start_s, end_s, max(after_j - before_j, 0.0))
            for (start_s, before_j), (end_s, after_j) in pairwise(points)
        ]

    def _now_s(self) -> float:
        """Return the time. If the clock has been set back, first move the earlier times along.

        A leap forward is taken as it is, since a virtual machine that was paused shows one too.
        """
        unix_s, now_s = time.time(), uptime_s()
        shift_s = (unix_s - self._last_unix_s) - (now_s - self._last_s)
        if shift_s < -_JITTER_S:
            self._points = [(at_s + shift_s, energy_j) for at_s, energy_j in self._points]
        self._last_unix_s, self._last_s = unix_s, now_s
        return max(unix_s, self._points[-1][0])
