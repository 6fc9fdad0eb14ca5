"""Choose k, the features and the blend, by predicting each workload from the others."""

from collections.abc import Mapping
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
from sklearn import config_context
from sklearn.neighbors import NearestNeighbors

from wattprint_modeller.arrays import Floats, Integers
from wattprint_models.ptx.knn import MAX_K, TIE, KnnSettings

BLENDS = (0.25, 0.5, 0.75, 1.0)
MIN_GAIN = 0.03
"""A further feature must lower the error by this fraction of it."""
MAX_MEMBERS = 20
MEMBER_SLACK = 1.25
"""A trial with more than this times the lowest error is no member."""
_FAR = 1e6


@dataclass(frozen=True)
class Points:
    """The training points: each is one kernel, device and memory clock, over all core clocks."""

    coordinates: Mapping[str, Floats]
    log_ratios: Floats
    """The logarithm of the kernel's watts over the GPU's mean."""
    sum_w: Floats
    weights: Floats
    workloads: Integers


def search(points: Points) -> list[KnnSettings]:
    """Add the feature that helps most, for as long as one helps, and keep the best trials.

    Among few workloads the one best trial owes much to luck, and an average of several less.
    """
    squares = _FAR * (points.workloads[:, None] == points.workloads)
    error, chosen, trials = np.inf, tuple[str, ...](), []
    with config_context(assume_finite=True):
        while left := [name for name in points.coordinates if name not in chosen]:
            step = [_best_k(points, squares + _squares(points, n), (*chosen, n)) for n in left]
            trials += step
            lowest, best = min(step, key=itemgetter(0))
            if lowest >= (1 - MIN_GAIN) * error:
                break
            error, chosen = lowest, best.features
            squares = squares + _squares(points, chosen[-1])
    ranked = sorted(trials, key=itemgetter(0))[:MAX_MEMBERS]
    members = [member for score, member in ranked if score <= MEMBER_SLACK * ranked[0][0]]
    return members or [KnnSettings(1, 0.0, ())]


def neighbour_means(points: Points, squares: Floats) -> Floats:
    """Average the log ratios of each point's k nearest, and any tied with them, for every k.

    Ties are the rule among instruction mixes, and the order of the rows must not break them.
    """
    count = len(squares)
    most = min(MAX_K, count - int(np.bincount(points.workloads).max()))
    finder = NearestNeighbors(n_neighbors=most, metric="precomputed").fit(squares)
    reach = finder.kneighbors(squares)[0] + TIE
    rows, near = np.nonzero(squares <= reach[:, -1:])
    cells = rows * most + (squares[rows, near][:, None] > reach[rows]).sum(axis=1)
    sums, weights = (
        np.bincount(cells, values[near], count * most).reshape(count, most).cumsum(axis=1)
        for values in (points.log_ratios * points.weights, points.weights)
    )
    return np.asarray(sums / weights)


def _squares(points: Points, name: str) -> Floats:
    return np.square(points.coordinates[name][:, None] - points.coordinates[name])


def _best_k(
    points: Points, squares: Floats, features: tuple[str, ...]
) -> tuple[float, KnnSettings]:
    predicted = np.multiply.outer(BLENDS, neighbour_means(points, squares))
    missed = np.abs(np.expm1(predicted - points.log_ratios[:, None]))
    totals_w = np.bincount(points.workloads, points.sum_w)
    parts = points.sum_w / totals_w[points.workloads] / len(totals_w)
    errors = np.round(np.einsum("bpk,p->bk", missed, parts), 9)
    blend, k = np.unravel_index(errors.argmin(), errors.shape)
    return float(errors[blend, k]), KnnSettings(int(k) + 1, BLENDS[blend], features)
