"""The lookup of a country, state or cloud region by whatever name a user typed."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from wattprint_carbon import tables
from wattprint_carbon.places import aliases
from wattprint_core.errors import InputError

WORLD = "WORLD"
CLOUDS = {"aws": "AWS", "gcp": "Google Cloud", "azure": "Azure"}
_CLOUD_NAME = r"(aws|gcp|azure)[:/\s-]+(.+)"


class Place(NamedTuple):
    """A place that the tables have an intensity for."""

    code: str
    name: str
    kind: str
    """One of country, subdivision, subregion (of eGRID) and cloud."""
    country: str
    grid: str
    """The code of the place whose figures apply: its own, except for a cloud region."""
    pue: float | None = None
    pue_scope: str | None = None
    """What the provider published the PUE for: region, geography or fleet."""

    @property
    def label(self) -> str:
        """The words to show beside the code: a cloud region's town, or else the name."""
        return self.name.partition(", ")[2] if self.kind == "cloud" else self.name


@lru_cache(maxsize=1024)
def resolve(text: str) -> Place:
    """Return the one place that a text names, or raise an error with suggestions."""
    if text.upper() in tables.by_first_column("places"):
        return _place(text.upper())
    if cloud := _find_cloud(text):
        return cloud
    codes = aliases.AMBIGUOUS.get(aliases.key(text))
    if codes is None:
        codes = tuple(_name_index().get(_name_key(text), ()))
        if len(codes) == 1 and not _is_abbreviation(text, codes[0]):
            return _place(codes[0])
        codes = codes if len(codes) > 1 else ()
    if codes:
        problem = f"The region {text!r} is ambiguous. Give a code: {_listed(codes)}."
    else:
        nearest = f" Nearest: {_listed(near)}." if (near := _suggest(text)) else ""
        problem = (
            f"No region is named {text!r}.{nearest}\nGive a country (DE), a state (US-CA) or a "
            "cloud region (aws:eu-west-1).\n`estimate grid --list` shows them all."
        )
    raise InputError(problem, fields=("region",))


def every_place() -> list[Place]:
    return [*map(_place, tables.by_first_column("places")), *_clouds().values()]


def _place(code: str) -> Place:
    _, _, name, kind, *_ = tables.by_first_column("places")[code]
    country = "US" if kind == "subregion" else code.partition("-")[0]
    return Place(code, name, kind, country, code)


@cache
def _clouds() -> dict[str, Place]:
    return {
        f"{provider}:{region}": _place(grid)._replace(
            code=f"{provider}:{region}",
            name=f"{CLOUDS[provider]} {region}, {location}",
            kind="cloud",
            pue=float(pue),
            pue_scope=scope,
        )
        for provider, region, location, grid, pue, scope in tables.rows("clouds")
    }


def _find_cloud(text: str) -> Place | None:
    """Find a cloud region. Hyphens count: me-central-1 is AWS's, and me-central1 is Google's."""
    region = re.sub(r"[_\u2010-\u2015]", "-", text.lower())
    providers: Iterable[str] = CLOUDS
    if named := re.fullmatch(_CLOUD_NAME, region):
        providers, region = [named[1]], named[2].replace(" ", "")
    region = re.sub(r"(?<=\d)-?[a-f]$", "", region)  # an availability zone
    found = [_clouds()[code] for p in providers if (code := f"{p}:{region}") in _clouds()]
    return found[0] if len(found) == 1 else None


def _is_abbreviation(text: str, code: str) -> bool:
    """Whether a text only looks like a code: N.C. is not New Caledonia, nor Ind. India."""
    _, iso3, *_ = tables.by_first_column("places")[code]
    is_code = aliases.key(text).upper() in (code, iso3)
    return is_code and "." in text and code not in aliases.ABBREVIATED


def _name_key(text: str) -> str:
    """Return a name's key. A subdivision's code keeps its hyphen, so that AU-T is not AUT."""
    if parts := re.fullmatch(r"([a-z]{2})[-_ \u2010-\u2015]([a-z0-9]{1,3})", text.lower()):
        return f"{parts[1]}-{parts[2]}"
    return aliases.key(text)


@cache
def _name_index() -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for code, iso3, name, *_ in tables.rows("places"):
        # Puerto Rico is in two tables. Its name means the country table's row.
        known = (code,) if code == "US-PR" else (code, iso3, name, *aliases.ALIASES.get(code, ()))
        for key in set(map(_name_key, known)) - {""}:
            index.setdefault(key, []).append(code)
    return index


def _suggest(text: str) -> list[str]:
    import difflib

    key, places = aliases.key(text), tables.by_first_column("places")
    index = {known: list(codes) for known, codes in _name_index().items()}
    for code, cloud in _clouds().items():
        for known in (code, code.partition(":")[2], cloud.label):
            index.setdefault(aliases.key(known), []).append(code)
    likely = [code for code in places if code.endswith(f"-{key.upper()}")]
    likely += index.get(key, [])
    if key in aliases.PART_OF:
        return [aliases.PART_OF[key]]
    is_zone = re.fullmatch(r"[A-Z]{2}(-[A-Z]+\d?)+|[a-z]{2}-[a-z]{1,3}", text)
    if is_zone and text[:2].upper() in places:
        likely.append(text[:2].upper())
    if not likely and len(key) > 3:  # any short code is close to some other
        close = difflib.get_close_matches(key, index, n=4, cutoff=0.7)
        close += [known for known in index if key in known]
        likely = [code for known in close for code in index[known]]
    return list(dict.fromkeys(likely))[:4]


def _listed(codes: Iterable[str]) -> str:
    places = (_clouds().get(code) or _place(code) for code in codes)
    return ", ".join(
        f"{p.code} ({p.label}, {p.country})" if p.kind == "subdivision" else f"{p.code} ({p.label})"
        for p in places
    )
