"""A job's part of what the meters read, which takes the place of the profile's figure."""

from typing import Any

from wattprint.tracking.gpu_attribution import gpu_figure
from wattprint.tracking.idle_power import IdlePowerCache
from wattprint.tracking.interval import MIN_INTERVAL_S, Domains, IntervalEnergy, keyed
from wattprint.tracking.probe import Usage
from wattprint_core.domains import boundary
from wattprint_core.estimate import DomainEstimate
from wattprint_core.machine import Machine
from wattprint_core.notice import Notice
from wattprint_core.record import replace
from wattprint_models.choose_profile import ProfileMatch
from wattprint_models.meter_share import is_quiet, job_share_of_reading
from wattprint_models.reconcile import best_of, disagreement, disagreement_notices
from wattprint_sensors.meters.meter import GpuMeter, Meter

GAP_WIDENING = 2.0
ALONE = 0.98
"""A job that was given this much of the meter's reading had the machine to itself."""
_GAP = Notice(
    "meter_gap",
    "The meter stopped for part of this job. That part is scaled from the rest, "
    "with a wider interval.",
)
_SHARED = Notice(
    "machine_shared",
    "The job did not have the machine to itself, so this is its part of the "
    "meter's reading: its share of idle, and the rest by CPU time.",
)


class MeterAttribution:
    """The attribution of a meter of the processor or machine, a meter of the GPUs, or both."""

    def __init__(
        self, machine: Machine, match: ProfileMatch, meter: Meter | None, gpu: GpuMeter | None
    ) -> None:
        self.gpu = gpu
        self._cpus = machine.logical_cpus or match.host_cpus
        self.idle = IdlePowerCache(match, self._cpus) if meter else None
        self._domains = boundary(name for some in (meter, gpu) if some for name in some.domains)

    def apply(
        self, interval: IntervalEnergy, cpus: float, before: IntervalEnergy | None
    ) -> IntervalEnergy:
        """Return a modelled interval with the best figure for each domain."""
        usage, modelled = interval.usage, dict(interval.modelled)
        share = min(cpus / self._cpus, 1.0)
        measured = self._measured(usage, share)
        share = share if measured else interval.share
        notices: list[Notice] = []
        if self.gpu:
            # A model of the CPU's load knows nothing of the GPUs' work, so they come on top of it.
            if "system" in modelled and "system" not in measured:
                modelled["host"] = modelled.pop("system")
            if "gpu" in usage.meter_j:
                measured["gpu"], notices = gpu_figure(self.gpu, usage)
        if before and (bridged := _bridged(before, modelled, measured)):
            measured |= bridged
            notices = [*notices, _GAP]
        domains = best_of(measured, modelled) if measured else modelled
        if any(part is domains.get(name) for name, part in modelled.items()):
            notices = [*notices, *interval.notices.values()]
        return IntervalEnergy(usage, domains, modelled, interval.match, share, keyed(notices))

    def awaits_first_reading(self, whole: IntervalEnergy) -> bool:
        return self.idle is not None and not whole.usage.meter_j.keys() - {"gpu"}

    def findings(self, whole: IntervalEnergy) -> tuple[dict[str, Any], list[Notice]]:
        """Return the fields of a result that only meters fill, and the warnings about them."""
        fields: dict[str, Any] = {}
        meter_j = whole.usage.meter_j
        notices = [_stalled(name) for name in self._domains if name not in meter_j]
        if read := [name for name in boundary(whole.domains) if name in meter_j]:
            machine_j = fields["machine_j"] = sum(meter_j[name] for name in read)
            is_part = sum(whole.domains[name].energy_j for name in read) < ALONE * machine_j
            fields["alone"] = not is_part and ("gpu_shared", "") not in whole.notices
            if is_part:
                notices.append(_SHARED)
        if meter_j and not whole.match.is_prior:
            measured = {name: whole.domains[name] for name in meter_j}
            fields["disagreement"] = disagreement(measured, whole.modelled)
            if whole.usage.inputs["wall_s"] >= MIN_INTERVAL_S:
                notices += disagreement_notices(whole.match.profile.name, measured, whole.modelled)
        return fields, notices

    def _measured(self, usage: Usage, share: float) -> dict[str, DomainEstimate]:
        if self.idle is None:
            return {}
        wall_s, cpu_s = usage.inputs["wall_s"], usage.inputs["cpu_s"]
        other_s = usage.busy_s - cpu_s
        if is_quiet(other_s, wall_s, self._cpus, cpu_s):
            other_s = 0.0
        return {
            name: job_share_of_reading(
                reading_j, wall_s, cpu_s, other_s, share, self.idle.power(name, usage, learn=True)
            )
            for name, reading_j in usage.meter_j.items()
            if name != "gpu"
        }


def _bridged(before: IntervalEnergy, modelled: Domains, measured: Domains) -> Domains:
    """Return the domains that the meter read earlier but not now, in the model's proportion."""
    now_j, then_j = (
        sum(parts[name].energy_j for name in boundary(parts))
        for parts in (modelled, before.modelled)
    )
    basis = next(iter(modelled.values())).basis
    return {
        name: replace(before.domains[name].scaled(now_j / then_j, GAP_WIDENING), basis=basis)
        for name in before.usage.meter_j.keys() - measured.keys()
        if then_j
    }


def _stalled(domain: str) -> Notice:
    outcome = "the figure leaves it out" if domain == "gpu" else "a model stands in"
    return Notice(
        "meter_stalled", f"The {domain} meter did not advance in this window, so {outcome}."
    )
