"""A report's entry for one run, which holds only what totals and exports need of its result."""

import sys
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from types import MappingProxyType
from typing import Any, NamedTuple

from msgspec import Struct, structs

from wattprint.runlog.carbon_bounds import Margins, carbon_margins_g
from wattprint.runlog.provenance import Provenance, provenance_of
from wattprint.runlog.step_tree import StepTree
from wattprint_core.caveats import CAVEATS, assumes_interval, caveat_codes
from wattprint_core.domains import GPU_FEATURE
from wattprint_core.energy import Energy
from wattprint_core.estimate import Basis, DomainEstimate
from wattprint_core.files import as_utf8
from wattprint_core.formats.tracked_result import (
    DistributedJob,
    HostUse,
    TrackedResult,
    without_numbers,
)
from wattprint_core.machine import Machine
from wattprint_core.notice import UNCODED
from wattprint_core.record import record
from wattprint_models.meter_share import is_quiet

Span = tuple[float, float]
_NOTHING: Mapping[str, float] = MappingProxyType({})
_NO_DOMAINS: Mapping[str, DomainEstimate] = MappingProxyType({})


@record
class DomainFigure(Energy):
    """One domain's energy, and the part of it that is idle power, which is 0 if unknown."""

    idle_j: float


def domain_figure(domain: DomainEstimate) -> DomainFigure:
    return DomainFigure(*domain.joules, min(domain.static_j or 0.0, domain.energy_j))


class WholeReading(NamedTuple):
    """All that one meter read during a run, the work of others included."""

    energy_j: float
    domains: tuple[str, ...]
    devices: frozenset[str]
    """What it read: the processor's domains, or the digests of GPUs."""
    idle_if_alone_j: float | None = None
    """The idle part, if the run did work and saw none by others."""


class RunDetails(NamedTuple):
    """What a job said about its own work. Pairs take less memory than a dict would."""

    tags: tuple[tuple[str, str], ...] = ()
    """The tags that the report groups or filters by."""
    tag_keys: tuple[str, ...] = ()
    """The keys of all its tags."""
    units: tuple[str, ...] = ()
    """The units that it counted."""
    has_steps: bool = False
    steps: StepTree | None = None
    """Its steps, if the report shows them."""

    def tag(self, key: str) -> str:
        """Return a tag's value, which is empty if the run has no such tag."""
        return dict(self.tags).get(key, "")


_NO_DETAILS = RunDetails()


@dataclass(frozen=True, slots=True)
class MergedRank:
    """What a rank had logged before it was merged with the other ranks on its host."""

    alone_j: float
    nested_j: float
    span: Span
    """The time from the first start to the last end of those ranks."""


class LogEntry(Struct, frozen=True, gc=False):
    """The part of a result that a report needs. A `Struct` is built and copied in a microsecond."""

    id: str
    label: str
    status: str
    started_unix_s: float
    ended_unix_s: float
    node: str
    pid: int
    ancestors: tuple[int, ...]
    shared_j: Mapping[str, float]
    machine: Machine
    profile: str | None
    share: float
    basis: Basis
    boundary: tuple[str, ...]
    figures: tuple[DomainFigure, ...]
    """The figure of each domain of the boundary."""
    readings: tuple[WholeReading, ...]
    wall_s: float
    energy: Energy
    co2e_g: float | None
    embodied_g: float | None
    pue: float | None
    region: str | None
    provenance: Provenance
    warnings: tuple[tuple[str, str], ...]
    """The code and text of each kind of its warnings that is no caveat."""
    caveats: tuple[str, ...]
    interval_assumed: bool
    host: str
    host_cpus: int
    job: DistributedJob | None
    host_use: HostUse | None
    domains: Mapping[str, DomainEstimate]
    """The domains of the boundary. Only a job's ranks keep them, for merging."""
    merged: MergedRank | None = None
    overlap_j: float = 0.0
    """The energy that was taken off, because runs beside this one count it."""
    uptime_s: Span | None = None
    cpu_mask: int = 0
    """The CPUs that it was pinned to, a bit for each, or 0."""
    quota_cpus: float | None = None
    quota_group: str | None = None
    host_per_gpu_j: float = 0.0
    """The joules of `host` for each of `gpu`, which count only as often as the GPUs do."""
    details: RunDetails = _NO_DETAILS
    counts: tuple[float, ...] = ()
    """The count of each of `details.units`. It is apart, so that runs can share their details."""
    runs: int = 1
    """The number of runs that it is the sum of."""
    summed_margins_g: Margins | None = None
    """`margins_g` of such a sum, if the grid's figure differed between its runs."""

    @property
    def margins_g(self) -> Margins:
        if self.summed_margins_g:
            return self.summed_margins_g
        electricity_g = (self.co2e_g or 0.0) - (self.embodied_g or 0.0)
        return carbon_margins_g(*self.energy.joules, electricity_g)

    @property
    def is_allocation(self) -> bool:
        """Whether it is a whole Slurm job from sacct, which holds whatever was tracked in that."""
        return self.provenance.origin == "slurm"

    def with_energy(self, energy: Energy, embodied_factor: float) -> "LogEntry":
        """Return a copy with another energy. Its carbon follows, apart from the embodied part."""
        embodied_g = self.embodied_g and self.embodied_g * embodied_factor
        if (co2e_g := self.co2e_g) is not None:
            g_per_j = (co2e_g - (self.embodied_g or 0)) / (self.energy.energy_j or 1.0)
            co2e_g = energy.energy_j * g_per_j + (embodied_g or 0)
        return structs.replace(self, energy=energy, co2e_g=co2e_g, embodied_g=embodied_g)


