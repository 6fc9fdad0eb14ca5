"""Runs as a table of arrays, and the folds that split it by workload."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np

from wattprint_core.run import FLAG, IDLE, Run
from wattprint_modeller.arrays import Floats, Integers, Mask
from wattprint_modeller.prepare.pool_short_runs import Numbered
from wattprint_models.profiles.terms import Term

# The features that have a meaning to the modeller. Any other is a counter.
TIME = ("wall_s", "cpu_s")
BASIC = ("instructions", "cycles")
GRAPH = ("macs", "elements", "matrix_bytes", "ops")
"""The graph model's inputs: arithmetic, activations, the operands of products, and launches."""
GRAPH_COUNTS = (*GRAPH, "bytes")
"""Everything that is counted from a graph before it runs, and so is additive by construction."""
CONDITIONS = ("frequency_hz", "voltage_v")

MIN_WORKLOADS = 3
MAX_FOLDS = 20
MAX_VOLTAGES = 64


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table of runs. Every array has a row for each run, and what a run lacks is NaN."""

    runs: tuple[Run, ...]
    numbers: Integers
    inputs: Mapping[str, Floats]
    """Features, with `frequency_hz` and `voltage_v` where a profile keeps voltages."""
    energy_j: Mapping[str, Floats]

    @cached_property
    def workloads(self) -> tuple[str, ...]:
        return tuple(sorted({run.workload for run in self.runs}))

    @cached_property
    def groups(self) -> Integers:
        """Each run's workload, as an index into `workloads`."""
        index = {name: i for i, name in enumerate(self.workloads)}
        return np.array([index[run.workload] for run in self.runs], dtype=np.intp)

    @cached_property
    def idle(self) -> Mask:
        return np.array([run.workload == IDLE for run in self.runs], dtype=bool)

    @cached_property
    def doubted(self) -> Mask:
        """The runs that the collector flagged, in workloads that have enough other runs."""
        flagged = np.array([FLAG in run.tags for run in self.runs], dtype=bool)
        share = np.bincount(self.groups, flagged) / np.bincount(self.groups)
        return np.asarray(flagged & (share[self.groups] <= 0.5))

    @cached_property
    def workload_weights(self) -> Floats:
        """A weight for each run, such that each workload's add up to 1."""
        return 1 / np.bincount(self.groups)[self.groups]

    @property
    def scored_workloads(self) -> int:
        return len(set(self.workloads) - {IDLE})

    @property
    def durations_s(self) -> Floats:
        """Each run's wall time, with NaN for one that is missing or 0."""
        wall_s = self.inputs.get("wall_s", np.zeros(len(self.runs)))
        return np.where(wall_s > 0, wall_s, np.nan)

    def has(self, names: Iterable[str]) -> Mask:
        """Return which runs have all of these inputs."""
        rows = np.ones(len(self.runs), dtype=bool)
        for name in names:
            rows &= ~np.isnan(self.inputs[name]) if name in self.inputs else False
        return rows

    def where(self, rows: Mask) -> "Dataset":
        if rows.all():
            return self
        return Dataset(
            tuple(self.runs[i] for i in np.flatnonzero(rows)),
            self.numbers[rows],
            {name: values[rows] for name, values in self.inputs.items()},
            {name: values[rows] for name, values in self.energy_j.items()},
        )

    def thinned(self, rows: int) -> "Dataset":
        """Keep about `rows` runs or fewer, evenly spaced within each workload."""
        per_workload = max(rows // len(self.workloads), 10)
        kept = np.zeros(len(self.runs), dtype=bool)
        for group in range(len(self.workloads)):
            members = np.flatnonzero(self.groups == group)
            kept[members[np.linspace(0, len(members) - 1, per_workload).round().astype(int)]] = True
        return self.where(kept) if len(self.runs) > rows else self

    def total_j(self, domains: Iterable[str]) -> Floats:
        """Return each run's energy, summed over some domains."""
        return np.asarray(np.sum([self.energy_j[name] for name in domains], axis=0))

    def rate(self, name: str) -> Floats:
        return self.inputs[name] / np.maximum(self.inputs["wall_s"], 1e-9)

    def design(self, terms: Sequence[Term]) -> Floats:
        """Return the design matrix, which has a column for each term."""
        matrix = np.empty((len(self.runs), len(terms)), order="F")
        for index, term in enumerate(terms):
            matrix[:, index] = term.evaluate(self.inputs, np.minimum)
        return matrix


def tabulate(runs: Sequence[Numbered], voltages: Sequence[tuple[float, float]] = ()) -> Dataset:
    """Make a table of runs. Voltages come from the profile's table, as they do in an estimate."""
    plain = tuple(run for _, run in runs)
    inputs = _columns([run.features for run in plain])
    if voltages:
        frequency_hz = np.array([run.conditions.get("frequency_hz", np.nan) for run in plain])
        inputs["frequency_hz"] = frequency_hz
        table = np.array(voltages, dtype=float)
        inputs["voltage_v"] = np.interp(frequency_hz, table[:, 0], table[:, 1])
    numbers = np.array([number for number, _ in runs], dtype=np.intp)
    return Dataset(plain, numbers, inputs, _columns([run.energy_j for run in plain]))


def _columns(rows: Sequence[Mapping[str, float]]) -> dict[str, Floats]:
    names = sorted(set().union(*rows))
    return {name: np.array([row.get(name, np.nan) for row in rows], dtype=float) for name in names}


def voltage_table(runs: Sequence[Run]) -> tuple[tuple[float, float], ...]:
    """Return the mean voltage of each frequency, if runs have both and the frequency varies."""
    points = sorted(
        (run.conditions["frequency_hz"], run.conditions["voltage_v"])
        for run in runs
        if all(run.conditions.get(name) for name in CONDITIONS)
    )
    if 2 * len(points) < len(runs) or not points or points[-1][0] < 1.1 * points[0][0]:
        return ()
    # Measured frequencies all differ, so they are gathered into steps.
    measured = len({hertz for hertz, _ in points}) > MAX_VOLTAGES
    step_hz = (points[-1][0] - points[0][0]) / (MAX_VOLTAGES / 4) if measured else 1
    steps = defaultdict(list)
    for point in points:
        steps[round(point[0] / step_hz)].append(point)
    return tuple(
        (float(round(fmean(hz for hz, _ in step))), round(fmean(v for _, v in step), 5))
        for step in steps.values()
    )


def folds(groups: Integers, idle: Mask, limit: int = MAX_FOLDS) -> list[Mask]:
    """Return the rows that each fold holds out: whole workloads, and never the idle runs."""
    scored = np.unique(groups[~idle])
    count = min(limit, len(scored))
    return [np.isin(groups, scored[start::count]) for start in range(count)]
