"""The arithmetic of the additivity test: how repeats scatter, and what pairs show beyond that.

Arrays have a row for each run and a column for each feature or energy. A group is a list of rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from wattprint_modeller.arrays import Floats

NEGLIGIBLE_RATE = 0.01
"""The share of a counter's highest rate below which a pair counts only background noise."""
STANDARD_ERRORS = 2
"""How many standard errors of a gap noise explains."""

Groups = Sequence[list[int]]


@dataclass(frozen=True)
class Spread:
    """How much the repeats of a run differ."""

    typical: float
    """The standard deviation between repeats, over their mean."""
    least: float
    """Its lower 95% bound, which is far below it where repeats are few."""


def spreads(
    totals: Floats, rates: Floats, repeats: Groups, clock: Sequence[bool]
) -> list[Spread | None]:
    """Return each column's median relative spread over the groups, weighted by what they count.

    Repeats of fixed work agree in their totals and repeats of fixed time in their rates, so the
    smaller of the two spreads stands. `clock` marks the wall time, whose rate is always 1.
    """
    if not repeats:
        return [None] * totals.shape[1]
    total, total_deviation, counts = _moments(totals, repeats)
    rate, rate_deviation, _ = _moments(rates, repeats)
    relative = np.fmin(total_deviation / total, np.where(clock, np.nan, rate_deviation / rate))
    weights = total if np.isnan(rate).all() else np.nan_to_num(rate)
    return [_median(*column) for column in zip(relative.T, weights.T, counts.T, strict=True)]


def gaps(
    totals: Floats, rates: Floats, pairs: Sequence[Groups], repeats: Groups, noise: Sequence[float]
) -> tuple[Floats, Floats]:
    """Return, by pair and column, the signed error and how much of one noise explains.

    The error is NaN where the pair says nothing. `noise` is each column's usual relative spread: it
    stands for a part that ran once, or whose few repeats happen to agree.
    """
    if not pairs:
        return np.empty((0, totals.shape[1])), np.empty((0, totals.shape[1]))
    groups = [rows for triple in pairs for rows in triple]
    means, deviations, counts = _moments(totals, groups)
    variances = np.fmax(deviations, means * np.array(noise)) ** 2 / counts
    expected = means[0::3] + means[1::3]
    errors = (means[2::3] - expected) / expected
    variance = variances[2::3] + (1 + errors) ** 2 * (variances[0::3] + variances[1::3])
    margins = np.where(expected > 0, STANDARD_ERRORS * np.sqrt(variance) / expected, 0)
    mean_rates = _moments(rates, [*groups, *repeats])[0]
    pair_rates = np.fmax.reduce(mean_rates[: len(groups)].reshape(len(pairs), 3, -1), axis=1)
    negligible = pair_rates < NEGLIGIBLE_RATE * np.fmax.reduce(mean_rates)
    return np.where(negligible, np.nan, errors), margins


def _median(relative: Floats, weights: Floats, counts: Floats) -> Spread | None:
    order = np.argsort(relative)[: np.sum(~np.isnan(relative))]
    mass = np.cumsum(weights[order])
    if not len(order) or not mass[-1] > 0:
        return None
    typical = float(relative[order[np.searchsorted(mass, mass[-1] / 2)]])
    freedom = np.sum(counts[order] - 1)
    return Spread(typical, typical * float(np.sqrt(freedom / chdtri(freedom, 0.05))))


def _moments(values: Floats, groups: Groups) -> tuple[Floats, Floats, Floats]:
    """Return the mean, standard deviation and number of the values in each group and column."""
    sizes = np.array([len(group) for group in groups])
    starts = np.cumsum(sizes) - sizes
    rows = values[np.concatenate(groups)]
    counts = np.add.reduceat(~np.isnan(rows), starts, dtype=float)
    means = np.add.reduceat(np.nan_to_num(rows), starts) / counts
    squares = np.add.reduceat(np.nan_to_num(rows - np.repeat(means, sizes, axis=0)) ** 2, starts)
    return means, np.where(counts > 1, np.sqrt(squares / (counts - 1)), np.nan), counts
