"""An attempt's result: what its nodes' meters read where that is its own, and else the model's."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, reduce

from wattprint.described.energy import JobEnergy, covered, job_energy
from wattprint.importers.rows import ExportedUsage
from wattprint.importers.slurm.attempt import Attempt
from wattprint.importers.slurm.nodes import SlurmHardware
from wattprint.importers.slurm.parts import JobPart, NodeCounts, at_the_wall, divide
from wattprint_core.domains import as_host
from wattprint_core.energy import Energy
from wattprint_core.estimate import DomainEstimate, Domains, total
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.notice import Notice, warning_fields
from wattprint_core.readings import LIMIT_FACTOR
from wattprint_models.choose_profile import choose_profile

_CHIPS = ("package", "dram")
_COVERS = {
    "system": "the whole node with any GPUs, as Slurm's energy plugin read it",
    "package": "the CPU packages' part of what Slurm read from RAPL",
    "dram": "the memory's part of what Slurm read from RAPL",
}
_IMPLAUSIBLE = Notice(
    "reading_implausible",
    "Slurm's energy for some jobs is far from what their nodes can draw, so the model's is used. "
    "If that is so for many, check the nodes' hardware and their meter.",
)
_BOUNDARY_ASSUMED = Notice(
    "meter_boundary_assumed",
    "Slurm's energy is taken to be that of whole nodes, as IPMI reads it, and its interval is "
    'wider. Say what the plugin reads with meter = "node" or "rapl" in the nodes file.',
)
_SIZE_UNKNOWN = Notice(
    "node_size_unknown",
    "Slurm has an energy for some jobs, which is theirs only if they held whole nodes. To use it, "
    "give the nodes' threads.",
)


class AttemptPricer:
    """Makes the results of one export's attempts."""

    def __init__(self, hardware: SlurmHardware) -> None:
        self._hardware, self._choose = hardware, cache(choose_profile)

    def result(self, attempt: Attempt, counts: NodeCounts, usage: ExportedUsage) -> TrackedResult:
        """Raises `InputError` if the hardware that is described does not fit the attempt."""
        parts, of_use = divide(attempt, counts, self._hardware)
        if all(node.description.cpu_util is not None for node in counts):
            of_use = [notice for notice in of_use if notice.code != "cpu_use_unknown"]
        found = [job_energy(part.job, choose=self._choose) for part in parts]
        measured, of_meter = self._measured(attempt, counts, parts)
        notices = [*of_meter]
        if not measured or any(part.basis != "measured" for part in measured.values()):
            notices += (notice for each in found for notice in each.estimate.notices)
        notices += [] if measured else of_use
        estimate = total(
            measured or _summed(parts, found),
            inputs=_inputs(attempt),
            share=sum(
                f.estimate.share * (p.weight or 1) for p, f in zip(parts, found, strict=True)
            ),
            profile=found[0].estimate.profile,
        )
        match = found[0].match
        read = {n: _COVERS[n] for n in estimate.boundary if estimate.domains[n].basis == "measured"}
        return TrackedResult(
            *vars(estimate.with_fields(warning_fields(notices))).values(),
            id=usage.id,
            label=usage.label,
            status=usage.status,
            started_unix_s=usage.started_unix_s,
            ended_unix_s=usage.ended_unix_s,
            machine=found[0].host.machine,
            host_cpus=match.host_cpus,
            node=usage.id,
            pid=0,
            covers=covered(estimate.boundary, match) | read,
            host_watts=match.host_watts,
            origin=usage.origin,
            hardware=_hardware_text(counts, parts),
            tags=usage.tags,
        )

    def _measured(
        self, attempt: Attempt, counts: NodeCounts, parts: Sequence[JobPart]
    ) -> tuple[Domains | None, list[Notice]]:
        """Return the domains that follow from Slurm's energy, if that can be used."""
        meter, *others = {node.meter for node in counts}
        if not (attempt.energy_j and attempt.elapsed_s) or others or meter == "none":
            return None, []
        if not all(node.size_known for node in counts):
            return None, [_SIZE_UNKNOWN]
        if not _had_whole_nodes(attempt, counts):
            return None, []
        # The reading is judged against the nodes at any load, since CPU time can be missing.
        unknown = [p._replace(job=replace(p.job, cpu_util=None, gpu_util=None)) for p in parts]
        usual = [job_energy(at_the_wall(part).job, choose=self._choose) for part in unknown]
        domains = _summed(parts, usual)
        chips = [name for name in _CHIPS if name in domains]
        if meter == "rapl" and not chips:  # a profile of the wall is better than a part of it
            return None, []
        whole, of_chips = total(domains, inputs={}), Energy.sum(domains[name] for name in chips)
        expected = of_chips if meter == "rapl" else whole
        if not expected.low_j / LIMIT_FACTOR <= attempt.energy_j <= expected.high_j * LIMIT_FACTOR:
            return None, [_IMPLAUSIBLE]
        if meter == "node":
            return {"system": _reading(attempt.energy_j)}, []
        if meter is None:  # the upper bound allows for its being RAPL's
            reading = _reading(attempt.energy_j, missed_j=whole.energy_j - of_chips.energy_j)
            return {"system": reading}, [_BOUNDARY_ASSUMED]
        # Slurm adds up packages, memory and nodes, so the reading is divided as the model is.
        found = []
        for part, model in zip(parts, usual, strict=True):
            factor = attempt.energy_j / expected.energy_j / part.job.count
            read = {n: _reading(model.estimate.domains[n].energy_j * factor) for n in chips}
            found.append(job_energy(part.job, measured=read, choose=self._choose))
        return _summed(parts, found), []


