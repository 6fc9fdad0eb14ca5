"""The service's estimator, which answers checked jobs from what was loaded at the start."""

import zoneinfo
from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from typing import Any

import orjson

from wattprint.from_counters import from_typed
from wattprint.service.errors import ApiError
from wattprint.service.served_profiles import ServedProfiles
from wattprint.settings import layered
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_carbon.intensity.annual import IntensityReading
from wattprint_carbon.options import OPTIONS, CarbonOptions, options_in
from wattprint_core.errors import InputError
from wattprint_core.estimate import Estimate

_REPLACE_THE_GRID = options_in("grid") - {"region"}


class Estimator:
    """The profiles and carbon options of a server, which are each request's defaults.

    Its live grid or series is only ever read, so no request opens a file or a connection.
    """

    def __init__(self, profiles: ServedProfiles, options: CarbonOptions) -> None:
        self.profiles, self.calculator = profiles, CarbonCalculator(options)
        self._defaults = {
            name: value
            for name, value in vars(options).items()
            if value is not None and not OPTIONS[name].server_only
        }
        self._defaults["region"] = self.calculator.place and self.calculator.place.code
        self._calculator_for = lru_cache(maxsize=1024)(self._open_calculator)

    def estimate(self, job: Mapping[str, Any]) -> tuple[Estimate, dict[str, Any]]:
        """Return a job's energy, and the fields that its carbon adds to that."""
        counts: dict[str, Any] = {}
        carbon: dict[str, Any] = {}
        for name, value in job.items():
            (carbon if name in OPTIONS else counts)[name] = value
        profile = self.profiles.find(counts.pop("profile", None))
        counters, share = counts.pop("counters", {}), counts.pop("share", 1.0)
        try:
            energy = from_typed(profile, counts, counters, share)
        except InputError as error:
            raise _refusal(error, job, otherwise=["profile"]) from None
        return energy, self._calculator_for(orjson.dumps(carbon)).carbon_fields(energy, wait=False)

    def figure(self, carbon: Mapping[str, Any]) -> IntensityReading:
        """Return the grid's intensity at present."""
        return self._calculator_for(orjson.dumps(carbon)).steady_figure(wait=False)

    def _open_calculator(self, carbon_json: bytes) -> CarbonCalculator:
        carbon = orjson.loads(carbon_json)
        if "timezone" in carbon and carbon["timezone"].strip().lower() not in _time_zones():
            message = "No time zone has this name. Give one like Europe/Berlin."
            raise ApiError(message, ("timezone",))
        try:
            calculator = CarbonCalculator(CarbonOptions(**layered(self._defaults, carbon)))
        except InputError as error:
            # An error about one of the server's defaults is due to the grid that the job chose.
            raise _refusal(error, carbon, otherwise=options_in("grid") & carbon.keys()) from None
        if calculator.place == self.calculator.place and _REPLACE_THE_GRID.isdisjoint(carbon):
            calculator.grid = self.calculator.grid
        return calculator


@cache
def _time_zones() -> frozenset[str]:
    """Return the names of the time zones. Any other name could be a path to another file."""
    return frozenset(map(str.lower, {*zoneinfo.available_timezones(), "UTC", "GMT", "Z"}))


def _refusal(error: InputError, given: Collection[str], otherwise: Collection[str]) -> ApiError:
    """Locate an error at those of its fields that the job gave, or else at `otherwise`."""
    names = [name for name in given if name in error.fields] or sorted(otherwise)
    return ApiError(str(error), *((name,) for name in names))
