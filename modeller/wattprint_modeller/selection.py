"""Forward selection of counters, by the error on held-out workloads."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from wattprint_modeller.dataset import Dataset
from wattprint_modeller.ladder import Rung, feature_terms
from wattprint_modeller.results import Floats
from wattprint_modeller.solver import non_negative, solve
from wattprint_modeller.validation import folds

MAX_SELECTED = 4
MAX_VIF = 50
MIN_GAIN = 0.01
"""The share of the error that a counter must remove."""
_INNER_FOLDS = 10
_ROWS = 2500
"""Selection looks at about this many runs, drawn evenly from each workload."""
# The kernel counts these itself, so they take up no hardware counter.
_SOFTWARE_EVENTS = {"context_switches", "cpu_migrations", "page_faults"}
_SOFTWARE_EVENTS |= {"minor_faults", "major_faults"}


@dataclass(frozen=True)
class Budget:
    """What the PMU can count besides instructions and cycles. All domains share it."""

    free: int
    taken: frozenset[str] = frozenset()

    def allows(self, counter: str) -> bool:
        return self.free > 0 or counter in self.taken or counter in _SOFTWARE_EVENTS

    def spend(self, counters: Collection[str]) -> "Budget":
        new = set(counters) - self.taken - _SOFTWARE_EVENTS
        return Budget(self.free - len(new), self.taken | new)


def select(data: Dataset, domain: str, rung: Rung, budget: Budget) -> list[str]:
    """The candidates worth adding to the rung's own features, best first."""
    if not rung.candidates:
        return []
    data = data.thinned(_ROWS)
    measured_j = data.energy_j[domain]
    blocks = {
        name: data.design(feature_terms(name, rung, data))
        for name in (*rung.features, *rung.candidates)
    }
    chosen: list[str] = []
    while len(chosen) < MAX_SELECTED:
        features = [*rung.features, *chosen]
        design = np.hstack([blocks[name] for name in features or rung.candidates])
        judge = _Judge(data, measured_j, solve(design, measured_j, data).weights)
        current = [blocks[name] for name in features]
        before = judge.errors(current)
        gains = {
            name: _sure_gain(before - judge.errors([*current, blocks[name]]))
            for name in rung.candidates
            if name not in chosen
            and budget.spend(chosen).allows(name)
            and variance_inflation(data, domain, name, features) <= MAX_VIF
        }
        best = max(gains, key=gains.__getitem__, default=None)
        if best is None or (features and gains[best] < max(MIN_GAIN * before.mean(), 1e-5)):
            break
        chosen.append(best)
    return chosen


def variance_inflation(data: Dataset, domain: str, name: str, others: Sequence[str]) -> float:
    """How well the other features predict this one. On rates: all totals grow with time."""
    timed = "wall_s" in others
    scale = data.inputs["wall_s"] if timed else data.energy_j[domain]
    weights = np.sqrt(data.workload_weights) / np.where(scale > 0, scale, np.inf)
    target = data.inputs[name] * weights

    def unexplained(names: Sequence[str]) -> float:
        if not names:
            return float(target @ target)
        columns = np.column_stack([data.inputs[each] * weights for each in names])
        columns /= np.maximum(columns.max(axis=0), 1e-300)
        rest = target - columns @ np.linalg.lstsq(columns, target, rcond=None)[0]
        return float(rest @ rest)

    left = unexplained(others)
    return unexplained(["wall_s"] * timed) / left if left > 1e-12 * unexplained([]) else np.inf


def _sure_gain(gains: Floats) -> float:
    """The mean over the folds, less half its standard error: one workload's luck counts little."""
    return float(gains.mean() - 0.5 * gains.std(ddof=1) / np.sqrt(len(gains)))


class _Judge:
    """Scores sets of columns on inner folds, all with the same weights."""

    def __init__(self, data: Dataset, measured_j: Floats, weights: Floats) -> None:
        held = folds(data.groups, data.idle, _INNER_FOLDS)
        parts = [np.flatnonzero(rows) for rows in (*held, data.idle)]
        ends = np.cumsum([len(part) for part in parts])
        self._order = np.concatenate(parts)
        self._folds = [slice(end - len(part), end) for part, end in zip(parts, ends, strict=True)]
        self._measured_j = measured_j[self._order]
        self._weights = weights[self._order, None]
        workload_j = np.bincount(data.groups, measured_j)[data.groups]
        self._per_j = 1 / np.where(workload_j > 0, workload_j, np.inf)[self._order]

    def errors(self, blocks: Sequence[Floats]) -> Floats:
        """For each fold, the sum of its workloads' errors."""
        both = np.column_stack([*(block[self._order] for block in blocks), self._measured_j])
        weighted = both * self._weights
        grams = [weighted[rows].T @ both[rows] for rows in self._folds]
        errors = np.empty(len(grams) - 1)
        for index, rows in enumerate(self._folds[:-1]):
            gram = np.sum(grams[:index] + grams[index + 1 :], axis=0)
            coefficients = non_negative(gram[:-1, :-1], gram[:-1, -1]) if blocks else np.empty(0)
            missed_j = np.abs(both[rows, :-1] @ coefficients - both[rows, -1])
            errors[index] = missed_j @ self._per_j[rows]
        return errors
