"""The one figure that holds at every hour: published, summed from a mix, or the user's own."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from wattprint_carbon import tables
from wattprint_carbon.intensity import mix
from wattprint_carbon.options import CarbonOptions, is_regions_mix
from wattprint_carbon.places.lookup import WORLD, Place, resolve
from wattprint_core.errors import InputError
from wattprint_core.estimate import Intensity
from wattprint_core.notice import Notice
from wattprint_core.parsing.numbers import parse_bounded

MAX_G_PER_KWH = 3000.0
"""About twice the dirtiest power station."""
MIN_G_PER_KWH = 2.0
"""A figure below it is more likely in kilograms."""
CUSTOM = "custom"

# Their own generation is clean, and a small part of what they use.
_IMPORTERS = {"US-VT": "NEWE", "IN-KL": "IN", "IN-GA": "IN", "CA-PE": "CA-NB"}


@dataclass(frozen=True)
class IntensityReading:
    intensity: Intensity
    notices: tuple[Notice, ...] = ()


def static_figure(options: CarbonOptions, place: Place | None) -> IntensityReading:
    if options.mix is not None and options.intensity is not None:
        raise InputError("mix and intensity each set the grid's figure. Give one of them.")
    of_region = is_regions_mix(options.mix)
    if options.intensity is not None:
        own = _given(options.intensity)
    elif options.mix is not None and not of_region:
        own = _own_mix(options.mix)
    else:
        return _from_table(place.code if place else WORLD, _year(options.year), of_region)
    if options.year is not None:
        raise InputError("year picks a published figure, which your own replaces. Leave it out.")
    if place is None:
        return own
    return IntensityReading(replace(own.intensity, region=place.code, name=place.name), own.notices)


def published(place: Place) -> dict[int, float]:
    """In g CO2e/kWh, by year."""
    *_, first_year, figures = tables.by_first_column("places")[place.grid]
    return {y: float(f) for y, f in enumerate(figures.split(), int(first_year)) if f != "-"}


def _year(year: int | str | None) -> int | None:
    if year is None:
        return None
    if not re.fullmatch(r"[0-9]{4}", str(year).strip()):
        raise InputError(f"year is {year!r}. Give a year such as 2023.")
    return int(year)


def _given(intensity: float | str) -> IntensityReading:
    if isinstance(intensity, str):  # the k of kg stays, as a prefix
        intensity = re.sub(r"(?i)\s?g(\s?CO[2₂](eq?)?)?(/kWh)?$", "", intensity.strip())
    value = parse_bounded(intensity, "intensity", 0, MAX_G_PER_KWH, "g/kWh")
    slip = f"An intensity of {value:g} g/kWh is below any grid's. If it is in kg, multiply by 1000."
    return IntensityReading(
        Intensity(value, CUSTOM, None, "user", method="given"),
        (Notice("intensity_implausible", slip),) if 0 < value < MIN_G_PER_KWH else (),
    )


def _own_mix(given: str | Mapping[str, float]) -> IntensityReading:
    parts, ipcc = mix.own_mix(given), tables.IPCC
    return IntensityReading(
        Intensity(
            mix.g_per_kwh(parts),
            CUSTOM,
            None,
            f"own mix, {ipcc.name}",
            scope=ipcc.scope,
            method="mix",
            credit=ipcc.credit,
            mix=parts,
        )
    )


@lru_cache(maxsize=1024)
def _from_table(code: str, year: int | None, from_mix: bool) -> IntensityReading:
    place = resolve(code)
    figures = published(place)
    _, _, grid_name, grid_kind, source_key, *_ = tables.by_first_column("places")[place.grid]
    source = tables.SOURCES[source_key]
    year = max(figures) if year is None else year
    if year not in figures:
        span = f"{min(figures)} to {max(figures)}" if len(figures) > 1 else f"only {max(figures)}"
        wider = "" if place.grid == place.country else f", or use the region {place.country}"
        raise InputError(
            f"{source.name} has no figure for {grid_name} in {year}: its years are {span}. "
            f"Leave the year out for the newest{wider}."
        )
    name = place.name
    if place.kind == "cloud" and place.label != grid_name:
        name += f", {place.grid if grid_kind == 'subregion' else grid_name}"
    annual = Intensity(
        figures[year], code, year, source.name, name, scope=source.scope, credit=source.credit
    )
    notices = []
    if supplier := _IMPORTERS.get(place.grid):
        notices.append(
            Notice(
                "grid_imports_power",
                f"{grid_name} imports much of its power, and this figure counts only its own "
                f"generation. The region {supplier} is closer to what it uses.",
            )
        )
    if not annual.g_per_kwh:
        notices.append(
            Notice(
                "grid_figure_zero",
                f"{source.name} gives 0 g/kWh for {grid_name} in {year}, which no life-cycle "
                "figure can be. The sum over its mix is used.",
            )
        )
    if from_mix or not annual.g_per_kwh:
        annual = _summed(annual, place.grid, year)
    return IntensityReading(annual, tuple(notices))


def _summed(annual: Intensity, grid: str, year: int) -> Intensity:
    parts, ipcc = mix.published_mix(grid, year), tables.IPCC
    if parts is None:
        raise InputError(
            f"The tables hold no mix for {annual.name} in {year}: only countries and Canadian "
            "provinces have one. Give the shares yourself, like coal=30,wind=70."
        )
    if ipcc.name not in annual.source:
        source, credit = f"{annual.source} mix, {ipcc.name}", f"{annual.credit}; {ipcc.credit}"
        annual = replace(annual, source=source, credit=credit)
    return replace(annual, g_per_kwh=mix.g_per_kwh(parts), method="mix", mix=parts)
