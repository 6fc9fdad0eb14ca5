"""A checked job becomes an estimate. Everything that it can name was loaded at the start."""

import zoneinfo
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import Any

import orjson

from wattprint.from_counters import from_typed
from wattprint.service.errors import ApiError
from wattprint.service.shelf import Shelf
from wattprint.settings import layered
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_carbon.intensity.annual import IntensityReading
from wattprint_carbon.options import CarbonOptions, text
from wattprint_carbon.places.lookup import resolve
from wattprint_core.errors import InputError
from wattprint_core.estimate import Estimate
from wattprint_models.profiles.profile import Profile

Fields = Mapping[str, Any]
_CARBON = frozenset(CarbonOptions.__dataclass_fields__)
_OWN_FIGURE = frozenset(("year", "mix", "intensity", "live"))


class Estimator:
    """The server's carbon options are a request's defaults, as settings are a keyword's.

    Its live grid or series is only ever read, so no request opens a file or a connection.
    """

    def __init__(self, shelf: Shelf, options: CarbonOptions) -> None:
        self.shelf, self.own = shelf, CarbonCalculator(options)
        region = self.own.place.code if self.own.place else None
        static = vars(options) | {"region": region, "series": None, "live": None, "zone": None}
        self._defaults = {name: value for name, value in static.items() if value is not None}
        self._calculator = lru_cache(maxsize=1024)(self._open_calculator)

    def estimate(self, job: Fields) -> Estimate:
        counts: dict[str, Any] = {}
        carbon: dict[str, Any] = {}
        for name, value in job.items():
            (carbon if name in _CARBON else counts)[name] = value
        profile = self.shelf.find(counts.pop("profile", None))
        try:
            energy = _energy(profile, counts)
        except InputError as error:
            raise _blame(error, counts, lambda fewer: _energy(profile, fewer)) from None
        return self._calculator(orjson.dumps(carbon)).apply(energy, wait=False)

    def figure(self, carbon: Fields) -> IntensityReading:
        """The grid's intensity at present."""
        calculator = self._calculator(orjson.dumps(carbon))
        return calculator.figure([(*calculator.span(0), 1)], wait=False)

    def _open_calculator(self, carbon_json: bytes) -> CarbonCalculator:
        carbon = orjson.loads(carbon_json)
        _check_names(carbon)
        try:
            calculator = self._layered(carbon)
        except InputError as error:
            raise _blame(error, carbon, self._layered) from None
        if calculator.place == self.own.place and _OWN_FIGURE.isdisjoint(carbon):
            calculator.grid = self.own.grid
        return calculator

    def _layered(self, carbon: Fields) -> CarbonCalculator:
        return CarbonCalculator(CarbonOptions(**layered(self._defaults, carbon)))


def _energy(profile: Profile, counts: Fields) -> Estimate:
    typed = dict(counts)
    counters, share = typed.pop("counters", {}), typed.pop("share", 1.0)
    return from_typed(profile, typed, counters, share)


def _check_names(carbon: Fields) -> None:
    """Looking for a near miss is slow, so these two are not left to `_blame`."""
    if "timezone" in carbon and carbon["timezone"].strip().lower() not in _time_zones():
        raise ApiError("No time zone has this name. Give one like Europe/Berlin.", ("timezone",))
    try:
        if "region" in carbon:
            resolve(text(carbon["region"], "region"))
    except InputError as error:
        raise ApiError(str(error), ("region",)) from None


@cache
def _time_zones() -> frozenset[str]:
    """A zone's name is a path under the system's folder of zones, so only listed ones pass."""
    return frozenset(map(str.lower, {*zoneinfo.available_timezones(), "UTC", "GMT", "Z"}))


def _blame(error: InputError, fields: Fields, attempt: Callable[[Fields], object]) -> ApiError:
    """The fields at fault are those without which the error would be another, or none."""

    def persists_without(left_out: str) -> bool:
        try:
            attempt({name: value for name, value in fields.items() if name != left_out})
        except InputError as other:
            return str(other) == str(error)
        return False

    guilty = [name for name in fields if not persists_without(name)]
    named = [name for name in guilty if name.partition("_")[0] in str(error).lower()]
    return ApiError(str(error), *((name,) for name in named or guilty or ["profile"]))
