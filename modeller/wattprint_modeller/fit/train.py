"""Training one model of one domain: choosing its terms, and fitting their coefficients."""

from collections.abc import MutableMapping
from dataclasses import dataclass

import numpy as np

from wattprint_core.domains import boundary
from wattprint_modeller.arrays import Floats
from wattprint_modeller.fit.model_specs import ModelSpec, feature_terms
from wattprint_modeller.fit.select_counters import PmuSlots, select
from wattprint_modeller.fit.solver import least_squares, solve
from wattprint_modeller.prepare.dataset import Dataset
from wattprint_models.profiles.terms import Term

SlotsByFold = MutableMapping[frozenset[str], PmuSlots]
"""The PMU slots that earlier domains have left, by the workloads that a fold holds out."""

_NEGLIGIBLE = 1e-4
"""The share of some run's energy that a term must reach to stay in the model."""


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A model's terms and coefficients, and the weight that each training run had."""

    terms: tuple[Term, ...]
    coefficients: Floats
    weights: Floats

    def predict(self, data: Dataset) -> Floats:
        return data.design(self.terms) @ self.coefficients


def train(
    data: Dataset, domain: str, spec: ModelSpec, slots: SlotsByFold, held_out: frozenset[str]
) -> TrainedModel:
    """Train a model. All learning from runs happens here, so that every fold repeats all of it."""
    base_terms = _base_terms(data, domain, spec)
    terms = [*base_terms, *select(data, domain, spec, base_terms, slots[held_out])]
    if not terms:
        return TrainedModel((), np.empty(0), np.ones(len(data.runs)))
    design, measured_j = data.design(terms), data.energy_j[domain]
    solution = solve(design, measured_j, data)
    parts_j = design * solution.coefficients
    kept = (parts_j > _NEGLIGIBLE * parts_j.sum(axis=1, keepdims=True)).any(axis=0)
    used = tuple(term for term, keep in zip(terms, kept, strict=True) if keep)
    slots[held_out] = slots[held_out].spend({term.feature for term in used} & set(spec.candidates))
    return TrainedModel(used, solution.coefficients[kept], solution.weights)


def _base_terms(data: Dataset, domain: str, spec: ModelSpec) -> list[Term]:
    """Return the terms of the spec's own features.

    A lesser part of the total, such as DRAM, keeps to the terms that the total supports. Its
    readings are the noisiest, and a term that it alone favours spoils the sum.
    """
    terms = [term for name in spec.features for term in feature_terms(name, spec, data)]
    summed = boundary(data.energy_j)
    if not terms or domain not in summed[1:]:
        return terms
    total_j = data.total_j(summed)
    if np.isnan(total_j).any() or 4 * data.energy_j[domain].sum() > total_j.sum():
        return terms
    supported = solve(data.design(terms), total_j, data).coefficients > 0
    return [
        term for term, keep in zip(terms, supported, strict=True) if keep or term == Term("wall_s")
    ] or terms


def final_coefficients(design: Floats, measured_j: Floats, trained: TrainedModel) -> Floats:
    """Refit the terms that stayed by weighted least squares, the fit that diagnostics describe."""
    refit = least_squares(design, measured_j, trained.weights)
    # Terms that nearly repeat each other can trade places, and one may then turn negative.
    return refit if refit.min() > 0 else trained.coefficients
