"""The gate for a kernel profile."""

from dataclasses import dataclass, replace
from pathlib import Path

from wattprint_core.errors import InputError
from wattprint_core.formats.runs_csv import open_runs
from wattprint_modeller.methods.knn.samples import samples
from wattprint_modeller.methods.knn.score import errors, predict
from wattprint_modeller.prepare.load_bundles import Calibration
from wattprint_modeller.validate.gate import Verdict
from wattprint_modeller.validate.reference_runs import SUFFIX
from wattprint_models.ptx.kernel_profile import read_kernel_profile


@dataclass(frozen=True, kw_only=True)
class KernelVerdict(Verdict):
    mean_error: float
    """On the same measurements, of predicting the mean power whatever the kernel."""
    held_out_mean_error: float


def check_kernels(
    path: Path, against: Calibration | None, max_error: float | None
) -> tuple[str, list[Verdict]]:
    """The profile's name and its verdict, on a bundle or else on the figures beside its file."""
    profile, reference = read_kernel_profile(path), path.with_name(path.stem + SUFFIX)
    if against:
        found, _ = samples(against.runs, against.machine.name)
    elif reference.is_file():
        with open_runs(reference) as runs:
            found, _ = samples([run for _, run in runs], profile.name)
    else:
        raise InputError(
            f"{profile.name} has no reference figures. "
            "Name measurements to check it on with --against BUNDLE."
        )
    devices, theirs = profile.model.devices, {sample.device for sample in found}
    if len(devices) == len(theirs) == 1:
        found = [replace(sample, device=min(devices)) for sample in found]
    elif unknown := theirs - devices.keys():
        raise InputError(
            f"{profile.name} knows {', '.join(devices)}, but the runs are of {min(unknown)}. "
            "Give them one of those names, in a `device` column or with --machine."
        )
    error, mean_error = errors(predict(profile.model, found), found)
    limit = profile.max_error if max_error is None else max_error
    verdict = KernelVerdict(
        "knn",
        error,
        profile.held_out_error,
        limit,
        mean_error=mean_error,
        held_out_mean_error=profile.mean_error,
    )
    return profile.name, [verdict]
