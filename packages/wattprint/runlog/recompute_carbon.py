"""Logged carbon, worked out again. A flag replaces its own part, and the rest stays as logged."""

from collections.abc import Collection
from dataclasses import replace

from wattprint_carbon.calculator import CarbonCalculator
from wattprint_carbon.footprint import read_terms, total_g
from wattprint_carbon.options import CarbonOptions
from wattprint_carbon.places.lookup import WORLD, resolve
from wattprint_core.energy import J_PER_KWH
from wattprint_core.errors import InputError
from wattprint_core.estimate import Footprint
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.notice import Notice, warning_fields

_GRID = {"region", "year", "mix", "intensity", "series", "live", "zone"}
_FOOTPRINT = {"pue", "embodied", "lifespan_years"}
_MAX_WARNINGS = 5


class CarbonRecomputer:
    """`given` names the options that were typed. The others are settings, which describe the
    next job and not those in the log.
    """

    def __init__(self, options: CarbonOptions, given: Collection[str]) -> None:
        if "start" in given:
            raise InputError("--start is for a job that was not tracked. Use --since to filter.")
        self._given = set(given)
        self._new_grid = bool(self._given & _GRID)
        unused = {"functional_unit", "unit_count"} | (set() if self._new_grid else _GRID)
        unused |= {"pue"} - self._given
        if not self._given & {"embodied", "lifespan_years"}:
            unused |= {"embodied", "lifespan_years"}
        self._options = replace(options, **dict.fromkeys(unused))
        self._accountants: dict[str | None, CarbonCalculator] = {}
        self.notices: dict[Notice, None] = {}
        self.delivered: tuple[str, float] | None = None
        """A functional unit, and how many of them the reported runs gave together."""
        if self._given & {"functional_unit", "unit_count"}:
            terms = read_terms(options, None)
            if terms and terms.functional_unit:
                self.delivered = (terms.functional_unit, terms.unit_count)

    def apply(self, result: TrackedResult) -> TrackedResult:
        if not self._given & (_GRID | _FOOTPRINT):
            return result
        timeline = [(result.started_unix_s, result.ended_unix_s, result.energy_j)]
        fresh = self._accountant(result).apply(replace(result, **warning_fields(())), timeline)
        if self._new_grid and len(self.notices) < _MAX_WARNINGS:
            self.notices |= dict.fromkeys(fresh.notices)
        intensity = fresh.intensity if self._new_grid else result.intensity
        if intensity is None:
            return result
        computing_g = result.energy_j / J_PER_KWH * intensity.g_per_kwh
        old, new = result.footprint or Footprint(0), fresh.footprint or Footprint(0)
        # A cloud region that was typed brings its own PUE.
        building = new if new.pue and self._given & {"pue", "region"} else old
        hardware = old if new.embodied_g is None else new
        reasons = (("overhead", building), ("embodied", hardware))
        footprint = Footprint(
            computing_g,
            pue=building.pue,
            overhead_g=building.pue and computing_g * (building.pue - 1),
            embodied_g=hardware.embodied_g,
            assumptions={k: f.assumptions[k] for k, f in reasons if k in f.assumptions},
        )
        return replace(
            result,
            intensity=intensity,
            co2e_g=total_g(footprint),
            footprint=footprint if footprint.assumptions else None,
        )

    def _accountant(self, result: TrackedResult) -> CarbonCalculator:
        region = self._options.region
        if self._new_grid and "region" not in self._given and result.intensity:
            region = result.intensity.region
        if region not in self._accountants:
            known = region if "region" in self._given or _is_place(region) else None
            self._accountants[region] = CarbonCalculator(replace(self._options, region=known))
        return self._accountants[region]


def _is_place(region: str | None) -> bool:
    try:
        return bool(region and resolve(region).code != WORLD)
    except InputError:
        return False
