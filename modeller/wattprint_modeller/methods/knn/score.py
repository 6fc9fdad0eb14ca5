"""Scoring a K-NN model against a baseline that always predicts the mean power."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from wattprint_core.errors import InputError
from wattprint_core.run import Run
from wattprint_modeller.arrays import Floats, Integers
from wattprint_modeller.methods.knn.samples import KernelSample, kernel_samples
from wattprint_modeller.validate.gate import Verdict
from wattprint_modeller.validate.held_out import mean_error
from wattprint_models.profiles.profile import Profile
from wattprint_models.ptx.knn import KnnModel
from wattprint_models.ptx.power import kernel_model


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


@dataclass(frozen=True)
class KernelVerdict(Verdict):
    """A verdict on a K-NN model, with the errors of predicting the mean whatever the kernel."""

    mean_error: float
    held_out_mean_error: float


def check_kernels(
    profile: Profile, runs: Sequence[Run], machine: str, max_error: float | None
) -> KernelVerdict:
    """Score a kernel profile on runs. Those that name no device are of `machine`."""
    model, (samples, _) = kernel_model(profile), kernel_samples(runs, machine)
    devices, seen = model.model.devices, {sample.device for sample in samples}
    if len(devices) == len(seen) == 1:
        samples = [replace(sample, device=min(devices)) for sample in samples]
    elif unknown := seen - devices.keys():
        raise InputError(
            f"{profile.name} knows {', '.join(devices)}, but the runs are of {min(unknown)}. Give "
            "them one of those names, in a `device` column or with `collector import --machine`."
        )
    error, mean_error = errors(predict(model.model, samples), samples)
    limit = model.max_error if max_error is None else max_error
    return KernelVerdict("knn", error, model.held_out_error, limit, mean_error, model.mean_error)
