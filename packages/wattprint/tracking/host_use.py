"""What a rank notes about its host, so that a report can merge it with the others there."""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from wattprint.tracking.context import TrackingContext, conditions
from wattprint.tracking.interval import IntervalEnergy
from wattprint_core.domains import boundary
from wattprint_core.formats.tracked_result import DistributedJob, HostUse, UsageSample
from wattprint_models.profiles.apply import charged_inputs
from wattprint_sensors.usage.cpu_limits import quota_cpus, slurm_cpus
from wattprint_sensors.usage.process_identity import digest, host_digest, lineage

MAX_MARKS = 64


def own_cpu_ids() -> Collection[int]:
    """Empty where the system does not tell."""
    return os.sched_getaffinity(os.getpid()) if hasattr(os, "sched_getaffinity") else ()


class RankRecorder:
    """One window's part in a job."""

    def __init__(
        self,
        job: DistributedJob,
        cpu_ids: Callable[[], Collection[int]] = own_cpu_ids,
        reserved_cpus: float | None = None,
    ) -> None:
        """`reserved_cpus` is what a scheduler has set aside for this process alone."""
        self.job, self._cpu_ids, self._reserved_cpus = job, cpu_ids, reserved_cpus
        self._marks: list[UsageSample] = []
        self._intervals, self._stride = 0, 1

    def note(self, so_far: IntervalEnergy) -> None:
        """A long window keeps every second mark, then every fourth, and so on."""
        self._intervals += 1
        if not self._intervals % self._stride:
            self._marks.append(_mark(so_far))
        if len(self._marks) == MAX_MARKS:
            self._marks, self._stride = self._marks[1::2], 2 * self._stride

    def host_use(self, setup: TrackingContext, whole: IntervalEnergy) -> HostUse:
        cpu_ids = self._cpu_ids() or own_cpu_ids() or range(os.cpu_count() or 1)
        quota, group = _quota(os.getpid(), self._reserved_cpus)
        uuids = setup.gpu.uuids if setup.gpu else ()
        summed = boundary(whole.domains)
        return HostUse(
            cpu_mask=f"{sum(1 << cpu for cpu in cpu_ids):x}",
            quota_cpus=quota,
            quota_group=group,
            gpus=tuple(digest(host_digest() + (uuid or str(n))) for n, uuid in enumerate(uuids)),
            idle_w=_idle_w(setup, whole, summed),
            bends={name: bends for name in summed if (bends := _bends(whole, name))},
            marks=(*self._marks, _mark(whole)),
        )


def _mark(charge: IntervalEnergy) -> UsageSample:
    inputs, meter_j, busy_s = charge.usage
    read_j = {name: round(meter_j[name], 6) for name in boundary(charge.domains) if name in meter_j}
    return UsageSample(
        round(inputs["wall_s"], 6), round(inputs["cpu_s"], 6), round(busy_s, 6), read_j
    )


@cache
def _quota(pid: int, reserved_cpus: float | None) -> tuple[float | None, str | None]:
    """The tightest limit other than affinity, and a name for the processes that share it."""
    limits = [(reserved_cpus, f"{lineage(pid)[0]} {pid}")] if reserved_cpus else []
    if cpus := quota_cpus():
        with suppress(OSError):  # each container sees its own cgroup as the root
            limits.append((cpus, lineage(pid)[0] + repr(Path("/proc/self/cgroup").read_bytes())))
    if cpus := slurm_cpus(os.environ):
        task = [os.environ.get(f"SLURM_{name}") for name in ("JOB_ID", "STEP_ID", "PROCID")]
        limits.append((cpus, repr(task)))
    if not limits:
        return None, None
    cpus, group = min(limits)
    return float(cpus), digest(host_digest() + group)


def _idle_w(
    setup: TrackingContext, whole: IntervalEnergy, summed: Collection[str]
) -> dict[str, tuple[float, float, float]]:
    if setup.idle is None:
        return {}
    inputs, meter_j, busy_s = whole.usage
    logical_cpus = setup.machine.logical_cpus or whole.choice.host_cpus
    load = min(max(busy_s, inputs["cpu_s"]) / inputs["wall_s"] / logical_cpus, 1.0)
    return {
        # An interval of no length teaches the memory nothing.
        name: setup.idle.idle(name, load, meter_j[name] / inputs["wall_s"], wall_s=0).watts
        for name in summed
        if name != "gpu" and whole.domains[name].basis == "measured"
    }


def _bends(whole: IntervalEnergy, name: str) -> tuple[tuple[float, float], ...]:
    profile = whole.choice.profile
    domain = profile.domains.get(name) or profile.domains.get("system" if name == "host" else name)
    model = domain.linear_models.get(whole.domains[name].model or "") if domain else None
    if model is None:
        return ()
    second = charged_inputs(profile, {"cpu_s": 1.0, **conditions(profile)})
    return tuple(
        (term.cap_per_s, coefficient * uncapped.value(second))
        for term, coefficient in model.terms
        if term.feature == "cpu_s" and term.cap_per_s is not None
        if (uncapped := replace(term, cap_per_s=None)).inputs <= second.keys()
    )
