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


def interval(amount: Energy) -> str:
    """Write the bounds, such as "0.88 to 3.0 kJ", or nothing for an exact figure."""
    return units.joules_interval(*amount.joules) if amount.has_interval else ""
