"""The flags with which `estimate when` and `estimate where` describe a job that has yet to run."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from wattprint_core import serialization
from wattprint_core.errors import InputError
from wattprint_core.estimate import FORMAT_MAJOR, Estimate
from wattprint_core.files import MIB, read_text
from wattprint_core.parsing.units import (
    MAX_DURATION_S,
    parse_duration_s,
    parse_energy_j,
    parse_power_w,
)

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
    wall_s = None if duration is None else parse_duration_s(duration, "duration")
    if like is not None:
        return _like(like, wall_s)
    if power is None:
        return PlannedJob(wall_s, None if energy is None else parse_energy_j(energy, "energy"), 1)
    if wall_s is None:
        raise InputError("--power needs a time to become an energy. Add --duration 4h.")
    return PlannedJob(wall_s, parse_power_w(power, "power") * wall_s, 1)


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
