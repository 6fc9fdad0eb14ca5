"""Formatting of joules, grams and percentages, to the digits that their intervals support."""

import math
from collections.abc import Mapping

_JOULES = {"TJ": 1e12, "GJ": 1e9, "MJ": 1e6, "kJ": 1e3, "J": 1, "mJ": 1e-3, "µJ": 1e-6}
_GRAMS = {"t": 1e6, "kg": 1e3, "g": 1, "mg": 1e-3, "µg": 1e-6}


def significant(value: float, digits: int) -> str:
    if value == 0:
        return "0"
    rounded = float(f"{value:.{digits - 1}e}")
    if not 1e-5 <= abs(rounded) < 1e9:
        return f"{value:.{digits - 1}e}"
    return f"{rounded:,.{max(digits - 1 - math.floor(math.log10(abs(rounded))), 0)}f}"


def supported_digits(value: float, low: float, high: float) -> int:
    """Return two digits, or three where the interval is narrower than a tenth either way."""
    return 3 if high - low < 0.2 * abs(value) else 2


def joules(value_j: float, digits: int = 3) -> str:
    unit, scale = _unit(value_j, digits, _JOULES)
    return f"{significant(value_j / scale, digits)} {unit}"


def joules_interval(value_j: float, low_j: float, high_j: float) -> str:
    """Write the bounds in the unit that `joules` gives the value: "0.88 to 3.0 kJ"."""
    digits = supported_digits(value_j, low_j, high_j)
    unit, scale = _unit(value_j, digits, _JOULES)
    return f"{significant(low_j / scale, digits)} to {significant(high_j / scale, digits)} {unit}"


def grams(value_g: float, digits: int = 2) -> str:
    unit, scale = ("g", 1) if 0.1 <= value_g < 1 else _unit(value_g, digits, _GRAMS)
    return f"{significant(value_g / scale, digits)} {unit}"


def percent(fraction: float) -> str:
    return f"{fraction:.1%}" if abs(fraction) < 0.0995 else f"{fraction:.0%}"


def counted(number: int, noun: str) -> str:
    """Write a count with its noun, such as "1 run" or "1,200 runs"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def _unit(value: float, digits: int, units: Mapping[str, float]) -> tuple[str, float]:
    """Return the largest unit that the rounded value reaches, or else the smallest."""
    size, sizes = abs(float(f"{value:.{digits - 1}e}")) or 1, list(units.items())
    return next(((unit, scale) for unit, scale in sizes if size >= scale), sizes[-1])
