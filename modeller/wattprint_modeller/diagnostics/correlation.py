"""Ranking features by Spearman's ρ with each domain's energy."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import stats

from wattprint_core.notice import Notice
from wattprint_modeller.arrays import Floats
from wattprint_modeller.prepare.dataset import Dataset, tabulate
from wattprint_modeller.prepare.implausible_runs import Cleaned, clean
from wattprint_modeller.prepare.leakage import restated_energy
from wattprint_modeller.prepare.load_bundles import Calibration

MIN_RUNS = 3


@dataclass(frozen=True)
class FeatureCorrelation:
    """Spearman's ρ of one feature with one domain's energy."""

    feature: str
    rho_rates: float | None
    """The ρ of its rate with watts. It is None without durations, or if either never varies."""
    rho_totals: float | None
    """The ρ of its total with joules. A longer run has more of everything, which inflates it."""
    runs: int


@dataclass(frozen=True)
class FeatureRanking:
    """Each domain's features, the strongest first: by rates where there are any, else by totals."""

    domains: dict[str, list[FeatureCorrelation]]
    notices: tuple[Notice, ...]

    @property
    def has_rates(self) -> bool:
        return any(item.rho_rates is not None for items in self.domains.values() for item in items)

    @property
    def is_empty(self) -> bool:
        return all(item.rho_totals is None for items in self.domains.values() for item in items)


def rank(calibration: Calibration) -> FeatureRanking:
    """Rank the features on the runs that are not impossible. The largest domain comes first."""
    cleaned = clean(calibration.runs, calibration.machine)
    data = tabulate(cleaned.runs)
    wall_s, domains = data.durations_s, {}
    for domain, energy_j in sorted(data.energy_j.items(), key=lambda item: -np.nansum(item[1])):
        ranks = [
            FeatureCorrelation(
                name,
                spearman(values / wall_s, energy_j / wall_s),
                spearman(values, energy_j),
                int(np.sum(~np.isnan(values + energy_j))),
            )
            for name, values in data.inputs.items()
        ]
        domains[domain] = sorted(ranks, key=_strength, reverse=True)
    doubts = [notice for notice in calibration.notices if notice.code != "runs_impossible"]
    return FeatureRanking(domains, (*doubts, *_notices(cleaned, data)))


def _notices(cleaned: Cleaned, data: Dataset) -> Iterator[Notice]:
    yield from cleaned.notices
    if dropped := cleaned.dropped:
        yield Notice(
            "runs_impossible",
            f"Impossible runs or readings left out: {len(dropped):,}. "
            f"The first is run {dropped[0].number}: {dropped[0].reason}.",
        )
    if leak := restated_energy(data):  # it harms a model, but a ranking can still be read
        yield leak
    if "wall_s" not in data.inputs:
        yield Notice(
            "wall_time_missing",
            "The runs have no wall_s, so only totals are ranked, and on totals duration alone "
            "makes everything correlate. Record each run's duration to rank rates.",
        )


def rho_text(rho: float | None) -> str:
    return "-" if rho is None else f"{rho:.3f}"


def _strength(item: FeatureCorrelation) -> list[float]:
    return [-1 if rho is None else abs(rho) for rho in (item.rho_rates, item.rho_totals)]


def spearman(x: Floats, y: Floats) -> float | None:
    both = np.isfinite(x) & np.isfinite(y)
    x, y = x[both], y[both]
    # Values that differ only in their last bits are constant, though ranks would make much of it.
    if len(x) < MIN_RUNS or any(np.ptp(values) <= 1e-12 * values.max() for values in (x, y)):
        return None
    return float(stats.spearmanr(x, y).statistic)
