"""Appending to the run log. This runs inside users' jobs, so it is quick and imports little."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wattprint_core.estimate import FORMAT_MAJOR
from wattprint_core.files import home, is_stream, write_atomic
from wattprint_core.formats.jsonl import append_line
from wattprint_core.formats.run_log import checkpoint_path
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.serialization import versioned


def default_path() -> Path:
    return home() / "runs.jsonl"


def append(result: TrackedResult, path: Path) -> None:
    """Add a result to a run log."""
    append_line(path, _line(result))


def checkpoint(result: TrackedResult, path: Path) -> None:
    """Keep a running window's figures beside the log, in case its end is never recorded."""
    if not is_stream(path):  # /dev/null has no place beside it
        write_atomic(checkpoint_path(path, result.id), _line(result) + "\n")


def discard_checkpoint(result_id: str, path: Path) -> None:
    checkpoint_path(path, result_id).unlink(missing_ok=True)


def _plain(value: Any) -> dict[str, Any]:
    return dict(value) if isinstance(value, Mapping) else vars(value)


_ENCODER = json.JSONEncoder(
    separators=(",", ":"), allow_nan=False, check_circular=False, default=_plain
)


def _line(result: TrackedResult) -> str:
    """Encode the result as JSON. Going through `to_dict` would slow each logged stop."""
    return _ENCODER.encode({**versioned("estimate", FORMAT_MAJOR), **vars(result)})
