"""From the user's options to settings that this machine can meet, before any time is spent."""

import math
import os
import secrets
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from wattprint_collector.meters import NVML, Meters
from wattprint_collector.ops.libraries import library_versions
from wattprint_collector.plan.chain_schedule import ops_schedule
from wattprint_collector.plan.chain_sizes import choose_runtime, size_chains
from wattprint_collector.plan.pmu_events import CounterConfig, choose_counters, this_host
from wattprint_collector.plan.previous_bundles import read_previous_runs, require_same_machine
from wattprint_collector.plan.schedule import Schedule
from wattprint_collector.plan.settings import CalibrationRequest, MeterLog, OpsRequest, Settings
from wattprint_collector.plan.target import default_name
from wattprint_collector.run.external_meter import read_power_log
from wattprint_collector.sudo import as_invoker, launch_keywords
from wattprint_collector.workloads import catalogue
from wattprint_core.errors import InputError, SensorError
from wattprint_core.formats.bundle import Sensors
from wattprint_core.run import IDLE
from wattprint_sensors.counters.backends import open_counters
from wattprint_sensors.identity import this_machine
from wattprint_sensors.meters.meter import Meter
from wattprint_sensors.usage.cpu_limits import allowed_cpus

LOG_METER, LOG_DOMAIN = "log", "system"
DEFAULT_MINUTES = 10.0
_GPU_RUN_S = 2.0
"""NVML updates about ten times a second."""

Warn = Callable[[str], None]


def new_settings(request: CalibrationRequest, meters: Meters, warn: Warn) -> Settings:
    settings = _settings(request, meters, warn)
    runtime = choose_runtime(request.ops, settings.machine.cores) if request.ops else None
    settings = replace(settings, earlier=read_previous_runs(request.after, settings, runtime))
    if meters.gpu and (reason := meters.gpu.sharing()):
        warn(f"The GPU is shared: {reason}. Runs are flagged for as long as it is.")
    for notice in meters.gpu.notices if meters.gpu else ():
        warn(notice.text)
    if runtime:
        return replace(settings, ops=size_chains(request, runtime, settings, warn))
    return settings


def _settings(request: CalibrationRequest, meters: Meters, warn: Warn) -> Settings:
    meter, gpu_only = meters.whole, request.meter == NVML
    workloads = (
        () if request.ops else catalogue.choose(request.only, request.skip, request.commands)
    )
    counted = _counted(request, warn)
    sensors = Sensors(
        meter.name if meter else LOG_METER,
        counted.backend,
        counted.counting,
        counted.at_once,
        dict(meter.covers) if meter else {LOG_DOMAIN: "an external meter, joined from its log"},
    )
    machine = this_machine()
    cpus, allowed = machine.logical_cpus or 1, allowed_cpus()
    if allowed.cpus < cpus and not (request.ops or gpu_only):
        warn(
            f"This process may use {allowed.cpus:g} of {cpus} CPUs ({allowed.limited_by} limit), "
            "so the profile will not have seen the machine at full load."
        )
    budget_s = 60 * (request.minutes or DEFAULT_MINUTES)
    run_s = min(max(budget_s / (600 if request.ops else 240), _GPU_RUN_S if meters.gpu else 1), 4)
    if request.meter_log:
        run_s = max(run_s, 5 * _log_interval_s(request.meter_log, warn))
    # A GPU's meter does not see other processes on the CPUs, until they starve the workload.
    other_load = cpus / 2 if gpu_only else max(0.2, cpus / 100)
    return Settings(
        replace(machine, name=request.machine or default_name(request, meters.gpus)),
        sensors,
        budget_s,
        request.run_s or run_s,
        request.timeout_s or min(max(budget_s / 5, 30), 600),
        other_load if request.max_other_load is None else request.max_other_load,
        secrets.randbelow(10**6) if request.seed is None else request.seed,
        workloads,
        request.commands,
        str(Path.cwd()),
        counted.groups,
        request.meter_log,
        sysfs_replaced=_sysfs_replaced(meter),
        gpus=meters.gpus,
    )


def resumed(settings: Settings, request: CalibrationRequest, warn: Warn) -> Settings:
    """The journal's settings, with any new limits or log."""
    sensors = settings.sensors
    if request.meter_log and not settings.meter_log:
        raise InputError(f"The journal's runs were measured by {sensors.meter}. Drop --meter-log.")
    rest = replace(request, minutes=None, timeout_s=None, max_other_load=None, meter_log=None)
    if rest not in (
        CalibrationRequest(),
        CalibrationRequest(ops=OpsRequest() if settings.ops else None),
    ):
        warn("With --resume, the workloads, sensors and seed stay those of the journal.")
    load = request.max_other_load
    return replace(
        settings,
        budget_s=60 * request.minutes if request.minutes else settings.budget_s,
        timeout_s=request.timeout_s or settings.timeout_s,
        max_other_load=settings.max_other_load if load is None else load,
        meter_log=request.meter_log or settings.meter_log,
    )


