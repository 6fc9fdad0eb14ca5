"""What `modeller build` does differently for chains of operations."""

from dataclasses import replace

from wattprint_core.errors import InputError
from wattprint_core.notice import Notice
from wattprint_core.run import IDLE
from wattprint_modeller.ops.slopes import is_chain
from wattprint_modeller.prepare.dataset import MIN_WORKLOADS, TIME
from wattprint_modeller.prepare.load_bundles import Calibration
from wattprint_modeller.validate.build_result import Build


def for_profile(calibration: Calibration) -> Calibration:
    """Drop the times from a calibration of chains alone, so that it gets no model of time.

    All run at full load, so one would look nearly perfect, hide the graph model's error, and say
    nothing about any other job.
    """
    active = [run for run in calibration.runs if run.workload != IDLE]
    if not active or not all(map(is_chain, active)):
        return calibration
    if len(names := sorted({run.workload for run in active})) < MIN_WORKLOADS:
        raise InputError(
            f"A profile takes at least {MIN_WORKLOADS} operations, and these runs have "
            f"{' and '.join(names)} only. `modeller ops BUNDLE` gives the joules per operation.\n"
            "For a profile, add the others with `collector calibrate --ops --after BUNDLE`."
        )
    runs = (
        replace(run, features={n: v for n, v in run.features.items() if n not in TIME})
        for run in calibration.runs
    )
    return replace(calibration, runs=tuple(runs))


def add_ops_hint(built: Build, calibration: Calibration) -> Build:
    if not any(map(is_chain, calibration.runs)):
        return built
    hint = Notice(
        "error_is_of_operations",
        "The graph model's error is on operations that it never saw, not on whole networks.\n"
        "`modeller ops BUNDLE` gives each operation's own joules, with standard errors.",
    )
    return replace(built, notices=(*built.notices, hint))
