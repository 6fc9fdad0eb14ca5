"""The fields of a result that say which hardware its figure is of."""

from collections.abc import Iterable
from typing import Any

from wattprint.tracking.context import TrackingContext
from wattprint.tracking.interval import IntervalEnergy
from wattprint_core.domains import boundary
from wattprint_sensors.usage.process_identity import digest, host_digest


def hardware_fields(context: TrackingContext, whole: IntervalEnergy) -> dict[str, Any]:
    """Return what each summed domain covers, by its meter or profile, and the job's devices."""
    meter, covers = context.probe.meter, {}
    for name in boundary(whole.domains):
        read = meter.covers.get(name) if meter and name in whole.usage.meter_j else None
        if text := read or whole.match.profile.covers(name):
            covers[name] = text
    cpus = context.probe.source.cpu_ids()
    mask = cpu_mask(cpus) if len(cpus) < (context.machine.logical_cpus or 0) else None
    quota_cpus, quota_group = context.probe.source.quota() or (None, None)
    return {
        "covers": covers,
        "gpus": gpu_digests(context),
        "cpu_mask": mask,
        "quota_cpus": quota_cpus,
        "quota_group": quota_group,
    }


def cpu_mask(cpus: Iterable[int]) -> str:
    return f"{sum(1 << cpu for cpu in cpus):x}"


def gpu_digests(context: TrackingContext) -> tuple[str, ...]:
    """Return a digest for each board that the job sees, which tells boards apart on one host."""
    uuids = context.meters.gpu.uuids if context.meters and context.meters.gpu else ()
    return tuple(digest(host_digest() + (uuid or str(n))) for n, uuid in enumerate(uuids))
