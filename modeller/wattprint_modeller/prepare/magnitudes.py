"""Refusing numbers so small or large that no measurement gives them, and no fit survives them."""

from collections.abc import Sequence
from pathlib import Path

from wattprint_core.errors import InputError
from wattprint_core.plausibility import MAX_VALUE
from wattprint_core.run import Run

MIN_VALUE = 1 / MAX_VALUE


def require_real_magnitudes(runs: Sequence[Run], path: Path) -> None:
    """Raise an error that names the first number which is neither 0 nor within the limits."""
    for number, run in enumerate(runs, 1):
        energies = ((f"{domain}_j", joules) for domain, joules in run.energy_j.items())
        for name, value in (*run.features.items(), *energies, *run.conditions.items()):
            if value and not MIN_VALUE <= abs(value) <= MAX_VALUE:
                raise InputError(
                    f"{path}, run {number}: {name} is {value:g}, and no measurement is below "
                    f"{MIN_VALUE:g} or above {MAX_VALUE:g}. Check its unit, or remove that run."
                )
