"""The words for an energy, its interval and its basis, which reports and sweeps share."""

from wattprint_core.energy import Energy
from wattprint_report import units

BASES = {
    "measured": "read from a meter",
    "calibrated": "estimated from a calibrated profile",
    "prior": "estimated from rated power, with no calibration",
}


def digits(amount: Energy) -> int:
    return units.supported_digits(*amount.joules)


def energy(amount: Energy) -> str:
    """Write the central figure, to the digits that its interval supports."""
    return units.joules(amount.energy_j, digits(amount))


def interval(amount: Energy) -> str:
    """Write the bounds, such as "0.88 to 3.0 kJ", or nothing for an exact figure."""
    return units.joules_interval(*amount.joules) if amount.has_interval else ""
