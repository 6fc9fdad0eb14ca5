"""What earlier bundles have done, and whether a new one may add to them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wattprint_collector.plan.settings import ChainSeries, PreviousRuns, Runtime, Settings
from wattprint_collector.plan.target import bundle_machine
from wattprint_collector.sudo import as_invoker
from wattprint_core import serialization
from wattprint_core.errors import InputError
from wattprint_core.formats.bundle import Bundle
from wattprint_core.formats.envelope import read_bundle
from wattprint_core.machine import Machine
from wattprint_core.run import FLAG, IDLE, VARIANT


def require_same_machine(theirs: Machine, ours: Machine, what: str) -> None:
    if (theirs.cpu_model, theirs.logical_cpus) != (ours.cpu_model, ours.logical_cpus):
        raise InputError(
            f"{what} is of another machine ({theirs.cpu_model or theirs.name}, "
            f"{theirs.logical_cpus or 'unknown'} CPUs). Start afresh for this one."
        )


def read_previous_runs(
    paths: Sequence[Path], settings: Settings, runtime: Runtime | None
) -> PreviousRuns:
    sensors, groups = settings.sensors, settings.event_groups
    series: list[ChainSeries] = []
    digests: list[str] = []
    repeats: Counter[str] = Counter()
    steps: dict[str, int] = {}
    tight: list[str] = []
    for path in paths:
        with as_invoker():
            signed = read_bundle(path)
        if signed.sha256 in digests:
            continue
        digests.append(signed.sha256)
        bundle, counting = signed.bundle, signed.bundle.sensors.counting
        _require_same_target(bundle, settings, runtime, path)
        if counting and sensors.counting and counting != sensors.counting:
            fix = (
                "Pass --user-only."
                if counting == "user"
                else "Run under sudo, without --user-only."
            )
            raise InputError(f"{path} counted {counting} mode, and this {sensors.counting}. {fix}")
        steps |= bundle.plan.get("steps", {})
        series += [
            serialization.load(ChainSeries, s) for s in bundle.plan.get("ops", {}).get("series", ())
        ]
        same_events = bundle.plan.get("event_groups") == [list(group) for group in groups]
        if same_events and set(bundle.sensors.covers) == set(sensors.covers):
            tight += bundle.plan.get("tight_pairs", ())
            repeats.update(
                run.tags[VARIANT]
                for run in bundle.runs
                if run.workload != IDLE and VARIANT in run.tags and FLAG not in run.tags
            )
    return PreviousRuns(tuple(digests), dict(repeats), steps, tuple(tight), tuple(series))


def _require_same_target(
    bundle: Bundle, settings: Settings, runtime: Runtime | None, path: Path
) -> None:
    ops = bundle.plan.get("ops")
    if bool(ops) != bool(runtime):
        raise InputError(f"{path} was made {'with' if ops else 'without'} --ops. Do the same.")
    if ops:
        machine = replace(bundle.machine, cpu_model=ops.get("cpu_model"))
        require_same_machine(machine, settings.machine, str(path))
    else:
        require_same_machine(bundle.machine, bundle_machine(settings), str(path))
    theirs = bundle.plan.get("gpus", {}).get("names")
    if theirs and settings.gpus and tuple(theirs) != settings.gpus.names:
        raise InputError(f"{path} is of other GPUs ({', '.join(theirs)}). Start afresh for these.")
    if ops and (used := serialization.load(Runtime, ops)) != runtime:
        raise InputError(f"{path} ran in {used}, and this in {runtime}. Give the same options.")
