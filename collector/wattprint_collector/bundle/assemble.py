"""A finished schedule as a bundle, which holds no host name, user name, path or command line."""

import platform
import re
import statistics
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from wattprint_collector.plan.prepare import LOG_DOMAIN
from wattprint_collector.plan.schedule import Schedule
from wattprint_collector.plan.settings import MeterLog
from wattprint_collector.plan.target import bundle_machine
from wattprint_collector.run.external_meter import ExternalPowerLog, read_power_log
from wattprint_collector.run.journal import JournalEntry
from wattprint_collector.run.runner import DISTURBED, SHARED_GPU
from wattprint_collector.sudo import as_invoker
from wattprint_core import serialization
from wattprint_core.errors import InputError
from wattprint_core.formats.bundle import Bundle
from wattprint_core.run import FLAG, Run

_LOG_WAIT_S = 5
_MIN_CORRELATION = 0.5
_CLEAR_LOAD = 0.5
"""In CPUs."""


@dataclass(frozen=True)
class AssembledBundle:
    bundle: Bundle
    warnings: tuple[str, ...]
    log_in_doubt: bool
    """Whether joining the log again, with other options, might do better."""


def assemble(schedule: Schedule) -> AssembledBundle:
    settings = schedule.settings
    entries = [entry for entry in schedule.entries if entry.run]
    origin_s = entries[0].started_unix_s
    runs = [
        replace(run, conditions={**run.conditions, "started_s": entry.started_unix_s - origin_s})
        for entry in entries
        if (run := entry.run)
    ]
    doubts: list[str] = []
    if settings.meter_log:
        runs, doubts = _join(settings.meter_log, entries, runs)
    bundle = Bundle(
        bundle_machine(settings), "collected", tuple(runs), settings.sensors, _plan(schedule)
    )
    return AssembledBundle(bundle, (*doubts, *_warnings(schedule, runs)), bool(doubts))


def _plan(schedule: Schedule) -> dict[str, Any]:
    settings = schedule.settings
    runs = [entry.run for entry in schedule.entries if entry.run]
    versions = {"python": platform.python_version()}
    for library in ("wattprint", "numpy", "scikit-learn", "torch"):
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    extra: dict[str, Any] = {"gpus": serialization.dump(settings.gpus)} if settings.gpus else {}
    if ops := settings.ops:
        versions |= ops.versions
        extra["ops"] = {
            **serialization.dump(ops.runtime),
            "cpu_model": settings.machine.cpu_model,
            "series": serialization.dump(ops.series),
        }
    return {
        "seed": settings.seed,
        "minutes": settings.budget_s / 60,
        "spent_s": schedule.spent_s,
        "run_s": settings.run_s,
        "max_other_load": settings.max_other_load,
        "kernel": re.sub(r"[^\d.].*", "", platform.release()),  # a suffix may name its builder
        "governors": sorted({run.tags["governor"] for run in runs if "governor" in run.tags}),
        "versions": versions,
        "event_groups": [list(group) for group in settings.event_groups],
        "steps": {task: n for entry in schedule.entries for task, n in entry.steps.items()},
        "own_workloads": sorted(settings.commands),
        "tight_pairs": sorted(schedule.converged),
        "left_out": schedule.left_out(),
        "failed": schedule.failed,
        "after": list(settings.earlier.sha256),
        "sysfs_replaced": settings.sysfs_replaced,
        **extra,
    }


def _warnings(schedule: Schedule, runs: Sequence[Run]) -> list[str]:
    warnings = []
    if shared := sum(run.tags.get(FLAG) == SHARED_GPU for run in runs):
        warnings.append(
            f"{shared} of {len(runs)} runs shared the GPU, so their energy includes others' work, "
            "and they are flagged. Calibrate again on a whole GPU that nothing else uses."
        )
    if flagged := sum(run.tags.get(FLAG) == DISTURBED for run in runs):
        warnings.append(
            f"{flagged} of {len(runs)} runs stayed disturbed by other processes, and are flagged. "
            "Stop those processes and calibrate again, or allow more with --max-other-load."
        )
    if not schedule.settings.meter_log and _ignores_load(runs):
        warnings.append(
            "The meter's watts hardly follow the CPU load, so a profile would predict little but "
            "the duration. The machine was busy, or the meter is slow or does not see these CPUs: "
            "try another --meter, or longer --run-seconds."
        )
    asked = {event for group in schedule.settings.event_groups for event in group}
    if missing := sorted(asked.difference(*(run.features for run in runs))):
        warnings.append(
            f"No run counted {', '.join(missing)}. Allow more --minutes, or ask for fewer --events."
        )
    return warnings


def _join(
    source: MeterLog, entries: Sequence[JournalEntry], runs: Sequence[Run]
) -> tuple[list[Run], list[str]]:
    start_s = entries[0].started_unix_s
    end_s = entries[-1].started_unix_s + runs[-1].features["wall_s"]
    log = _read(source, start_s)
    while (not log.times_s or log.times_s[-1] < end_s) and time.time() < end_s + _LOG_WAIT_S:
        time.sleep(0.5)  # the logger may not have written its last samples yet
        log = _read(source, start_s)
    joined = [
        replace(run, energy_j={LOG_DOMAIN: energy_j})
        for entry, run in zip(entries, runs, strict=True)
        if (energy_j := log.energy_j(entry.started_unix_s, run.features["wall_s"]))
    ]
    coverage = _coverage(source, log, len(joined), len(runs), (start_s, end_s))
    if 2 * len(joined) < len(runs):
        raise InputError(
            f"{coverage}\nGive --meter-log the whole log, with --meter-offset if its clock differs."
        )
    doubts = [f"{coverage} The others are left out."] * (len(joined) < len(runs))
    if not _follows_load(joined, LOG_DOMAIN):
        doubts.append(
            "The logged watts hardly follow the CPU load. Check that the meter is on this machine, "
            "and that their clocks agree (--meter-offset)."
        )
    return joined, doubts


def _read(source: MeterLog, near_s: float) -> ExternalPowerLog:
    with as_invoker():
        return read_power_log(source, near_s)


def _coverage(
    source: MeterLog, log: ExternalPowerLog, joined: int, runs: int, span_s: tuple[float, float]
) -> str:
    def span(*times_s: float) -> str:
        with suppress(ValueError, OverflowError, OSError):
            return " to ".join(f"{datetime.fromtimestamp(t):%Y-%m-%d %H:%M:%S}" for t in times_s)
        return "no possible dates"

    has = f"spans {span(log.times_s[0], log.times_s[-1])}" if log.times_s else "has no samples"
    every = f", a sample every {log.interval_s:.2g} s" if log.interval_s else ""
    return (
        f"{source.path} covers {joined} of {runs} runs. "
        f"It {has}{every}; the runs span {span(*span_s)}."
    )


def _ignores_load(runs: Sequence[Run]) -> bool:
    """Whether the processor's meter missed a load that it must have seen."""
    domain = "package" if "package" in runs[0].energy_j else "system"
    metered = [run for run in runs if domain in run.energy_j]
    return max(_loads(metered), default=0) >= _CLEAR_LOAD and not _follows_load(metered, domain)


def _loads(runs: Sequence[Run]) -> list[float]:
    return [run.features["cpu_s"] / run.features["wall_s"] for run in runs]


def _follows_load(runs: Sequence[Run], domain: str) -> bool:
    loads = _loads(runs)
    watts = [run.energy_j[domain] / run.features["wall_s"] for run in runs]
    if max(watts) < 1.01 * min(watts) or max(loads) == min(loads):
        return False
    return statistics.correlation(loads, watts) >= _MIN_CORRELATION
