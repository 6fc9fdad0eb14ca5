"""Formatting of joules, grams and percentages, to the digits that their intervals support."""

import math
from collections.abc import Sequence

_JOULES = (
    (1e12, "TJ"),
    (1e9, "GJ"),
    (1e6, "MJ"),
    (1e3, "kJ"),
    (1, "J"),
    (1e-3, "mJ"),
    (1e-6, "µJ"),
)
_GRAMS = ((1e6, "t"), (1e3, "kg"), (1, "g"), (1e-3, "mg"), (1e-6, "µg"))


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
    scale, unit = _unit(value_j, digits, _JOULES)
    return f"{significant(value_j / scale, digits)} {unit}"


def joules_interval(value_j: float, low_j: float, high_j: float) -> str:
    """Write the bounds in the unit that `joules` gives the value: "0.88 to 3.0 kJ"."""
    digits = supported_digits(value_j, low_j, high_j)
    scale, unit = _unit(value_j, digits, _JOULES)
    return f"{significant(low_j / scale, digits)} to {significant(high_j / scale, digits)} {unit}"


def grams(value_g: float, digits: int = 2) -> str:
    scale, unit = (1, "g") if 0.1 <= value_g < 1 else _unit(value_g, digits, _GRAMS)
    return f"{significant(value_g / scale, digits)} {unit}"


def percent(fraction: float) -> str:
    return f"{fraction:.1%}" if abs(fraction) < 0.0995 else f"{fraction:.0%}"


def counted(number: int, noun: str) -> str:
    """Write a count with its noun, such as "1 run" or "1,200 runs"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def _unit(value: float, digits: int, units: Sequence[tuple[float, str]]) -> tuple[float, str]:
    size = abs(float(f"{value:.{digits - 1}e}")) or 1
    return next((unit for unit in units if size >= unit[0]), units[-1])
