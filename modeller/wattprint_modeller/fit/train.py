"""Training one model of one domain: forward selection of its counters, then the final fit."""

from collections.abc import Collection, MutableMapping, Sequence
from dataclasses import dataclass

import numpy as np

from wattprint_core.domains import boundary
from wattprint_modeller.arrays import Floats
from wattprint_modeller.fit.model_specs import ModelSpec, feature_terms
from wattprint_modeller.fit.solver import NEARLY_SQUARED, non_negative, solve
from wattprint_modeller.prepare.dataset import Dataset, folds
from wattprint_models.profiles.terms import Term

_NEGLIGIBLE = 1e-4
"""The share of some run's energy that a term must reach to stay in the model."""
MAX_SELECTED = 4
MAX_VIF = 50
MIN_GAIN = 0.02
"""The share of the error that a counter must remove."""
KNOT_GAIN = 0.05
"""The further share that its knots must remove."""
_NO_ERROR = 1e-5
_INNER_FOLDS = 10
_SHORTLIST = 15
"""How many candidates, the closest fits, go on to the inner folds at each step."""
_ROWS = 2000
"""About how many runs selection looks at, drawn evenly from each workload."""
# The kernel counts these itself, so they take up no hardware counter.
_SOFTWARE_EVENTS = {"context_switches", "cpu_migrations", "page_faults"}
_SOFTWARE_EVENTS |= {"minor_faults", "major_faults"}


@dataclass(frozen=True)
class PmuSlots:
    """The hardware counters that are free besides instructions and cycles. Domains share them."""

    free: int
    taken: frozenset[str] = frozenset()

    def allows(self, counter: str) -> bool:
        return self.free > 0 or counter in self.taken or counter in _SOFTWARE_EVENTS

    def spend(self, counters: Collection[str]) -> "PmuSlots":
        new = set(counters) - self.taken - _SOFTWARE_EVENTS
        return PmuSlots(self.free - len(new), self.taken | new)


SlotsByFold = MutableMapping[frozenset[str], PmuSlots]
"""The PMU slots that earlier domains have left, by the workloads that a fold holds out."""


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A model's terms and coefficients, and the weight that each training run had."""

    terms: tuple[Term, ...]
    coefficients: Floats
    weights: Floats


def train(
    data: Dataset, domain: str, spec: ModelSpec, slots: SlotsByFold, held_out: frozenset[str]
) -> TrainedModel:
    """Train a model. All learning from runs happens here, so that every fold repeats all of it."""
    base_terms = _base_terms(data, domain, spec)
    terms = [*base_terms, *_select(data, domain, spec, base_terms, slots[held_out])]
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


def _select(
    data: Dataset, domain: str, spec: ModelSpec, base_terms: Sequence[Term], slots: PmuSlots
) -> list[Term]:
    """Return the terms of the candidates that lower the held-out error, best first."""
    if not spec.candidates:
        return []
    forms = {name: _forms(feature_terms(name, spec, data)) for name in spec.candidates}
    data = data.thinned(_ROWS)
    measured_j = data.energy_j[domain]
    chosen: dict[str, list[Term]] = {}
    terms = list(base_terms)
    while len(chosen) < MAX_SELECTED:
        start = terms or [Term(name) for name in spec.candidates]
        weights = solve(data.design(start), measured_j, data, NEARLY_SQUARED).weights
        inner_cv = _InnerCV(data, measured_j, weights, terms)
        slots_left = slots.spend(chosen)
        names = [name for name in forms if name not in chosen and slots_left.allows(name)]
        if len(names) > _SHORTLIST:
            names.sort(key=lambda name: inner_cv.fitted_error(forms[name][-1]))
        scores = {name: inner_cv.best_form(forms[name]) for name in names[:_SHORTLIST]}
        needed = inner_cv.errors([]).mean() * (1 - MIN_GAIN) - _NO_ERROR if terms else np.inf
        for name in sorted(scores, key=lambda name: scores[name][0]):
            error, form = scores[name]
            others = [*spec.features, *chosen]
            if error < needed and _variance_inflation(data, domain, name, others) <= MAX_VIF:
                chosen[name] = form
                terms += form
                break
        else:
            break
    return terms[len(base_terms) :]


