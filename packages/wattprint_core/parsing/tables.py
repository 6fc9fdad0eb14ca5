"""The one CSV reader, which streams tables as people and spreadsheets really save them."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from wattprint_core.errors import InputError
from wattprint_core.files import MIB, open_text
from wattprint_core.option_names import option
from wattprint_core.parsing.numbers import DecimalMark, parse_candidates

LIMIT_BYTES = 1024 * MIB
LINE_LIMIT = MIB
SAMPLE_LINES = 2000
"""The number of lines from which the header, the separator and the decimal mark are found."""

_TITLE_LINES = 50
_DELIMITERS = ",;\t|"
_MISSING = {"", "-", "\u2013", "\u2014", "na", "n/a", "#n/a", "null", "none", "<not counted>"}
_MISSING |= {"<not supported>"}


@dataclass(frozen=True)
class CsvRow:
    """One row of a CSV below its header."""

    line: int
    """The row's number, as an editor or a spreadsheet shows it."""
    cells: Sequence[str]
    """The trimmed cells, exactly one for each header."""


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


class CsvTable:
    """An open CSV: its header, and rows that can be read once."""

    def __init__(
        self,
        path: Path,
        lines: Iterator[str],
        knows: Callable[[str], bool],
        decimal: DecimalMark | None,
    ) -> None:
        self.path = path
        head = list(islice(lines, SAMPLE_LINES))
        start, delimiter = _find_header(path, head, knows)
        self.header = _split(head[start], delimiter)
        self._rows = self._read(chain(head[start + 1 :], lines), delimiter, start + 1)
        self.sample = list(islice(self._rows, SAMPLE_LINES))
        """The first rows, to judge columns by. Iterating gives them again."""
        self._marks = [decimal] * len(self.header) if decimal else self._find_marks(delimiter)

    def __iter__(self) -> Iterator[CsvRow]:
        return chain(self.sample, self._rows)

    def number(self, row: CsvRow, column: int) -> float | None:
        """Return a cell's finite value, or None if it is empty."""
        cell, mark = row.cells[column], self._marks[column]
        if mark == "." or "." not in cell:
            try:
                if math.isfinite(value := float(cell)):
                    return value
            except ValueError:
                pass
        if is_missing(cell):
            return None
        found = parse_candidates(cell)
        values = {found[mark]} if mark in found else set(found.values())
        if len(values) > 1:
            raise self.error(
                row,
                column,
                f"{cell!r} could mean {found['.']:g} or {found[',']:g}. Name the decimal mark "
                f"with {option('decimal')}, or save without thousands separators.",
            )
        if not values or not math.isfinite(value := values.pop()):
            raise self.error(
                row, column, f"{cell[:40]!r} is not a finite number. Correct it, or leave it empty."
            )
        return value

    def error(self, row: CsvRow, column: int, problem: str) -> InputError:
        return InputError(f"{self.path}, row {row.line}, column {self.header[column]!r}: {problem}")

    def _read(self, lines: Iterable[str], delimiter: str, offset: int) -> Iterator[CsvRow]:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        width, end = len(self.header), offset
        needed = max(i + 1 for i, name in enumerate(self.header) if name)
        try:
            for record in reader:
                if offset + reader.line_num > end + 1 and _holds_rows(record, delimiter, needed):
                    raise csv.Error("one cell holds the rows below it")
                line, end = end + 1, offset + reader.line_num
                cells = [cell.strip() for cell in record]
                if not any(cells) or cells == self.header:  # files joined with `cat` repeat it
                    continue
                if cells[0].startswith("#") and not any(cells[1:]):
                    continue
                if len(cells) < needed or any(cells[width:]):
                    raise InputError(
                        f"{self.path}, row {line}: {len(cells)} cells under {needed} headers. "
                        f"Delete the row if it is a note, complete it if it was cut short, "
                        f"and put quotes around any cell that holds {delimiter!r}."
                    )
                yield CsvRow(line, cells if len(cells) == width else (cells + [""] * width)[:width])
        except csv.Error as error:
            raise InputError(
                f"{self.path}, row {end + 1}: {error}. Look there for a quote that is not closed."
            ) from None

    def _find_marks(self, delimiter: str) -> list[DecimalMark | None]:
        """Find each column's decimal mark: the one that its cells prove, or else the file's."""
        proven: list[set[DecimalMark]] = [set() for _ in self.header]
        for row in self.sample:
            for marks, cell in zip(proven, row.cells, strict=True):
                if (
                    not marks
                    and ("," in cell or "." in cell)
                    and len(found := parse_candidates(cell)) == 1
                ):
                    marks.update(found)
        in_file: set[DecimalMark] = set().union(*proven)
        if (
            not in_file
            and delimiter != ";"
            and not any("," in "".join(r.cells) for r in self.sample)
        ):
            in_file = {"."}
        return [next(iter(m or in_file)) if len(m or in_file) == 1 else None for m in proven]


@contextmanager
def open_table(
    path: Path,
    what: str,
    knows: Callable[[str], bool],
    *,
    decimal: DecimalMark | None = None,
    limit_bytes: int = LIMIT_BYTES,
) -> Iterator[CsvTable]:
    """Open a CSV. `knows` says whether a header is one that the caller expects."""
    with open_text(path, what, limit_bytes) as file:
        yield CsvTable(path, _lines(path, file), knows, decimal)


def _lines(path: Path, file: TextIO) -> Iterator[str]:
    while line := file.readline(LINE_LIMIT + 1):
        if len(line) > LINE_LIMIT or "\0" in line:
            raise InputError(
                f"{path} is not a CSV: it holds binary data or a line of over 1 MiB. "
                "Save it as CSV UTF-8."
            )
        yield line.lstrip("\ufeff").rstrip("\x1a")


def _holds_rows(cells: Sequence[str], delimiter: str, width: int) -> bool:
    """Say whether a cell's later lines look like rows, as after a stray quote."""
    later = (line.split(delimiter) for cell in cells for line in cell.splitlines()[1:])
    return any(len(parts) >= width and any(map(parse_candidates, parts)) for parts in later)


def _split(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]


def _find_header(path: Path, head: list[str], knows: Callable[[str], bool]) -> tuple[int, str]:
    """Find the line and separator that give the most expected headers, below any titles."""
    scores: Counter[tuple[int, str]] = Counter()
    for index, line in enumerate(head[:_TITLE_LINES]):
        for delimiter in _DELIMITERS:
            cells = [cell for cell in _split(line, delimiter) if cell]
            words = [cell for cell in cells if re.match(r"\W*[^\W\d]", cell)]
            if words:
                scores[index, delimiter] = (
                    1000 * sum(map(knows, words)) + 2 * len(words) - len(cells)
                )
    if not scores:
        raise InputError(f"{path} has no header row. Its first row should name the columns.")
    return scores.most_common(1)[0][0]
