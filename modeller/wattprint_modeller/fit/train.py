"""One rung of one domain: trained on all runs, and scored by training without each workload."""

import math
from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass

import numpy as np

from wattprint_core.domains import boundary
from wattprint_core.run import FLAG
from wattprint_modeller.fit.model_specs import ModelSpec, feature_terms
from wattprint_modeller.fit.ranges import calibrated_ranges
from wattprint_modeller.fit.results import Exclusion, Fit, Floats
from wattprint_modeller.fit.select_counters import PmuSlots, select
from wattprint_modeller.fit.solver import least_squares, solve
from wattprint_modeller.prepare.dataset import Dataset
from wattprint_modeller.validate.held_out import (
    folds,
    interval,
    rounded,
    threshold,
    workload_errors,
)
from wattprint_models.profiles.profile import LinearModel
from wattprint_models.profiles.terms import Term

Budgets = MutableMapping[frozenset[str], PmuSlots]
"""By the workloads that a fold holds out: what earlier domains have left of the PMU."""

_NEGLIGIBLE = 1e-4
"""A term that never reaches this share of a run's energy is left out."""


@dataclass(frozen=True, eq=False)
class _Trained:
    terms: tuple[Term, ...]
    coefficients: Floats
    weights: Floats

    def predict(self, data: Dataset) -> Floats:
        return data.design(self.terms) @ self.coefficients


def fit_rung(data: Dataset, domain: str, rung: ModelSpec, budgets: Budgets) -> Fit | None:
    """None if the rung's features explain nothing, or if no candidate adds to them."""
    data = data.where(data.has(rung.needs) & ~np.isnan(data.energy_j[domain]))
    measured_j = data.energy_j[domain]
    trained = _train(data, domain, rung, budgets, frozenset())
    used = {term.feature for term in trained.terms}
    if used.isdisjoint(rung.candidates or rung.features):
        return None
    held_out_j = np.full(len(measured_j), np.nan)
    for held in folds(data.groups, data.idle):
        test = data.where(held)
        fold = _train(data.where(~held), domain, rung, budgets, frozenset(test.workloads))
        held_out_j[held] = fold.predict(test)
    errors = workload_errors(held_out_j, measured_j, data.groups)
    error = float(np.mean(list(errors.values())))
    factor, coverage = interval(held_out_j, measured_j, data.groups)
    design = data.design(trained.terms)
    coefficients = _final_coefficients(design, measured_j, trained)
    model = LinearModel(
        held_out_error=rounded(error, 4),
        interval_factor=math.ceil(factor * 1e4) / 1e4,
        max_error=threshold(error),
        coefficients=dict(zip(map(str, trained.terms), coefficients, strict=True)),
        ranges=calibrated_ranges(data.where(trained.weights > 0), rung, trained.terms),
    )
    fitted_j = design @ np.array(coefficients)
    return Fit(
        model=model,
        terms=trained.terms,
        runs=data.runs,
        numbers=data.numbers,
        design=design,
        measured_j=measured_j,
        weights=trained.weights,
        fitted_j=fitted_j,
        held_out_j=held_out_j,
        workload_errors=_by_name(errors, data),
        coverage=coverage,
        outliers=tuple(
            _outlier(data, domain, rung, row, fitted_j[row])
            for row in np.flatnonzero(trained.weights == 0).tolist()
        ),
        unused=tuple(name for name in rung.features if name not in model.inputs),
    )


def _train(
    data: Dataset, domain: str, rung: ModelSpec, budgets: Budgets, held: frozenset[str]
) -> _Trained:
    """Everything that learns from runs happens here, so that every fold repeats all of it."""
    own = _own_terms(data, domain, rung)
    terms = [*own, *select(data, domain, rung, own, budgets[held])]
    if not terms:
        return _Trained((), np.empty(0), np.ones(len(data.runs)))
    design, measured_j = data.design(terms), data.energy_j[domain]
    solution = solve(design, measured_j, data)
    parts_j = design * solution.coefficients
    kept = (parts_j > _NEGLIGIBLE * parts_j.sum(axis=1, keepdims=True)).any(axis=0)
    used = tuple(term for term, keep in zip(terms, kept, strict=True) if keep)
    budgets[held] = budgets[held].spend({term.feature for term in used} & set(rung.candidates))
    return _Trained(used, solution.coefficients[kept], solution.weights)


def _own_terms(data: Dataset, domain: str, rung: ModelSpec) -> list[Term]:
    """A lesser part of the total, such as DRAM, keeps to the terms that the total supports.

    Its readings are the noisiest, and a term that it alone favours spoils the sum.
    """
    terms = [term for name in rung.features for term in feature_terms(name, rung, data)]
    summed = boundary(data.energy_j)
    if not terms or domain not in summed[1:]:
        return terms
    total_j = np.sum([data.energy_j[name] for name in summed], axis=0)
    if np.isnan(total_j).any() or 4 * data.energy_j[domain].sum() > total_j.sum():
        return terms
    supported = solve(data.design(terms), total_j, data).coefficients > 0
    return [
        term for term, keep in zip(terms, supported, strict=True) if keep or term == Term("wall_s")
    ] or terms


def _final_coefficients(design: Floats, measured_j: Floats, trained: _Trained) -> list[float]:
    """The weighted fit on the terms that stayed, which is the one that diagnostics describe."""
    refit = least_squares(design, measured_j, trained.weights)
    # Terms that nearly repeat each other can trade places, and one may then turn negative.
    return [rounded(value, 6) for value in (refit if refit.min() > 0 else trained.coefficients)]


def _by_name(errors: Mapping[int, float], data: Dataset) -> dict[str, float]:
    return {data.workloads[group]: float(error) for group, error in errors.items()}


def _outlier(data: Dataset, domain: str, rung: ModelSpec, row: int, fitted_j: float) -> Exclusion:
    run = data.runs[row]
    if data.doubted[row]:
        reason = f"the collector flagged it: {run.tags[FLAG]}"
    else:
        reason = f"{run.energy_j[domain]:.4g} J where the {rung.name} model gives {fitted_j:.4g} J"
    return Exclusion(int(data.numbers[row]), run, reason, domain)
