"""Pooling the runs that are too short for the meter, by summing them within their workload."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from statistics import fmean
from typing import TypeVar

from wattprint_core.domains import boundary
from wattprint_core.run import FLAG, Run

MIN_WALL_S = 0.1
MIN_ENERGY_J = 1.0
"""The limit where no time was recorded. It applies to runs with CPU counters."""

T = TypeVar("T")
Numbered = tuple[int, Run]
"""A run, with its place among the calibration's runs."""


def too_short(run: Run) -> bool:
    return _size(run) < 1


def total_j(run: Run) -> float:
    return sum(run.energy_j[name] for name in boundary(run.energy_j))


def set_frequency_hz(run: Run) -> float | None:
    """Return the frequency that was set for a run. Without a voltage it is only a noisy reading."""
    return run.conditions.get("frequency_hz") if "voltage_v" in run.conditions else None


def pool(runs: Iterable[Numbered]) -> list[Numbered]:
    """Sum short runs, in their order, until each sum is long enough. Long runs stay as they are."""
    pooled: list[Numbered] = []
    short: defaultdict[Hashable, list[Numbered]] = defaultdict(list)
    for number, run in runs:
        (short[_kind(run)] if too_short(run) else pooled).append((number, run))
    for members in short.values():
        for batch in batches(members, lambda member: _size(member[1]), least=1):
            pooled.append((batch[0][0], summed([run for _, run in batch])))
    return sorted(pooled, key=lambda numbered: numbered[0])


def summed(runs: Sequence[Run]) -> Run:
    """Return one run that did the work of all these, which have the same features and domains.

    A meter that read 0 J throughout read nothing, and a fit of relative errors would chase it.
    """
    first = runs[0]
    energy_j = {name: sum(run.energy_j[name] for run in runs) for name in first.energy_j}
    return Run(
        first.workload,
        {name: sum(run.features[name] for run in runs) for name in first.features},
        {name: sum_j for name, sum_j in energy_j.items() if sum_j},
        {
            name: fmean(run.conditions[name] for run in runs)
            for name in first.conditions
            if all(name in run.conditions for run in runs)
        },
        {k: v for k, v in first.tags.items() if all(run.tags.get(k) == v for run in runs)},
    )


def _size(run: Run) -> float:
    """Return a run's size, in units of the shortest run that a meter reads well."""
    if "wall_s" in run.features:
        return run.features["wall_s"] / MIN_WALL_S
    if run.features.keys().isdisjoint({"instructions", "cycles", "cpu_s"}):
        return 1.0  # a graph's or kernel's joules are already a mean over many executions
    return total_j(run) / MIN_ENERGY_J


def _kind(run: Run) -> Hashable:
    setting = set_frequency_hz(run)
    return run.workload, frozenset(run.features), frozenset(run.energy_j), setting, FLAG in run.tags


def batches(items: Iterable[T], size: Callable[[T], float], least: float) -> list[list[T]]:
    """Split items, in order, into batches that reach a size. A remainder joins the last batch."""
    full: list[list[T]] = []
    rest: list[T] = []
    total = 0.0
    for item in items:
        rest.append(item)
        total += size(item)
        if total >= least:
            full.append(rest)
            rest, total = [], 0.0
    return [*full[:-1], full[-1] + rest] if full else [rest]
