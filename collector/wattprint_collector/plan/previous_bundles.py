"""Reading the bundles that a calibration adds to, and checking that it may add to them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wattprint_collector.settings import (
    ChainSeries,
    LlmStep,
    PlanRecord,
    PreviousRuns,
    Runtime,
    Settings,
    TorchRuntime,
)
from wattprint_collector.sudo import as_invoker
from wattprint_core import serialization
from wattprint_core.errors import InputError
from wattprint_core.formats.bundle import Bundle
from wattprint_core.formats.envelope import read_bundle
from wattprint_core.machine import Machine
from wattprint_core.option_names import option
from wattprint_core.run import FLAG, IDLE, VARIANT


def require_same_machine(theirs: Machine, ours: Machine, what: str) -> None:
    if (theirs.cpu_model, theirs.logical_cpus) != (ours.cpu_model, ours.logical_cpus):
        raise InputError(
            f"{what} is of another machine ({theirs.cpu_model or theirs.name}, "
            f"{theirs.logical_cpus or 'unknown'} CPUs). Start afresh for this one."
        )


def read_previous_runs(
    paths: Sequence[Path], settings: Settings, runtime: Runtime | TorchRuntime | None
) -> PreviousRuns:
    """Sum up what some bundles hold. A run is a repeat only if its events and domains match."""
    series: list[ChainSeries] = []
    llm_steps: dict[str, LlmStep] = {}
    digests: list[str] = []
    repeats: Counter[str] = Counter()
    steps: dict[str, int] = {}
    converged: list[str] = []
    for path in paths:
        with as_invoker():
            signed = read_bundle(path)
        if signed.sha256 in digests:
            continue
        digests.append(signed.sha256)
        bundle = signed.bundle
        plan = serialization.load(PlanRecord, bundle.plan, f"{path}: plan")
        _require_compatible(path, bundle, plan, settings, runtime)
        steps |= plan.steps or {}
        series += plan.ops.series if plan.ops else ()
        llm_steps |= {step.name: step for step in plan.llm.steps} if plan.llm else {}
        same_domains = set(bundle.sensors.covers) == set(settings.sensors.covers)
        if same_domains and plan.event_groups == settings.event_groups:
            converged += plan.tight_pairs or ()
            repeats.update(
                run.tags[VARIANT]
                for run in bundle.runs
                if run.workload != IDLE and VARIANT in run.tags and FLAG not in run.tags
            )
    return PreviousRuns(
        tuple(digests),
        dict(repeats),
        steps,
        tuple(converged),
        tuple(series),
        tuple(llm_steps.values()),
    )


def _require_compatible(
    path: Path,
    bundle: Bundle,
    plan: PlanRecord,
    settings: Settings,
    runtime: Runtime | TorchRuntime | None,
) -> None:
    record, gpus = plan.ops or plan.llm, plan.gpus
    mode = runtime and ("llm" if isinstance(runtime, TorchRuntime) else "ops")
    if plan.mode != mode:
        how = f"with {option(plan.mode)}" if plan.mode else f"without {option(str(mode))}"
        raise InputError(f"{path} was made {how}. Do the same.")
    if record:
        machine = replace(bundle.machine, cpu_model=record.cpu_model)
        require_same_machine(machine, settings.machine, str(path))
    else:
        require_same_machine(bundle.machine, settings.bundle_machine, str(path))
    if gpus and settings.gpus and gpus.names != settings.gpus.names:
        names = ", ".join(gpus.names)
        raise InputError(f"{path} is of other GPUs ({names}). Start afresh for these.")
    if record and record.runtime != runtime:
        raise InputError(
            f"{path} ran in {record.runtime}, and this in {runtime}. Use the same, or start afresh."
        )
    theirs, ours = bundle.sensors.counting, settings.sensors.counting
    if theirs and ours and theirs != ours:
        fix = "Pass" if theirs == "user" else "Run under sudo, without"
        raise InputError(
            f"{path} counted {theirs} mode, and this {ours}. {fix} {option('user_only', True)}."
        )
