"""The flags with which `estimate when` and `estimate where` describe a job that has yet to run."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from wattprint_carbon.options import number
from wattprint_core.errors import InputError
from wattprint_core.estimate import FORMAT_MAJOR, Estimate
from wattprint_core.files import MIB, read_text
from wattprint_core.formats import serialization
from wattprint_core.parsing.times import MAX_DURATION_S, parse_duration

DurationOption = Annotated[
    str | None, typer.Option(metavar="TIME", help="How long the job runs: 90m, 4h, 2d.")
]
EnergyOption = Annotated[
    str | None, typer.Option(metavar="AMOUNT", help="What it uses: 12kWh, 500kJ.")
]
PowerOption = Annotated[
    str | None, typer.Option(metavar="AMOUNT", help="Or what it draws: 300W, 5.6kW.")
]
LikeOption = Annotated[
    Path | None,
    typer.Option(metavar="RESULT.json", help="Take its duration and power from an earlier run."),
]

_JOULES = {"J": 1, "kJ": 1e3, "MJ": 1e6, "GJ": 1e9, "Wh": 3.6e3, "kWh": 3.6e6, "MWh": 3.6e9}
_WATTS = {"W": 1, "kW": 1e3, "MW": 1e6}


@dataclass(frozen=True)
class PlannedJob:
    wall_s: float | None
    energy_j: float | None
    share: float


def planned_job(
    duration: str | None, energy: str | None, power: str | None, like: Path | None
) -> PlannedJob:
    if sum(option is not None for option in (energy, power, like)) > 1:
        raise InputError("--energy, --power and --like each give the energy. Give one of them.")
    wall_s = None if duration is None else parse_duration(duration, "--duration")
    if like is not None:
        return _like(like, wall_s)
    if power is None:
        return PlannedJob(
            wall_s, None if energy is None else _amount(energy, "--energy", _JOULES), 1
        )
    if wall_s is None:
        raise InputError("--power needs a time to become an energy. Add --duration 4h.")
    return PlannedJob(wall_s, _amount(power, "--power", _WATTS) * wall_s, 1)


def _amount(text: str, option: str, units: dict[str, float]) -> float:
    parts = re.fullmatch(r"(.*[\d.])\s*([A-Za-z]+)", text.strip())
    for unit, scale in units.items():
        # Case is free, but a small m is milli.
        if parts and parts[2].lower() == unit.lower() and not parts[2].startswith("m"):
            return number(parts[1], option, 1e-9, 1e12, unit) * scale
    raise InputError(f"{option} is {text!r}. Give a number with one of {', '.join(units)}.")


def _like(path: Path, wall_s: float | None) -> PlannedJob:
    text = read_text(path, "a result", 64 * MIB)
    try:
        data = json.loads(text)
        serialization.check_version(data, "estimate", FORMAT_MAJOR)
        result = serialization.load(Estimate, data)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not a result: {error}. Write one with `estimate run --output {path.name}`."
        ) from None
    took_s = result.inputs.get("wall_s")
    if result.energy_j <= 0 or not 0 < (took_s or 1) <= MAX_DURATION_S:
        raise InputError(
            f"{path} holds no usable energy or duration. Give --energy and --duration."
        )
    stretch = wall_s / took_s if wall_s and took_s else 1
    return PlannedJob(wall_s or took_s, result.energy_j * stretch, result.share)
