"""Reading run logs into a report's entries, skipping impossible results and repeats."""

import re
import sys
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise
from pathlib import Path
from types import MappingProxyType
from typing import Any, TypeVar

from wattprint.runlog.checkpoints import read_unfinished
from wattprint_core.energy import Energy
from wattprint_core.errors import InputError
from wattprint_core.estimate import Basis, DomainEstimate
from wattprint_core.formats.run_log import read_checkpoints, read_log
from wattprint_core.formats.tracked_result import DistributedJob, HostUse, TrackedResult
from wattprint_core.machine import Machine
from wattprint_core.notice import Notify
from wattprint_core.plausibility import MAX_VALUE

Span = tuple[float, float]
_NOTHING: Mapping[str, float] = MappingProxyType({})
_NO_DOMAINS: Mapping[str, DomainEstimate] = MappingProxyType({})
R = TypeVar("R", bound="LogEntry | TrackedResult")
_LAST_UNIX_S = 3e10


@dataclass(frozen=True, slots=True)
class MergedRank:
    """What a rank had logged before it was merged with the other ranks on its host."""

    alone_j: float
    nested_j: float
    span: Span
    """The time from the first start to the last end of those ranks."""


@dataclass(frozen=True, slots=True)
class LogEntry:
    """The part of a result that a report keeps: a few hundred bytes, so that a long log fits."""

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
    uptime_s: Span | None = None


def make_entry(result: TrackedResult) -> LogEntry:
    intensity, footprint = result.intensity, result.footprint
    scope = intensity and (f"marginal {intensity.scope}" if intensity.marginal else intensity.scope)
    return LogEntry(
        id=result.id,
        label=sys.intern(result.label.encode(errors="replace").decode()),  # argv can hold any bytes
        status=sys.intern(result.status),
        started_unix_s=result.started_unix_s,
        ended_unix_s=result.ended_unix_s,
        uptime_s=result.uptime_s,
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


@dataclass(frozen=True, kw_only=True)
class _ValidResult(TrackedResult):
    """A result that refuses impossible figures, so that its line is skipped as it is read."""

    def __post_init__(self) -> None:
        figures = (
            *(*self.joules, self.static_j or 0, self.co2e_g or 0, self.share),
            *(self.inputs.get("wall_s", 0), *self.shared_j.values()),
        )
        if not all(0 <= figure <= MAX_VALUE for figure in figures):
            raise InputError("a figure is negative or too large")
        if not all(0 <= at <= _LAST_UNIX_S for at in (self.started_unix_s, self.ended_unix_s)):
            raise InputError("its start or end is no date")
        if not self.boundary or not self.domains.keys() >= set(self.boundary):
            raise InputError("its boundary does not match its domains")
        if (job := self.job) and job.rank is not None and not 0 <= job.rank < (job.ranks or 0):
            raise InputError("its rank is not one of its job's")
        if self.host_use and not _is_possible(self.host_use, self):
            raise InputError("its host_use is impossible")


def _is_possible(use: HostUse, result: TrackedResult) -> bool:
    figures = (
        *(f for m in use.marks for f in (m.wall_s, m.cpu_s, m.busy_s, *m.meter_j.values())),
        *(f for part in result.domains.values() for f in part.joules),
        *chain(*use.idle_w.values(), *chain(*use.bends.values())),
    )
    sizes = (result.host_cpus, result.machine.logical_cpus or 1, use.quota_cpus or 1)
    return bool(
        use.marks
        and re.fullmatch("0*[1-9a-f][0-9a-f]{0,9999}", use.cpu_mask)
        and all(1e-6 <= cpus <= MAX_VALUE for cpus in sizes)
        and all(0 <= figure <= MAX_VALUE for figure in figures)
        and all(first.wall_s <= second.wall_s for first, second in pairwise(use.marks))
    )


def is_unused(log: Path) -> bool:
    """Return whether no run has ended in this log, and none has left a checkpoint."""
    return not log.exists() and not any(read_checkpoints(log, _ValidResult, lambda notice: None))


def read_results(logs: Sequence[Path], warn: Notify) -> Iterator[TrackedResult]:
    """Yield every result. Checkpoints come first, so a run that ends meanwhile is still found."""
    for log in logs:
        unfinished = list(read_unfinished(log, _ValidResult, warn))
        yield from unfinished
        if log.exists() or not unfinished:
            yield from read_log(log, _ValidResult, warn)


def deduplicate(records: Iterable[R]) -> list[R]:
    """Keep the latest record of each run, and sort the runs by their start."""
    latest: dict[str, R] = {}
    for record in records:
        known = latest.get(record.id)
        if known is None or _progress(record) >= _progress(known):
            latest[record.id] = record
    return sorted(latest.values(), key=lambda record: record.started_unix_s)


def _progress(record: LogEntry | TrackedResult) -> tuple[bool, float]:
    return record.status != "running", record.ended_unix_s
