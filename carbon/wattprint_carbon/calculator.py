"""Joules to grams of CO2e, for a place and a time."""

import os
import time
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from wattprint_carbon.footprint import itemise, read_terms, total_g
from wattprint_carbon.intensity.annual import CUSTOM, IntensityReading, static_figure
from wattprint_carbon.options import CarbonOptions, text
from wattprint_carbon.places.lookup import WORLD, Place, resolve
from wattprint_core.energy import J_PER_KWH
from wattprint_core.errors import InputError
from wattprint_core.estimate import Estimate, Footprint
from wattprint_core.notice import Notice, warning_fields

# Whatever has to do with time is imported where it is used: most estimates need none of it.
if TYPE_CHECKING:
    from wattprint_carbon.intensity.grid import Grid, Timeline

E = TypeVar("E", bound=Estimate)

_NO_DURATION = Notice(
    "embodied_left_out",
    "Embodied carbon is left out: it is shared by time, and the job's is not known.",
)


class CarbonCalculator:
    def __init__(self, options: CarbonOptions) -> None:
        """Checks every option, and touches no network."""
        self.timezone, self.start_s = _clock(options)
        self.grid, self.place = _grid(options, self.timezone)
        self.static = static_figure(options, self.place)
        self.terms = read_terms(options, self.place)

    def prefetch(self) -> None:
        """Return at once. A live grid is asked for the present on another thread."""
        if self.grid:
            self.grid.prefetch()

    def span(self, wall_s: float) -> tuple[float, float]:
        """When a job ran that has no timeline: from the `start` option, or else until now."""
        start_s = max(time.time() - wall_s, 0) if self.start_s is None else self.start_s
        return start_s, min(start_s + wall_s, 1e10)

    def figure(self, timeline: "Timeline", *, wait: bool = True) -> IntensityReading:
        """The mean intensity, weighted by energy."""
        if self.grid is None:
            return self.static
        from wattprint_carbon.intensity.grid import weighted_figure

        start_s, end_s = min(t[0] for t in timeline), max(t[1] for t in timeline)
        reading = self.grid.read(start_s, end_s, wait=wait)
        label = self.grid.label
        if label.region == CUSTOM and self.place:
            label = replace(label, region=self.place.code, name=self.place.name)
        return weighted_figure(label, reading, timeline, self.static)

    def emissions(
        self, energy_j: float, figure: IntensityReading, wall_s: float | None, share: float
    ) -> tuple[float, Footprint | None]:
        """Grams in all, and their lines if there is more to them than the job's electricity."""
        computing_g = energy_j / J_PER_KWH * figure.intensity.g_per_kwh
        if self.terms is None:
            return computing_g, None
        footprint = itemise(self.terms, computing_g, wall_s, share)
        return total_g(footprint), footprint

    def apply(self, estimate: E, timeline: "Timeline" = (), *, wait: bool = True) -> E:
        """Fill in the carbon. With `wait` off, a live grid gives what it has already fetched."""
        wall_s = estimate.inputs.get("wall_s")
        figure = self.static
        if self.grid:
            figure = self.figure(timeline or [(*self.span(wall_s or 0), 1)], wait=wait)
        co2e_g, footprint = self.emissions(estimate.energy_j, figure, wall_s, estimate.share)
        notices = figure.notices
        if self.terms and self.terms.hardware and wall_s is None:
            notices += (_NO_DURATION,)
        changes: dict[str, Any] = {"co2e_g": co2e_g, "intensity": figure.intensity}
        if notices:
            changes |= warning_fields(estimate.notices + notices)
        return replace(estimate, footprint=footprint, **changes)


def is_live(options: CarbonOptions) -> bool:
    return options.live is not None and str(options.live).strip().lower() not in ("off", "false")


def _clock(options: CarbonOptions) -> tuple[tzinfo | None, float | None]:
    if options.timezone is None and options.start is None:
        return None, None
    from wattprint_core.parsing import times

    zone = None if options.timezone is None else times.find_zone(text(options.timezone, "timezone"))
    if options.start is None:
        return zone, None
    return zone, times.parse_time(options.start, "start", zone)


def _grid(options: CarbonOptions, timezone: tzinfo | None) -> tuple["Grid | None", Place | None]:
    region = None if options.region is None else text(options.region, "region")
    if is_live(options):
        if options.series is not None:
            raise InputError("series and live each give the grid over time. Give one of them.")
        from wattprint_carbon.intensity.live.services import live_grid

        zone = None if options.zone is None else text(str(options.zone), "zone")
        return live_grid(text(options.live, "live"), region, zone)
    if options.zone is not None and options.live is None:
        raise InputError(
            "A zone is a live provider's name for a place. Add --live, or use --region."
        )
    place = None if region is None else resolve(region)
    if options.series is None:
        return None, place
    from wattprint_carbon.intensity.series_file import read_series
    from wattprint_carbon.places.zones import place_of_zone

    if not isinstance(options.series, str | os.PathLike):
        raise InputError(f"series is {options.series!r:.60}. Give the path of a CSV.")
    grid = read_series(Path(os.path.expanduser(options.series)), timezone)  # noqa: PTH111
    own = place_of_zone(grid.label.region)
    if place and own and place.country not in (own.country, WORLD):
        raise InputError(
            f"{options.series} is for {own.name}, not {place.name}. "
            f"Give --region {own.code}, or that region's series."
        )
    return grid, place or own
