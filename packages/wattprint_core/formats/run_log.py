"""The reader of run logs, which hold one tracked result on each line of JSON."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO, TypeVar

from wattprint_core import serialization
from wattprint_core.errors import InputError
from wattprint_core.estimate import FORMAT_MAJOR
from wattprint_core.files import MIB, open_text
from wattprint_core.notice import UNCODED, Notice, Notify

T = TypeVar("T")

LIMIT_BYTES = 512 * MIB
LINE_LIMIT = 16 * MIB
GIVE_UP_LINES = 10_000
"""The number of lines without a result after which a file is taken to be no run log."""

_CHECKPOINT_SUFFIX = ".running"
_LINES_NAMED = 5


def checkpoint_path(log: Path, result_id: str) -> Path:
    """Return the file in which a running job keeps its latest figures."""
    return log.with_name(f"{log.name}.{result_id}{_CHECKPOINT_SUFFIX}")


def read_checkpoints(log: Path, record: type[T], warn: Notify) -> Iterator[T]:
    """Yield the results of jobs that have recorded no end in `log`: running, or killed."""
    for path in sorted(log.parent.glob(f"*{_CHECKPOINT_SUFFIX}")):
        if path.stem.rpartition(".")[0] != log.name:
            continue  # It belongs to another log.
        try:
            yield from read_log(path, record, warn)
        except InputError as error:
            if path.exists():  # else its window has just ended
                warn(Notice("checkpoint_unreadable", str(error)))


def read_log(path: Path, record: type[T], warn: Notify) -> Iterator[T]:
    """Yield each result as a `record`, which names the fields that the caller needs.

    Lines that hold no result are skipped, and `warn` is told once, at the end.
    """
    found, skipped, reasons = 0, 0, []
    with open_text(path, "a run log", LIMIT_BYTES) as file:
        file.reconfigure(errors="replace")  # type: ignore[attr-defined]
        for number, line in _lines(path, file):
            loaded = _load(record, line, f"{path}, line {number}")
            if not isinstance(loaded, str):
                found += 1
                yield loaded
                continue
            skipped += 1
            if skipped <= _LINES_NAMED:
                reasons.append(f"line {number} {loaded}")
            if skipped >= GIVE_UP_LINES and not found:
                break
    if skipped and not found:
        raise InputError(
            f"{path} holds no tracked result: {reasons[0]}. "
            "Give a run log, as `estimate run` and wattprint.track() write it."
        )
    if skipped:
        more = "; ..." if skipped > _LINES_NAMED else ""
        lines = "1 line" if skipped == 1 else f"{skipped:,} lines"
        warn(Notice("log_lines_skipped", f"Skipped {lines} of {path}: {'; '.join(reasons)}{more}."))


def _load(record: type[T], line: str, where: str) -> T | str:
    """Return the line's record, or else what is wrong with the line."""
    if "\ufffd" in line or "\0" in line:
        return "is not UTF-8 text"
    try:
        data = json.loads(line)
    except (ValueError, RecursionError):
        return "is cut short or damaged" if line.startswith("{") else "is not JSON"
    if not isinstance(data, dict) or data.get("format") != "wattprint-estimate":
        return "is not a wattprint result"
    try:
        serialization.check_version(data, "estimate", FORMAT_MAJOR)
    except InputError as error:
        raise InputError(f"Cannot read {where}: {error}.") from None
    if isinstance(warnings := data.get("warnings"), list):  # The first release wrote no codes.
        data.setdefault("warning_codes", [UNCODED] * len(warnings))
    # Steps can be most of a line, so they are not loaded. A record may ask for either of these.
    steps = data.pop("steps", None)
    data |= {"has_steps": bool(steps), "logged_steps": steps}
    try:
        return serialization.load(record, data)
    except InputError as error:
        return f"is not a tracked result ({error})"


def _lines(path: Path, file: TextIO) -> Iterator[tuple[int, str]]:
    size, number = 0, 0
    while line := file.readline(LINE_LIMIT + 1):
        size, number = size + len(line), number + 1
        if number == 1 and line.strip() == "{":  # one indented result, as --output writes it
            line += file.read(LINE_LIMIT)
        if len(line) > LINE_LIMIT or size > LIMIT_BYTES:
            raise InputError(
                f"{path} is past the limits for a run log: {LIMIT_BYTES // MIB} MiB, and "
                f"{LINE_LIMIT // MIB} MiB a line. Check that it is the right file, or split it."
            )
        if line := line.strip(" \t\r\n\0\x1a\ufeff"):  # a crash can leave zeros before a line
            yield number, line
