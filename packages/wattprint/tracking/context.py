"""The best that this machine offers for tracking: its meter, counters, and profile or prior."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from wattprint.tracking.idle_power import IdlePowerCache
from wattprint.tracking.probe import Probe
from wattprint_core.domains import boundary
from wattprint_core.errors import InputError, SensorError
from wattprint_core.files import home
from wattprint_core.machine import Machine
from wattprint_core.notice import Notice
from wattprint_models.choose_profile import ProfileMatch, choose_profile
from wattprint_models.profiles.apply import best_model
from wattprint_models.profiles.profile import Profile
from wattprint_models.profiles.registry import find_profile
from wattprint_sensors.availability import NoGpu
from wattprint_sensors.counters.backends import Counters, open_counters
from wattprint_sensors.identity import this_machine
from wattprint_sensors.meters.backends import combined, open_gpu_meter, open_meter
from wattprint_sensors.meters.meter import GpuMeter, Meter
from wattprint_sensors.usage.process_identity import host_digest
from wattprint_sensors.usage.process_tree import CpuClock, has_running_children

_TIMES = {"wall_s": 1.0, "cpu_s": 1.0}
_machine = cache(this_machine)


@dataclass(frozen=True)
class TrackingContext:
    machine: Machine
    choice: ProfileMatch
    """What needs only wall and CPU time. It uses counters too, if it can."""
    counted: ProfileMatch | None
    """A better one that cannot do without counters."""
    probe: Probe
    idle: IdlePowerCache | None
    """Beside a meter of the processor or the machine."""
    gpu: GpuMeter | None
    notices: tuple[Notice, ...]


def open_context(
    profile: str | None,
    host_cpus: int | None,
    *,
    launched: bool,
    skip_threads: Collection[int] = (),
) -> TrackingContext:
    """`launched`: the job is the commands that this thread starts, and not this process."""
    if host_cpus is not None and (not isinstance(host_cpus, int) or host_cpus < 1):
        raise InputError(f"host_cpus is {host_cpus!r}. Give the host's count of logical CPUs.")
    machine, forced = _machine(), find_profile(profile) if profile else None
    choice = choose_profile(machine, profile=forced, host_cpus=host_cpus)
    wanted, counted = choice.matched, choice.counted
    meter: Meter | None = None
    with suppress(SensorError):
        meter = open_meter()
    counters = None
    # Counters reach only the children that start after them.
    if (meter or wanted) and (launched or not has_running_children()):
        counters = _open_counters(wanted, bool(meter), launched, skip_threads)
    idle = (
        IdlePowerCache(home() / "cache" / f"idle-{host_digest()}.json", choice) if meter else None
    )
    gpu, notices = _open_gpu()
    meter = combined(meter, gpu) if meter and gpu else meter or gpu
    probe = Probe(CpuClock(children_only=launched), counters, meter)
    at_hand = _TIMES | dict.fromkeys(counters.events if counters else (), 1.0)
    if counted and not is_usable(counted.profile, at_hand | conditions(counted.profile)):
        counted = None
    return TrackingContext(machine, choice, counted, probe, idle, gpu, notices)


def _open_gpu() -> tuple[GpuMeter | None, tuple[Notice, ...]]:
    try:
        return open_gpu_meter(), ()
    except NoGpu:
        return None, ()
    except SensorError as error:
        return None, (Notice("gpu_left_out", f"The figure leaves out this machine's GPU. {error}"),)


def is_usable(profile: Profile, inputs: Mapping[str, float]) -> bool:
    return bool(best_model(profile.domains[boundary(profile.domains)[0]].models, inputs))


def conditions(profile: Profile) -> dict[str, float]:
    """The clock, for a profile that spans several."""
    if not profile.voltages:
        return {}
    from wattprint_sensors.conditions import frequency_hz

    return {"frequency_hz": hertz} if (hertz := frequency_hz()) else {}


def context_key(profile: str | None, host_cpus: int | None) -> tuple[object, ...]:
    """Windows with the same key share their sensors."""
    variables = ("WATTPRINT_SYSFS", "WATTPRINT_HOME", "CUDA_VISIBLE_DEVICES")
    return profile, host_cpus, *map(os.environ.get, variables)


def _open_counters(
    profile: Profile | None, metered: bool, launched: bool, skip_threads: Collection[int]
) -> Counters | None:
    """Those that the profile's models take. A metered run can serve as calibration later."""
    events = {"instructions", "cycles"} if metered else set()
    for domain in profile.domains.values() if profile else ():
        for model in domain.models.values():
            events |= model.inputs - {*_TIMES, "frequency_hz"}
    if not events:
        return None
    try:
        return open_counters(
            sorted(events),
            scope="launched" if launched else "process",
            counting=profile.counting if profile else None,
            skip_threads=skip_threads,
        )
    except SensorError:
        return None
