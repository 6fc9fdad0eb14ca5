"""From the user's options to settings that this machine can meet, before any time is spent."""

import math
import os
import secrets
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from wattprint_collector.account import as_invoker, launch_keywords
from wattprint_collector.equipment import Counted, choose_counters, this_host
from wattprint_collector.meter_log import read_power_log
from wattprint_collector.schedule import Schedule
from wattprint_collector.settings import Earlier, MeterLog, Request, Settings
from wattprint_collector.workloads import catalogue
from wattprint_core.bundle import Sensors
from wattprint_core.envelope import read_bundle
from wattprint_core.errors import InputError, SensorError
from wattprint_core.machine import Machine
from wattprint_core.run import FLAG, IDLE, VARIANT
from wattprint_sensors.allowance import allowed_cpus
from wattprint_sensors.counters import open_counters
from wattprint_sensors.identity import this_machine
from wattprint_sensors.meters import Meter, open_meter

LOG_METER, LOG_DOMAIN = "log", "system"
DEFAULT_MINUTES = 10.0

Warn = Callable[[str], None]


def find_meter(backend: str | None) -> Meter:
    try:
        return open_meter(backend or "auto")
    except SensorError as error:
        raise SensorError(
            f"{error}\n\nEnergy is never made up, so there is nothing to calibrate against. "
            "Fix one of the above (`collector doctor` says more), "
            "or join an external meter with --meter-log."
        ) from None


def new_settings(request: Request, meter: Meter | None, warn: Warn) -> Settings:
    workloads = catalogue.choose(request.only, request.skip, request.commands)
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
    if allowed.cpus < cpus:
        warn(
            f"This process may use {allowed.cpus:g} of {cpus} CPUs ({allowed.limited_by} limit), "
            "so the profile will not have seen the machine at full load."
        )
    budget_s = 60 * (request.minutes or DEFAULT_MINUTES)
    run_s = min(max(budget_s / 240, 1), 4)
    if request.meter_log:
        run_s = max(run_s, 5 * _log_interval_s(request.meter_log, warn))
    return Settings(
        replace(machine, name=request.machine or machine.name),
        sensors,
        budget_s,
        request.run_s or run_s,
        request.timeout_s or min(max(budget_s / 5, 30), 600),
        max(0.2, cpus / 100) if request.max_other_load is None else request.max_other_load,
        secrets.randbelow(10**6) if request.seed is None else request.seed,
        workloads,
        request.commands,
        str(Path.cwd()),
        counted.groups,
        request.meter_log,
        sysfs_replaced=_sysfs_replaced(meter),
        earlier=_earlier(request.after, machine, sensors, counted),
    )


def resumed(settings: Settings, request: Request, warn: Warn) -> Settings:
    """The journal's settings, with any new limits or log."""
    sensors = settings.sensors
    if request.meter_log and not settings.meter_log:
        raise InputError(f"The journal's runs were measured by {sensors.meter}. Drop --meter-log.")
    rest = replace(request, minutes=None, timeout_s=None, max_other_load=None, meter_log=None)
    if rest != Request():
        warn("With --resume, the workloads, sensors and seed stay those of the journal.")
    load = request.max_other_load
    return replace(
        settings,
        budget_s=60 * request.minutes if request.minutes else settings.budget_s,
        timeout_s=request.timeout_s or settings.timeout_s,
        max_other_load=settings.max_other_load if load is None else load,
        meter_log=request.meter_log or settings.meter_log,
    )


def check_can_go_on(settings: Settings, meter: Meter | None) -> None:
    """More runs must come from the same machine, counted in the same way."""
    _require_same_machine(settings.machine, this_machine(), "The journal")
    sensors = settings.sensors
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
    host, launch = this_host(), launch_keywords(settings.folder)
    if unknown := set(settings.workloads) - catalogue.BUILT_IN.keys():
        raise InputError(f"This wattprint has no workload {min(unknown)!r}. Upgrade it.")
    workloads = catalogue.spread(
        [catalogue.own_variants(*own, launch, host.cpus) for own in settings.commands.items()]
        + [catalogue.BUILT_IN[name](name, host) for name in settings.workloads],
        host.cpus,
    )
    if large := [v.name for each in workloads for v in each if not catalogue.fits(v, host)]:
        warn(f"Too little memory is free for: {', '.join(large)}.")
    workloads = [kept for each in workloads if (kept := [v for v in each if v.name not in large])]
    return Schedule(settings, workloads, catalogue.pairs([v for each in workloads for v in each]))


def check_worth_starting(schedule: Schedule) -> None:
    wanted = schedule.wanted()
    if not wanted:
        raise InputError(
            "There is no run left to make. Add workloads with --workload, or events with --events."
        )
    if all(variant.workload == IDLE for variant in schedule.forecast()):
        needed_s = 3 * schedule.cost_s(catalogue.IDLE_VARIANT) + min(
            schedule.cost_s(slot.variant) for slot in wanted
        )
        raise InputError(
            f"{schedule.settings.budget_s:g} s are too few for the idle runs and one workload. "
            f"Give at least --minutes {math.ceil(needed_s / 6) / 10:g}."
        )


def _sysfs_replaced(meter: Meter | None) -> bool:
    return meter is not None and bool(os.environ.get("WATTPRINT_SYSFS"))


def _counted(request: Request, warn: Warn) -> Counted:
    if request.counters == "none":
        if request.events:
            raise InputError("--events needs counters. Drop it, or drop --counters none.")
        return Counted()
    backend = request.counters or "auto"
    try:
        return choose_counters(backend, request.events, request.user_only)
    except SensorError as error:
        if backend != "auto" or {name.lower() for name in request.events} - {"all"}:
            raise
        cause = str(error).splitlines()[0]
        warn(f"{cause} The profile will use time alone; `collector doctor` has the fix.")
        return Counted()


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


def _require_same_machine(theirs: Machine, ours: Machine, what: str) -> None:
    if (theirs.cpu_model, theirs.logical_cpus) != (ours.cpu_model, ours.logical_cpus):
        raise InputError(
            f"{what} is of another machine ({theirs.cpu_model or theirs.name}, "
            f"{theirs.logical_cpus or 'unknown'} CPUs). Start afresh for this one."
        )


def _earlier(
    paths: Sequence[Path], machine: Machine, sensors: Sensors, counted: Counted
) -> Earlier:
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
        _require_same_machine(bundle.machine, machine, str(path))
        if counting and sensors.counting and counting != sensors.counting:
            fix = (
                "Pass --user-only."
                if counting == "user"
                else "Run under sudo, without --user-only."
            )
            raise InputError(f"{path} counted {counting} mode, and this {sensors.counting}. {fix}")
        steps |= bundle.plan.get("steps", {})
        same_events = bundle.plan.get("event_groups") == [list(group) for group in counted.groups]
        if same_events and set(bundle.sensors.covers) == set(sensors.covers):
            tight += bundle.plan.get("tight_pairs", ())
            repeats.update(
                run.tags[VARIANT]
                for run in bundle.runs
                if run.workload != IDLE and VARIANT in run.tags and FLAG not in run.tags
            )
    return Earlier(tuple(digests), dict(repeats), steps, tuple(tight))
