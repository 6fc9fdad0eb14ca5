"""Open a power log, whichever tool wrote it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from wattprint_core.errors import InputError
from wattprint_core.files import MIB, open_text
from wattprint_core.notice import Notice
from wattprint_core.parsing.numbers import DecimalMark
from wattprint_sensors.logs.power.nvidia_smi import read_nvidia_smi
from wattprint_sensors.logs.power.samples import PowerLog, ReadTime, Recorder
from wattprint_sensors.logs.power.tegrastats import SAMPLE, read_tegrastats

LIMIT_BYTES = 256 * MIB
LINE_LIMIT = 16_384


def read_log(
    path: Path,
    read_time: ReadTime,
    *,
    interval_s: float | None = None,
    columns: str | None = None,
    gpus: int | None = None,
    decimal: DecimalMark | None = None,
) -> PowerLog:
    """`columns`, `gpus` and `decimal` describe a CSV that leaves them open."""
    recorder = Recorder(path, read_time, interval_s)
    notices: list[Notice] = []
    with open_text(path, "a power log", LIMIT_BYTES) as file:
        lines = _lines(path, file, notices)
        head = list(islice(lines, 50))
        if not "".join(head).strip():
            raise InputError(f"{path} is empty. A logger that is killed may lose its buffer.")
        if not any(map(SAMPLE.search, head)):
            log = read_nvidia_smi(
                path, chain(head, lines), recorder, columns=columns, gpus=gpus, decimal=decimal
            )
        elif columns or gpus or decimal:
            raise InputError(f"{path} is from tegrastats. Drop --columns, --gpus and --decimal.")
        else:
            log = read_tegrastats(chain(head, lines), recorder)
    return replace(log, notices=(*log.notices, *notices))


def _lines(path: Path, file: TextIO, notices: list[Notice]) -> Iterator[str]:
    previous, size, number = "", 0, 0
    while line := file.readline(LINE_LIMIT + 1):
        size, number = size + len(line), number + 1
        if len(line) > LINE_LIMIT or "\0" in line or size > LIMIT_BYTES:
            raise InputError(
                f"{path}, row {number}: binary data, a line of over {LINE_LIMIT:,} characters or "
                f"over {LIMIT_BYTES // MIB} MiB in all. Give the log as UTF-8 text, or split it."
            )
        line = line.lstrip("\ufeff").rstrip("\x1a")
        if number > 2 and line.strip() and line[-1] not in "\r\n" and _cut(line, previous):
            notices.append(Notice("log_cut_short", "The last line is cut short, and is left out."))
            return
        yield line
        previous = line


def _cut(line: str, previous: str) -> bool:
    """Whether the logger stopped in the middle of a line: it does not end as the one before."""
    if SAMPLE.search(previous):
        return line.count("/") < previous.count("/") or _ending(line) != _ending(previous)
    return line.count(",") < previous.count(",") or _ending(line) != _ending(previous)


def _ending(line: str) -> tuple[int, str]:
    """The decimals and the unit of the last figure."""
    found = re.search(r"(?:\.(\d+))?([^\d.]*)$", line.rstrip()[-40:])
    return (len(found[1] or ""), found[2]) if found else (0, "")
