"""The outcome of one check of a sensor, and the comparison that several checks share."""

from dataclasses import dataclass
from typing import Literal

from wattprint_report.units import significant

Status = Literal["passed", "failed", "skipped"]

_SENSOR_ERROR = 0.05
_UPDATE_LAG_S = 0.4
"""How far two sensors' updates may lie apart, at both ends of a window together."""


@dataclass(frozen=True)
class Check:
    """One test of one sensor, or of two against each other."""

    name: str
    sensor: str
    status: Status
    detail: str
    """What was read, or why nothing could be."""


def judged(name: str, sensor: str, holds: bool, detail: str) -> Check:
    return Check(name, sensor, "passed" if holds else "failed", detail)


def agree(first: float, second: float, tolerance: float = _SENSOR_ERROR) -> bool:
    return abs(first - second) <= tolerance * min(first, second)


def powers_agree(first_w: float, second_w: float, seconds: float) -> bool:
    """Say whether two sensors' means over a window of this length can be of the same power."""
    return agree(first_w, second_w, _SENSOR_ERROR + _UPDATE_LAG_S / seconds)


def watts(power_w: float) -> str:
    return f"{significant(power_w, 3)} W"
