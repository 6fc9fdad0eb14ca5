"""The files of a run log: closing a full part, and finding the parts that hold some dates.

A closed part of `runs.jsonl` is named `runs.jsonl.000001-a1b2c3d4.FIRST.LAST.BYTES`, after its
number, its first and last day in UTC, and its size. Nothing is locked: the random digits keep two
writers from replacing each other's part. A part is renamed first and dated afterwards, and one
whose name lacks dates, or has another size, is read whatever the dates.
"""

import math
import os
import re
import stat
import time
from pathlib import Path
from typing import NamedTuple

from wattprint_core import descriptors
from wattprint_core.files import MIB, is_stream
from wattprint_core.job_errors import suppress

CHECKPOINT_SUFFIX = ".running"
PART_BYTES = 64 * MIB
LAST_UNIX_S = 3e10
"""No run starts or ends later than this."""
_LARGEST_DATED = 1024 * MIB
"""A job would wait too long for the dates of a larger part, which only an older release wrote."""
_TIME = rb'ed_unix_s": *(\d+(?:\.\d+)?(?:[eE]\+?\d+)?)'
_DAY = r"\d{4}-\d\d-\d\d"
_ENDING = rf"\.(\d{{6,}}-[0-9a-f]{{8}})(?:\.({_DAY})\.({_DAY})\.(\d+))?(\.gz)?"


class LogPart(NamedTuple):
    """A closed part of a log."""

    serial: str
    path: Path
    days: tuple[str, str] | None
    """The first and last day of its runs in UTC, if its name is to be trusted."""

    def may_hold(self, since_unix_s: float, until_unix_s: float) -> bool:
        return not self.days or (
            self.days[0] <= _day(until_unix_s) and _day(since_unix_s) <= self.days[1]
        )


def checkpoint_path(log: Path, result_id: str) -> Path:
    """Return the file in which a running job keeps its latest figures."""
    return log.with_name(f"{log.name}.{result_id}{CHECKPOINT_SUFFIX}")


def closed_parts(log: Path) -> list[LogPart]:
    """Return a log's closed parts, oldest first."""
    if is_stream(log):
        return []
    log, parts = log.resolve(), []
    pattern = re.compile(re.escape(log.name) + _ENDING)
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        for found in filter(None, map(pattern.fullmatch, os.listdir(log.parent))):  # noqa: PTH208
            serial, first, last, size, is_zipped = found.groups()
            path, days = log.with_name(found[0]), None
            with suppress(FileNotFoundError):
                if first and (is_zipped or path.stat().st_size == int(size)):
                    days = first, last
            parts.append(LogPart(serial, path, days))
    return sorted(parts, key=lambda part: (part.serial, part.path))


def has_files(log: Path) -> bool:
    return log.exists() or bool(closed_parts(log))


def close_if_full(log: Path) -> Path | None:
    """Rename a log that has grown to the size of a part. If that fails, the log keeps growing."""
    with suppress(OSError):
        status = log.stat()
        if status.st_size < PART_BYTES or not stat.S_ISREG(status.st_mode) or is_stream(log):
            return None
        log = log.resolve()
        number = max((int(part.serial[:-9]) for part in closed_parts(log)), default=0) + 1
        closed = log.with_name(f"{log.name}.{number:06}-{os.urandom(4).hex()}")
        if not os.path.samestat(status, log.stat()):
            return None  # Another job has just closed it.
        log.rename(closed)
        _create_like(log, status)
        return closed
    return None


def _create_like(log: Path, old: os.stat_result) -> None:
    """Begin the new log with the old one's owner and mode, as several users may share it."""
    with suppress(OSError):
        os.close(descriptors.create(log, stat.S_IMODE(old.st_mode)))
    with suppress(OSError):
        log.chmod(stat.S_IMODE(old.st_mode))
    for owner in (-1, old.st_uid):  # Only root may give a file away.
        with suppress(OSError, AttributeError):
            os.chown(log, owner, old.st_gid)


def add_dates(part: Path) -> None:
    """Read a part that has just been closed, and name it after its days and its size."""
    first_s, last_s, size = math.inf, -math.inf, 0
    with suppress(OSError):
        if part.stat().st_size > _LARGEST_DATED:
            return
        with part.open("rb") as file:
            while lines := file.read(MIB) + file.readline():
                times_s = [*map(float, re.findall(_TIME, lines))]
                first_s, last_s = min([first_s, *times_s]), max([last_s, *times_s])
                size += len(lines)
        if first_s <= last_s:
            part.rename(part.with_name(f"{part.name}.{_day(first_s)}.{_day(last_s)}.{size}"))


def _day(unix_s: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(min(max(unix_s, 0), LAST_UNIX_S)))
