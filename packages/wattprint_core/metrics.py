"""The cost of a unit of work, and a result's figures as the flat numbers that trackers take."""

from collections.abc import Mapping

from wattprint_core.energy import Energy
from wattprint_core.record import record


@record
class UnitCost(Energy):
    """The energy and carbon of one unit of a job's work, such as a token."""

    count: float
    """How many units the job had."""
    co2e_g: float | None


def unit_costs(
    energy: Energy, co2e_g: float | None, counts: Mapping[str, float]
) -> dict[str, UnitCost]:
    """Divide the whole energy and carbon by each count. A unit with none has no cost."""
    return {
        unit: UnitCost(
            *(energy * (1 / count)).joules, count, None if co2e_g is None else co2e_g / count
        )
        for unit, count in counts.items()
        if count > 0
    }


def counts_of(per_unit: Mapping[str, UnitCost]) -> dict[str, float]:
    return {unit: cost.count for unit, cost in per_unit.items()}


def flat_metrics(
    energy: Energy, figures: Mapping[str, float | None], per_unit: Mapping[str, UnitCost]
) -> dict[str, float]:
    """Return the energy, these figures and each unit's cost. What is not known is left out."""
    named: dict[str, float | None] = {**_joules(energy, ""), **figures}
    for unit, cost in per_unit.items():
        named |= _joules(cost, f"_per_{unit}")
        named |= {f"co2e_g_per_{unit}": cost.co2e_g, f"{unit}_count": cost.count}
    return {name: float(value) for name, value in named.items() if value is not None}


def _joules(energy: Energy, suffix: str) -> dict[str, float]:
    names = (f"{name}{suffix}" for name in ("energy_j", "low_j", "high_j"))
    return dict(zip(names, energy.joules, strict=True))
