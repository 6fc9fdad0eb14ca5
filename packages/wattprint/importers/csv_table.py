"""An export that is a CSV. A damaged row is reported, and the rows after it are still read."""

import csv
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from wattprint.importers.rows import NextExport, Row, UnreadableRow
from wattprint.importers.table import ExportTable
from wattprint_core.errors import InputError
from wattprint_core.files import as_utf8
from wattprint_core.parsing.numbers import DecimalMark
from wattprint_core.parsing.tables import LINE_LIMIT, CsvRow, CsvTable


@dataclass(frozen=True)
class _NoRow(CsvRow):
    """A line that is no row of its table. Its cells are empty."""

    meaning: UnreadableRow | NextExport


class _TolerantTable(CsvTable):
    """A CSV that gives a `_NoRow` where other tables stop with an error."""

    def error(self, row: CsvRow, column: int, problem: str) -> InputError:
        return InputError(f"In the column {self.header[column]}, {problem}")

    def _read(self, lines: Iterable[str], delimiter: str, offset: int) -> Iterator[CsvRow]:
        width, blank = len(self.header), [""] * len(self.header)
        needed = max(index + 1 for index, title in enumerate(self.header) if title)
        for line, record in _records(iter(lines), delimiter, needed):
            number, cells = offset + line, [cell.strip() for cell in record or ()]
            if record is None:
                problem = "It has a quote that is not closed, or a cell that is too long."
                yield _NoRow(number, blank, UnreadableRow(number, problem))
            elif not any(cells):
                continue
            elif cells[0] == self.header[0] and cells[:needed] == self.header[:needed]:
                yield _NoRow(number, blank, NextExport())
            elif (text := "".join(cells)) != as_utf8(text):
                problem = "It is not UTF-8 text. Save the file again as UTF-8."
                yield _NoRow(number, blank, UnreadableRow(number, problem))
            elif len(cells) < needed or any(cells[width:]):
                problem = f"It has {len(cells)} cells under {needed} headers."
                yield _NoRow(number, blank, UnreadableRow(number, problem))
            else:
                yield CsvRow(number, cells if len(cells) == width else (cells + blank)[:width])


def _records(
    lines: Iterator[str], delimiter: str, width: int
) -> Iterator[tuple[int, list[str] | None]]:
    """Yield each record with the number of its first line, or None for a line that starts none.

    A stray quote takes the lines below it into one cell. Those lines are then read again.
    """
    taken: list[str] = []
    again: deque[str] = deque()

    def next_line() -> str | None:
        if (line := again.popleft() if again else next(lines, None)) is not None:
            taken.append(line)
        return line

    def reader() -> Iterator[list[str]]:
        return csv.reader(iter(next_line, None), delimiter=delimiter, skipinitialspace=True)

    records, number = reader(), 1
    while True:
        try:
            record: list[str] | None = next(records)
        except StopIteration:
            return
        except csv.Error:
            record = None
        if record is None or (len(taken) > 1 and _took_rows(record, taken, delimiter, width)):
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            records, record = reader(), None
        yield number, record
        number += len(taken)
        taken.clear()


def _took_rows(record: list[str], lines: list[str], delimiter: str, width: int) -> bool:
    """Say whether a record of several lines is really several rows."""
    return len(record) < width or sum(line.count(delimiter) >= width - 1 for line in lines) > 1


class CsvExport(ExportTable):
    """An open CSV. `knows` says whether a title is one that some export has."""

    def __init__(
        self, file: TextIO, name: str, knows: Callable[[str], bool], decimal: DecimalMark | None
    ) -> None:
        self._table = _TolerantTable(Path(name), _lines(file), knows, decimal)
        super().__init__(name, self._table.header)

    def select(self, titles: Collection[str]) -> tuple[Sequence[str], Iterator[CsvRow | Row]]:
        return self.header, (row.meaning if isinstance(row, _NoRow) else row for row in self._table)

    def first_cells(self, title: str) -> Iterable[str]:
        column = self.header.index(title)
        return [row.cells[column] for row in self._table.sample]

    def number(self, row: CsvRow, column: int) -> float | None:
        return self._table.number(row, column)


def _lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(LINE_LIMIT):
        yield line.lstrip("\ufeff").rstrip("\x1a")
