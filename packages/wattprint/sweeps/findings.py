"""The fields of a sweep's result, which its text and its page are made from."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from wattprint.sweeps.analysis import Configuration, Goal, ParameterLevel, Saving
from wattprint.sweeps.trial import Trial
from wattprint_core.energy import Energy
from wattprint_core.estimate import Intensity


@dataclass(frozen=True)
class Spent(Energy):
    """The energy and carbon of all of a sweep's trials, whether they completed or not."""

    trials: int
    failed: int
    unfinished: int
    """The trials that were interrupted or lost, still run, or failed and were run again."""
    co2e_g: float | None


@dataclass(frozen=True)
class SweepFindings:
    """The configuration to choose, what it saves, and what those figures rest on."""

    goal: Goal
    recommendation: Configuration
    best: Configuration
    """The best configuration by the metric alone, and the cheapest of equals."""
    saving: Saving
    compared_with: str
    """What `saving.against` is: the best, the baseline or, with no metric, the costliest."""
    front: tuple[Configuration, ...]
    configurations: tuple[Configuration, ...] = field(repr=False)
    effects: Mapping[str, tuple[ParameterLevel, ...]] = field(repr=False)
    spent: Spent
    basis: str
    boundaries: tuple[str, ...]
    intensity: Intensity | None
    """The grid's intensity, or None if it differed between trials."""
    warnings: tuple[str, ...]
    trials: tuple[Trial, ...] = field(default=(), repr=False)
    warning_codes: tuple[str, ...] = ()
