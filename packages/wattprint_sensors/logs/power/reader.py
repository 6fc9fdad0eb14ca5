"""Opening a power log: that of nvidia-smi or tegrastats, or any meter's CSV of times and watts."""

import re
from collections.abc import Iterator
from datetime import tzinfo
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from wattprint_core.errors import InputError
from wattprint_core.files import MIB, open_text
from wattprint_core.notice import Notice, Notify
from wattprint_core.option_names import option
from wattprint_core.parsing.numbers import DecimalMark
from wattprint_core.parsing.tables import CsvTable
from wattprint_core.parsing.times import log_time_reader
from wattprint_sensors.logs.power import samples
from wattprint_sensors.logs.power import table as power_table
from wattprint_sensors.logs.power.nvidia_smi import read_nvidia_smi
from wattprint_sensors.logs.power.samples import PowerLog, PowerSeries, Recorder
from wattprint_sensors.logs.power.tegrastats import SAMPLE, read_tegrastats

LIMIT_BYTES = 256 * MIB
LINE_LIMIT = 16_384
METER_LIMIT_BYTES = 64 * MIB
"""A meter's log is read again and again while a calibration waits for its last rows."""


def read_log(
    path: Path,
    zone: tzinfo | None,
    *,
    interval_s: float | None = None,
    columns: str | None = None,
    gpus: int | None = None,
    decimal: DecimalMark | None = None,
) -> PowerLog:
    """Read the log of nvidia-smi or tegrastats. The keywords settle what it leaves open."""
    recorder = Recorder(path, zone, interval_s)
    notices: list[Notice] = []
    given = {"columns": columns, "gpus": gpus, "decimal": decimal}
    with open_text(path, "a power log", LIMIT_BYTES) as file:
        lines = _lines(path, file, notices.append)
        head = list(islice(lines, 50))
        if not "".join(head).strip():
            raise InputError(f"{path} is empty. A logger that is killed may lose its buffer.")
        if not any(map(SAMPLE.search, head)):
            log = read_nvidia_smi(chain(head, lines), recorder, columns, gpus, decimal)
        elif needless := tuple(keyword for keyword, value in given.items() if value):
            flags = " and ".join(map(option, needless))
            raise InputError(f"{path} is from tegrastats. Drop {flags}.", fields=needless)
        else:
            log = read_tegrastats(chain(head, lines), recorder)
    return log.with_notices(*notices)


def read_meter_log(
    path: Path,
    near_s: float,
    column: str | None,
    decimal: DecimalMark | None,
    no_reading_w: float,
    notify: Notify | None = None,
) -> PowerSeries:
    """Read any CSV of clock times and watts, in any order, which may still be being written.

    It does not say what it measured, so the result is a bare series. `near_s`, about when it was
    written, settles 01/02/2026 and times without a date. Rows of `no_reading_w` are left out,
    and so are a few impossible ones, of which `notify` is told.
    """

    def knows(header: str) -> bool:
        return power_table.is_time_or_power(header) or header == column

    read_time, readings = log_time_reader(None, near_s), []
    implausible = samples.Implausible()
    with open_text(path, "a power log", METER_LIMIT_BYTES) as file:
        table = CsvTable(path, (line for line in file if line[-1] in "\r\n"), knows, decimal)
        if not (time := power_table.time_columns(table)):
            raise InputError(
                f"{path} has no column of clock times. It has: {', '.join(table.header)}.\n"
                "Give it a header row such as: timestamp,watts"
            )
        power = power_table.watts_column(table, column, "meter_column")
        read_watts = power_table.watts_reader(table, power)
        for row in table:
            if (watts := read_watts(row)) is None or watts == no_reading_w:
                continue
            if implausible.rejects(row.line, watts, "rack"):
                continue
            if not (times_s := read_time(stamp := power_table.stamp_text(row, time))):
                raise table.error(row, time[-1], samples.unreadable_time(stamp))
            readings.append((times_s[0], watts))
    for notice in implausible.notices(path, len(readings)):
        if notify:
            notify(notice)
    readings.sort(key=lambda reading: reading[0])
    return PowerSeries([time_s for time_s, _ in readings], [watts for _, watts in readings])


def _lines(path: Path, file: TextIO, notify: Notify) -> Iterator[str]:
    """Yield a finished log's lines, without a last one that was cut short."""
    previous, size, number = "", 0, 0
    while line := file.readline(LINE_LIMIT + 1):
        size, number = size + len(line), number + 1
        if len(line) > LINE_LIMIT or "\0" in line or size > LIMIT_BYTES:
            raise InputError(
                f"{path}, row {number}: binary data, a line of over {LINE_LIMIT:,} characters or "
                f"over {LIMIT_BYTES // MIB} MiB in all. Give the log as UTF-8 text, or split it."
            )
        line = line.lstrip("\ufeff").rstrip("\x1a")
        if number > 2 and line.strip() and line[-1] not in "\r\n" and _is_cut(line, previous):
            notify(Notice("log_cut_short", "The last line is cut short, and is left out."))
            return
        yield line
        previous = line


def _is_cut(line: str, previous: str) -> bool:
    """Whether the logger stopped in the middle of a line: it does not end as the one before."""
    mark = "/" if SAMPLE.search(previous) else ","
    return line.count(mark) < previous.count(mark) or _ending(line) != _ending(previous)


def _ending(line: str) -> tuple[int, str]:
    """Return the count of decimals, and the unit, of a line's last figure."""
    found = re.search(r"(?:\.(\d+))?([^\d.]*)$", line.rstrip()[-40:])
    return (len(found[1] or ""), found[2]) if found else (0, "")
