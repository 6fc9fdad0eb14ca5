"""Appending to the run log. This runs inside users' jobs, so it is quick and imports little."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from wattprint_core import descriptors
from wattprint_core.estimate import FORMAT_MAJOR
from wattprint_core.files import home, is_stream, write_atomic
from wattprint_core.formats.jsonl import append_line
from wattprint_core.formats.log_parts import add_dates, checkpoint_path, close_if_full
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.serialization import versioned

_SYNC_AFTER_S = 3.0
"""Checkpoints that come more often than this outlast a killed job, but not a power cut."""


def default_path() -> Path:
    return home() / "runs.jsonl"


def append(result: TrackedResult, path: Path) -> None:
    """Add a result to a run log."""
    append_lines([line(result)], path)


def append_lines(lines: Sequence[str], path: Path) -> None:
    """Add results, each as `line` encodes it, in one write. A full log is closed first."""
    closed = close_if_full(path)
    append_line(path, "\n".join(lines))
    if closed:  # Dating it is slow, so a job that is killed meanwhile has its result logged.
        add_dates(closed)


def create(path: Path) -> None:
    """Make an empty log if there is none, so that a pattern like *.jsonl finds its checkpoints."""
    if not path.exists():
        os.close(descriptors.create(path, 0o666))


def checkpoint(result: TrackedResult, path: Path, next_s: float | None = None) -> None:
    """Keep a running window's figures beside the log, in case its end is never recorded.

    With `next_s`, the time to the next checkpoint, a reader can tell once the job has been killed.
    """
    if not is_stream(path):  # /dev/null has no place beside it
        promise = {} if next_s is None else {"writer_pid": os.getpid(), "next_checkpoint_s": next_s}
        sync = next_s is None or next_s > _SYNC_AFTER_S
        write_atomic(checkpoint_path(path, result.id), line(result, **promise) + "\n", sync=sync)


def discard_checkpoint(result_id: str, path: Path) -> None:
    checkpoint_path(path, result_id).unlink(missing_ok=True)


def _plain(value: Any) -> dict[str, Any]:
    return dict(value) if isinstance(value, Mapping) else vars(value)


_ENCODER = json.JSONEncoder(
    separators=(",", ":"), allow_nan=False, check_circular=False, default=_plain
)


def line(result: TrackedResult, **more: object) -> str:
    """Encode the result as JSON. Going through `to_dict` would slow each logged stop."""
    more |= result.derived_fields()
    return _ENCODER.encode({**versioned("estimate", FORMAT_MAJOR), **vars(result), **more})
