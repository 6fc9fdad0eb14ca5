"""Fitting one model's three formulas, each with its own choices made on held-out workloads."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from wattprint_modeller.arrays import Floats, Integers, Mask
from wattprint_modeller.methods.llm.samples import LlmSample
from wattprint_modeller.methods.llm.solver import TermMatrix, solve
from wattprint_modeller.prepare.dataset import folds
from wattprint_modeller.validate.held_out import mean_error, rounded
from wattprint_models.llm.data_sheet import DataSheet
from wattprint_models.llm.measured import MeasuredJobs
from wattprint_models.llm.model import (
    MEASURED_TIME,
    LlmModel,
    TimedFormula,
    TimeFormula,
    busy_gpus,
    timed_joules,
)
from wattprint_models.llm.work import LOOSE, TERMS, model_name, term_joules, term_seconds

Sheets = Mapping[str, DataSheet]
"""The data sheet of each device."""
_OVERLAPS = (1.0, 3.0)
_GAIN = 0.01
"""What a further term or an overlap must take off the error. The simpler formula wins ties."""
_INNER_FOLDS = 5
_WELL_FED = 0.9
"""The part of its rating that a busy GPU draws, unless its own runs show more."""
_UNTESTED: dict[str, Any] = {"held_out_error": 0.0, "interval_factor": 1.0}


def numbered(names: Sequence[object]) -> Integers:
    """Return a number for each distinct name, which does not depend on their order."""
    return np.unique([str(name) for name in names], return_inverse=True)[1]


def fit(samples: Sequence[LlmSample], sheets: Sheets, domain: str) -> LlmModel:
    """Return a model of these samples, whose errors are still to be measured."""
    pairs = [(sample.job, sheets[sample.device]) for sample in samples]
    device_s = np.array([sample.token_s * busy_gpus(sample.job) for sample in samples])
    token_j = np.array([sample.token_j[domain] for sample in samples])
    rated_j = device_s * [sheet.tdp_w for _, sheet in pairs]
    seen = float(np.quantile(token_j / rated_j, 0.9)) if len(sheets) == 1 else 0.0
    most_power = rounded(min(max(seen, _WELL_FED), 1.0), 2)
    timed_terms = [timed_joules(*pair, s.token_s) for pair, s in zip(pairs, samples, strict=True)]
    energy, _ = _chosen(samples, [term_joules(*pair) for pair in pairs], token_j)
    time, overlap = _chosen(samples, [term_seconds(*pair) for pair in pairs], device_s, _OVERLAPS)
    timed, _ = _chosen(samples, timed_terms, token_j, ceiling=most_power * rated_j)
    return LlmModel(
        **_UNTESTED,
        coefficients=energy,
        max_error=0.0,
        units=0,
        time=TimeFormula(**_UNTESTED, coefficients=time, overlap=overlap),
        timed=TimedFormula(**_UNTESTED, coefficients=timed, most_power=most_power),
        measured=MeasuredJobs.of([sample.job for sample in samples]),
    )


def _chosen(
    samples: Sequence[LlmSample],
    rows: Sequence[Mapping[str, float]],
    measured: Floats,
    overlaps: Sequence[float] = (1.0,),
    ceiling: Floats | None = None,
) -> tuple[dict[str, float], float]:
    """Choose the optional terms and the overlap. Return the coefficients, and that overlap."""
    names, known = list(rows[0]), TERMS[model_name(samples[0].job)]
    terms = [known.get(name) for name in names]
    matrix = TermMatrix(
        terms=np.array([list(row.values()) for row in rows]),
        measured=measured,
        groups=numbered([(sample.workload, sample.device) for sample in samples]),
        spreads=np.array([term.spread if term else LOOSE for term in terms]),
        waiting=np.array([bool(term and term.draw == "awake") for term in terms]),
        ceiling=np.full(len(rows), np.inf) if ceiling is None else ceiling,
    )
    optional = np.array([bool(term and term.is_optional) for term in terms])
    additions = list(np.eye(len(names), dtype=bool)[optional & matrix.terms.any(axis=0)])
    if MEASURED_TIME in names:  # that may well stand in for all the waiting
        optional, additions = matrix.waiting, [matrix.waiting & matrix.terms.any(axis=0)]
    candidates = [
        (np.any([~optional, *added], axis=0), count, overlap)
        for count in range(len(additions) + 1)
        for added in combinations(additions, count)
        for overlap in overlaps
    ]
    workloads = numbered([sample.workload for sample in samples])
    used, _, overlap = candidates[0]
    if len(candidates) > 1 and workloads.max() > 0:
        used, _, overlap = min(candidates, key=lambda each: _score(matrix, workloads, *each))
    values = solve(matrix, used, overlap)
    return {n: rounded(value, 3) for n, value in zip(names, values, strict=True) if value}, overlap


def _score(
    matrix: TermMatrix, workloads: Integers, used: Mask, added: int, overlap: float
) -> float:
    """Return a candidate's error on held-out workloads, with a penalty for what it adds."""
    predicted = np.empty(len(workloads))
    for held in folds(workloads, np.zeros(len(workloads), dtype=bool), _INNER_FOLDS):
        values = solve(matrix.rows(~held), used, overlap)
        predicted[held] = matrix.rows(held).predicted(values, overlap)
    penalty = _GAIN * (added + (overlap > 1))
    return mean_error(predicted, matrix.measured, workloads) + penalty
