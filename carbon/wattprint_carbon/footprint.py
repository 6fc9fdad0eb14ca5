"""The carbon beyond a job's electricity: the building's overhead, and making the machine.

The terms are those of the Software Carbon Intensity specification: SCI = (E × I + M) / R.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from wattprint_carbon import tables
from wattprint_carbon.named_amounts import parse_amounts
from wattprint_carbon.options import CarbonOptions, short_text, uncounted_unit
from wattprint_carbon.places.lookup import CLOUDS, Place
from wattprint_core.errors import InputError
from wattprint_core.estimate import Footprint
from wattprint_core.notice import Notice
from wattprint_core.option_names import bad_option, option
from wattprint_core.parsing.numbers import parse_bounded
from wattprint_core.parsing.units import GRAMS, read_amount

YEAR_S = 365 * 86400
DEFAULT_LIFESPAN_YEARS = 4.0

_PUE_SCOPES = {"region": "this region", "geography": "the wider area", "fleet": "its whole fleet"}


class Facility(NamedTuple):
    """A building's power usage effectiveness (PUE), and where that figure comes from."""

    pue: float
    origin: str


class Hardware(NamedTuple):
    """The carbon of making a machine, the years that it is spread over, and its source."""

    embodied_kg: float
    lifespan_years: float
    origin: str

    def share_g(self, wall_s: float, share: float) -> float:
        return 1000 * self.embodied_kg * wall_s / (self.lifespan_years * YEAR_S) * share


class FootprintSettings(NamedTuple):
    """The checked options that add to a job's carbon, or divide it by a unit of work."""

    facility: Facility | None
    hardware: Hardware | None
    functional_unit: str | None
    unit_count: float | None
    notices: tuple[Notice, ...] = ()
    is_count_given: bool = False

    def with_counts(self, counts: Mapping[str, float]) -> "FootprintSettings":
        """Use a job's own count of the functional unit, which by default is its first unit."""
        unit = self.functional_unit or next(iter(counts))
        if self.is_count_given or (unit not in counts and not self.notices):
            return self
        if unit not in counts:
            text = f"The job counted {', '.join(counts)}, and not its functional unit, {unit}."
            return self._replace(
                notices=(Notice("unit_count_missing", f"{text} Name one of those."),)
            )
        return self._replace(functional_unit=unit, unit_count=counts[unit], notices=())

    def itemise(
        self, computing_g: float, wall_s: float | None, share: float
    ) -> tuple[float, Footprint]:
        """Return the total grams and their parts. Embodied carbon needs the job's duration."""
        facility, hardware, assumptions = self.facility, self.hardware, {}
        overhead_g = embodied_g = per_unit_g = None
        if facility:
            overhead_g = computing_g * (facility.pue - 1)
            assumptions["overhead"] = f"PUE {facility.pue:g}, {facility.origin}"
        if hardware and wall_s is not None:
            embodied_g = hardware.share_g(wall_s, share)
            # The duration is left out, so that runs on one machine share the same words.
            machine = f"{hardware.embodied_kg:,.0f} kg over {hardware.lifespan_years:g} years"
            part = "" if share == 1 else f" x {100 * share:.3g}%"
            assumptions["embodied"] = f"time share of {machine}{part}: {hardware.origin}"
        co2e_g = computing_g + (overhead_g or 0) + (embodied_g or 0)
        if self.functional_unit and self.unit_count:
            per_unit_g = co2e_g / self.unit_count
            parts = "electricity and overhead" if facility else "electricity with no PUE"
            parts += ", without embodied carbon" if embodied_g is None else ", plus embodied carbon"
            assumptions["per_unit"] = f"{parts}, over {self.unit_count:,.15g}"
        return co2e_g, Footprint(
            computing_g,
            pue=facility.pue if facility else None,
            overhead_g=overhead_g,
            embodied_g=embodied_g,
            functional_unit=None if per_unit_g is None else self.functional_unit,
            per_unit_g=per_unit_g,
            sci_g_per_unit=None if embodied_g is None else per_unit_g,
            assumptions=assumptions,
        )


def read_footprint_settings(options: CarbonOptions, place: Place | None) -> FootprintSettings:
    facility, hardware = _facility(options.pue, place), None
    if options.embodied is not None:
        hardware = _hardware(options.embodied, options.lifespan_years)
    elif options.lifespan_years is not None:
        raise InputError(
            f"A lifespan needs the machine's embodied carbon. Add {option('embodied', 'server')}.",
            fields=("lifespan_years",),
        )
    unit, count = None, 1.0
    if options.functional_unit is not None:
        unit = short_text(options.functional_unit, "functional_unit")
    if options.unit_count is not None:
        unit, count = unit or "unit", parse_bounded(options.unit_count, "unit_count", 1e-9, 1e30)
    if problem := uncounted_unit(unit, options.unit_count):
        notice = Notice("unit_count_missing", problem)
        return FootprintSettings(facility, hardware, unit, None, (notice,))
    return FootprintSettings(facility, hardware, unit, count, (), options.unit_count is not None)


def _facility(pue: float | str | None, place: Place | None) -> Facility | None:
    if pue is None:
        if place is None or place.pue is None or place.pue_scope is None:
            return None
        provider = CLOUDS[place.code.partition(":")[0]]
        return Facility(place.pue, f"published by {provider} for {_PUE_SCOPES[place.pue_scope]}")
    if not (isinstance(pue, str) and pue.strip()[:1].isalpha()):
        return Facility(parse_bounded(pue, "pue", 1, 5), "as given")
    sites, site = tables.by_first_column("pue"), pue.strip().lower()
    if site not in sites:
        raise bad_option("pue", pue, f"Give a number such as 1.2, or {', '.join(sites)}.")
    return Facility(float(sites[site][1]), f"Cloud Carbon Footprint's default for {site}")


def _hardware(given: float | str | Mapping[str, float], lifespan: float | str | None) -> Hardware:
    years = DEFAULT_LIFESPAN_YEARS
    if isinstance(given, Mapping) or (isinstance(given, str) and re.match(r"\s*[A-Za-z]", given)):
        items = tables.by_first_column("embodied")
        example = "server,h100=8, or give kg CO2e"
        counts = parse_amounts(given, "embodied", items, example, default=1)
        if not counts:
            raise bad_option("embodied", given, f"That names no item. Write it like {example}.")
        rows = [items[name] for name in counts]
        kg = sum(float(items[name][1]) * count for name, count in counts.items())
        years = max((float(row[2]) for row in rows if row[2]), default=years)
        listed = " + ".join(name if n == 1 else f"{n:g} {name}" for name, n in counts.items())
        sources = dict.fromkeys(source for *_, source in rows)
        origin = f"{listed}, by {' and '.join(sources)}"
    else:
        kg, origin = _embodied_kg(given), "as given"
    if lifespan is not None:
        years = parse_bounded(lifespan, "lifespan_years", 0.1, 50, "years")
    return Hardware(kg, years, origin)


def _embodied_kg(given: float | str) -> float:
    """Parse a mass of CO2e. A bare number is in kilograms."""
    if isinstance(given, str):
        if (grams := read_amount(given, "embodied", GRAMS)) is not None:
            given = grams / 1000
        elif given.strip().endswith(("G", "T")):
            raise bad_option("embodied", given, "Give kg CO2e, or a mass such as 900kg or 1.5t.")
    return parse_bounded(given, "embodied", 0, 1e9, "kg")
