"""Choices made once: in the environment, or under `[tool.wattprint]` in a pyproject.toml."""

import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from wattprint_carbon.options import CarbonOptions, is_regions_mix
from wattprint_core.errors import InputError
from wattprint_core.files import MIB, read_text

_KEYWORDS = tuple(CarbonOptions.__dataclass_fields__)
# These two describe one job, so they are never settings.
_SETTINGS = ("profile", *(name for name in _KEYWORDS if name not in ("start", "unit_count")))
_VARIABLES = {name: f"WATTPRINT_{name.upper()}" for name in _SETTINGS}

# A choice also cancels those of a weaker layer that would overrule it, or that depend on what it
# replaces: `--region FR` must not be answered with the project's own intensity.
_FIGURES = ("mix", "intensity", "series", "live", "zone")
_CANCELS = {
    "region": ("mix", "intensity", "series", "zone"),
    "year": _FIGURES,
    "mix": (*_FIGURES, "year"),
    "intensity": (*_FIGURES, "year"),
    "series": ("live", "zone"),
    "live": ("series", "zone"),
    "embodied": ("lifespan_years",),
}


def carbon_options(**keywords: Any) -> CarbonOptions:
    """Keywords that are not None win over the environment, which wins over the project."""
    if unknown := keywords.keys() - set(_KEYWORDS):
        raise TypeError(
            f"Unexpected keyword {min(unknown)!r}. The carbon keywords are {', '.join(_KEYWORDS)}."
        )
    given = {name: value for name, value in keywords.items() if value is not None}
    chosen = layered(layered(_project(), _environment()), given)
    chosen.pop("profile", None)
    return CarbonOptions(**chosen)


def default_profile() -> str | None:
    profile: str | None = _environment().get("profile") or _project().get("profile")
    return profile


def layered(weaker: Mapping[str, Any], stronger: Mapping[str, Any]) -> dict[str, Any]:
    """Both sets of choices, less the weaker ones that the stronger cancel."""
    cancelled = {name for choice in stronger for name in _CANCELS.get(choice, ())}
    # The region's own mix goes with any region and year, and a zone with its own provider.
    if is_regions_mix(weaker.get("mix")) and "intensity" not in stronger:
        cancelled.discard("mix")
    if is_regions_mix(stronger.get("mix")):
        cancelled.discard("year")
    if (
        "live" in stronger
        and "region" not in stronger
        and weaker.get("live") in (None, stronger["live"])
    ):
        cancelled.discard("zone")
    return {**{k: v for k, v in weaker.items() if k not in cancelled}, **stronger}


def _environment() -> dict[str, Any]:
    values = ((name, os.environ.get(variable)) for name, variable in _VARIABLES.items())
    return {name: value.strip() for name, value in values if value and value.strip()}


def _project() -> Mapping[str, Any]:
    """The nearest `[tool.wattprint]` at or above the working directory."""
    try:
        candidates = _candidates(os.getcwd())  # noqa: PTH109 (a Path costs more than the search)
    except OSError:  # it has been deleted
        return {}
    for path in candidates:
        if os.access(path, os.R_OK):
            status = path.stat()
            if (table := _read(path, status.st_mtime_ns, status.st_size)) is not None:
                return table
    return {}


@lru_cache(maxsize=16)
def _candidates(directory: str) -> tuple[Path, ...]:
    return tuple(
        folder / "pyproject.toml" for folder in (Path(directory), *Path(directory).parents)
    )


@lru_cache(maxsize=16)
def _read(path: Path, *version: int) -> Mapping[str, Any] | None:
    text = read_text(path, "a pyproject.toml", MIB)
    if "tool.wattprint" not in text and not ("[tool]" in text and "wattprint" in text):
        return None
    import tomli

    try:
        table = tomli.loads(text).get("tool", {}).get("wattprint")
    except (tomli.TOMLDecodeError, RecursionError, AttributeError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct it.") from None
    if table is None:
        return None
    if not isinstance(table, dict):
        raise InputError(f"{path}: tool.wattprint should be a table. Head it [tool.wattprint].")
    return dict(_setting(path, key, value) for key, value in table.items())


def _setting(path: Path, key: str, value: object) -> tuple[str, object]:
    name = key.lower().replace("-", "_")
    if name not in _SETTINGS:
        raise InputError(
            f"{path}: [tool.wattprint] has no setting {key!r}. It takes {', '.join(_SETTINGS)}."
        )
    if name in ("profile", "series"):
        if not isinstance(value, str):
            raise InputError(f"{path}: [tool.wattprint] {key} should be text. Put it in quotes.")
        if name == "series" or value.lower().endswith(".toml") or "/" in value:
            value = str(path.parent / os.path.expanduser(value))  # noqa: PTH111 (never raises)
    return name, value
