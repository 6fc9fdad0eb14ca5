"""From a calibration's runs to a profile."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from wattprint_core.domains import boundary
from wattprint_core.errors import InputError
from wattprint_core.run import IDLE, SETTINGS, Run
from wattprint_modeller.additivity import verdicts
from wattprint_modeller.prepare.dataset import MIN_WORKLOADS, Dataset, tabulate, voltage_table
from wattprint_modeller.prepare.features import CONDITIONS, GRAPH, GRAPH_COUNTS, TIME
from wattprint_modeller.prepare.implausible_runs import Cleaned, clean
from wattprint_modeller.prepare.impute_counters import join_repeats
from wattprint_modeller.prepare.leakage import refuse_restated_energy
from wattprint_modeller.prepare.load_bundles import Calibration
from wattprint_modeller.prepare.pool_short_runs import pool, too_short
from wattprint_modeller.validate.baselines import baselines
from wattprint_modeller.validate.cross_validate import fit_domains
from wattprint_modeller.validate.held_out import rounded, threshold
from wattprint_modeller.validate.results import Build, TotalFit
from wattprint_modeller.validate.total_error import total_fits
from wattprint_models.profiles.profile import Domain, Profile, TotalError

FEW_WORKLOADS = 6
_NUMBERING = 0.9
"""A feature that is 1 more than in the run before, this often, is an index of rows."""


def build(
    calibration: Calibration,
    *,
    name: str | None = None,
    tolerance: float = 0.05,
    max_error: float | None = None,
) -> Build:
    """Fit every domain's ladder.

    `tolerance` is the additivity test's. `max_error` is the gate's threshold for the best model,
    which otherwise lies just above its error.
    """
    cleaned = clean(calibration.runs, calibration.machine)
    voltages = voltage_table([run for _, run in cleaned.runs])
    data = tabulate(pool(join_repeats(cleaned.runs)), voltages)
    _require_workloads(data, cleaned)
    refuse_restated_energy(data)
    left_out = _left_out(calibration.runs, data, tolerance)
    # Threads only slow down such small matrices, and change the order in which they are summed.
    with threadpool_limits(1):
        fits, notes = fit_domains(data, left_out, calibration.sensors.counters_at_once)
    if not fits:
        advice = "Record wall_s and cpu_s, or instructions and cycles, with every run."
        raise InputError(
            "No model can be fitted: no feature is above 0, passes the additivity test and comes "
            f"with an energy in {MIN_WORKLOADS} workloads.\n{_impossible(cleaned) or advice}"
        )
    models = [fit.model for by_name in fits.values() for fit in by_name.values()]
    counters = frozenset[str]().union(*(model.inputs for model in models)) - {*TIME, *CONDITIONS}
    counters -= {*GRAPH_COUNTS}
    untested = counters & verdicts.untested_counters(calibration.runs, tolerance)
    profile = Profile(
        name=name or calibration.machine.name,
        machine=calibration.machine,
        domains={
            domain: Domain(
                {model_name: fit.model for model_name, fit in by_name.items()},
                calibration.sensors.covers.get(domain),
            )
            for domain, by_name in fits.items()
        },
        source=calibration.source,
        credit=calibration.credit,
        counting=calibration.sensors.counting,
        voltages=voltages,
        bundles=calibration.bundles,
        untested=tuple(sorted(untested)),
        holds_for=_settings(data) or None,
    )
    summed, totals = boundary(fits), total_fits(profile, fits)
    simple = {domain: baselines(data, (domain,)) for domain in fits}
    if len(summed) > 1:
        simple["total"] = baselines(data, summed)
    return Build(
        profile=replace(profile, totals=_gated(totals, max_error)),
        fits=fits,
        totals=totals,
        baselines=simple,
        dropped=cleaned.dropped,
        left_out=left_out,
        untested=untested,
        notes=(*cleaned.notes, *notes, *_remarks(data, cleaned)),
    )


def _settings(data: Dataset) -> dict[str, tuple[str, ...]]:
    seen = {name: {run.tags[name] for run in data.runs if name in run.tags} for name in SETTINGS}
    return {name: tuple(sorted(values)) for name, values in seen.items() if values}


def _require_workloads(data: Dataset, cleaned: Cleaned) -> None:
    if data.scored_workloads >= MIN_WORKLOADS:
        return
    names = ", ".join(name for name in data.workloads if name != IDLE) or "none"
    advice = (
        "Measure more programs. If a column of the CSV names them, "
        "import it again with --column workload=HEADER. Only --method thesis needs none."
    )
    raise InputError(
        f"Too few workloads to validate a model: {names}. The error is measured on workloads "
        f"that the fit never saw, which takes at least {MIN_WORKLOADS} besides idle.\n"
        f"{_impossible(cleaned) or advice}"
    )


def _impossible(cleaned: Cleaned) -> str | None:
    """The likely cause, where too little is left to fit."""
    if not cleaned.dropped:
        return None
    count, first = len({exclusion.number for exclusion in cleaned.dropped}), cleaned.dropped[0]
    return (
        f"{count:,} runs were impossible, such as run {first.number}: {first.reason}. "
        "Check their units."
    )


def _left_out(runs: Sequence[Run], data: Dataset, tolerance: float) -> dict[str, str]:
    """The features that no model may use, with the reason."""
    reasons = verdicts.failing_counters(runs, tolerance)
    for name in data.inputs.keys() - {*GRAPH}:
        values = [run.features[name] for run in runs if name in run.features]
        if len(values) > MIN_WORKLOADS and np.mean(np.diff(values) == 1) >= _NUMBERING:
            reasons[name] = "it only numbers the runs"
    return {name: reasons[name] for name in sorted(reasons.keys() & data.inputs.keys() - {*TIME})}


def _gated(totals: Mapping[str, TotalFit], max_error: float | None) -> dict[str, TotalError]:
    best = min((total.held_out_error for total in totals.values()), default=None)
    return {
        model_name: TotalError(
            rounded(error := total.held_out_error, 4),
            max_error if max_error is not None and error == best else threshold(error),
        )
        for model_name, total in totals.items()
    }


def _remarks(data: Dataset, cleaned: Cleaned) -> list[str]:
    remarks = []
    if short := sum(too_short(run) for _, run in cleaned.runs):
        remarks.append(f"{short:,} runs were too short for a meter, and were pooled by workload.")
    if data.scored_workloads < FEW_WORKLOADS:
        remarks.append(
            f"With only {data.scored_workloads} workloads the error is itself uncertain. "
            "Measure more kinds of program."
        )
    if "wall_s" in data.inputs and IDLE not in data.workloads:
        remarks.append("No workload is named idle, so the static power is extrapolated.")
    return remarks
