"""What `estimate report` shows in a terminal."""

import shutil
from typing import TextIO

from wattprint.export import overview, table
from wattprint.runlog.summary import Summary
from wattprint.text.carbon import wrapped
from wattprint_report.names import shortened
from wattprint_report.terminal import print_table, say

_TABLE_ROWS = 200
_SHORTEST_NAME, _FILE_WIDTH = 16, 160


def write_tables(summary: Summary, file: TextIO) -> None:
    figures, runs = overview.headline(summary)
    lines = [runs, *overview.scope_lines(summary), *overview.unit_lines(summary)]
    lines += [*overview.method_lines(summary), *overview.facts(summary)]
    lines += overview.doubt_lines(summary)
    say(figures, style="bold", file=file)
    say("\n".join(map(wrapped, lines)), file=file)
    for text in table.tables(summary, _TABLE_ROWS):
        say(file=file)
        print_table(text.headers, _cells(text, file), file=file)
        if text.note:
            say(wrapped(text.note), file=file)
    say(f"\n{overview.made_line(summary)}", file=file)
    if hint := overview.hint(summary):
        say(hint, file=file)


def _cells(text: table.TextTable, file: TextIO) -> list[list[str]]:
    """Return the rows. An outline's names are cut to fit a terminal, as wrapping would hide it."""
    rows = [list(row.cells.values()) for row in text.rows]
    if text.is_outline:
        _, *figures = zip(text.headers, *rows, strict=True)
        width = shutil.get_terminal_size().columns if file.isatty() else _FILE_WIDTH
        room = width - sum(max(map(len, column)) + 2 for column in figures)
        header = text.headers[0]
        for cells, row in zip(rows, text.rows, strict=True):
            indent = "  " * row.depth
            beside = (other.cells[header] for other in text.rows if other.depth == row.depth)
            cells[0] = indent + shortened(cells[0], max(room - len(indent), _SHORTEST_NAME), beside)
    return rows
