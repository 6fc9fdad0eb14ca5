"""Formatting of energy, grams, time and percentages, to the digits that an interval supports."""

import math
from collections.abc import Mapping

from wattprint_core.energy import J_PER_WH

_FRACTIONS = {"m": 1e-3, "µ": 1e-6, "n": 1e-9, "p": 1e-12}
_JOULES = {"TJ": 1e12, "GJ": 1e9, "MJ": 1e6, "kJ": 1e3, "J": 1}
_JOULES |= {f"{prefix}J": size for prefix, size in _FRACTIONS.items()}
_GRAMS = {"t": 1e6, "kg": 1e3, "g": 1}
_GRAMS |= {f"{prefix}g": size for prefix, size in _FRACTIONS.items()}
_WATT_HOURS = {"GWh": 1e9, "MWh": 1e6, "kWh": 1e3, "Wh": 1.0}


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
    return _interval(value_j, low_j, high_j, _JOULES)


def watt_hours(value_j: float, digits: int = 3) -> str:
    """Write joules as a bill would: "2.1 Wh", "150 kWh" or "33 MWh"."""
    unit, scale = _unit(value_j / J_PER_WH, digits, _WATT_HOURS)
    return f"{significant(value_j / J_PER_WH / scale, digits)} {unit}"


def watt_hours_interval(value_j: float, low_j: float, high_j: float) -> str:
    """Write the bounds in the unit that `watt_hours` gives the value: "59 to 250 kWh"."""
    return _interval(value_j / J_PER_WH, low_j / J_PER_WH, high_j / J_PER_WH, _WATT_HOURS)


def grams(value_g: float, digits: int = 2) -> str:
    unit, scale = ("g", 1) if 0.1 <= value_g < 1 else _unit(value_g, digits, _GRAMS)
    return f"{significant(value_g / scale, digits)} {unit}"


def grams_interval(value_g: float, low_g: float, high_g: float) -> str:
    """Write the bounds in the unit of their value: "0.33 to 1.3 kg"."""
    return _interval(value_g, low_g, high_g, _GRAMS)


def duration(seconds: float) -> str:
    """Write a time to three digits, in ms, s, min or h."""
    for size_s, limit_s, unit in ((1e-3, 0.9995, "ms"), (1, 120, "s"), (60, 7200, "min")):
        if 0 < seconds < limit_s:
            return f"{significant(seconds / size_s, 3)} {unit}"
    return f"{significant(seconds / 3600, 3)} h" if seconds else "0 s"


def percent(fraction: float) -> str:
    return f"{fraction:.1%}" if abs(fraction) < 0.0995 else f"{fraction:.0%}"


def counted(number: int, noun: str) -> str:
    """Write a count with its noun, such as "1 run" or "1,200 runs"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def _interval(value: float, low: float, high: float, units: Mapping[str, float]) -> str:
    digits = supported_digits(value, low, high)
    unit, scale = _unit(value, digits, units)
    return f"{significant(low / scale, digits)} to {significant(high / scale, digits)} {unit}"


def _unit(value: float, digits: int, units: Mapping[str, float]) -> tuple[str, float]:
    """Return the largest unit that the rounded value reaches, or else the smallest."""
    size, sizes = abs(float(f"{value:.{digits - 1}e}")) or 1, list(units.items())
    return next(((unit, scale) for unit, scale in sizes if size >= scale), sizes[-1])
