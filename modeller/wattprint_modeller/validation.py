"""Held-out error, and the interval that follows from it."""

import math

import numpy as np
from scipy import stats

from wattprint_modeller.results import Floats, Integers, Mask

MAX_FOLDS = 20
CONFIDENCE = 0.9
_MAX_LOG_RATIO = np.log(100)
"""A prediction of 0 J counts as a hundred times too low, not as infinitely so."""


def folds(groups: Integers, idle: Mask, limit: int = MAX_FOLDS) -> list[Mask]:
    """The rows that each fold holds out: whole workloads, and never the idle runs."""
    scored = np.unique(groups[~idle])
    count = min(limit, len(scored))
    return [np.isin(groups, scored[start::count]) for start in range(count)]


def workload_errors(predicted_j: Floats, measured_j: Floats, groups: Integers) -> dict[int, float]:
    """Σ|predicted − measured| / Σ measured for each workload. Rows predicted as NaN are skipped."""
    rows = ~np.isnan(predicted_j)
    missed_j = np.bincount(groups[rows], np.abs(predicted_j - measured_j)[rows])
    total_j = np.bincount(groups[rows], measured_j[rows])
    return {int(group): missed_j[group] / total_j[group] for group in np.flatnonzero(total_j)}


def mean_error(predicted_j: Floats, measured_j: Floats, groups: Integers) -> float:
    return float(np.mean(list(workload_errors(predicted_j, measured_j, groups).values())))


def interval(predicted_j: Floats, measured_j: Floats, groups: Integers) -> tuple[float, float]:
    """The factor of the 90% interval, and the share of runs that such an interval covers.

    Each workload's runs are tested against an interval made from the other workloads alone.
    """
    rows = ~np.isnan(predicted_j) & (measured_j > 0)
    ratios = np.maximum(predicted_j[rows] / measured_j[rows], 1e-300)
    misses = np.minimum(np.abs(np.log(ratios)), _MAX_LOG_RATIO)
    _, workload = np.unique(groups[rows], return_inverse=True)
    sizes = np.bincount(workload)
    squares = np.bincount(workload, misses**2) / sizes
    without = _half_width(np.maximum(squares.sum() - squares, 0), len(squares) - 1)
    covered = np.bincount(workload, misses <= without[workload]) / sizes
    return float(np.exp(_half_width(squares.sum(), len(squares)))), float(covered.mean())


def threshold(error: float) -> float:
    """Just above an error: a tenth or a point more, rounded up to half a point."""
    return math.ceil(200 * max(1.1 * error, error + 0.01)) / 200


def rounded(value: float, digits: int) -> float:
    """To significant digits, so that a profile does not change with a processor's last bits."""
    return float(f"{value:.{digits}g}")


def _half_width(sum_of_squares: Floats, workloads: int) -> Floats:
    t: float = stats.t.ppf((1 + CONFIDENCE) / 2, workloads)
    return t * np.sqrt(sum_of_squares / workloads)