def make_entry(
    result: TrackedResult, details: RunDetails = _NO_DETAILS, counts: tuple[float, ...] = ()
) -> LogEntry:
    unfinished = ("runs_unfinished",) if result.status == "running" else ()
    caveats = caveat_codes((*result.warning_codes, *unfinished))
    intensity, footprint = result.intensity, result.footprint
    machine = shared(result.machine)
    return LogEntry(
        id=result.id,
        label=sys.intern(as_utf8(result.label)),
        status=sys.intern(result.status),
        started_unix_s=result.started_unix_s,
        ended_unix_s=result.ended_unix_s,
        uptime_s=result.uptime_s,
        node=sys.intern(result.node),
        pid=result.pid,
        ancestors=shared(result.ancestors),
        shared_j=result.shared_j or _NOTHING,
        machine=machine,
        profile=shared(result.profile),
        share=result.share,
        basis=shared(result.basis),
        boundary=shared(result.boundary),
        figures=tuple(domain_figure(result.domains[name]) for name in result.boundary),
        readings=tuple(_readings(result)),
        wall_s=result.inputs.get("wall_s", result.ended_unix_s - result.started_unix_s),
        energy=Energy(*result.joules),
        co2e_g=result.co2e_g,
        embodied_g=footprint.embodied_g if footprint else None,
        pue=footprint.pue if footprint else None,
        region=shared(intensity.region) if intensity else None,
        provenance=shared(provenance_of(result, machine)),
        warnings=_warnings(result.warning_codes, result.warnings),
        caveats=shared(caveats),
        interval_assumed=result.interval_assumed or assumes_interval(caveats),
        host=sys.intern(result.host or result.node),
        host_cpus=shared(result.host_cpus),
        cpu_mask=shared(int(result.cpu_mask or "0", 16)),
        quota_cpus=shared(result.quota_cpus),
        quota_group=shared(result.quota_group),
        host_per_gpu_j=_host_per_gpu_j(result),
        job=shared(result.job),
        host_use=result.host_use,
        domains={n: result.domains[n] for n in result.boundary} if result.job else _NO_DOMAINS,
        details=details,
        counts=counts,
    )


@lru_cache(maxsize=1024)
def _warnings(codes: tuple[str, ...], texts: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    pairs = zip(codes, map(as_utf8, texts), strict=False)
    kinds = {without_numbers(t) if c == UNCODED else c: t for c, t in pairs if c not in CAVEATS}
    return tuple(kinds.items())


def _host_per_gpu_j(result: TrackedResult) -> float:
    if result.boundary != ("host", "gpu") or not result.domains["gpu"].energy_j:
        return 0.0
    host, gpu = result.domains["host"], result.domains["gpu"]
    return min(max(host.parts_j.get(GPU_FEATURE, 0.0), 0.0), host.energy_j) / gpu.energy_j


def _readings(result: TrackedResult) -> Iterator[WholeReading]:
    """Yield the reading of the GPUs' meter, and that of the processor's or the machine's."""
    read = {n: result.domains[n] for n in result.boundary if result.domains[n].basis == "measured"}
    gpu_j = read.pop("gpu").energy_j if "gpu" in read else 0.0
    if gpu_j and result.gpus:
        yield WholeReading(gpu_j, ("gpu",), shared(frozenset(result.gpus)))
    if read and result.machine_j is not None:
        cpu_s, wall_s = (result.inputs.get(name, 0.0) for name in ("cpu_s", "wall_s"))
        worked_alone = result.alone and not is_quiet(cpu_s, wall_s, result.host_cpus)
        idle_j = sum(part.static_j or 0.0 for part in read.values()) if worked_alone else None
        names = shared(tuple(read)), shared(frozenset(read))
        yield WholeReading(max(result.machine_j - gpu_j, 0.0), *names, idle_j)


@lru_cache(maxsize=1024)
def shared(value: Hashable) -> Any:
    """Return the one copy in memory of a value that many results hold."""
    return value
