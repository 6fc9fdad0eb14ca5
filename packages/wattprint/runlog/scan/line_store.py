"""Reading lines of run logs a second time, from where the first pass found them."""

import os
import stat
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from wattprint_core.errors import InputError
from wattprint_core.formats.log_parts import closed_parts
from wattprint_core.formats.run_log import SkippedLines, numbered_lines


class LogFile:
    """One file of a log. A pipe or a compressed file is copied, so that it can be read again."""

    def __init__(self, log: Path, path: Path, file: IO[bytes]) -> None:
        self.path, self.skipped = path, SkippedLines(path)
        self.results = 0
        """How many of its lines hold a result, as far as is known."""
        self._log, self._status = log, os.fstat(file.fileno())
        self.identity = self._status.st_dev, self._status.st_ino or path
        self._copy: IO[bytes] | None = None

    def lines(self, file: IO[bytes]) -> Iterator[tuple[int, int, bytes]]:
        """Yield each line with its number, and the offset that `read_again` takes."""
        lines = numbered_lines(self.path, file)
        is_plain = stat.S_ISREG(self._status.st_mode) and self.path.suffix != ".gz"
        return lines if is_plain else self._copied(lines)

    def read_again(self, places: Iterable[tuple[int, int]]) -> Iterator[bytes]:
        """Yield the line at each offset and length."""
        with self._opened() as file:
            for offset, length in places:
                file.seek(offset)
                yield file.read(length)

    def _copied(self, lines: Iterator[tuple[int, int, bytes]]) -> Iterator[tuple[int, int, bytes]]:
        try:
            self._copy, offset = tempfile.TemporaryFile(), 0  # noqa: SIM115
            weakref.finalize(self, self._copy.close)
            for number, _, line in lines:
                yield number, offset, line
                offset += self._copy.write(line)
            self._copy.flush()
        except OSError as error:
            raise InputError(
                f"Cannot keep a temporary copy of {self.path}: {error.strerror or error}. "
                "Set TMPDIR to a folder with room for it, or give an uncompressed file."
            ) from None

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        if self._copy:
            yield self._copy
            return
        for path in self._possible_paths():
            with ExitStack() as stack:
                try:
                    file = stack.enter_context(path.open("rb", buffering=1 << 14))
                except OSError:
                    continue
                if os.path.samestat(os.fstat(file.fileno()), self._status):
                    yield file
                    return
        raise InputError(f"{self.path} was replaced or removed while it was read. Try again.")

    def _possible_paths(self) -> Iterator[Path]:
        """Yield the file's path, and then those that it may have got by rotation."""
        yield self.path
        for _ in range(2):  # It is renamed twice.
            yield from (part.path for part in reversed(closed_parts(self._log)))
