"""The columns, unit and scope of a user's intensity CSV, as found from its header."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wattprint_core.errors import InputError
from wattprint_core.estimate import Scope

G_PER_KWH_IN_LB_PER_MWH = 0.45359237
NAME_THE_UNIT = "Put the intensity's unit in its header: g/kWh, kg/kWh, kg/MWh or lb/MWh."

_START = r"(datetime|timestamp|time|from|start|starttime|pointtime|validfrom)(utc|gmt|local)?"
_END = r"(to|end|endtime|until|validto)(utc|gmt|local)?"
_DATE = r"(date|day)(utc|gmt|local)?"
# A forecast or an actual of something else, such as a price or the load, is no figure.
_FIGURE = (
    r".*(intensity|co2|moer|g(per)?kwh|lbs?(per)?mwh).*"
    r"|(carbon|grid)?(actual|forecast)(s|ed|carbon|direct|marginal|lca|lifecycle)?"
)
_LIFE_CYCLE = r".*(lifecycle|lca).*"
_GRAMS = {
    r"g|grams?": 1.0,
    r"kgs?|kilograms?": 1e3,
    r"t|mt|tonnes?": 1e6,
    r"lbs?|pounds?": 1e3 * G_PER_KWH_IN_LB_PER_MWH,
}
_KWH = {"wh": 1e-3, "kwh": 1.0, "mwh": 1e3, "gwh": 1e6, "mj": 1 / 3.6, "gj": 1e3 / 3.6}
# A ton may be short or metric, and WattTime's MOER is in pounds unless it was converted.
_DOUBTFUL = {"ton", "tons", "mg", "moer", "mw", "kw", "ppm"}


@dataclass(frozen=True)
class SeriesColumns:
    """The index of each column that a series has, and what the headers say about its figures."""

    start: tuple[int, ...]
    """One column, or a date's and a time's."""
    end: int | None
    utc: bool
    actual: int | None
    forecast: int | None
    unit: int | None
    zone: int | None
    zone_name: int | None
    scope: Scope
    marginal: bool


def is_known(header: str) -> bool:
    return any(re.fullmatch(p, _key(header)) for p in (_START, _END, _DATE, _FIGURE))


def find_columns(path: Path, header: Sequence[str]) -> SeriesColumns:
    keys = [_key(name) for name in header]

    def matching(pattern: str) -> list[int]:
        return [index for index, key in enumerate(keys) if re.fullmatch(pattern, key)]

    def only(found: list[int], what: str) -> int | None:
        if len(found) > 1:
            listed = " and ".join(repr(header[index]) for index in found)
            raise InputError(f"{path}: {listed} could each be the {what}. Keep one of them.")
        return found[0] if found else None

    starts = matching(_START)
    clock = only([i for i in starts if keys[i].endswith("utc")] or starts, "start time")
    day = only(matching(_DATE), "date")
    if clock is not None and not re.fullmatch(r"time(utc|gmt|local)?", keys[clock]):
        day = None
    start = tuple(index for index in (day, clock) if index is not None)
    forecasts = [index for index in matching(_FIGURE) if "forecast" in keys[index]]
    figures = [index for index in matching(_FIGURE) if index not in forecasts]
    actual = only([i for i in figures if i in matching(_LIFE_CYCLE)] or figures, "intensity")
    forecast = only(forecasts, "forecast")
    figure = forecast if actual is None else actual
    if not start or figure is None:
        raise InputError(
            f"{path} has no column for the {'intensity' if start else 'time'}. "
            "Name the columns datetime and g_per_kwh."
        )
    direct: Scope = "direct" if re.search("(?<!in)direct", keys[figure]) else "unstated"
    return SeriesColumns(
        start,
        only(matching(_END), "end time"),
        utc=any(keys[index].endswith(("utc", "gmt")) for index in start),
        actual=actual,
        forecast=forecast,
        unit=only(matching("units?"), "unit"),
        zone=only(matching("zoneid"), "zone"),
        zone_name=only(matching("zonename"), "zone's name"),
        scope="life-cycle" if re.fullmatch(_LIFE_CYCLE, keys[figure]) else direct,
        marginal=figure in matching(".*(marginal|moer).*"),
    )


def g_per_kwh_scale(path: Path, header: str) -> float | None:
    """Return the size of a header's unit, if it names one. Half a unit (`co2_kg`) is an error."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z](?![Hh]))", " ", header)  # intensityLbsPerMWh
    spaced = re.sub(r"co2(eq?)?", " ", _plain(spaced))
    spaced = re.sub(r"(per)? ?([kmg]) ?wh", r" \2wh ", spaced)
    words = set(re.findall("[a-z]+", spaced))
    grams = {g for unit, g in _GRAMS.items() for word in words if re.fullmatch(unit, word)}
    kwh = {_KWH[word] for word in words & _KWH.keys()}
    if len(grams) == len(kwh) == 1:
        return grams.pop() / kwh.pop()
    if (grams | kwh) - {1.0} or words & _DOUBTFUL:
        raise InputError(f"{path}: the unit of {header!r} is not clear. {NAME_THE_UNIT}")
    return None


def _key(header: str) -> str:
    return re.sub(r"[^a-z0-9]", "", _plain(header))


def _plain(header: str) -> str:
    # A spreadsheet that cannot save the subscript of CO₂ writes a question mark.
    return unicodedata.normalize("NFKC", header).lower().replace("co?", "co2")
