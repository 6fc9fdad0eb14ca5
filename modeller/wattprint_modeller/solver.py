"""Least squares on relative errors, with no negative coefficient, made robust by reweighting."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from wattprint_modeller.dataset import Dataset
from wattprint_modeller.results import Floats, Integers, Mask

ROUNDS = 10
HUBER = 0.3
"""In standard deviations. So low a value comes close to minimising the absolute error."""
OUTLIER_DEVIATIONS = 6
OUTLIER_FACTOR = 1.5
"""However exact the other runs are, a run within this factor of its model is no outlier."""
_FAR_TOO_LOW = 5
_MAD_TO_SD = 1.4826
_RIDGE = 1e-9
"""Enough to give columns that repeat each other one solution, and too little to bias it."""


@dataclass(frozen=True, eq=False)
class Solution:
    coefficients: Floats
    weights: Floats
    """Of each squared residual in joules. 0 for a run that was left out."""


def solve(design: Floats, measured_j: Floats, data: Dataset) -> Solution:
    """Fit, and fit again without the outliers that the first fit shows."""
    first = _reweighted(design, measured_j, data, ~data.doubted)
    outlying = _outlying(design @ first.coefficients, measured_j, data.groups)
    if not (outlying & ~data.doubted).any():
        return first
    return _reweighted(design, measured_j, data, ~data.doubted & ~outlying)


def non_negative(gram: Floats, moments: Floats) -> Floats:
    """Solve the normal equations `gram` × x = `moments` for the best x ≥ 0."""
    scale = np.sqrt(gram.diagonal())
    scale = np.where(scale > 0, scale, 1)
    lower = np.linalg.cholesky(gram / scale / scale[:, None] + _RIDGE * np.eye(len(scale)))
    solution: Floats = nnls(lower.T, np.linalg.solve(lower, moments / scale), maxiter=10_000)[0]
    return solution / scale


def _reweighted(design: Floats, measured_j: Floats, data: Dataset, used: Mask) -> Solution:
    groups = data.groups
    share = used / np.maximum(np.bincount(groups, used), 1)[groups]
    # Dividing by a reading that is far too low would let that one run decide the fit.
    scale_j = np.maximum(measured_j, _typical_j(design[:, 0], measured_j, groups) / _FAR_TOO_LOW)
    floor_j = 1e-9 * measured_j.max() or 1.0
    trust = np.ones(len(measured_j))
    for _ in range(ROUNDS):
        weights = share * trust / np.maximum(scale_j, floor_j) ** 2
        weighted = design * weights[:, None]
        coefficients = non_negative(weighted.T @ design, weighted.T @ measured_j)
        fitted_j = design @ coefficients
        scale_j = np.maximum(measured_j, fitted_j / _FAR_TOO_LOW)
        misses = np.abs(fitted_j - measured_j) / np.maximum(scale_j, floor_j)
        limit = max(HUBER * _MAD_TO_SD * float(np.median(misses[used])), 1e-4)
        trust = limit / np.maximum(misses, limit)
    return Solution(coefficients, weights)


def _typical_j(size: Floats, measured_j: Floats, groups: Integers) -> Floats:
    per_unit = np.divide(measured_j, size, out=np.zeros(len(size)), where=size > 0)
    return size * _medians(per_unit, groups)


def _outlying(fitted_j: Floats, measured_j: Floats, groups: Integers) -> Mask:
    """Far from the model and from the rest of their workload. A workload is never an outlier."""
    floor_j = 1e-9 * measured_j.max() or 1.0
    misses = np.log(np.maximum(measured_j, floor_j) / np.maximum(fitted_j, floor_j))
    apart = np.abs(misses - _medians(misses, groups))
    limit = max(OUTLIER_DEVIATIONS * _MAD_TO_SD * np.median(apart), np.log(OUTLIER_FACTOR))
    outlying: Mask = (np.abs(misses) > limit) & (apart > limit)
    return outlying & (2 * np.bincount(groups, outlying) <= np.bincount(groups))[groups]


def _medians(values: Floats, groups: Integers) -> Floats:
    """For each row, the median of its group."""
    ordered = values[np.lexsort((values, groups))]
    sizes = np.bincount(groups)
    starts = np.cumsum(sizes) - sizes
    return ((ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2)[groups]
