"""Appending to the run log. This runs inside users' jobs, so it is quick and imports little."""

import json
import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from wattprint_core.estimate import FORMAT_MAJOR
from wattprint_core.files import home, is_stream, write_atomic
from wattprint_core.formats.run_log import checkpoint_path
from wattprint_core.formats.serialization import versioned
from wattprint_core.formats.tracked_result import TrackedResult

LOCK_PATIENCE_S = 2.0
"""After this, as when a suspended job holds the lock, a line is appended without it."""
_FLAGS = os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)


def default_path() -> Path:
    return home() / "runs.jsonl"


def append(result: TrackedResult, path: Path) -> None:
    """Add one line. After a writer that died mid-line, it starts on a line of its own."""
    line = _line(result).encode("ascii")
    try:
        descriptor = os.open(path, _FLAGS, 0o666)
    except FileNotFoundError:
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, _FLAGS, 0o666)
    try:
        with _locked(descriptor, path):
            if os.fstat(descriptor).st_size:
                os.lseek(descriptor, -1, os.SEEK_END)
                if os.read(descriptor, 1) != b"\n":
                    line = b"\n" + line
            while line:
                line = line[os.write(descriptor, line) :]
    finally:
        os.close(descriptor)


def checkpoint(result: TrackedResult, path: Path) -> None:
    """Keep a running window's figures beside the log, in case its end is never recorded."""
    if not is_stream(path):  # /dev/null has no place beside it
        write_atomic(checkpoint_path(path, result.id), _line(result))


def discard_checkpoint(result_id: str, path: Path) -> None:
    checkpoint_path(path, result_id).unlink(missing_ok=True)


def _plain(value: Any) -> dict[str, Any]:
    return dict(value) if isinstance(value, Mapping) else vars(value)


_ENCODER = json.JSONEncoder(
    separators=(",", ":"), allow_nan=False, check_circular=False, default=_plain
)


def _line(result: TrackedResult) -> str:
    """What `to_dict` gives, several times faster."""
    return _ENCODER.encode({**versioned("estimate", FORMAT_MAJOR), **vars(result)}) + "\n"


# One write to a file opened for appending is atomic on a local POSIX file system. NFS and Windows
# seek and then write, so they need a lock. On NFS only a lock on the log itself refreshes its size.
if sys.platform == "win32":

    @contextmanager
    def _locked(descriptor: int, path: Path) -> Iterator[None]:
        from filelock import FileLock, Timeout

        lock = FileLock(f"{path}.lock")
        with suppress(Timeout):
            lock.acquire(timeout=LOCK_PATIENCE_S)
        try:
            yield
        finally:
            lock.release()

else:
    import fcntl

    @contextmanager
    def _locked(descriptor: int, path: Path) -> Iterator[None]:
        deadline, pause_s = time.monotonic() + LOCK_PATIENCE_S, 1e-4
        with suppress(OSError):  # a file system without locks
            while not _try_lock(descriptor) and time.monotonic() < deadline:
                time.sleep(pause_s)
                pause_s = min(2 * pause_s, 0.01)
        try:
            yield
        finally:
            with suppress(OSError):  # closing is not enough once a forked child has a copy
                fcntl.flock(descriptor, fcntl.LOCK_UN)

    def _try_lock(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True
