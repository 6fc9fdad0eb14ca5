"""Joining the log of an external power meter to the runs of a calibration, by time."""

import math
import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from pathlib import Path

from wattprint_collector.settings import MeterLog
from wattprint_sensors.logs.power import integrate
from wattprint_sensors.logs.power.reader import read_meter_log
from wattprint_sensors.logs.power.samples import PowerSeries

MIN_SAMPLES = 2
"""The fewest samples that give a run an energy. The default length of a run gives about five."""


class ExternalPowerLog(PowerSeries):
    """An external meter's samples, by this machine's clock."""

    @property
    def interval_s(self) -> float | None:
        """The usual time between the latest samples."""
        gaps_s = integrate.gaps_s(self.times_s[-1000:])
        return statistics.median([gap_s for gap_s in gaps_s if gap_s] or [0]) or None

    def energy_j(self, start_s: float, wall_s: float) -> float | None:
        """Return the energy of a window, or None if the log has too little of it.

        Only samples from inside it count: those around it saw the set-up or the next run.
        """
        end_s = start_s + wall_s
        inside = slice(bisect_left(self.times_s, start_s), bisect_right(self.times_s, end_s))
        times_s, watts = [start_s, *self.times_s[inside], end_s], self.watts[inside]
        longest_gap_s = max(wall_s / 3, 1.5 * (self.interval_s or 0))
        if len(watts) < MIN_SAMPLES or max(integrate.gaps_s(times_s)) > longest_gap_s:
            return None
        return integrate.energy_j(PowerSeries(times_s, [watts[0], *watts, watts[-1]]))


def read_power_log(source: MeterLog, near_s: float) -> ExternalPowerLog:
    """Read a meter's log. `near_s`, when the runs were made, settles dates that it leaves open."""
    # Loggers write 0 when they have no reading.
    log = read_meter_log(Path(source.path), near_s, source.column, source.decimal, no_reading_w=0)
    return ExternalPowerLog([t - source.offset_s for t in _spread(log.times_s)], log.watts)


def _spread(times_s: Sequence[float]) -> Sequence[float]:
    """Place each second's samples evenly within it, if the stamps were cut to whole seconds."""
    if any(abs(math.remainder(time_s, 1)) > 1e-6 for time_s in times_s):
        return times_s
    placed = []
    for index, time_s in enumerate(times_s):
        first = bisect_left(times_s, time_s)
        placed.append(time_s + (index - first + 0.5) / (bisect_right(times_s, time_s) - first))
    return placed
