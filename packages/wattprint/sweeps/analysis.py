"""The Pareto front, the recommendation, and its noise. Pure arithmetic."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from wattprint.comparison import CONFIDENCE
from wattprint.sweeps.observations import Observation
from wattprint.sweeps.space import Params, Value, describe, key
from wattprint_core.errors import InputError
from wattprint_core.parsing.numbers import parse_quantity
from wattprint_core.statistics import student_t

_MANY_DEGREES = 1000


@dataclass(frozen=True)
class Configuration:
    """Means over the runs that completed. A deviation needs two."""

    params: Params
    runs: int
    failed: int
    energy_j: float
    low_j: float
    high_j: float
    energy_sd_j: float | None
    metric: float | None
    metric_sd: float | None
    co2e_g: float | None


@dataclass(frozen=True)
class Goal:
    metric: str | None
    minimize: bool
    tolerance: float
    relative: bool
    """Whether `tolerance` is a fraction of the best value, and not in the metric's own units."""

    def loss(self, configuration: Configuration) -> float:
        return (configuration.metric or 0.0) * (1 if self.minimize else -1)


@dataclass(frozen=True)
class MeanDifference:
    """Between two means, with its 95% interval. The rest is None unless both have repeats."""

    value: float
    low: float | None
    high: float | None
    beyond_noise: bool | None


@dataclass(frozen=True)
class Saving:
    """What one run of the recommendation saves against one of `against`."""

    against: Configuration
    energy_j: MeanDifference
    fraction: float
    co2e_g: float | None
    metric_change: MeanDifference | None
    """The recommendation's metric less that of `against`."""


@dataclass(frozen=True)
class ParameterLevel:
    """One value of a parameter: means over the configurations that have it."""

    value: Value
    configurations: int
    energy_j: float
    metric: float | None


def make_goal(metric: str | None, minimize: bool, tolerance: float | str) -> Goal:
    if not isinstance(metric, str | None):
        raise InputError(f"--metric is {metric!r}. Give one name; the trials keep the others too.")
    text = tolerance.strip() if isinstance(tolerance, str) else None
    relative = text is not None and text.endswith("%")
    amount = parse_quantity(text.removesuffix("%") if text else tolerance, "tolerance")
    if not 0 <= amount < math.inf:
        raise InputError(
            f"--tolerance is {tolerance!r}. Give a part of the best value, such as 1%, "
            "or an amount in the metric's own units, such as 0.01."
        )
    return Goal(metric.strip() if metric else None, minimize, amount / 100**relative, relative)


def group(observations: Iterable[Observation]) -> list[Configuration]:
    """Those with a completed run, the cheapest first."""
    grouped = defaultdict(list)
    for observation in observations:
        grouped[key(observation.params)].append(observation)
    made = []
    for _, members in sorted(grouped.items()):
        if runs := [each for each in members if each.status == "completed"]:
            energies_j = [run.energy_j for run in runs]
            metrics = [run.metric for run in runs if run.metric is not None]
            grams = [run.co2e_g for run in runs if run.co2e_g is not None]
            made.append(
                Configuration(
                    params=runs[0].params,
                    runs=len(runs),
                    failed=sum(each.status == "failed" for each in members),
                    energy_j=fmean(energies_j),
                    low_j=fmean([run.low_j for run in runs]),
                    high_j=fmean([run.high_j for run in runs]),
                    energy_sd_j=_deviation(energies_j),
                    metric=_mean(metrics) if metrics else None,
                    metric_sd=_deviation(metrics),
                    co2e_g=fmean(grams) if len(grams) == len(runs) else None,
                )
            )
    return sorted(made, key=lambda configuration: configuration.energy_j)


def reliable(configurations: Sequence[Configuration]) -> list[Configuration]:
    """Those that never failed, if there are any: leaving failures out would flatter the rest."""
    return [each for each in configurations if not each.failed] or list(configurations)


def pareto_front(configurations: Iterable[Configuration], goal: Goal) -> list[Configuration]:
    """From the cheapest to the best. Each is better than all that cost no more."""
    front: list[Configuration] = []
    for each in sorted(configurations, key=lambda each: (each.energy_j, goal.loss(each))):
        if not front or goal.loss(each) < goal.loss(front[-1]):
            front.append(each)
    return front