def check_can_go_on(settings: Settings, meters: Meters) -> None:
    """More runs must come from the same machine, counted in the same way."""
    require_same_machine(settings.machine, this_machine(), "The journal")
    sensors, meter = settings.sensors, meters.whole
    if settings.gpus and meters.gpus != settings.gpus:
        raise SensorError(
            f"The journal began on {', '.join(settings.gpus.names)} with driver "
            f"{settings.gpus.driver}. Resume with those, and the same CUDA_VISIBLE_DEVICES."
        )
    if settings.ops and library_versions() != settings.ops.versions:
        began = ", ".join(f"{name} {version}" for name, version in settings.ops.versions.items())
        raise SensorError(f"The journal began with {began}. Resume with those, or start afresh.")
    if meter and (
        set(meter.domains) != set(sensors.covers)
        or _sysfs_replaced(meter) != settings.sysfs_replaced
    ):
        raise SensorError(
            f"The meter is not the one that the journal began with ({sensors.meter}: "
            f"{', '.join(sensors.covers)}). Resume with the same rights and WATTPRINT_SYSFS."
        )
    if sensors.counters:
        events = settings.event_groups[0]
        open_counters(events, backend=sensors.counters, counting=sensors.counting).close()


def make_schedule(settings: Settings, warn: Warn) -> Schedule:
    if settings.ops:
        return ops_schedule(settings, settings.ops)
    host, launch = this_host(), launch_keywords(settings.folder)
    if unknown := set(settings.workloads) - catalogue.BUILT_IN.keys():
        raise InputError(f"This wattprint has no workload {min(unknown)!r}. Upgrade it.")
    workloads = catalogue.spread(
        [catalogue.command_variants(*own, launch, host.cpus) for own in settings.commands.items()]
        + [catalogue.BUILT_IN[name](name, host) for name in settings.workloads],
        host.cpus,
    )
    if large := [v.name for each in workloads for v in each if not catalogue.fits_memory(v, host)]:
        warn(f"Too little memory is free for: {', '.join(large)}.")
    workloads = [kept for each in workloads if (kept := [v for v in each if v.name not in large])]
    return Schedule(
        settings, workloads, catalogue.additivity_pairs([v for each in workloads for v in each])
    )


def check_worth_starting(schedule: Schedule) -> None:
    wanted = schedule.wanted()
    if not wanted:
        raise InputError(
            "There is no run left to make. "
            + (
                "Add sizes with --sizes or --sweep."
                if schedule.settings.ops
                else "Add workloads with --workload, or events with --events."
            )
        )
    if all(variant.workload == IDLE for variant in schedule.forecast()):
        needed_s = (
            schedule.spent_s
            + 3 * schedule.cost_s(catalogue.IDLE_VARIANT)
            + min(schedule.cost_s(slot.variant) for slot in wanted)
        )
        raise InputError(
            f"{schedule.settings.budget_s:g} s are too few for the idle runs and one workload. "
            f"Give at least --minutes {math.ceil(needed_s / 6) / 10:g}."
        )


def _sysfs_replaced(meter: Meter | None) -> bool:
    return meter is not None and meter.name != NVML and bool(os.environ.get("WATTPRINT_SYSFS"))


def _counted(request: CalibrationRequest, warn: Warn) -> CounterConfig:
    if request.counters == "none":
        if request.events:
            raise InputError("--events needs counters. Drop it, or drop --counters none.")
        return CounterConfig()
    backend = request.counters or "auto"
    try:
        return choose_counters(backend, request.events, request.user_only)
    except SensorError as error:
        if backend != "auto" or {name.lower() for name in request.events} - {"all"}:
            raise
        cause = str(error).splitlines()[0]
        warn(f"{cause} The profile will use time alone; `collector doctor` has the fix.")
        return CounterConfig()


def _log_interval_s(source: MeterLog, warn: Warn) -> float:
    """Reading the log now finds a wrong column before the runs, not after them."""
    with as_invoker():
        path = Path(source.path)
        if not path.exists() or not path.stat().st_size:
            warn(f"{path} has no samples yet. It must have them by the end, or by a --resume.")
            return 1.0
        log = read_power_log(source, time.time())
    if log.times_s and abs(age_s := time.time() - log.times_s[-1]) > 120:
        warn(
            f"The last sample in {path} is {abs(age_s) / 60:,.0f} min "
            f"{'old' if age_s > 0 else 'ahead'}. Check that the logger runs, and its time zone."
        )
    return log.interval_s or 1.0
