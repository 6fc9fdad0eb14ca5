"""Usage that an import could not price. It is kept beside the log, so that reports can state it."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from wattprint_core import serialization
from wattprint_core.errors import InputError
from wattprint_core.formats.jsonl import append_line
from wattprint_core.formats.run_log import SkippedLines, numbered_lines, open_part
from wattprint_core.notice import Notify

FORMAT_MAJOR = 1


@dataclass(frozen=True, slots=True)
class LeftOut:
    """Usage that has no result. A later line with the same id replaces it."""

    id: str
    """The start of the id that its result would have."""
    origin: str
    label: str
    started_unix_s: float
    hours: float
    """Its machine-hours, or 0 once a later import has priced it."""
    reason: str
    tags: Mapping[str, str]
    job_id: str | None = None


def left_out_path(log: Path) -> Path:
    """Return the file beside a log, or beside the file that a linked log points to."""
    return Path(f"{log.resolve()}.left-out")


def append_left_out(log: Path, rows: Iterable[LeftOut]) -> None:
    head = serialization.versioned("left-out", FORMAT_MAJOR)
    if lines := [json.dumps(head | serialization.dump(row)) for row in rows]:
        append_line(left_out_path(log), "\n".join(lines))


def read_left_out(log: Path, warn: Notify = lambda notice: None) -> Iterator[LeftOut]:
    """Yield every line, in the order in which they were written."""
    if not (path := left_out_path(log)).is_file():
        return
    skipped = SkippedLines(path)
    with open_part(path) as file:
        for number, _, line in numbered_lines(path, file):
            try:
                yield serialization.load(LeftOut, json.loads(line))
            except (ValueError, RecursionError, InputError):
                skipped.add(number, "is cut short or damaged")
    skipped.report(True, warn)