def recommend(front: Sequence[Configuration], goal: Goal) -> Configuration:
    best = goal.loss(front[-1])
    slack = goal.tolerance * (abs(best) if goal.relative else 1)
    # 0.97 is within 0.01 of 0.98, whatever binary fractions make of it.
    return next(each for each in front if goal.loss(each) - best <= slack * (1 + 1e-9))


def find(configurations: Sequence[Configuration], wanted: Mapping[str, object]) -> Configuration:
    found = [each for each in configurations if matches(each.params, wanted)]
    if len(found) != 1:
        raise InputError(
            f"--baseline fits {len(found)} completed configurations. "
            f"Name exactly one, such as {describe((found or configurations)[0].params)}."
        )
    return found[0]


def matches(params: Params, wanted: Mapping[str, object]) -> bool:
    return all(name in params and _same(params[name], value) for name, value in wanted.items())


def saving(chosen: Configuration, against: Configuration) -> Saving:
    saved_j = _difference(
        against.energy_j - chosen.energy_j,
        [(each.energy_sd_j, each.runs) for each in (chosen, against)],
    )
    change = saved_g = None
    if chosen.metric is not None and against.metric is not None:
        spreads = [(each.metric_sd, each.runs) for each in (chosen, against)]
        change = _difference(chosen.metric - against.metric, spreads)
    if chosen.co2e_g is not None and against.co2e_g is not None:
        saved_g = against.co2e_g - chosen.co2e_g
    fraction = saved_j.value / against.energy_j if against.energy_j else 0.0
    return Saving(against, saved_j, fraction, saved_g, change)


def effects(configurations: Sequence[Configuration]) -> dict[str, tuple[ParameterLevel, ...]]:
    """For each parameter that varies. Numbers come first, in order."""
    having: dict[str, dict[Value, list[Configuration]]] = defaultdict(lambda: defaultdict(list))
    for each in configurations:
        for name, value in each.params.items():
            having[name][value].append(each)
    return {
        name: tuple(_level(value, levels[value]) for value in sorted(levels, key=_order))
        for name, levels in having.items()
        if len(levels) > 1
    }


def _level(value: Value, members: Sequence[Configuration]) -> ParameterLevel:
    metrics = [each.metric for each in members if each.metric is not None]
    energy_j = fmean(each.energy_j for each in members)
    return ParameterLevel(value, len(members), energy_j, _mean(metrics) if metrics else None)


def _order(value: Value) -> tuple[float, str]:
    return (value, "") if isinstance(value, int | float) else (math.inf, str(value))


def _same(value: Value, wanted: object) -> bool:
    if isinstance(value, int | float) and isinstance(wanted, str):
        try:
            return float(wanted) == value
        except ValueError:
            pass
    return value == wanted or str(value) == str(wanted)


def _difference(value: float, spreads: Sequence[tuple[float | None, int]]) -> MeanDifference:
    """Welch's interval, with its degrees of freedom rounded down."""
    parts = [(sd**2 / runs, runs) for sd, runs in spreads if sd is not None]
    if len(parts) < len(spreads):
        return MeanDifference(value, None, None, None)
    margin = 0.0
    if variance := sum(part for part, _ in parts):
        degrees = 1 / sum((part / variance) ** 2 / (runs - 1) for part, runs in parts)
        whole_degrees = min(max(int(degrees + 1e-9), 1), _MANY_DEGREES)
        margin = student_t(whole_degrees, CONFIDENCE) * math.sqrt(variance)
    return MeanDifference(value, value - margin, value + margin, abs(value) > margin)


def _mean(values: Sequence[float]) -> float:
    """To 13 digits, so that rounding alone does not make one equal score better than another."""
    return float(f"{fmean(values):.13g}")


def _deviation(values: Sequence[float]) -> float | None:
    if len(values) < 2:
        return None
    mean = values[0] if min(values) == max(values) else fmean(values)
    return math.sqrt(math.fsum((value - mean) ** 2 for value in values) / (len(values) - 1))