def _had_whole_nodes(attempt: Attempt, counts: NodeCounts) -> bool:
    """Say whether no other job can have run there. One may have while this was suspended."""
    was_suspended = (attempt.end_s or 0) - attempt.start_s > attempt.elapsed_s + 1
    return not was_suspended and attempt.cpus >= sum(n.cpus * count for n, count in counts.items())


def _reading(energy_j: float, missed_j: float = 0.0) -> DomainEstimate:
    return DomainEstimate(energy_j, energy_j, energy_j + missed_j, "measured", "meter")


def _summed(parts: Sequence[JobPart], found: Sequence[JobEnergy]) -> Domains:
    """Add up the GPUs, and each other domain that all the parts have."""
    if len(parts) == 1 and parts[0].weight == 1:
        return found[0].estimate.domains
    each = [energy.estimate.domains for energy in found]
    if any("host" in domains for domains in each):
        each = [as_host(domains) for domains in each]
    names = dict.fromkeys(name for domains in each for name in domains)
    return {
        name: reduce(
            DomainEstimate.plus,
            (d[name].scaled(part.weight) for d, part in zip(each, parts, strict=True) if name in d),
        )
        for name in names
        if name == "gpu" or all(name in domains for domains in each)
    }


def _inputs(attempt: Attempt) -> dict[str, float]:
    """Return the usage as Slurm recorded it. CPU time that is not known is left out."""
    seconds = {
        "cpu_s": attempt.cpu_s,
        "allocated_cpu_s": attempt.cpus * attempt.elapsed_s,
        "allocated_gpu_s": sum(attempt.gpus.values()) * attempt.elapsed_s,
    }
    return {"wall_s": attempt.elapsed_s} | {name: value for name, value in seconds.items() if value}


def _hardware_text(counts: NodeCounts, parts: Sequence[JobPart]) -> str:
    """Name the types of node and their GPUs, which the export knows best if the job held some."""
    held = {part.job.gpu.name for part in parts if part.job.gpu}
    gpus = held or {gpu.name for node in counts if (gpu := node.description.gpu)}
    nodes = " + ".join(sorted({node.words for node in counts}))
    return f"{nodes}, with {' and '.join(sorted(gpus))}" if gpus else nodes
