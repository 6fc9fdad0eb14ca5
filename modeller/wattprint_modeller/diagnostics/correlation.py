"""Spearman's ρ of each feature with each domain's energy."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from wattprint_modeller.arrays import Floats
from wattprint_modeller.prepare.dataset import Dataset

MIN_RUNS = 3


@dataclass(frozen=True)
class FeatureCorrelation:
    feature: str
    rho_rates: float | None
    """Of the feature per second with watts. None without durations, or if either never varies."""
    rho_totals: float | None
    """Of the feature with joules. A longer run has more of everything, which inflates it."""
    runs: int


def rank(data: Dataset) -> dict[str, list[FeatureCorrelation]]:
    """By domain, the strongest first: by rates where there are any, else by totals."""
    wall_s = data.inputs.get("wall_s", np.full(len(data.runs), np.nan))
    wall_s = np.where(wall_s > 0, wall_s, np.nan)
    ranking = {}
    for domain, energy_j in data.energy_j.items():
        ranks = [
            FeatureCorrelation(
                name,
                spearman(values / wall_s, energy_j / wall_s),
                spearman(values, energy_j),
                int(np.sum(~np.isnan(values + energy_j))),
            )
            for name, values in data.inputs.items()
        ]
        ranking[domain] = sorted(ranks, key=_strength, reverse=True)
    return dict(sorted(ranking.items(), key=lambda item: -np.nansum(data.energy_j[item[0]])))


def rho_text(rho: float | None) -> str:
    return "-" if rho is None else f"{rho:.3f}"


def _strength(item: FeatureCorrelation) -> list[float]:
    return [-1 if rho is None else abs(rho) for rho in (item.rho_rates, item.rho_totals)]


def spearman(x: Floats, y: Floats) -> float | None:
    both = np.isfinite(x) & np.isfinite(y)
    x, y = x[both], y[both]
    if len(x) < MIN_RUNS or _constant(x) or _constant(y):
        return None
    return float(stats.spearmanr(x, y).statistic)


def _constant(values: Floats) -> bool:
    """A steady rate still differs in its last bits, and ranks would make much of those."""
    return bool(np.ptp(values) <= 1e-12 * values.max())
