"""Build a kernel profile from bundles, and measure its error on workloads that it never saw."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from wattprint_core.errors import InputError
from wattprint_core.machine import Machine
from wattprint_core.notice import Notice
from wattprint_modeller.arrays import Floats
from wattprint_modeller.methods.knn.samples import KernelSample, kernel_samples, specifications
from wattprint_modeller.methods.knn.score import errors, measured, predict
from wattprint_modeller.methods.knn.train import Specifications, fit
from wattprint_modeller.prepare.dataset import folds
from wattprint_modeller.prepare.load_bundles import Calibration, distinct_text
from wattprint_modeller.validate.held_out import interval, rounded, threshold
from wattprint_models.profiles.profile import Domain, Profile
from wattprint_models.ptx.features import SIZES
from wattprint_models.ptx.power import KernelPowerModel

MIN_WORKLOADS = 4


@dataclass(frozen=True)
class KernelBuild:
    """A kernel profile that was just built, with the warnings that came up."""

    profile: Profile
    model: KernelPowerModel
    coverage: float
    """The share of held-out runs that the 90% interval held."""
    notices: tuple[Notice, ...]


def build(
    calibrations: Sequence[Calibration], *, name: str | None = None, max_error: float | None = None
) -> KernelBuild:
    """Fit one model to calibrations of one bundle each, which may be of different GPUs."""
    # By digest, so that a bundle counts once, and the arguments' order cannot change a profile.
    by_digest = {calibration.bundles[0].sha256: calibration for calibration in calibrations}
    calibrations = [by_digest[digest] for digest in sorted(by_digest)]
    samples, notices = list[KernelSample](), list[Notice]()
    for calibration in calibrations:
        usable, left_out = kernel_samples(calibration.real_runs, calibration.machine.name)
        samples += usable
        notices += left_out
    _require_workloads(samples)
    # Only the features that every run has are kept, so that every fold has the same.
    common = set.intersection(*(set(sample.kernel) for sample in samples))
    for size in sorted({n for sample in samples for n in SIZES if n in sample.kernel} - common):
        notices.append(Notice("input_unused", f"Not used: {size}, which some runs lack.", size))
    kernels = [{n: v for n, v in s.kernel.items() if n in common} for s in samples]
    samples = [replace(s, kernel=kernel) for s, kernel in zip(samples, kernels, strict=True)]
    described = specifications(samples)
    knn = fit(samples, described)
    predicted_w = _held_out_w(samples, described)
    error, mean_error = errors(predicted_w, samples)
    factor, coverage = interval(predicted_w[:, 0], *measured(samples))
    model = KernelPowerModel(
        workloads=len({sample.workload for sample in samples}),
        held_out_error=rounded(error, 4),
        mean_error=rounded(mean_error, 4),
        interval_factor=rounded(factor, 4),
        max_error=threshold(error) if max_error is None else max_error,
        model=knn,
    )
    notices += _unused(samples, described)
    if model.held_out_error >= model.mean_error:
        text = "K-NN does no better than the mean here. Measure more kinds of kernel."
        notices.append(Notice("no_better_than_mean", text))
    name = name or distinct_text((c.machine.name for c in calibrations), " + ") or ""
    covers = distinct_text(c.sensors.covers.get("gpu") for c in calibrations)
    profile = Profile(
        name,
        Machine(name),
        {"gpu": Domain({"knn": model}, covers)},
        source=distinct_text(c.source for c in calibrations),
        credit=distinct_text(c.credit for c in calibrations),
        bundles=tuple(c.bundles[0] for c in calibrations),
    )
    return KernelBuild(profile, model, coverage, tuple(notices))


def _held_out_w(samples: Sequence[KernelSample], described: Specifications) -> Floats:
    """Predict each sample's watts by a model whose means and search never saw its workload."""
    _, workloads = measured(samples)
    predicted_w = np.full((len(samples), 3), np.nan)
    for rows in folds(workloads, np.zeros(len(samples), dtype=bool)):
        model = fit(list(compress(samples, ~rows)), described)
        predicted_w[rows] = predict(model, list(compress(samples, rows)))
    return predicted_w


def _require_workloads(samples: Sequence[KernelSample]) -> None:
    workloads = defaultdict(set)
    for sample in samples:
        workloads[sample.device, sample.clocks_mhz].add(sample.workload)
    (device, clocks), names = min(workloads.items(), key=lambda item: len(item[1]))
    if len(names) < MIN_WORKLOADS:
        at = f" at {clocks[1]:g} MHz (memory {clocks[0]:g} MHz)" if any(clocks) else ""
        raise InputError(
            f"{device}{at} has only {', '.join(sorted(names))}. The error is measured on workloads "
            f"that the fit never saw, which takes at least {MIN_WORKLOADS} at each setting.\n"
            "Measure more programs. If clocks drift, drop them with `collector import --ignore`."
        )


def _unused(samples: Sequence[KernelSample], described: Specifications) -> list[Notice]:
    varying = {name for s in samples for name in s.others if name not in described[s.device]}
    text = (
        f"Not used: {', '.join(sorted(varying))}. A further column counts only as a GPU's "
        "specification, the same in all runs of each `device`."
    )
    return [Notice("input_unused", text)] if varying else []
