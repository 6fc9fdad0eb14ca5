"""A fit's weighted runs, prepared for the tests of statsmodels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from statsmodels.regression.linear_model import OLS

from wattprint_modeller.arrays import Floats
from wattprint_modeller.fit.solver import non_negative
from wattprint_modeller.prepare.dataset import Dataset
from wattprint_modeller.validate.build_result import Fit
from wattprint_models.profiles.terms import Term


@dataclass(frozen=True, eq=False)
class RegressionSample:
    """A fit's runs, scaled so that OLS minimises relative errors and workloads count alike.

    The fit's robust weights are not used: they favour the runs that agree with it, which would make
    every coefficient look surer than it is.
    """

    data: Dataset
    terms: tuple[Term, ...]
    values: Floats
    unit_design: Floats
    """The design with columns of length 1. Counts and seconds differ by ten orders otherwise."""
    lengths: Floats
    target: Floats
    fitted_j: Floats
    residuals: Floats
    """log(measured / fitted): the fit minimises relative errors, so those are what is tested."""

    @cached_property
    def without_each_workload(self) -> dict[int, Floats]:
        """How the coefficients move when each group is left out. Idle stays, as in every fold."""
        both = np.column_stack([self.unit_design, self.target])
        blocks = [both[self.data.groups == group] for group in range(len(self.data.workloads))]
        sums = np.array([rows.T @ rows for rows in blocks])
        # Summed from both ends, since subtracting a workload from the total loses the digits.
        nothing = np.zeros_like(sums[:1])
        before = np.concatenate([nothing, sums.cumsum(axis=0)])
        after = np.concatenate([sums[::-1].cumsum(axis=0)[-2::-1], nothing, nothing])
        grams = before + after
        *refits, with_all = non_negative(grams[:, :-1, :-1], grams[:, :-1, -1])
        return {int(i): refits[i] - with_all for i in np.unique(self.data.groups[~self.data.idle])}

    def regress(self, **options: Any) -> Any:
        return OLS(self.target, self.unit_design, hasconst=False).fit(**options)


def sample_of(fit: Fit) -> RegressionSample:
    used = (fit.weights > 0) & (fit.measured_j > 0) & (fit.fitted_j > 0)
    terms, values = zip(*fit.model.terms, strict=True)
    if all(term.feature != "wall_s" for term in terms):
        used &= ~fit.data.idle  # with no static power, it cannot describe idle
    data, measured_j, fitted_j = fit.data.where(used), fit.measured_j[used], fit.fitted_j[used]
    roots = 1 / (np.sqrt(np.bincount(data.groups))[data.groups] * fitted_j)
    design = fit.data.design(terms)[used] * roots[:, None]
    lengths = np.linalg.norm(design, axis=0)
    lengths[lengths == 0] = 1
    return RegressionSample(
        data=data,
        terms=terms,
        values=np.array(values),
        unit_design=design / lengths,
        lengths=lengths,
        target=measured_j * roots,
        fitted_j=fitted_j,
        residuals=np.log(measured_j / fitted_j),
    )
