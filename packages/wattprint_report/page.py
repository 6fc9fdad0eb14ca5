"""Self-contained HTML pages: one file, no script and no request. Every string stays text.

A page is a list of blocks. In a `Text` or a `Callout`, `backticks` mark a command.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import jinja2

from wattprint_report.terminal import plain

Tone = Literal["plain", "good", "warning", "bad"]


@dataclass(frozen=True)
class Text:
    text: str
    muted: bool = False


@dataclass(frozen=True)
class Callout:
    """A box that stands out: a verdict or a warning."""

    title: str
    text: str = ""
    tone: Tone = "warning"


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Tiles:
    """Headline figures, side by side."""

    tiles: Sequence[Tile]


@dataclass(frozen=True)
class Cell:
    text: str
    tone: Tone = "plain"
    bar: float | None = None
    """From 0 to 1: the length of a bar behind the text."""


@dataclass(frozen=True)
class Table:
    """Columns whose cells all start with a number, or are empty or "-", are aligned right."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    caption: str = ""

    @property
    def cells(self) -> list[list[Cell]]:
        return [[c if isinstance(c, Cell) else Cell(c) for c in row] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        columns = list(zip(*self.cells, strict=True)) or [()] * len(self.headers)
        return [all(_is_figure(cell.text) for cell in column) for column in columns]


@dataclass(frozen=True)
class Chart:
    """Made by `wattprint_report.charts`, never by hand: `svg` goes into the page as it is."""

    title: str
    svg: str
    caption: str = ""


@dataclass(frozen=True)
class SideBySide:
    """Two abreast on a wide screen, one under the other on a narrow one."""

    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Details:
    """Folded away until the reader opens it."""

    summary: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence["Block"]


Block = Text | Callout | Tiles | Table | Chart | SideBySide | Details | Section


def render_page(title: str, blocks: Sequence[Block], *, subtitle: str = "") -> str:
    """The HTML. Sections that have no block are left out, and the others get links at the top."""
    shown = [block for block in blocks if not isinstance(block, Section) or block.blocks]
    return _template().render(title=title, subtitle=subtitle, blocks=shown)


def _is_figure(text: str) -> bool:
    return text in ("", "-") or text.lstrip("-−+×±<>~ ")[:1].isdigit()


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("wattprint_report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: plain(value) if type(value) is str else value,
    )
    environment.tests["kind"] = lambda block, name: type(block).__name__ == name
    return environment.get_template("page.html")
