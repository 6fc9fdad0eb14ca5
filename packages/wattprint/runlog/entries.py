"""The part of a result that a report keeps: a few hundred bytes, so that a long log fits."""

import sys
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from types import MappingProxyType
from typing import Any

from wattprint_core.energy import Energy
from wattprint_core.estimate import Basis, DomainEstimate
from wattprint_core.formats.tracked_result import DistributedJob, HostUse, TrackedResult
from wattprint_core.machine import Machine

Span = tuple[float, float]
_NOTHING: Mapping[str, float] = MappingProxyType({})
_NO_DOMAINS: Mapping[str, DomainEstimate] = MappingProxyType({})


@dataclass(frozen=True, slots=True)
class MergedRank:
    """What a rank had logged before it was merged with the other ranks on its host."""

    alone_j: float
    nested_j: float
    span: Span
    """The time from the first start to the last end of those ranks."""


@dataclass(frozen=True, slots=True)
class LogEntry:
    """The fields of one `TrackedResult` that a report needs."""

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
    domains_j: tuple[float, ...]
    """The energy of each domain of the boundary."""
    wall_s: float
    energy: Energy
    static_j: float | None
    co2e_g: float | None
    embodied_g: float | None
    pue: float | None
    region: str | None
    source: str | None
    scope: str | None
    warned: bool
    host: str
    host_cpus: int
    job: DistributedJob | None
    host_use: HostUse | None
    domains: Mapping[str, DomainEstimate]
    """The domains of the boundary. Only a job's ranks keep them, for merging."""
    merged: MergedRank | None = None


def make_entry(result: TrackedResult) -> LogEntry:
    intensity, footprint = result.intensity, result.footprint
    scope = intensity and (f"marginal {intensity.scope}" if intensity.marginal else intensity.scope)
    return LogEntry(
        id=result.id,
        label=sys.intern(result.label.encode(errors="replace").decode()),  # argv can hold any bytes
        status=sys.intern(result.status),
        started_unix_s=result.started_unix_s,
        ended_unix_s=result.ended_unix_s,
        node=sys.intern(result.node),
        pid=result.pid,
        ancestors=_shared(result.ancestors),
        shared_j=result.shared_j or _NOTHING,
        machine=_shared(result.machine),
        profile=_shared(result.profile),
        share=result.share,
        basis=_shared(result.basis),
        boundary=_shared(result.boundary),
        domains_j=tuple(result.domains[name].energy_j for name in result.boundary),
        wall_s=result.inputs.get("wall_s", result.ended_unix_s - result.started_unix_s),
        energy=Energy(*result.joules),
        static_j=result.static_j,
        co2e_g=result.co2e_g,
        embodied_g=footprint.embodied_g if footprint else None,
        pue=footprint.pue if footprint else None,
        region=_shared(intensity.region) if intensity else None,
        source=_shared(intensity.source) if intensity else None,
        scope=_shared(scope),
        warned=bool(result.warnings),
        host=sys.intern(result.host or result.node),
        host_cpus=_shared(result.host_cpus),
        job=_shared(result.job),
        host_use=result.host_use,
        domains={n: result.domains[n] for n in result.boundary} if result.job else _NO_DOMAINS,
    )


@lru_cache(maxsize=1024)
def _shared(value: Hashable) -> Any:
    """Return the one copy in memory of a value that many results hold."""
    return value
