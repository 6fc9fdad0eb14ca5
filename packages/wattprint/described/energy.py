"""A described job's energy, by the models that tracking uses. What is not known widens it."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from wattprint.described.description import Description
from wattprint.described.hosts import JobHost, job_host
from wattprint.described.unknowns import ASSUMED_CPU_UTIL, unknowns
from wattprint_core.domains import as_host
from wattprint_core.energy import Energy
from wattprint_core.estimate import DomainEstimate, Domains, Estimate, boundary_j, total
from wattprint_core.notice import Notice
from wattprint_models.choose_profile import ProfileMatch, choose_profile
from wattprint_models.prior.constants import constants
from wattprint_models.prior.gpu import gpu_energy
from wattprint_models.prior.prior import COVERS
from wattprint_models.whole_machine import completed

_NEGLIGIBLE = 0.15
"""A fact that could move a figure by less than this is well within its interval already."""


class JobEnergy(NamedTuple):
    """The estimate of a described job, with the host and the model that it came from."""

    estimate: Estimate
    host: JobHost
    match: ProfileMatch


def job_energy(
    job: Description,
    boards: DomainEstimate | None = None,
    time_factor: float = 1.0,
    *,
    measured: Domains | None = None,
    choose: Callable[..., ProfileMatch] = choose_profile,
) -> JobEnergy:
    """Estimate a job. `boards` is the energy of one machine's GPUs, if a better model gave it.

    `time_factor` is that of the duration's interval, if the duration is itself an estimate.
    `measured` is what a meter read of one machine's processors and memory. A caller with many jobs
    gives a cached `choose_profile` as `choose`, since choosing takes most of the time.
    """
    host = job_host(job)
    match = choose(host.machine, host=job.host)
    inputs, share = _usage(job, host, match)
    best, prior, notices = match.energies(inputs, share)
    of_time = [(math.log(time_factor),) * 2] if time_factor > 1 else []
    if margins := [*_margins(job, best, choose), *of_time]:
        below, above = (math.hypot(*side) for side in zip(*margins, strict=True))
        best, prior = _widened(best, below, above), _widened(prior, below, above)
    best, limit_j = measured or best, None
    if job.gpu or (job.instance and job.instance.accelerator):
        best = as_host(best)
        limit_j = job.gpu.tdp_w * job.gpus * job.wall_s if job.gpu else 0.0
    if job.gpu:
        boards = boards or gpu_energy(job.gpu, job.gpus, job.wall_s, job.gpu_util, constants())
        best = {**best, "gpu": boards}
    domains = completed(match, best, prior, limit_j)
    estimate = total(
        {name: part.scaled(job.count) for name, part in domains.items()},
        inputs={**inputs, "cpu_s": inputs["cpu_s"] * job.count},
        share=share * job.count,
        profile=match.profile.name,
        notices=(*match.notices, *notices, *_left_out(job)),
    )
    return JobEnergy(estimate, host, match)


def covered(boundary: Iterable[str], match: ProfileMatch) -> dict[str, str]:
    """Return what each domain of a boundary covers, in the words of the model."""
    covers = {name: match.profile.covers(name) or COVERS.get(name) for name in boundary}
    return {name: text for name, text in covers.items() if text}


def _usage(job: Description, host: JobHost, match: ProfileMatch) -> tuple[dict[str, float], float]:
    """Return what tracking would have recorded of the job on one machine, and its share of that."""
    busy = ASSUMED_CPU_UTIL if job.cpu_util is None else job.cpu_util
    inputs = {"wall_s": job.wall_s, "cpu_s": busy * host.cpus * job.wall_s}
    return inputs, min(host.cpus / match.host_cpus, 1.0)


def _margins(
    job: Description, assumed: Domains, choose: Callable[..., ProfileMatch]
) -> Iterator[tuple[float, float]]:
    """Yield how far each unknown fact could move the host's figure down and up, as logarithms."""

    def moved(other: Description) -> float:
        host = job_host(other)
        match = choose(host.machine, host=other.host)
        domains = match.energies(*_usage(other, host, match))[0]
        return math.log(boundary_j(domains) / boundary_j(assumed))

    for fact in unknowns(job):
        moves = [*map(moved, fact.others), -math.log(fact.factor), math.log(fact.factor)]
        if max(map(abs, moves)) > _NEGLIGIBLE:
            yield -min(moves), max(moves)


def _widened(domains: Domains, below: float, above: float) -> dict[str, DomainEstimate]:
    """Add margins in quadrature. Nobody has measured how often the result holds."""

    def widened(part: DomainEstimate) -> DomainEstimate:
        energy_j = part.energy_j
        if not energy_j:
            return part
        low_j = energy_j / math.exp(math.hypot(math.log(energy_j / part.low_j), below))
        high_j = energy_j * math.exp(math.hypot(math.log(part.high_j / energy_j), above))
        return replace(part.with_energy(Energy(energy_j, low_j, high_j)), held_out_error=None)

    return {name: widened(part) for name, part in domains.items()}


def _left_out(job: Description) -> Iterator[Notice]:
    if job.instance and job.instance.accelerator:
        text = (
            f"The figure leaves out the {job.instance.accelerator} accelerators of "
            f"{job.instance.name}, whose power is not known."
        )
        yield Notice("accelerator_left_out", text)
