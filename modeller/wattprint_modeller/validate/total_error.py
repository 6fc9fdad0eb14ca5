"""The error of what users are given: the sum of the domains in a profile's boundary."""

from collections.abc import Mapping, Sequence

import numpy as np

from wattprint_core.domains import boundary
from wattprint_modeller.arrays import Floats
from wattprint_modeller.validate.held_out import coverage, left_out_factors, mean_error
from wattprint_modeller.validate.results import Fit, TotalFit
from wattprint_models.profiles.apply import best_model
from wattprint_models.profiles.profile import Profile


def rungs_of_total(profile: Profile) -> dict[str, dict[str, str]]:
    """For each rung, the model that each domain of the boundary gives to the total.

    A domain without that rung gives its best model on the same inputs.
    """
    ladders = {name: profile.domains[name].models for name in boundary(profile.domains)}
    totals = {}
    longest_first = sorted(ladders.values(), key=len, reverse=True)
    for rung in dict.fromkeys(rung for models in longest_first for rung in models):
        having = [models[rung] for models in ladders.values() if rung in models]
        inputs = {name: 0.0 for model in having for name in (*model.inputs, *_ranged(model.ranges))}
        parts = {
            name: own
            for name, models in ladders.items()
            if (own := rung if rung in models else best_model(models, inputs))
        }
        if len(parts) == len(ladders):
            totals[rung] = parts
    return totals


def total_fits(profile: Profile, fits: Mapping[str, Mapping[str, Fit]]) -> dict[str, TotalFit]:
    return {
        rung: total
        for rung, parts in rungs_of_total(profile).items()
        if (total := _total([fits[domain][own] for domain, own in parts.items()]))
    }


def _ranged(ranges: Mapping[str, tuple[float, float]]) -> list[str]:
    """A rung's ranges name all its features, also those that the fit gave no weight."""
    return [name for rate in ranges for name in rate.split("/")]


def _total(parts: Sequence[Fit]) -> TotalFit | None:
    """On the runs that every domain has. Bounds add, as they do in an estimate."""
    common = sorted(set.intersection(*(set(fit.numbers.tolist()) for fit in parts)))
    rows = [np.searchsorted(fit.numbers, common) for fit in parts]
    groups = [np.unique(fit.workloads, return_inverse=True)[1] for fit in parts]

    def stacked(columns: Sequence[Floats]) -> Floats:
        return np.array(
            [column[common_rows] for column, common_rows in zip(columns, rows, strict=True)]
        )

    held_out_j = stacked([fit.held_out_j for fit in parts])
    measured_j = stacked([fit.measured_j for fit in parts]).sum(axis=0)
    if not (measured_j[~np.isnan(held_out_j[0])] > 0).any():
        return None
    factors = stacked(
        [
            left_out_factors(f.held_out_j, f.measured_j, g)
            for f, g in zip(parts, groups, strict=True)
        ]
    )
    low_j, high_j = (held_out_j / factors).sum(axis=0), (held_out_j * factors).sum(axis=0)
    shares = np.array([fit.measured_j.sum() for fit in parts])
    stated = np.array([fit.model.interval_factor for fit in parts])
    return TotalFit(
        held_out_error=mean_error(held_out_j.sum(axis=0), measured_j, groups[0][rows[0]]),
        coverage=coverage(low_j, high_j, measured_j, groups[0][rows[0]]),
        low=float(np.average(1 / stated, weights=shares)),
        high=float(np.average(stated, weights=shares)),
    )
