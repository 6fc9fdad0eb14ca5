"""The part of the gate that is particular to K-NN: it scores watts, beside those of the mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from wattprint_core.errors import InputError
from wattprint_core.run import Run
from wattprint_modeller.methods.knn.samples import samples
from wattprint_modeller.methods.knn.score import errors, predict
from wattprint_modeller.validate.gate import Verdict
from wattprint_models.profiles.profile import Profile
from wattprint_models.ptx.power import kernel_model


@dataclass(frozen=True)
class KernelVerdict(Verdict):
    """A verdict on a K-NN model, with the errors of predicting the mean whatever the kernel."""

    mean_error: float
    held_out_mean_error: float


def check_kernels(
    profile: Profile, runs: Sequence[Run], machine: str, max_error: float | None
) -> KernelVerdict:
    """Score a kernel profile on runs. Those that name no device are of `machine`."""
    model, (found, _) = kernel_model(profile), samples(runs, machine)
    devices, measured = model.model.devices, {sample.device for sample in found}
    if len(devices) == len(measured) == 1:
        found = [replace(sample, device=min(devices)) for sample in found]
    elif unknown := measured - devices.keys():
        raise InputError(
            f"{profile.name} knows {', '.join(devices)}, but the runs are of {min(unknown)}. Give "
            "them one of those names, in a `device` column or with `collector import --machine`."
        )
    error, mean_error = errors(predict(model.model, found), found)
    limit = model.max_error if max_error is None else max_error
    return KernelVerdict("knn", error, model.held_out_error, limit, mean_error, model.mean_error)
