"""Reading run logs for a report, skipping impossible results and repeats."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, TypeVar

from wattprint.runlog.checkpoints import read_unfinished
from wattprint.runlog.entry import LogEntry
from wattprint.runlog.first_release import upgraded
from wattprint_core.errors import InputError
from wattprint_core.formats.log_parts import LAST_UNIX_S, closed_parts
from wattprint_core.formats.run_log import read_checkpoints, read_log
from wattprint_core.formats.tracked_result import HostUse, TrackedResult
from wattprint_core.notice import Notify
from wattprint_core.plausibility import MAX_VALUE

R = TypeVar("R", bound="LogEntry | TrackedResult")
V = TypeVar("V", bound=TrackedResult)
_CPU_MASK = re.compile("0*[1-9a-f][0-9a-f]{0,9999}")


@dataclass(frozen=True, kw_only=True)
class _ValidResult(TrackedResult):
    """A result that refuses impossible figures, so that its line is skipped as it is read."""

    def __post_init__(self) -> None:
        figures = (
            *(*self.joules, self.static_j or 0, self.co2e_g or 0, self.share),
            *(self.inputs.get("wall_s", 0), *self.shared_j.values(), self.machine_j or 0),
            *(f for part in self.domains.values() for f in (*part.joules, part.static_j or 0)),
        )
        if not all(0 <= figure <= MAX_VALUE for figure in figures):
            raise InputError("a figure is negative or too large")
        if not all(0 <= at <= LAST_UNIX_S for at in (self.started_unix_s, self.ended_unix_s)):
            raise InputError("its start or end is no date")
        if (
            not 1 <= self.host_cpus <= MAX_VALUE
            or not 0 <= (self.machine.logical_cpus or 0) <= MAX_VALUE
            or not 1e-6 <= (self.quota_cpus or 1) <= MAX_VALUE
        ):
            raise InputError("its number of CPUs is impossible")
        if not self.boundary or not self.domains.keys() >= set(self.boundary):
            raise InputError("its boundary does not match its domains")
        if (job := self.job) and job.rank is not None and not 0 <= job.rank < (job.ranks or 0):
            raise InputError("its rank is not one of its job's")
        if self.cpu_mask and not _CPU_MASK.fullmatch(self.cpu_mask):
            raise InputError("its cpu_mask is impossible")
        if self.host_use and not _is_possible(self.host_use, self):
            raise InputError("its host_use is impossible")


@dataclass(frozen=True, kw_only=True)
class UncheckedResult(_ValidResult):
    """A result whose tags and counts are still the line's JSON, and may be damaged."""

    tags: Any = None
    per_unit: Any = None
    has_steps: bool = False

    def without_details(self) -> TrackedResult:
        return self.with_fields({"tags": {}, "per_unit": {}, "logged_steps": None})


@dataclass(frozen=True, kw_only=True)
class UncheckedResultWithSteps(UncheckedResult):
    """An unchecked result that keeps the JSON of its steps too, which slows the reading."""

    logged_steps: Any = None


@dataclass(frozen=True)
class _Ending:
    """The fields of a result that tell whether an import has it already."""

    id: str
    ended_unix_s: float


def _is_possible(use: HostUse, result: TrackedResult) -> bool:
    figures = (
        *(f for m in use.marks for f in (m.wall_s, m.cpu_s, m.busy_s, *m.meter_j.values())),
        *chain(*use.idle_w.values(), *chain(*use.bends.values())),
    )
    sizes = (result.host_cpus, result.machine.logical_cpus or 1, use.quota_cpus or 1)
    return bool(
        use.marks
        and _CPU_MASK.fullmatch(use.cpu_mask)
        and all(1e-6 <= cpus <= MAX_VALUE for cpus in sizes)
        and all(0 <= figure <= MAX_VALUE for figure in figures)
        and all(first.wall_s <= second.wall_s for first, second in pairwise(use.marks))
    )


def is_unused(log: Path) -> bool:
    """Return whether no run has ended in this log, and none has left a checkpoint."""
    is_empty = not log.exists() or (log.is_file() and not log.stat().st_size)
    return (
        is_empty
        and not closed_parts(log)
        and not any(read_checkpoints(log, UncheckedResult, lambda notice: None))
    )


def logged_ends(log: Path) -> Iterator[tuple[str, float]]:
    """Yield the id and the end of each result in all the parts of a log, which need not exist."""
    if log.exists() or closed_parts(log):
        for result in read_log(log, _Ending, lambda notice: None):
            yield result.id, result.ended_unix_s


def read_results(logs: Sequence[Path], warn: Notify) -> Iterator[TrackedResult]:
    """Yield every result, without its steps."""
    return read_as(_ValidResult, logs, warn)


def read_as(record: type[V], logs: Sequence[Path], warn: Notify) -> Iterator[V]:
    """Yield every result. Checkpoints come first, so a run that ends meanwhile is still found."""
    for log in logs:
        has_checkpoints = False
        for result in read_unfinished(log, record, warn):
            has_checkpoints = True
            yield upgraded(result)
        if log.exists() or not has_checkpoints:
            yield from map(upgraded, read_log(log, record, warn))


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
