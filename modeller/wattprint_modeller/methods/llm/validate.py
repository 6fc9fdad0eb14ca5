"""A model's errors and intervals on workloads, or types of GPU, that its fit never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TypeVar

import numpy as np

from wattprint_modeller.arrays import Floats, Integers
from wattprint_modeller.methods.llm.samples import LlmSample
from wattprint_modeller.methods.llm.train import Sheets, fit, numbered
from wattprint_modeller.validate.held_out import (
    CONFIDENCE,
    coverage,
    mean_error,
    rounded,
    threshold,
    workload_errors,
)
from wattprint_models.llm.model import Formula, LlmModel
from wattprint_models.llm.token_cost import token_cost

F = TypeVar("F", bound=Formula)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One formula's prediction of each run, by a fit that left out the run's unit."""

    predicted: Floats
    measured: Floats
    units: Integers

    @property
    def error(self) -> float:
        return mean_error(self.predicted, self.measured, self.units)

    @property
    def factors(self) -> Floats:
        """For each run, the factor of an interval that was made from the other units alone."""
        return np.array([self.factor(without=unit) for unit in np.unique(self.units)])[self.units]

    @property
    def coverage(self) -> float:
        low, high = self.predicted / self.factors, self.predicted * self.factors
        return coverage(low, high, self.measured, self.units)

    def factor(self, without: int = -1) -> float:
        """Return the ratio that holds 90% of the runs, with the same weight for each unit.

        It is a quantile, since a few runs with a fault in their software would inflate a variance.
        The next unit may be the worst, which the quantile allows for as in conformal prediction.
        """
        kept = self.units != without
        units, ratios = self.units[kept], np.abs(np.log(self.predicted / self.measured))[kept]
        order, count = np.argsort(ratios), len(np.unique(units))
        shares = np.cumsum(1 / np.bincount(units)[units][order]) / count
        level = 1 - (1 - CONFIDENCE) * count / (count + 1)
        return float(np.exp(np.interp(level, shares, ratios[order])))

    def stated_by(self, formula: F) -> F:
        error, factor = rounded(self.error, 3), rounded(self.factor(), 3)
        return replace(formula, held_out_error=error, interval_factor=factor)


@dataclass(frozen=True, eq=False)
class Validation:
    """The held-out predictions of a model's energy, its time, and its energy at a known speed."""

    energy: HeldOut
    time: HeldOut
    timed: HeldOut

    def stated_by(self, model: LlmModel) -> LlmModel:
        """Return a model with these errors.

        One for any GPU may be checked on a single type, so its threshold is the worst type's.
        """
        energy = self.energy
        worst = max(workload_errors(energy.predicted, energy.measured, energy.units).values())
        return replace(
            energy.stated_by(model),
            max_error=threshold(energy.error if model.sheet else worst),
            units=len(np.unique(energy.units)),
            time=self.time.stated_by(model.time),
            timed=self.timed.stated_by(model.timed),
        )


def validate(
    samples: Sequence[LlmSample], sheets: Sheets, domain: str, units: Sequence[str]
) -> Validation:
    """Hold out each unit in turn. `units` names that of each sample."""
    numbers, predicted = numbered(units), np.empty((len(samples), 3))
    for unit in np.unique(numbers):
        model = fit(list(compress(samples, numbers != unit)), sheets, domain)
        for row in np.flatnonzero(numbers == unit).tolist():
            job, sheet = samples[row].job, sheets[samples[row].device]
            plain = token_cost(model, job, sheet)
            timed = token_cost(model, job, sheet, samples[row].token_s)
            predicted[row] = plain.energy_j, plain.token_s, timed.energy_j
    token_j = np.array([sample.token_j[domain] for sample in samples])
    measured = token_j, np.array([sample.token_s for sample in samples]), token_j
    return Validation(*(HeldOut(predicted[:, i], y, numbers) for i, y in enumerate(measured)))
