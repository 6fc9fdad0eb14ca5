"""One interval's usage becomes joules, from the best source for each domain."""

from dataclasses import replace

from wattprint.tracking.context import TrackingContext, conditions, is_usable
from wattprint.tracking.gpu_attribution import gpu_figure
from wattprint.tracking.idle_power import IdlePowerCache
from wattprint.tracking.interval import Domains, IntervalEnergy
from wattprint.tracking.probe import Usage
from wattprint_core.domains import boundary
from wattprint_core.estimate import DomainEstimate
from wattprint_core.notice import Notice
from wattprint_core.plausibility import impossibility
from wattprint_models.choose_profile import ProfileMatch
from wattprint_models.meter_share import is_quiet, job_share_of_reading
from wattprint_models.profiles.apply import apply_models
from wattprint_models.reconcile import best_of

GAP_WIDENING = 2.0
_MIN_CLOCK_HZ = 1e7
"""Fewer cycles than this in a CPU second mean that the counters missed the job."""


def attribute_energy(
    setup: TrackingContext, usage: Usage, allowed_cpus: float, before: IntervalEnergy | None
) -> IntervalEnergy:
    """`before` is the window's charge so far, which bridges a gap in a sensor's readings."""
    choice, inputs = _model_and_inputs(setup, usage.inputs, before)
    # Threads and children may each be pinned elsewhere: a job holds at least what it used.
    cpus = allowed_cpus
    if inputs["wall_s"] > 0.2:
        cpus = max(cpus, inputs["cpu_s"] / inputs["wall_s"] / 1.05)
    share = min(cpus / choice.host_cpus, 1.0)
    parts, about_model = apply_models(choice.profile, inputs, share)
    modelled = {name: _as_chosen(part, choice) for name, part in parts.items()}
    notices: list[Notice] = []
    measured: dict[str, DomainEstimate] = {}
    if setup.idle:
        metered_share = min(cpus / (setup.machine.logical_cpus or choice.host_cpus), 1.0)
        measured = _measured(setup, setup.idle, usage, metered_share)
        share = metered_share if measured else share
    if setup.gpu:
        # A model of the CPU's load knows nothing of the GPUs' work, so they come on top of it.
        if "system" in modelled and "system" not in measured:
            modelled["host"] = modelled.pop("system")
        if "gpu" in usage.meter_j:
            measured["gpu"], about_gpu = gpu_figure(setup.gpu, usage.meter_j["gpu"])
            notices += about_gpu
    if before and (bridged := _bridged(before, modelled, measured)):
        measured |= bridged
        notices.append(
            Notice(
                "meter_gap",
                "The meter stopped for part of this job. That part is scaled from the rest, "
                "with a wider interval.",
            )
        )
    domains = best_of(measured, modelled) if measured else modelled
    if about_model and any(part is domains.get(name) for name, part in modelled.items()):
        notices += about_model
    return IntervalEnergy(
        usage, domains, modelled, choice, share, {(n.code, n.subject): n for n in notices}
    )


def _model_and_inputs(
    setup: TrackingContext, read: dict[str, float], before: IntervalEnergy | None
) -> tuple[ProfileMatch, dict[str, float]]:
    """A window keeps to one profile, since two may differ in their boundaries."""
    inputs = dict(read)
    if len(inputs) > 2 and not _counts_are_credible(inputs):
        inputs = {name: inputs[name] for name in ("wall_s", "cpu_s")}
    if counted := setup.counted:
        inputs |= conditions(counted.profile)
        if before is None and is_usable(counted.profile, inputs):
            return counted, inputs
        if before and before.choice is counted:  # counts that are missing now go by CPU time
            earlier = before.usage.inputs
            ratio = inputs["cpu_s"] / (earlier["cpu_s"] or 1.0)
            return counted, {name: count * ratio for name, count in earlier.items()} | inputs
    return setup.choice, inputs | conditions(setup.choice.profile)


def _as_chosen(part: DomainEstimate, choice: ProfileMatch) -> DomainEstimate:
    return replace(
        part.with_energy(part.widened(choice.interval_widening)),
        basis=choice.basis,
        held_out_error=part.held_out_error if choice.error_measured else None,
    )


def _counts_are_credible(inputs: dict[str, float]) -> bool:
    too_few = inputs.get("cycles", float("inf")) < _MIN_CLOCK_HZ * (inputs["cpu_s"] - 0.02)
    return not too_few and not impossibility(inputs)


def _measured(
    setup: TrackingContext, memory: IdlePowerCache, usage: Usage, share: float
) -> dict[str, DomainEstimate]:
    wall_s, cpu_s = usage.inputs["wall_s"], usage.inputs["cpu_s"]
    logical_cpus = setup.machine.logical_cpus or setup.choice.host_cpus
    other_s = usage.busy_s - cpu_s
    if is_quiet(other_s, wall_s, logical_cpus, cpu_s):
        other_s = 0.0
    load = min(max(usage.busy_s, cpu_s) / wall_s / logical_cpus, 1.0)
    return {
        name: job_share_of_reading(
            reading_j,
            wall_s,
            cpu_s,
            other_s,
            share,
            memory.idle(name, load, reading_j / wall_s, wall_s),
        )
        for name, reading_j in usage.meter_j.items()
        if name != "gpu"
    }


def _bridged(before: IntervalEnergy, modelled: Domains, measured: Domains) -> Domains:
    """Domains that the meter read earlier but not now, in the model's proportion."""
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
