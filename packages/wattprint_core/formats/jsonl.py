"""Appending to JSON Lines files: run logs, sweeps' trials and calibration journals."""

import errno
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wattprint_core.job_errors import suppress

LOCK_PATIENCE_S = 2.0
"""After this long, as when a suspended job holds the lock, a line is appended without it."""
_PIPE_PATIENCE_S = 5.0
_FLAGS = os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)


def append_line(path: Path, line: str) -> None:
    """Add a line to a file that other processes, on other hosts too, may be appending to."""
    descriptor = open_for_appending(path)
    try:
        with _locked(descriptor, path, LOCK_PATIENCE_S):
            write_line(descriptor, line)
    finally:
        os.close(descriptor)


@contextmanager
def taking_turns(lock_file: Path) -> Iterator[None]:
    """Wait until no other process is in such a block for this file, however long that takes."""
    descriptor = open_for_appending(lock_file)
    try:
        with _locked(descriptor, lock_file, float("inf")):
            yield
    finally:
        os.close(descriptor)


def open_for_appending(path: Path, mode: int = 0o666) -> int:
    """Return a descriptor for `write_line`. The file and its folders are made if need be."""
    try:
        return os.open(path, _FLAGS, mode)
    except FileNotFoundError:
        path.parent.mkdir(parents=True, exist_ok=True)
        return os.open(path, _FLAGS, mode)


def write_line(descriptor: int, line: str) -> None:
    """Write a line and its end. If the last writer died in mid-line, first end that line."""
    data = line.encode() + b"\n"
    status = os.fstat(descriptor)
    if sys.platform != "win32" and stat.S_ISFIFO(status.st_mode):
        _write_to_pipe(descriptor, data)
        return
    if status.st_size:
        os.lseek(descriptor, -1, os.SEEK_END)
        if os.read(descriptor, 1) != b"\n":
            data = b"\n" + data
    while data:
        data = data[os.write(descriptor, data) :]


# One write to a file opened for appending is atomic on a local POSIX file system. NFS and Windows
# seek and then write, so they need a lock. On NFS only a lock on the log itself refreshes its size.
if sys.platform == "win32":

    @contextmanager
    def _locked(descriptor: int, path: Path, patience_s: float) -> Iterator[None]:
        from filelock import FileLock, Timeout

        lock = FileLock(f"{path}.lock")
        with suppress(Timeout):
            lock.acquire(timeout=patience_s)
        try:
            yield
        finally:
            lock.release()

else:
    import fcntl

    @contextmanager
    def _locked(descriptor: int, path: Path, patience_s: float) -> Iterator[None]:
        deadline, pause_s = time.monotonic() + patience_s, 1e-4
        with suppress(OSError):  # a file system without locks
            while not _try_lock(descriptor) and time.monotonic() < deadline:
                time.sleep(pause_s)
                pause_s = min(2 * pause_s, 0.01)
        try:
            yield
        finally:
            with suppress(OSError):  # closing is not enough once a forked child has a copy
                fcntl.flock(descriptor, fcntl.LOCK_UN)

    def _write_to_pipe(descriptor: int, data: bytes) -> None:
        """Give up on a reader that has stalled, or that never came."""
        import select

        room = select.poll()
        room.register(descriptor, select.POLLOUT)
        while data:
            if not room.poll(1000 * _PIPE_PATIENCE_S):
                raise OSError(errno.EAGAIN, "Nothing is reading this pipe")
            data = data[os.write(descriptor, data[: select.PIPE_BUF]) :]

    def _try_lock(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True
