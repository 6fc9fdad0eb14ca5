"""The journal: a calibration's settings, then a line for each run, on disk as soon as it ends."""

import fcntl
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wattprint_collector.plan.settings import Settings
from wattprint_core import serialization
from wattprint_core.errors import InputError
from wattprint_core.files import MIB
from wattprint_core.run import Run

FORMAT_MAJOR = 1
_LIMIT_BYTES = 256 * MIB


@dataclass(frozen=True)
class JournalEntry:
    workload: str
    variant: str
    cost_s: float
    """Of the budget, with set-up and retakes."""
    takes: int = 1
    run: Run | None = None
    """None if the workload crashed or hung."""
    steps: Mapping[str, int] = field(default_factory=dict)
    started_unix_s: float = 0.0
    hung: bool = False


def journal_path(bundle: Path) -> Path:
    return bundle.with_name(f"{bundle.name}.journal")


class CalibrationJournal:
    """Locked while it is open. It holds the user's commands, so only its owner may read it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        flags = os.O_RDWR | os.O_APPEND | os.O_CREAT
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = os.fdopen(os.open(path, flags, 0o600), "r+b", buffering=0)
        except OSError as error:
            raise InputError(
                f"Cannot write {path}: {error.strerror}. Choose another place with --out."
            ) from None
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise InputError(
                f"Another calibration is writing {path}. Wait for it to end, or stop it."
            ) from None
        except OSError:
            pass  # some network file systems have no locks

    def read(self) -> tuple[Settings | None, list[JournalEntry]]:
        """All that was written whole. A line that a crash or a full disk cut short is removed."""
        self._file.seek(0)
        try:
            if (size := os.fstat(self._file.fileno()).st_size) > _LIMIT_BYTES:
                raise InputError(f"it is larger than {_LIMIT_BYTES // MIB} MiB, the limit")
            data = self._file.read(size)
            whole, newline, _ = data.rpartition(b"\n")
            if data and not data.startswith(b"{"):
                raise InputError("another program wrote it")
            lines = [json.loads(line) for line in whole.splitlines()]
            settings = None
            if lines:
                serialization.check_version(lines[0], "journal", FORMAT_MAJOR)
                settings = serialization.load(Settings, lines[0])
            entries = [serialization.load(JournalEntry, line) for line in lines[1:]]
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"Cannot use {self.path} as a journal: {error}. Move it away, and start again."
            ) from None
        self._file.truncate(len(whole + newline))
        return settings, entries

    def start(self, settings: Settings) -> None:
        self._file.truncate(0)
        self._write(
            {**serialization.versioned("journal", FORMAT_MAJOR), **serialization.dump(settings)}
        )

    def append(self, entry: JournalEntry) -> None:
        self._write(serialization.dump(entry))

    def close(self) -> None:
        self._file.close()

    def _write(self, data: Mapping[str, Any]) -> None:
        line = json.dumps(data, allow_nan=False).encode() + b"\n"
        try:
            while line:
                line = line[self._file.write(line) :]
            os.fsync(self._file.fileno())
        except OSError as error:
            raise InputError(
                f"Cannot write {self.path}: {error.strerror}. Make room there."
            ) from None
