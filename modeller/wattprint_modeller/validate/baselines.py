"""What the simple alternatives achieve, on the same runs and folds."""

import numpy as np

from wattprint_modeller.arrays import Floats, Mask
from wattprint_modeller.fit.solver import least_squares, solve
from wattprint_modeller.prepare.dataset import MIN_WORKLOADS, Dataset, folds
from wattprint_modeller.validate.held_out import mean_error
from wattprint_modeller.validate.results import Baselines


def baselines(data: Dataset, domains: tuple[str, ...]) -> Baselines:
    """For the sum of `domains`."""
    return Baselines(
        constant_power=_held_out_error(data, domains, ("wall_s",)),
        ols=_held_out_error(data, domains, ("instructions", "cycles")),
    )


def _held_out_error(
    data: Dataset, domains: tuple[str, ...], inputs: tuple[str, ...]
) -> float | None:
    measured_j = np.sum([data.energy_j[name] for name in domains], axis=0)
    rows = data.has(inputs) & ~np.isnan(measured_j)
    data, measured_j = data.where(rows), measured_j[rows]
    if data.scored_workloads < MIN_WORKLOADS:
        return None
    predict = _constant_power if inputs == ("wall_s",) else _plain_ols
    design = np.column_stack([data.inputs[name] for name in inputs])
    predicted_j = np.full(len(measured_j), np.nan)
    for held_out in folds(data.groups, data.idle):
        predicted_j[held_out] = predict(design, measured_j, data, held_out)
    return mean_error(predicted_j, measured_j, data.groups)


def _constant_power(design: Floats, measured_j: Floats, data: Dataset, held_out: Mask) -> Floats:
    """Fitted as carefully as the models are, so that it is a fair rival."""
    return (
        design[held_out]
        @ solve(design[~held_out], measured_j[~held_out], data.where(~held_out)).coefficients
    )


def _plain_ols(design: Floats, measured_j: Floats, data: Dataset, held_out: Mask) -> Floats:
    design = np.column_stack([np.ones(len(design)), design])
    return design[held_out] @ least_squares(design[~held_out], measured_j[~held_out], 1.0)
