"""Energy-Charts (Fraunhofer ISE): g/kWh for European countries, of an unstated scope."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from wattprint_carbon.intensity.live import provider
from wattprint_carbon.intensity.live.provider import Get, HttpRequest
from wattprint_carbon.intensity.series import Point
from wattprint_carbon.places.lookup import Place
from wattprint_carbon.places.zones import place_of_zone
from wattprint_carbon.tables import DataSource
from wattprint_core.errors import InputError
from wattprint_core.parsing.units import DAY_S, HOUR_S

ZONE_PATTERN = None

_SOURCE = DataSource("Energy-Charts", "unstated", "Energy-Charts.info; CC BY 4.0")


@dataclass(frozen=True)
class EnergyCharts:
    base_url: str
    zone: str
    source: DataSource = _SOURCE
    secrets: tuple[str, ...] = ()

    def requests(
        self, start_s: float, end_s: float, now_s: float, get: Get
    ) -> Iterator[HttpRequest]:
        """Few and long, as it allows two a minute. Unix seconds, as a date means a local day."""
        country = "uk" if self.zone == "GB" else self.zone.lower()
        for first_s, last_s in provider.chunks(start_s, end_s, 180 * DAY_S):
            yield HttpRequest(
                "/co2eq", {"country": country, "start": int(first_s), "end": int(last_s)}
            )

    def parse(self, body: Any, request: HttpRequest) -> list[Point]:
        starts = body["unix_seconds"] or []
        nulls = [None] * len(starts)
        steps = [after - before for before, after in pairwise(starts)] or [900]
        rows = zip(starts, body["co2eq"] or nulls, body.get("co2eq_forecast") or nulls, strict=True)
        found = []
        for index, (start_s, actual, forecast) in enumerate(rows):
            # The shorter of the steps on either side, so that a missing row stays a gap.
            end_s = start_s + min(*steps[max(index - 1, 0) : index + 1], HOUR_S)
            published = provider.points(start_s, end_s, actual or None, forecast=False)
            found += published or provider.points(start_s, end_s, forecast or None, forecast=True)
        return found


def connect(place: Place | None, zone: str | None) -> tuple[EnergyCharts, Place | None]:
    zone = zone.upper().replace("UK", "GB") if zone else place.grid if place else ""
    if not re.fullmatch("[A-Z]{2}", zone):
        raise InputError(
            "Energy-Charts covers whole European countries. Give one, as in --region DE."
        )
    if zone == "GE":
        raise InputError("Energy-Charts' figures for Georgia are implausibly low. Use --live off.")
    url = provider.base_url("WATTPRINT_ENERGY_CHARTS_URL", "https://api.energy-charts.info")
    return EnergyCharts(url, zone), place or place_of_zone(zone)
