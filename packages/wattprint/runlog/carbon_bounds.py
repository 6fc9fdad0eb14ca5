"""The carbon at the bounds of some energy. Embodied carbon does not move with them."""

from typing import Any

Margins = tuple[float, float]
"""How much less carbon there is at the energy's lower bound, and how much more at its upper."""
CARBON_FIELDS = ("co2e_g", "low_co2e_g", "high_co2e_g")


def carbon_margins_g(energy_j: float, low_j: float, high_j: float, electricity_g: float) -> Margins:
    g_per_j = electricity_g / (energy_j or 1.0)
    return g_per_j * (energy_j - low_j), g_per_j * (high_j - energy_j)


def carbon_fields(co2e_g: float | None, below_g: float, above_g: float) -> dict[str, Any]:
    """Return some carbon and its bounds, by their names in a report."""
    if co2e_g is None:
        return dict.fromkeys(CARBON_FIELDS)
    return {"co2e_g": co2e_g, "low_co2e_g": co2e_g - below_g, "high_co2e_g": co2e_g + above_g}
