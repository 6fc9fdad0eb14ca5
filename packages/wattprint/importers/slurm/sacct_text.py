"""The text that `sacct` prints, with a delimiter or in columns of a fixed width."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import tzinfo
from itertools import combinations_with_replacement, islice
from typing import NamedTuple

from wattprint.importers.rows import IgnoredRow, UnreadableRow
from wattprint.importers.slurm.attempt import EXPORT_AGAIN, Attempt, SacctRow
from wattprint.importers.slurm.fields import USED, is_step, missing_fields, read_row
from wattprint_core.errors import InputError
from wattprint_core.notice import Notice, Notify

LINES_BEFORE_HEADER = 20
_ONLY_SLURMS = {"JobID", "JobIDRaw", "AllocTRES", "AllocCPUS", "TotalCPU", "NodeList"}
_FREE_TEXT = {"jobname", "constraints", "comment", "admincomment", "systemcomment", "submitline"}
_FREE_TEXT |= {"workdir", "extra", "licenses"}
"""The fields in which the delimiter can stand, since `sacct` does not escape it."""
_MOST_CELLS_TRIED = 200_000
_READ_WHEN_CUT = ("JobName", "State")

NumberedLines = Iterator[tuple[int, str]]


class SacctHeader(NamedTuple):
    """An export's columns, and what separates them."""

    names: list[str]
    """The name of each column in lower case. After `sacct -p`, the last is empty."""
    fields: dict[str, int]
    """The position of each field that is read."""
    delimiter: str
    """Empty for columns of a fixed width."""
    is_quoted: bool
    """Whether a spreadsheet or the like may have put cells in quotes."""


def read_header(line: str) -> SacctHeader | None:
    """Return None for a line that is not a header of `sacct`."""
    line = line.lstrip("\ufeff")
    mark = re.match(r' *"?[A-Za-z]*"? *([^\w\s"]+(?<!")|\t)', line)
    delimiter = mark[1].partition('"')[0] if mark else ""
    cells = line.split(delimiter or None)
    names = [cell.strip().strip('"').lower() for cell in cells]
    fields = {USED[name]: index for index, name in enumerate(names) if name in USED}
    if _ONLY_SLURMS.isdisjoint(fields) or len(fields) < 2:
        return None
    is_quoted = len(delimiter) == 1 and (delimiter != "|" or '"' in line)
    return SacctHeader(names, fields, delimiter, is_quoted)


def read_text_export(
    lines: Iterable[str], name: str, zone: tzinfo | None, warn: Notify
) -> Iterator[SacctRow]:
    numbered = ((n, line.rstrip("\r\n")) for n, line in enumerate(lines, 1) if line.strip())
    headers = (read_header(line) for _, line in islice(numbered, LINES_BEFORE_HEADER))
    if not (header := next(filter(None, headers), None)):
        raise InputError(f"{name} has no header that names its fields. {EXPORT_AGAIN}")
    _check_fields(header, name, warn)
    if header.delimiter:
        yield from _delimited(numbered, header, name, zone, warn)
    else:
        yield from _fixed_width(numbered, header, name, zone)


def _check_fields(header: SacctHeader, name: str, warn: Notify) -> None:
    if missing := missing_fields(header.fields):
        raise InputError(f"{name} lacks {', '.join(missing)}. {EXPORT_AGAIN}")
    effects = {
        "JobID": "an array's tasks would count twice if an export that has it were imported too",
        "NodeList": "only the hardware of a job's partition applies, and not that of its nodes",
        "AllocTRES": "it does not show any GPUs that jobs held",
    }
    for field, effect in effects.items():
        if field not in header.fields:
            text = f"{name} lacks {field}, so {effect}. {EXPORT_AGAIN}"
            warn(Notice("sacct_field_missing", text, field))


def _delimited(
    lines: NumberedLines, header: SacctHeader, name: str, zone: tzinfo | None, warn: Notify
) -> Iterator[SacctRow]:
    for number, line in lines:
        if not line.strip(f'{header.delimiter}" '):  # a spreadsheet's empty row
            continue
        try:
            yield _read_line(line, header, zone)
        except (ValueError, csv.Error) as error:
            # Exports that were joined have a header each, and may differ in their columns.
            if (later := read_header(line)) and later.delimiter:
                if later != header:
                    _check_fields(later, name, warn)
                header = later
            else:
                yield UnreadableRow(number, str(error))


def _read_line(line: str, header: SacctHeader, zone: tzinfo | None) -> Attempt | IgnoredRow:
    delimiter = header.delimiter
    if header.is_quoted:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    else:
        cells = line.split(delimiter)
    if not (extra := len(cells) - len(header.names)):
        return read_row(_by_field(cells, header), zone)
    readings: list[Attempt | IgnoredRow] = []
    for joined in _rejoined(cells, header) if extra > 0 else ():
        with suppress(ValueError):
            readings.append(read_row(_by_field(joined, header), zone))
    unnamed = [r._replace(name="") if isinstance(r, Attempt) else r for r in readings]
    if not readings or unnamed.count(unnamed[0]) < len(unnamed):
        raise ValueError(f"The row has {'more' if extra > 0 else 'fewer'} fields than the header.")
    return readings[0]


def _rejoined(cells: list[str], header: SacctHeader) -> Iterator[list[str]]:
    """Yield each way in which a row's extra delimiters can be part of its free text."""
    free = [index for index, name in enumerate(header.names) if name in _FREE_TEXT]
    extra = len(cells) - len(header.names)
    ways: Iterable[tuple[int, ...]] = combinations_with_replacement(free, extra)
    if math.comb(len(free) + extra - 1, extra) * len(cells) > _MOST_CELLS_TRIED:
        ways = ((index,) * extra for index in free)
    for way in map(Counter, ways):
        rest = iter(cells)
        yield [header.delimiter.join(islice(rest, 1 + way[n])) for n in range(len(header.names))]


def _by_field(cells: list[str], header: SacctHeader) -> dict[str, str]:
    return {field: cells[index].strip() for field, index in header.fields.items()}


def _fixed_width(
    lines: NumberedLines, header: SacctHeader, name: str, zone: tzinfo | None
) -> list[SacctRow]:
    """Read all the rows before giving any, since one value that was cut refuses the file."""
    rule = next(lines, (0, ""))[1]
    spans = [dashes.span() for dashes in re.finditer("-+", rule)]
    if rule.strip("- ") or len(spans) != len(header.names):
        raise InputError(f"{name} is not laid out as `sacct` prints it. {EXPORT_AGAIN}")
    rows: list[SacctRow] = []
    for number, line in lines:
        data = line.encode(errors="replace")  # the widths are in bytes
        cells = [data[start:end].decode(errors="replace") for start, end in spans]
        row = _by_field(cells, header)
        cut = [field for field, index in header.fields.items() if cells[index].endswith("+")]
        if (needed := [f for f in cut if f not in _READ_WHEN_CUT]) and not is_step(row):
            raise InputError(
                f"{name} has columns of a fixed width, and line {number} has lost the end of "
                f"{', '.join(needed)}. {EXPORT_AGAIN}"
            )
        try:
            rows.append(read_row(row, zone))
        except ValueError as error:
            if line != rule and read_header(line) != header:
                rows.append(UnreadableRow(number, str(error)))
    return rows
