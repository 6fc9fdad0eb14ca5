"""A job that has yet to run, described by its duration and energy or by an earlier result."""

import json
from dataclasses import dataclass
from pathlib import Path

from wattprint_carbon.options import attributed_to, conflict
from wattprint_core import serialization
from wattprint_core.errors import InputError
from wattprint_core.estimate import FORMAT_MAJOR, Estimate
from wattprint_core.files import MIB, read_text
from wattprint_core.option_names import option
from wattprint_core.parsing import units


@dataclass(frozen=True)
class PlannedJob:
    """A job that draws steady power, and the share of a machine that it holds."""

    wall_s: float | None
    energy_j: float | None
    share: float = 1.0


def parse_planned_job(
    duration: str | None, energy: str | None, power: str | None, like: Path | None
) -> PlannedJob:
    """Describe a job from what the user typed. `like` is the file of an earlier result."""
    sources = {"energy": energy, "power": power, "like": like}
    if len(given := [name for name, value in sources.items() if value is not None]) > 1:
        raise conflict(given[0], given[1], "the energy")
    wall_s = None if duration is None else units.parse_duration_s(duration, "duration")
    if like is not None:
        with attributed_to("like"):
            return _like(like, wall_s)
    if energy is not None:
        return PlannedJob(wall_s, units.parse_energy_j(energy, "energy"))
    if power is None:
        return PlannedJob(wall_s, None)
    if wall_s is None:
        raise needs_duration(f"{option('power')} needs a time to become an energy.")
    return PlannedJob(wall_s, units.parse_power_w(power, "power") * wall_s)


def needs_duration(reason: str) -> InputError:
    return InputError(f"{reason} Add {option('duration', '4h')}.", fields=("duration",))


def _like(path: Path, wall_s: float | None) -> PlannedJob:
    text = read_text(path, "a result", 64 * MIB)
    try:
        data = json.loads(text)
        serialization.check_version(data, "estimate", FORMAT_MAJOR)
        result = serialization.load(Estimate, data)
    except (ValueError, RecursionError) as error:
        advice = "Write one with `estimate run --output RESULT.json`."
        raise InputError(f"{path} is not a result: {error}. {advice}") from None
    took_s = result.inputs.get("wall_s")
    if result.energy_j <= 0 or not 0 < (took_s or 1) <= units.MAX_DURATION_S:
        advice = f"Give {option('energy')} and {option('duration')}."
        raise InputError(f"{path} holds no usable energy or duration. {advice}")
    stretch = wall_s / took_s if wall_s and took_s else 1
    return PlannedJob(wall_s or took_s, result.energy_j * stretch, result.share)
