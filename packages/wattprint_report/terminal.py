"""Terminal output. Results go to standard output, everything else to standard error.

Text is never read as markup, and control characters in it never reach the terminal.
"""

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TextIO

from wattprint_core.notice import Notice

if TYPE_CHECKING:
    from rich.console import Console

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_NUMERIC = re.compile(r"[-+×±<>~]?[\d.,]+(e[-+]?\d+)? ?\S{0,3}|-?")
_PIPE_WIDTH = 200


def plain(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def console(file: TextIO | None = None) -> "Console":
    from rich.console import Console

    file = file or sys.stdout
    width = None if file.isatty() else _PIPE_WIDTH
    return Console(file=file, width=width, markup=False, emoji=False, highlight=False)


def say(text: str = "", *, style: str | None = None, file: TextIO | None = None) -> None:
    """Print a result. On a terminal, sentences wrap, but paths and commands stay whole."""
    file = file or sys.stdout
    if file.isatty():
        text = "\n".join(map(_fitted, text.split("\n")))
    if style and file.isatty():
        console(file).print(plain(text), style=style, soft_wrap=True)
    else:
        encoding = file.encoding or "utf-8"
        print(plain(text).encode(encoding, "replace").decode(encoding), file=file, flush=True)


def _fitted(line: str) -> str:
    if not line.endswith((".", ":", "?")) or line.endswith(" ."):
        return line
    import shutil
    import textwrap

    return textwrap.fill(
        line,
        shutil.get_terminal_size().columns,
        subsequent_indent=" " * (len(line) - len(line.lstrip()) + 2),
        break_long_words=False,
        break_on_hyphens=False,
    )


def note(text: str, *, style: str | None = None) -> None:
    """Print to standard error. If that is closed, or its reader has left, nothing fails."""
    if sys.stderr:
        try:
            say(text, style=style, file=sys.stderr)
        except OSError:
            _abandon(sys.stderr)


def _abandon(stream: TextIO) -> None:
    """Drop output that cannot be written, or Python would try again and exit with 120."""
    try:
        stream.flush()
    except OSError:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), stream.fileno())


def stop_for(error: OSError) -> None:
    """Exit with a message for what the system refuses, such as a write to a full disk.

    A broken pipe only ends the output, since its reader has had enough.
    """
    if sys.stdout:
        _abandon(sys.stdout)
    if not isinstance(error, BrokenPipeError):
        note(f"Cannot go on: {error}.", style="red")
        sys.exit(2)


def warn(*notices: Notice) -> None:
    for notice in notices:
        note(f"warning: {notice.text}", style="yellow")


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2, allow_nan=False), flush=True)


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[str]], *, file: TextIO | None = None
) -> None:
    """Print a table, with the columns that hold only numbers aligned right."""
    from rich import box
    from rich.table import Table

    cells = [[plain(cell) for cell in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        numeric = all(_NUMERIC.fullmatch(row[index]) for row in cells)
        table.add_column(plain(header), justify="right" if numeric else "left", overflow="fold")
    for row in cells:
        table.add_row(*row)
    screen = console(file)
    if screen.is_terminal:
        screen.print(table)
    else:
        with screen.capture() as captured:
            screen.print(table)
        say("\n".join(line.rstrip() for line in captured.get().splitlines()), file=file)
