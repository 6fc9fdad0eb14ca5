"""From bundles to a kernel profile, with its error on workloads that it never saw."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from wattprint_core.errors import InputError
from wattprint_modeller.fit.results import Floats
from wattprint_modeller.methods.knn.samples import KernelSample, samples, specifications
from wattprint_modeller.methods.knn.score import errors, measured, predict
from wattprint_modeller.methods.knn.train import Specifications, fit
from wattprint_modeller.prepare.load_bundles import Calibration, distinct_text
from wattprint_modeller.validate.held_out import folds, interval, rounded, threshold
from wattprint_models.ptx.features import SIZES
from wattprint_models.ptx.kernel_profile import KernelProfile

MIN_WORKLOADS = 4


@dataclass(frozen=True)
class KernelBuild:
    profile: KernelProfile
    coverage: float
    """The share of held-out runs that the 90% interval held."""
    notes: tuple[str, ...]


def build(
    calibrations: Sequence[Calibration], *, name: str | None = None, max_error: float | None = None
) -> KernelBuild:
    """The calibrations may be of different GPUs."""
    found: list[KernelSample] = []
    notes: list[str] = []
    for calibration in calibrations:
        own, remarks = samples(calibration.runs, calibration.machine.name)
        found, notes = found + own, notes + remarks
    _require_workloads(found)
    found, partial = _common_sizes(found)
    described = specifications(found)
    model = fit(found, described)
    predicted_w = held_out(found, described)
    error, mean_error = errors(predicted_w, found)
    factor, coverage = interval(predicted_w[:, 0], *measured(found))
    profile = KernelProfile(
        name=name or distinct_text((each.machine.name for each in calibrations), " + ") or "",
        source=distinct_text(each.source for each in calibrations),
        credit=distinct_text(each.credit for each in calibrations),
        covers=distinct_text(each.sensors.covers.get("gpu") for each in calibrations),
        workloads=len({sample.workload for sample in found}),
        held_out_error=rounded(error, 4),
        mean_error=rounded(mean_error, 4),
        interval_factor=rounded(factor, 4),
        max_error=threshold(error) if max_error is None else max_error,
        bundles=tuple(record for each in calibrations for record in each.bundles),
        model=model,
    )
    return KernelBuild(profile, coverage, (*notes, *partial, *_unused(found, described)))


def held_out(found: Sequence[KernelSample], described: Specifications) -> Floats:
    """Each sample's watts by a model that never saw its workload, in levels or search."""
    _, workloads = measured(found)
    predicted_w = np.full((len(found), 3), np.nan)
    for rows in folds(workloads, np.zeros(len(found), dtype=bool)):
        model = fit(list(compress(found, ~rows)), described)
        predicted_w[rows] = predict(model, list(compress(found, rows)))
    return predicted_w


def _require_workloads(found: Sequence[KernelSample]) -> None:
    workloads = defaultdict(set)
    for sample in found:
        workloads[sample.device, sample.clocks_mhz].add(sample.workload)
    (device, clocks), names = min(workloads.items(), key=lambda item: len(item[1]))
    if len(names) < MIN_WORKLOADS:
        at = f" at {clocks[1]:g} MHz (memory {clocks[0]:g} MHz)" * any(clocks)
        raise InputError(
            f"{device}{at} has only {', '.join(sorted(names))}. The error is measured on workloads "
            f"that the fit never saw, which takes at least {MIN_WORKLOADS} at each setting.\n"
            "Measure more programs. If the clocks drift from run to run, --ignore their columns."
        )


def _unused(found: Sequence[KernelSample], described: Specifications) -> list[str]:
    varying = {name for each in found for name in each.others if name not in described[each.device]}
    if not varying:
        return []
    return [
        f"Not used: {', '.join(sorted(varying))}. A further column counts only as a GPU's "
        "specification, the same in all runs of each `device`."
    ]


def _common_sizes(found: Sequence[KernelSample]) -> tuple[list[KernelSample], list[str]]:
    """Keep only the features that every run has, so that every fold has the same."""
    common = set.intersection(*(set(sample.kernel) for sample in found))
    partial = {name for sample in found for name in SIZES if name in sample.kernel} - common
    return (
        [replace(s, kernel={n: v for n, v in s.kernel.items() if n in common}) for s in found],
        [f"Not used: {name}, which some runs lack." for name in sorted(partial)],
    )
