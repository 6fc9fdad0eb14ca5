"""The words for an energy, its interval and its basis, which reports and sweeps share."""

from collections.abc import Mapping

from wattprint_core.energy import Energy
from wattprint_report import units

BASES = {
    "measured": "read from a meter",
    "calibrated": "estimated from a calibrated profile",
    "prior": "estimated from rated power, with no calibration",
}
OTHER_PROFILE = "estimated from a profile that was not calibrated on this model of CPU"


def basis_text(basis: str, profile: str | None) -> str:
    """Describe a basis. A `prior` figure that names a profile came from that, not from a rating."""
    return OTHER_PROFILE if basis == "prior" and profile not in (None, "prior") else BASES[basis]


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
