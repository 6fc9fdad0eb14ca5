"""One OLS of a pass's energy on its number of nodes, for each operation and size.

The slope is what one more operation costs. What a pass costs once goes into the intercept.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from scipy import stats

from wattprint_core.domains import boundary
from wattprint_core.errors import InputError
from wattprint_core.run import FLAG, IDLE, NODES, OPERATION, PASSES, RUNTIME, SIZE, Run

MIN_LENGTHS = 3
"""With two, nothing would show that the energy is not a line."""
_CHAIN = (SIZE, NODES, PASSES)
_LOOSE = 0.1


@dataclass(frozen=True)
class Fitted:
    energy_j: float
    standard_error_j: float
    low_j: float
    high_j: float
    """The 90% interval."""

    @property
    def relative_error(self) -> float:
        return self.standard_error_j / self.energy_j if self.energy_j > 0 else math.inf


@dataclass(frozen=True)
class Slope:
    operation: str
    size: int
    runtime: str
    with_idle: Fitted
    without_idle: Fitted | None
    """None if no idle run was measured."""
    wall_s: float
    macs: float
    elements: float
    """Like `wall_s` and `macs`, of one operation."""
    intercept_j: float
    nodes: tuple[int, ...]
    pass_j: tuple[float, ...]
    """With `nodes`, the runs that the line was fitted to."""
    flagged: bool
    """Whether those include flagged ones, for lack of others."""

    @property
    def label(self) -> str:
        return f"{self.operation} {self.size}"


@dataclass(frozen=True)
class Slopes:
    boundary: tuple[str, ...]
    idle_w: float | None
    operations: tuple[Slope, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class _IdleBaseline:
    power_w: float
    standard_error_w: float


def is_chain(run: Run) -> bool:
    counted = all(run.conditions.get(name, 0) >= 1 for name in _CHAIN)
    return counted and OPERATION in run.tags and bool(run.features.get("wall_s"))


def fit_slopes(runs: Sequence[Run], domain: str | None = None) -> Slopes:
    """Of one domain, or else of the sum of those that make up a total."""
    chains = list(filter(is_chain, runs))
    if not chains:
        raise InputError(
            "No run is a chain of operations. Measure some with `collector calibrate --ops`."
        )
    measured = sorted({name for run in chains for name in run.energy_j})
    if domain is not None and domain not in measured:
        raise InputError(f"No chain has a {domain!r} energy. They have: {', '.join(measured)}.")
    domains = (domain,) if domain else boundary(measured)
    complete = [run for run in runs if run.energy_j and run.energy_j.keys() >= {*domains}]
    series: defaultdict[tuple[str, str, int], list[Run]] = defaultdict(list)
    for run in filter(is_chain, complete):
        key = run.tags.get(RUNTIME, ""), run.tags[OPERATION], int(run.conditions[SIZE])
        series[key].append(run)
    idle = _idle(complete, domains)
    slopes = [
        _slope(key, series[key], domains, idle)
        for key in sorted(series)
        if _lengths(series[key]) >= MIN_LENGTHS
    ]
    if not slopes:
        raise InputError(
            f"No operation was measured at {MIN_LENGTHS} lengths of chain, which a slope takes. "
            "Calibrate again with more --minutes, and --after this bundle."
        )
    slopes.sort(key=lambda slope: (slope.runtime, not slope.macs))
    short = [f"{key[1]} {key[2]}" for key in sorted(series) if _lengths(series[key]) < MIN_LENGTHS]
    warnings = _warnings(slopes, short)
    if lacking := len(chains) - sum(map(len, series.values())):
        warnings.append(f"{lacking} runs lack part of {' + '.join(domains)}, and are left out.")
    if idle is None:
        warnings.append("No idle run was measured, so idle power cannot be taken out.")
    return Slopes(domains, idle.power_w if idle else None, tuple(slopes), tuple(warnings))


def _lengths(runs: Sequence[Run]) -> int:
    return len({run.conditions[NODES] for run in runs})


def _energy_j(run: Run, domains: Sequence[str]) -> float:
    return sum(run.energy_j[name] for name in domains)


def _idle(runs: Sequence[Run], domains: Sequence[str]) -> _IdleBaseline | None:
    idle = [run for run in runs if run.workload == IDLE and run.features.get("wall_s")]
    quiet = [run for run in idle if FLAG not in run.tags] or idle
    watts = [_energy_j(run, domains) / run.features["wall_s"] for run in quiet]
    if not watts:
        return None
    return _IdleBaseline(
        statistics.fmean(watts), float(stats.sem(watts)) if len(watts) > 1 else 0.0
    )


def _slope(
    key: tuple[str, str, int],
    runs: Sequence[Run],
    domains: Sequence[str],
    idle: _IdleBaseline | None,
) -> Slope:
    quiet = [run for run in runs if FLAG not in run.tags]
    flagged = _lengths(quiet) < MIN_LENGTHS
    runs = runs if flagged else quiet
    nodes = [int(run.conditions[NODES]) for run in runs]
    pass_j = [_energy_j(run, domains) / run.conditions[PASSES] for run in runs]
    pass_s = [run.features["wall_s"] / run.conditions[PASSES] for run in runs]
    wall_s = float(stats.linregress(nodes, pass_s).slope)
    without_idle = None
    if idle:
        dynamic_j = [j - idle.power_w * s for j, s in zip(pass_j, pass_s, strict=True)]
        without_idle = _fitted(nodes, dynamic_j, idle.standard_error_w * wall_s)
    runtime, operation, size = key
    count = nodes[0] * runs[0].conditions[PASSES]
    return Slope(
        operation,
        size,
        runtime,
        _fitted(nodes, pass_j),
        without_idle,
        wall_s,
        macs=runs[0].features.get("macs", 0) / count,
        elements=runs[0].features.get("elements", 0) / count,
        intercept_j=float(stats.linregress(nodes, pass_j).intercept),
        nodes=tuple(nodes),
        pass_j=tuple(pass_j),
        flagged=flagged,
    )


def _fitted(nodes: Sequence[int], pass_j: Sequence[float], idle_error_j: float = 0) -> Fitted:
    """An error in the idle power tilts the whole line, so the residuals cannot show it."""
    line = stats.linregress(nodes, pass_j)
    slope_j = float(line.slope)
    error_j = math.hypot(line.stderr if len(set(pass_j)) > 1 else 0, idle_error_j)
    margin_j = float(stats.t.ppf(0.95, len(nodes) - 2)) * error_j
    return Fitted(slope_j, error_j, slope_j - margin_j, slope_j + margin_j)


def _warnings(slopes: Sequence[Slope], short: Sequence[str]) -> list[str]:
    loose = [slope.label for slope in slopes if slope.with_idle.relative_error > _LOOSE]
    more = "Add runs with `collector calibrate --ops --after BUNDLE`."
    cases = (
        (short, f"Fewer than {MIN_LENGTHS} lengths of chain, so no slope", more),
        (loose, f"A standard error above {_LOOSE:.0%}", more),
        (
            [slope.label for slope in slopes if slope.flagged],
            "Fitted to runs that were disturbed or shared the GPU",
            "Calibrate again on a quiet machine.",
        ),
    )
    return [f"{what}: {_listed(labels)}. {fix}" for labels, what, fix in cases if labels]


def _listed(labels: Sequence[str]) -> str:
    return ", ".join(labels[:4]) + f" and {len(labels) - 4} more" * (len(labels) > 4)
