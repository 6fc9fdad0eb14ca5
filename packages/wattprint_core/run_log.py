"""Reading a run log: JSON Lines, one tracked result a line."""

from pathlib import Path

_CHECKPOINT_SUFFIX = ".running"


def checkpoint_path(log: Path, result_id: str) -> Path:
    """Where a running window keeps its latest figures."""
    return log.with_name(f"{log.name}.{result_id}{_CHECKPOINT_SUFFIX}")
