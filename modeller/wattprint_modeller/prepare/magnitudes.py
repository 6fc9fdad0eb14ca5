"""Finding numbers so small or large that no measurement gives them, and no fit survives them."""

from wattprint_core.plausibility import MAX_VALUE
from wattprint_core.run import Run


def is_absurd(value: float) -> bool:
    return bool(value) and not 1 / MAX_VALUE <= abs(value) <= MAX_VALUE


def absurdity(run: Run) -> str | None:
    """Name a run's first number that no measurement gives, or return None."""
    energies = ((f"{domain}_j", joules) for domain, joules in run.energy_j.items())
    for name, value in (*run.features.items(), *energies, *run.conditions.items()):
        if is_absurd(value):
            return f"{name} is {value:g}, which no measurement gives"
    return None
