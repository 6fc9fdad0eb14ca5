"""A model's predictions of measured runs, beside those of the mean."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from wattprint_modeller.fit.results import Floats, Integers
from wattprint_modeller.methods.knn.samples import KernelSample
from wattprint_modeller.validate.held_out import mean_error
from wattprint_models.ptx.knn import KnnModel


def predict(model: KnnModel, samples: Sequence[KernelSample]) -> Floats:
    """For each sample, the watts of the model and of both means. NaN on an unknown device."""
    factor = cache(model.factor)
    predicted_w = np.full((len(samples), 3), np.nan)
    for row, sample in zip(predicted_w, samples, strict=True):
        if device := model.devices.get(sample.device):
            memory, core = sample.clocks_mhz
            usual_memory, usual_core = device.default_clocks_mhz
            level = device.level(memory or usual_memory, core or usual_core)
            place = model.place(sample.kernel, sample.device, level)
            row[:] = level.by_workload_w * factor(place), level.by_workload_w, level.by_run_w
    return predicted_w


def measured(samples: Sequence[KernelSample]) -> tuple[Floats, Integers]:
    """Watts, and the number of each sample's workload."""
    workloads = np.unique([sample.workload for sample in samples], return_inverse=True)[1]
    return np.array([sample.power_w for sample in samples]), workloads


def errors(predicted_w: Floats, samples: Sequence[KernelSample]) -> tuple[float, float]:
    """The model's error, and that of whichever mean does better."""
    model, *means = (mean_error(column, *measured(samples)) for column in predicted_w.T)
    return model, min(means)
