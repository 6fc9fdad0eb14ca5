"""The words for an energy and its interval, which reports and sweeps share."""

from collections.abc import Mapping

from wattprint_core.energy import Energy
from wattprint_report import units


def endings_text(endings: Mapping[str, int]) -> str:
    """Write counts of runs by how they ended, such as "2 failed, 1 terminated"."""
    return ", ".join(f"{count:,} {ending}" for ending, count in endings.items())


def digits(amount: Energy) -> int:
    return units.supported_digits(*amount.joules)


def energy(amount: Energy) -> str:
    """Write the central figure, to the digits that its interval supports."""
    return units.joules(amount.energy_j, digits(amount))


def carbon(amount: Energy, co2e_g: float | None) -> str:
    """Write the carbon of some energy, to the digits that its interval supports."""
    return "-" if co2e_g is None else units.grams(co2e_g, digits(amount))


def count_text(count: float) -> str:
    """Write a number of units, which need not be whole."""
    is_whole = count.is_integer() or count >= 100
    return f"{count:,.0f}" if is_whole and count < 1e12 else units.significant(count, 3)


def interval(amount: Energy) -> str:
    """Write the bounds, such as "0.88 to 3.0 kJ", or nothing for an exact figure."""
    return units.joules_interval(*amount.joules) if amount.has_interval else ""