def _variance_inflation(data: Dataset, domain: str, name: str, others: Sequence[str]) -> float:
    """Measure how well other features predict this one, on rates, as all totals grow with time."""
    timed = "wall_s" in others
    scale = data.inputs["wall_s"] if timed else data.energy_j[domain]
    weights = np.sqrt(data.workload_weights) / np.where(scale > 0, scale, np.inf)
    target = data.inputs[name] * weights

    def unexplained(names: Sequence[str]) -> float:
        if not names:
            return float(target @ target)
        columns = np.column_stack([data.inputs[feature] * weights for feature in names])
        columns /= np.maximum(columns.max(axis=0), 1e-300)
        rest = target - columns @ np.linalg.lstsq(columns, target, rcond=None)[0]
        return float(rest @ rest)

    if (left := unexplained(others)) <= 1e-12 * unexplained([]):
        return np.inf
    return unexplained(["wall_s"] if timed else []) / left


def _forms(terms: list[Term]) -> list[list[Term]]:
    """Return a counter's terms as a straight line, and with its knots if it has any."""
    straight = [term for term in terms if term.cap_per_s is None]
    return [straight] if straight == terms else [straight, terms]


class _InnerCV:
    """The inner cross-validation, which scores additions to a model, all with the same weights."""

    def __init__(
        self, data: Dataset, measured_j: Floats, weights: Floats, terms: Sequence[Term]
    ) -> None:
        held_out = folds(data.groups, data.idle, _INNER_FOLDS)
        parts = [np.flatnonzero(rows) for rows in (*held_out, data.idle)]
        ends = np.cumsum([len(part) for part in parts])
        self._data, self._order = data, np.concatenate(parts)
        self._folds = [slice(end - len(part), end) for part, end in zip(parts, ends, strict=True)]
        self._known = np.column_stack([measured_j, data.design(terms)])[self._order]
        self._weights = weights[self._order, None]
        workload_j = np.bincount(data.groups, measured_j)[data.groups]
        self._per_j = 1 / np.where(workload_j > 0, workload_j, np.inf)[self._order]

    def best_form(self, forms: Sequence[list[Term]]) -> tuple[float, list[Term]]:
        """Return the error of the better form, and that form.

        Knots follow noise easily, so they must win by a margin beyond their standard error.
        """
        straight = self.errors(forms[0])
        for form in forms[1:]:
            gains = straight - (knotted := self.errors(form))
            if gains.mean() - gains.std(ddof=1) / len(gains) ** 0.5 > KNOT_GAIN * straight.mean():
                return float(knotted.mean()), form
        return float(straight.mean()), forms[0]

    def fitted_error(self, added: Sequence[Term]) -> float:
        """Return the error with nothing held out."""
        table = self._table(added)
        gram = (table * self._weights).T @ table
        coefficients = non_negative(gram[1:, 1:], gram[1:, 0])
        return float(np.abs(table[:, 1:] @ coefficients - table[:, 0]) @ self._per_j)

    def errors(self, added: Sequence[Term]) -> Floats:
        """Return, for each fold, the sum of its workloads' errors."""
        table = self._table(added)
        weighted = table * self._weights
        grams = np.array([weighted[rows].T @ table[rows] for rows in self._folds])
        # Summed afresh for each fold: subtracting from the total would cancel digits.
        training = np.tensordot(1 - np.eye(len(grams))[:-1], grams, axes=1)
        fits = non_negative(training[:, 1:, 1:], training[:, 1:, 0])
        return np.array(
            [
                np.abs(table[rows, 1:] @ coefficients - table[rows, 0]) @ self._per_j[rows]
                for rows, coefficients in zip(self._folds[:-1], fits, strict=True)
            ]
        )

    def _table(self, added: Sequence[Term]) -> Floats:
        """Return the measured joules, then a column for each term."""
        return np.hstack([self._known, self._data.design(added)[self._order]])
