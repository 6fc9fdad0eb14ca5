"""A sweep's answer: what to run, what that saves, and what the figures rest on."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from statistics import median
from typing import Any

from wattprint.comparison import SHORT_S
from wattprint.sweeps import analysis
from wattprint.sweeps.analysis import Configuration, Goal, ParameterLevel, Saving
from wattprint.sweeps.observations import GIVEN, Observation
from wattprint.sweeps.trial import Trial
from wattprint_core import serialization
from wattprint_core.errors import InputError
from wattprint_core.estimate import Intensity
from wattprint_core.notice import Notice, warning_fields

FORMAT_MAJOR = 1
_STRONGEST_FIRST = ("measured", "calibrated", "prior", GIVEN)
_LOWER_IS_BETTER = re.compile(r"(?<![a-z])(loss|error|err|r?mse|mae|wer|perplexity)(?![a-z])")
_TRIAL_WARNINGS = 5


@dataclass(frozen=True)
class Spent:
    """By every trial, whether it completed or not."""

    trials: int
    failed: int
    unfinished: int
    """Interrupted, lost, still running, or failed and run again."""
    energy_j: float
    low_j: float
    high_j: float
    co2e_g: float | None


@dataclass(frozen=True)
class SweepResult:
    goal: Goal
    recommendation: Configuration
    best: Configuration
    """By the metric alone. Of equals, the cheapest."""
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
    """None if the trials were charged at different intensities."""
    warnings: tuple[str, ...]
    trials: tuple[Trial, ...] = field(default=(), repr=False)
    warning_codes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """As `--json` prints it. The trials have their own file."""
        data = serialization.dump(replace(self, trials=()), keep_none=True)
        del data["trials"]
        return serialization.versioned("sweep", FORMAT_MAJOR) | dict(data)

    def to_html(self) -> str:
        from wattprint.sweeps.page import sweep_page

        return sweep_page(self)

    def __str__(self) -> str:
        from wattprint.sweeps.wording import summary

        return "\n".join(summary(self))


def analyse(
    observations: Sequence[Observation],
    goal: Goal,
    baseline: Mapping[str, object] | None = None,
    notices: Iterable[Notice] = (),
) -> SweepResult:
    configurations = analysis.group(observations)
    if not configurations:
        raise InputError(
            "\n".join(
                (_nothing_completed(observations, goal), *(n.text for n in islice(notices, 3)))
            )
        )
    candidates = analysis.reliable(configurations)
    front = analysis.pareto_front(candidates, goal)
    chosen = analysis.recommend(front, goal)
    against, role = (front[-1], "best") if goal.metric else (candidates[-1], "costliest")
    if baseline:
        against, role = analysis.find(configurations, baseline), "baseline"
    completed = [each for each in observations if each.status == "completed"]
    grids = {_grid(each.intensity): each.intensity for each in completed}
    cautions = (*_about_failures(observations, configurations), *_about_figures(completed, goal))
    return SweepResult(
        goal=goal,
        recommendation=chosen,
        best=front[-1],
        saving=analysis.saving(chosen, against),
        compared_with=role,
        front=tuple(front),
        configurations=tuple(configurations),
        effects=analysis.effects(candidates),
        spent=_spent(observations),
        basis=max((each.basis for each in completed), key=_STRONGEST_FIRST.index),
        boundaries=tuple(sorted({each.boundary for each in completed})),
        intensity=next(iter(grids.values())) if len(grids) == 1 else None,
        **warning_fields((*notices, *cautions)),
    )


def _grid(intensity: Intensity | None) -> tuple[str, float] | None:
    return (intensity.region, round(intensity.g_per_kwh, 1)) if intensity else None


def _spent(observations: Sequence[Observation]) -> Spent:
    statuses = Counter(each.status for each in observations)
    grams = [each.co2e_g for each in observations if each.co2e_g is not None]
    return Spent(
        trials=len(observations),
        failed=statuses["failed"],
        unfinished=statuses["unfinished"],
        energy_j=math.fsum(each.energy_j for each in observations),
        low_j=math.fsum(each.low_j for each in observations),
        high_j=math.fsum(each.high_j for each in observations),
        co2e_g=math.fsum(grams) if len(grams) == len(observations) else None,
    )


def _nothing_completed(observations: Sequence[Observation], goal: Goal) -> str:
    errors = Counter(each.error for each in observations if each.error)
    if not errors:
        return "No trial has completed, so there is nothing to compare."
    error, count = errors.most_common(1)[0]
    how = f" A command prints {goal.metric}=VALUE or a JSON line; a function returns it."
    return (
        f"No trial completed. In {count} of {len(observations)}: {error}."
        f"{how * error.startswith('it reported no')} Correct that, and run the sweep again."
    )


def _about_failures(
    observations: Sequence[Observation], configurations: Sequence[Configuration]
) -> Iterator[Notice]:
    errors = Counter(each.error for each in observations if each.status == "failed")
    if errors:
        error, count = errors.most_common(1)[0]
        reason = f" In {count:,}: {error}." if error else ""
        yield Notice(
            "trials_failed", f"{errors.total():,} of {len(observations):,} trials failed.{reason}"
        )
    shaky = sum(bool(each.failed) for each in configurations)
    if shaky == len(configurations):
        yield Notice(
            "configurations_unreliable",
            "Every configuration failed at times. The figures are of the runs that completed.",
        )
    elif shaky:
        yield Notice(
            "configurations_left_out",
            f"Configurations that failed in some repeats are left out of the front: {shaky:,}.",
        )


def _about_figures(completed: Sequence[Observation], goal: Goal) -> Iterator[Notice]:
    for code, what, kinds in (
        ("mixed_boundaries", "boundaries", {each.boundary for each in completed}),
        ("mixed_bases", "bases", {each.basis for each in completed}),
        ("mixed_machines", "types of machine", {each.machine or "" for each in completed}),
    ):
        if len(kinds) > 1:
            yield (
                Notice(
                    code,
                    f"These trials mix {what} ({', '.join(sorted(kinds))}), which can differ by "
                    "more than the configurations do. Compare them on one type of machine, or "
                    "add repeats.",
                )
            )
    if goal.metric and not goal.minimize and _LOWER_IS_BETTER.search(goal.metric.lower()):
        yield Notice(
            "metric_direction_assumed",
            f"A higher {goal.metric} was taken to be better. If lower is, add --minimize.",
        )
    times_s = [each.wall_s for each in completed if each.wall_s is not None]
    if times_s and median(times_s) < SHORT_S:
        yield Notice(
            "runs_too_short",
            f"Most trials took under {SHORT_S:g} s, too short to compare well. Add work.",
        )
    told = Counter(notice for each in completed for notice in each.notices)
    yield from (notice for notice, _ in told.most_common(_TRIAL_WARNINGS))
