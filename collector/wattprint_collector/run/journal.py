"""The journal: a calibration's settings, then a line for each run, on disk as soon as it ends."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wattprint_collector.plan.schedule import JournalEntry
from wattprint_collector.settings import Settings
from wattprint_core import serialization
from wattprint_core.errors import InputError
from wattprint_core.files import MIB
from wattprint_core.formats.jsonl import open_for_appending, write_line
from wattprint_core.option_names import option

FORMAT_MAJOR = 1
_LIMIT_BYTES = 256 * MIB


def journal_path(bundle: Path) -> Path:
    return bundle.with_name(f"{bundle.name}.journal")


class CalibrationJournal:
    """An open, locked journal. It holds the user's commands, so only its owner may read it."""

    def __init__(self, path: Path) -> None:
        import fcntl  # Windows has none, and other commands import this module there

        self.path = path
        try:
            self._file = os.fdopen(open_for_appending(path, 0o600), "r+b", buffering=0)
        except OSError as error:
            raise InputError(
                f"Cannot write {path}: {error.strerror}. Choose another place with {option('out')}."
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
        """Return the settings and entries. A line that a crash or full disk cut is removed."""
        self._file.seek(0)
        try:
            if (size := os.fstat(self._file.fileno()).st_size) > _LIMIT_BYTES:
                raise InputError(f"it is larger than {_LIMIT_BYTES // MIB} MiB, the limit")
            data = self._file.read(size)
            complete, newline, _ = data.rpartition(b"\n")
            if data and not data.startswith(b"{"):
                raise InputError("another program wrote it")
            lines = [json.loads(line) for line in complete.splitlines()]
            settings = None
            if lines:
                serialization.check_version(lines[0], "journal", FORMAT_MAJOR)
                settings = serialization.load(Settings, lines[0])
            entries = [serialization.load(JournalEntry, line) for line in lines[1:]]
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"Cannot use {self.path} as a journal: {error}. Move it away, and start again."
            ) from None
        self._file.truncate(len(complete + newline))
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
        try:
            write_line(self._file.fileno(), json.dumps(data, allow_nan=False))
            os.fsync(self._file.fileno())
        except OSError as error:
            raise InputError(
                f"Cannot write {self.path}: {error.strerror}. Make room there."
            ) from None
