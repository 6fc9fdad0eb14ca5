"""Fitting the coefficients of one formula: robustly, and near those that the data sheet implies.

Runs seldom tell all terms apart. A free fit then trades one for another, and fails on the next
job, such as one with long prompts. So each coefficient is drawn towards 1, which is its value if
the device works at its peak rates, and the runs move it only as far as they have evidence.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from wattprint_modeller.arrays import Floats, Integers, Mask

_LEAST_NOISE, _MOST_NOISE = 0.02, 0.1
"""How far the mean logarithmic error of one workload may be expected to lie from 0."""
_OUTLIER = 0.2
"""Beyond this logarithmic error a run counts less, as the software may have misbehaved in it."""


@dataclass(frozen=True)
class TermMatrix:
    """Runs as a matrix of terms. Those that are `waiting` overlap with the others."""

    terms: Floats
    measured: Floats
    groups: Integers
    """Each run's workload on its device. Every group has the same weight."""
    spreads: Floats
    waiting: Mask
    ceiling: Floats
    """The most that each run can give."""

    def predicted(self, coefficients: Floats, overlap: float) -> Floats:
        parts = self.terms * coefficients
        sides = parts[:, self.waiting].sum(axis=1), parts[:, ~self.waiting].sum(axis=1)
        joined: Floats = (sides[0] ** overlap + sides[1] ** overlap) ** (1 / overlap)
        return np.minimum(joined, self.ceiling)

    def rows(self, kept: Mask) -> "TermMatrix":
        by_run = self.terms[kept], self.measured[kept], self.groups[kept]
        return TermMatrix(*by_run, self.spreads, self.waiting, self.ceiling[kept])


def solve(matrix: TermMatrix, used: Mask, overlap: float) -> Floats:
    """Return a coefficient for each term. That of a term which is not `used` is 0.

    A first fit trusts the runs, and shows how noisy they are. Clean ones then count for more.
    """
    weights = 1 / np.bincount(matrix.groups)[matrix.groups]

    def expanded(logarithms: Floats) -> Floats:
        coefficients = np.zeros(len(used))
        coefficients[used] = np.exp(logarithms)
        return coefficients

    def losses(logarithms: Floats) -> Floats:
        errors = np.log(matrix.predicted(expanded(logarithms), overlap) / matrix.measured)
        cauchy: Floats = np.sign(errors) * _OUTLIER * np.sqrt(np.log1p((errors / _OUTLIER) ** 2))
        return cauchy

    def fitted(noise: float) -> Floats:
        def residuals(logarithms: Floats) -> Floats:
            of_runs = losses(logarithms) * np.sqrt(weights) / noise
            return np.concatenate([of_runs, logarithms / matrix.spreads[used]])

        found: Floats = least_squares(residuals, np.zeros(used.sum()), bounds=(-15, 15)).x
        return found

    noise = np.sqrt(np.average(losses(fitted(_LEAST_NOISE)) ** 2, weights=weights))
    return expanded(fitted(np.clip(noise, _LEAST_NOISE, _MOST_NOISE)))
