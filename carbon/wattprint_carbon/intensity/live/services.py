"""From a provider's name and a user's place to a live grid."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from wattprint_carbon.intensity.grid import GridLabel, GridResponse
from wattprint_carbon.intensity.live import electricitymaps, energy_charts, neso, watttime
from wattprint_carbon.intensity.live.feed import Feed
from wattprint_carbon.intensity.live.provider import Provider
from wattprint_carbon.places.lookup import Place, resolve
from wattprint_core.errors import InputError
from wattprint_core.files import home

_Connect = Callable[[Place | None, str | None], tuple[Provider, Place | None]]
_SERVICES: dict[str, tuple[_Connect, str | None]] = {
    "electricitymaps": (electricitymaps.connect, electricitymaps.ZONE_PATTERN),
    "neso": (neso.connect, neso.ZONE_PATTERN),
    "energycharts": (energy_charts.connect, energy_charts.ZONE_PATTERN),
    "watttime": (watttime.connect, watttime.ZONE_PATTERN),
}


@dataclass(frozen=True)
class LiveGrid:
    label: GridLabel
    feed: Feed

    def prefetch(self, span: tuple[float, float] | None = None) -> None:
        self.feed.prefetch(span)

    def read(self, start_s: float, end_s: float, *, wait: bool = True) -> GridResponse:
        return self.feed.read(start_s, end_s, wait=wait)

    def forecast(self, start_s: float, end_s: float) -> GridResponse:
        return self.feed.read(start_s, end_s)


def live_grid(name: str, region: str | None, zone: str | None) -> tuple[LiveGrid, Place | None]:
    """With the place whose table stands in for it. `region` may be one of the service's zones."""
    service = _SERVICES.get(re.sub(r"[\s_-]", "", name.lower()))
    if service is None:
        raise InputError(
            f"No live provider is named {name!r}. "
            "Give electricitymaps, neso, energy-charts, watttime or off."
        )
    connect, zone_pattern = service
    try:
        place = None if region is None else resolve(region)
    except InputError:
        if zone or not (region and zone_pattern and re.fullmatch(zone_pattern, region)):
            raise
        place, zone = None, region
    if place and zone and (other := connect(None, zone)[1]) and other.country != place.country:
        raise InputError(f"The zone {zone} is not in {place.name}. Correct one, or leave it out.")
    provider, place = connect(place, zone)
    if place and not zone:
        label = GridLabel(provider.source, "live", place.code, place.name)
    else:
        named = provider.zone if provider.source.name != "NESO" else f"Great Britain, {zone}"
        label = GridLabel(provider.source, "live", place.code if place else provider.zone, named)
    return LiveGrid(label, _feed(provider, home() / "cache" / "grid")), place


@lru_cache(maxsize=256)
def _feed(provider: Provider, folder: Path) -> Feed:
    """Shared, so that a dead service costs a process one wait, not one for each estimate."""
    return Feed(provider, folder)
