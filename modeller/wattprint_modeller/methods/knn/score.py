"""Score a K-NN model on measured runs, beside a prediction of the mean."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from wattprint_modeller.arrays import Floats, Integers
from wattprint_modeller.methods.knn.samples import KernelSample
from wattprint_modeller.validate.held_out import mean_error
from wattprint_models.ptx.knn import KnnModel


def predict(model: KnnModel, samples: Sequence[KernelSample]) -> Floats:
    """Return each sample's watts by the model and by both means. NaN on an unknown device."""
    factor = cache(model.factor)
    predicted_w = np.full((len(samples), 3), np.nan)
    for row, sample in zip(predicted_w, samples, strict=True):
        if device := model.devices.get(sample.device):
            level = device.level(*sample.clocks_mhz)
            place = model.place(sample.kernel, sample.device, level)
            row[:] = level.by_workload_w * factor(place), level.by_workload_w, level.by_run_w
    return predicted_w


def measured(samples: Sequence[KernelSample]) -> tuple[Floats, Integers]:
    """Return each sample's watts, and the number of its workload."""
    workloads = np.unique([sample.workload for sample in samples], return_inverse=True)[1]
    return np.array([sample.power_w for sample in samples]), workloads


def errors(predicted_w: Floats, samples: Sequence[KernelSample]) -> tuple[float, float]:
    """Return the model's error, and that of whichever mean does better."""
    model, *means = (mean_error(column, *measured(samples)) for column in predicted_w.T)
    return model, min(means)
