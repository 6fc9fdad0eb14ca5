"""What a user may say about carbon. The Python keywords, flags and settings share these names."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import TypedDict

from wattprint_core.errors import InputError


@dataclass(frozen=True)
class CarbonOptions:
    """As given: `Accountant` checks them. A number may come as text."""

    region: str | None = None
    year: int | str | None = None
    mix: str | Mapping[str, float] | None = None
    """Shares by source, or "region" for the region's own."""
    intensity: float | str | None = None
    """In g CO2e/kWh."""
    series: str | os.PathLike[str] | None = None
    live: str | None = None
    zone: str | None = None
    """The live provider's own name for the place."""
    start: str | datetime | None = None
    """When a job that was not tracked began. Without it, the job has just ended."""
    timezone: str | None = None
    """For times that have no offset."""
    pue: float | str | None = None
    embodied: float | str | Mapping[str, float] | None = None
    """The whole machine: kg CO2e, or counts by item."""
    lifespan_years: float | str | None = None
    functional_unit: str | None = None
    unit_count: float | str | None = None
    """How many functional units the job delivered."""


class CarbonKeywords(TypedDict, total=False):
    region: str | None
    year: int | str | None
    mix: str | Mapping[str, float] | None
    intensity: float | str | None
    series: str | os.PathLike[str] | None
    live: str | None
    zone: str | None
    start: str | datetime | None
    timezone: str | None
    pue: float | str | None
    embodied: float | str | Mapping[str, float] | None
    lifespan_years: float | str | None
    functional_unit: str | None
    unit_count: float | str | None


def is_regions_mix(mix: object) -> bool:
    return isinstance(mix, str) and mix.strip().lower() == "region"


def text(value: object, name: str) -> str:
    """An option's value, which must be a short text."""
    if not isinstance(value, str) or not 0 < len(value.strip()) <= 500:
        raise InputError(f"{name} is {value!r:.60}. Give it as text of 1 to 500 characters.")
    return value.strip()
