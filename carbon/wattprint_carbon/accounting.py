"""Joules to grams of CO2e, for a place and a time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from wattprint_carbon.footprint import itemise, read_terms, total_g
from wattprint_carbon.options import CarbonOptions, text
from wattprint_carbon.places import resolve
from wattprint_carbon.static import static_figure
from wattprint_core.estimate import J_PER_KWH, Estimate

E = TypeVar("E", bound=Estimate)
Timeline = Sequence[tuple[float, float, float]]


class Accountant:
    def __init__(self, options: CarbonOptions) -> None:
        place = None if options.region is None else resolve(text(options.region, "region"))
        self._static = static_figure(options, place)
        self._terms = read_terms(options, place)

    def prefetch(self) -> None:
        """Return at once. A live grid is asked on another thread."""

    def apply(self, estimate: E, timeline: Timeline = (), *, wait: bool = True) -> E:
        figure = self._static
        co2e_g = estimate.energy_j / J_PER_KWH * figure.intensity.g_per_kwh
        footprint = None
        if self._terms:
            footprint = itemise(self._terms, co2e_g, estimate.inputs.get("wall_s"), estimate.share)
            co2e_g = total_g(footprint)
        return replace(
            estimate,
            co2e_g=co2e_g,
            intensity=figure.intensity,
            footprint=footprint,
            warnings=estimate.warnings + figure.warnings,
        )
