"""The runs that decided a fit, as the regression that statsmodels examines."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from statsmodels.regression.linear_model import OLS

from wattprint_core.run import IDLE, Run
from wattprint_modeller.arrays import Floats, Integers
from wattprint_modeller.fit.solver import non_negative
from wattprint_modeller.validate.results import Fit
from wattprint_models.profiles.terms import Term


@dataclass(frozen=True, eq=False)
class RegressionSample:
    """Rows are scaled so that OLS minimises relative errors, with every workload counting alike.

    The fit's robust weights are not used: they favour the runs that agree with it, which would
    make every coefficient look surer than it is.
    """

    terms: tuple[Term, ...]
    values: Floats
    runs: tuple[Run, ...]
    names: tuple[str, ...]
    groups: Integers
    """Each run's workload, as an index into `names`."""
    unit_design: Floats
    """Each column divided by its length. Counts and seconds differ by ten orders otherwise."""
    lengths: Floats
    target: Floats
    fitted_j: Floats
    residuals: Floats
    """log(measured / fitted): the fit minimises relative errors, so those are what is tested."""

    @cached_property
    def without_each_workload(self) -> dict[int, Floats]:
        """By group: how the coefficients move when it is left out. Idle stays, as in every fold."""
        both = np.column_stack([self.unit_design, self.target])
        ends = np.cumsum(np.bincount(self.groups))
        by_workload = np.array(
            [rows.T @ rows for rows in np.split(both[self.groups.argsort()], ends[:-1])]
        )
        # Summed from both ends, since subtracting a workload from the total loses the digits.
        nothing = np.zeros_like(by_workload[:1])
        before = np.concatenate([nothing, by_workload.cumsum(axis=0)])
        after = np.concatenate([by_workload[::-1].cumsum(axis=0)[-2::-1], nothing, nothing])[
            : len(before)
        ]
        grams = before + after
        *refits, with_all = non_negative(grams[:, :-1, :-1], grams[:, :-1, -1])
        return {i: refits[i] - with_all for i, name in enumerate(self.names) if name != IDLE}

    def regress(self, **options: Any) -> Any:
        return OLS(self.target, self.unit_design, hasconst=False).fit(**options)


def sample_of(fit: Fit) -> RegressionSample:
    used = (fit.weights > 0) & (fit.measured_j > 0) & (fit.fitted_j > 0)
    if all(term.feature != "wall_s" for term in fit.terms):
        used &= np.array(fit.workloads) != IDLE  # with no static power, it cannot describe idle
    rows = np.flatnonzero(used)
    runs = tuple(fit.runs[row] for row in rows.tolist())
    names, groups = np.unique([run.workload for run in runs], return_inverse=True)
    roots = 1 / (np.sqrt(np.bincount(groups))[groups] * fit.fitted_j[rows])
    design = fit.design[rows] * roots[:, None]
    lengths = np.linalg.norm(design, axis=0)
    lengths[lengths == 0] = 1
    return RegressionSample(
        terms=fit.terms,
        values=np.array([value for _, value in fit.model.terms]),
        runs=runs,
        names=tuple(names.tolist()),
        groups=groups,
        unit_design=design / lengths,
        lengths=lengths,
        target=fit.measured_j[rows] * roots,
        fitted_j=fit.fitted_j[rows],
        residuals=np.log(fit.measured_j[rows] / fit.fitted_j[rows]),
    )
