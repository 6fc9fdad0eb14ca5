"""When to start a job that draws steady power."""

from dataclasses import dataclass

from wattprint_carbon.calculator import CarbonCalculator
from wattprint_carbon.intensity.annual import IntensityReading
from wattprint_carbon.intensity.grid import weighted_figure
from wattprint_carbon.intensity.series import IntensitySeries
from wattprint_core.errors import InputError
from wattprint_core.notice import Notice
from wattprint_core.parsing.times import clock_text, duration_text

_TIE_G_PER_KWH = 1e-6


@dataclass(frozen=True)
class StartPlan:
    start_s: float
    best: IntensityReading
    at_once: IntensityReading
    """For the earliest start."""
    saving: float | None
    """As a fraction of `at_once`. None unless the forecast covers both."""
    notices: tuple[Notice, ...]


def cleanest_start(
    forecast: IntensitySeries, duration_s: float, earliest_s: float, deadline_s: float
) -> float | None:
    """The earliest of the best starts whose whole run has a forecast.

    The mean is linear between the starts at which the job begins or ends on a step, so the lowest
    is at one of those or at a limit.
    """
    latest_s = deadline_s - duration_s
    steps = {t for point in forecast.between(earliest_s, deadline_s) for t in point[:2]}
    starts = {earliest_s, latest_s, *steps, *(step - duration_s for step in steps)}
    best_s, lowest = None, float("inf")
    for start_s in sorted(s for s in starts if earliest_s <= s <= latest_s):
        mean = forecast.mean(start_s, start_s + duration_s)
        if mean is not None and mean < lowest - _TIE_G_PER_KWH:
            best_s, lowest = start_s, mean
    return best_s


def plan(
    calculator: CarbonCalculator, duration_s: float, earliest_s: float, deadline_s: float
) -> StartPlan:
    """With no forecast to go by, the plan is to start at once, and a warning says so."""
    grid, zone = calculator.grid, calculator.timezone
    if grid is None:
        raise InputError(
            "An annual figure is the same at every hour. Give a forecast with --live PROVIDER "
            "or --series FILE, as in: estimate when --region GB --live neso --duration 4h"
        )
    if deadline_s < earliest_s + duration_s:
        raise InputError(
            f"A job of {duration_text(duration_s)} from {clock_text(earliest_s, zone)} cannot end "
            f"by {clock_text(deadline_s, zone)}. The deadline is when it must have finished."
        )
    reading = grid.forecast(earliest_s, deadline_s)

    def figure(start_s: float) -> IntensityReading:
        timeline = [(start_s, start_s + duration_s, 1.0)]
        return weighted_figure(grid.label, reading, timeline, calculator.static)

    at_once = figure(earliest_s)
    start_s = cleanest_start(reading.series, duration_s, earliest_s, deadline_s)
    if start_s is None:
        blind = Notice(
            "forecast_missing",
            "No forecast covers a whole run, so no start is known to be cleaner.",
        )
        return StartPlan(earliest_s, at_once, at_once, None, (*at_once.notices, blind))
    best, notices, saving = figure(start_s), at_once.notices, None
    if now := reading.series.mean(earliest_s, earliest_s + duration_s):
        saving = 1 - (reading.series.mean(start_s, start_s + duration_s) or 0) / now
    elif now == 0:
        saving = 0.0
    slack_s = deadline_s - earliest_s
    if (missing_s := slack_s - reading.series.sums(earliest_s, deadline_s).covered_s) > 60:
        notices += (
            Notice(
                "forecast_gap",
                f"There is no forecast for {duration_text(missing_s)} of the "
                f"{duration_text(slack_s)} before the deadline. Runs that touch it are left out.",
            ),
        )
    return StartPlan(start_s, best, at_once, saving, notices)
