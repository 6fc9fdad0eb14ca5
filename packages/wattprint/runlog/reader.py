"""The results in some run logs, each once."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import TypeVar

from wattprint.runlog.overlap import TimedResult
from wattprint_core.errors import InputError
from wattprint_core.formats.run_log import read_checkpoints, read_log
from wattprint_core.formats.tracked_result import HostUse, TrackedResult
from wattprint_core.notice import Notify
from wattprint_core.plausibility import MAX_VALUE

W = TypeVar("W", bound=TimedResult)
_LAST_UNIX_S = 3e10


@dataclass(frozen=True, kw_only=True)
class _ValidResult(TrackedResult):
    def __post_init__(self) -> None:
        figures = (
            *(self.energy_j, self.low_j, self.high_j, self.static_j or 0, self.co2e_g or 0),
            *(self.share, self.inputs.get("wall_s", 0), *self.shared_j.values()),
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
        *(f for part in result.domains.values() for f in (part.energy_j, part.low_j, part.high_j)),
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
    return not log.exists() and not any(read_checkpoints(log, _ValidResult, lambda notice: None))


def read_results(logs: Sequence[Path], warn: Notify) -> Iterator[TrackedResult]:
    """Checkpoints come first, so that a window which ends meanwhile is still found."""
    for log in logs:
        unfinished = list(read_checkpoints(log, _ValidResult, warn))
        yield from unfinished
        if log.exists() or not unfinished:
            yield from read_log(log, _ValidResult, warn)


def deduplicate(windows: Iterable[W]) -> list[W]:
    """In order of their start. Of several records of one window, the last that it made."""
    latest: dict[str, W] = {}
    for window in windows:
        known = latest.get(window.id)
        if known is None or _progress(window) >= _progress(known):
            latest[window.id] = window
    return sorted(latest.values(), key=lambda window: window.started_unix_s)


def _progress(window: TimedResult) -> tuple[bool, float]:
    return window.status != "running", window.ended_unix_s
