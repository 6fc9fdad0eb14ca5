"""Reading a run log's checkpoints, and telling a job that runs from one that was killed."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from wattprint_core.energy import Energy
from wattprint_core.formats.run_log import read_checkpoints
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.notice import Notice, Notify
from wattprint_sensors.usage.process_identity import this_process

R = TypeVar("R", bound=TrackedResult)
E = TypeVar("E", bound=Energy)

OVERDUE_S = 120.0
"""A job on another machine has ended once its next checkpoint is this late."""
_START_SLACK_S = 2.0


@dataclass(frozen=True)
class _Promise:
    """What a checkpoint adds to its result. The first release, and sweeps, add nothing."""

    id: str
    writer_pid: int = 0
    next_checkpoint_s: float | None = None


def read_unfinished(log: Path, record: type[R], warn: Notify) -> Iterator[R]:
    """Yield the last figures of the runs that have recorded no end, as running or terminated."""
    promises = {one.id: one for one in read_checkpoints(log, _Promise, lambda notice: None)}
    for result in read_checkpoints(log, record, warn):
        promise = promises.get(result.id, _Promise(result.id))
        next_s = promise.next_checkpoint_s
        if next_s is not None and next_s >= 0 and _has_ended(result, promise.writer_pid, next_s):
            yield _terminated(result, min(next_s, OVERDUE_S))
        else:
            yield result


def _has_ended(result: TrackedResult, pid: int, next_s: float) -> bool:
    if pid <= 0 or result.node != this_process(os.getpid()).node:
        return time.time() > result.ended_unix_s + next_s + OVERDUE_S
    import psutil

    with suppress(psutil.AccessDenied):
        try:
            process = psutil.Process(pid)
            started_s, saved_s = process.create_time(), result.ended_unix_s
            if result.uptime_s:  # the clock may have been set since
                started_s, saved_s = started_s - psutil.boot_time(), result.uptime_s[1]
            is_another = started_s > saved_s + _START_SLACK_S
            return is_another or process.status() == psutil.STATUS_ZOMBIE
        except (psutil.NoSuchProcess, OverflowError):
            return True
    return False


def _terminated(result: R, next_s: float) -> R:
    """Extend the upper bound to the next checkpoint, by which time the job had ended."""
    factor = 1 + next_s / max(result.inputs.get("wall_s", 0.0), 1e-6)

    def extended(energy: E) -> E:
        return replace(energy, high_j=energy.high_j * factor)

    domains = {name: extended(part) for name, part in result.domains.items()}
    text = (
        "The job recorded no end, as when a signal kills it, so this is its last checkpoint. "
        f"The interval allows for the {next_s:.2g} s until the next."
    )
    ended = replace(extended(result), status="terminated", domains=domains)
    return ended.with_notices(Notice("ended_after_checkpoint", text))
