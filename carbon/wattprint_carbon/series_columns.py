"""Which column of a user's series is which, and what its header says about unit and scope."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wattprint_core.errors import InputError
from wattprint_core.estimate import Scope

G_PER_KWH_IN_LB_PER_MWH = 0.45359237

_START = r"(datetime|timestamp|time|from|start|starttime|pointtime|validfrom)(utc|gmt|local)?"
_END = r"(to|end|endtime|until|validto)(utc|gmt|local)?"
_DATE = r"(date|day)(utc|gmt|local)?"
_FIGURE = r".*(intensity|actual|forecast|co2|g(per)?kwh|lbs?(per)?mwh).*"
_LIFE_CYCLE = r".*(lifecycle|lca).*"
_UNIT = r"(kg|lbs?|g|t)(?:co2(?:eq?)?)?(?:per)?(kwh|mwh)"
_GRAMS = {"g": 1.0, "kg": 1e3, "t": 1e6, "lb": 1e3 * G_PER_KWH_IN_LB_PER_MWH}


@dataclass(frozen=True)
class Columns:
    start: tuple[int, ...]
    """One column, or a date's and a time's."""
    end: int | None
    utc: bool
    actual: int | None
    forecast: int | None
    zone: int | None
    zone_name: int | None
    scope: Scope
    marginal: bool


def is_known(header: str) -> bool:
    return any(re.fullmatch(p, _key(header)) for p in (_START, _END, _DATE, _FIGURE))


def find_columns(path: Path, header: Sequence[str]) -> Columns:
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
    forecasts = matching(".*forecast.*")
    figures = [index for index in matching(_FIGURE) if index not in forecasts]
    actual = only([i for i in figures if i in matching(_LIFE_CYCLE)] or figures, "intensity")
    forecast = only(forecasts, "forecast")
    figure = forecast if actual is None else actual
    if not start or figure is None:
        raise InputError(
            f"{path} has no column for the {'intensity' if start else 'time'}. "
            "Name the columns datetime and g_per_kwh."
        )
    direct: Scope = "direct" if "direct" in keys[figure] else "unstated"
    return Columns(
        start,
        only(matching(_END), "end time"),
        utc=any(keys[index].endswith(("utc", "gmt")) for index in start),
        actual=actual,
        forecast=forecast,
        zone=only(matching("zoneid"), "zone"),
        zone_name=only(matching("zonename"), "zone's name"),
        scope="life-cycle" if re.fullmatch(_LIFE_CYCLE, keys[figure]) else direct,
        marginal=figure in matching(".*(marginal|moer).*"),
    )


def g_per_kwh_scale(header: str) -> float:
    """A header that names no unit means g/kWh."""
    unit = re.search(_UNIT, _key(header))
    return _GRAMS[unit[1].rstrip("s")] / (1e3 if unit[2] == "mwh" else 1) if unit else 1.0


def _key(header: str) -> str:
    # A spreadsheet that cannot save the subscript of CO₂ writes a question mark.
    plain = unicodedata.normalize("NFKC", header).lower().replace("co?", "co2")
    return re.sub(r"[^a-z0-9]", "", plain)
