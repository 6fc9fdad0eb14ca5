"""Self-contained HTML pages, which have no script and make no request.

A page is a list of blocks, and every string in them stays text. In a `Text` or a `Callout`,
backticks mark a command.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import jinja2

from wattprint_report.terminal import plain

Tone = Literal["plain", "good", "warning", "bad"]


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    text: str
    muted: bool = False


@dataclass(frozen=True)
class Callout:
    """A box that stands out, for a verdict or a warning."""

    title: str
    text: str = ""
    tone: Tone = "warning"


@dataclass(frozen=True)
class Tile:
    """One headline figure with its label."""

    label: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Tiles:
    """A row of headline figures."""

    tiles: Sequence[Tile]


@dataclass(frozen=True)
class Definitions:
    """A list of terms, each with its text."""

    texts: Mapping[str, str]


@dataclass(frozen=True)
class Cell:
    """A table cell with a colour, an indent, or a bar behind its text."""

    text: str
    tone: Tone = "plain"
    bar: float | None = None
    """The length of the bar, from 0 to 1."""
    depth: int | None = None
    """How far the text is indented, if the column is an outline."""


@dataclass(frozen=True)
class Table:
    """A table. Columns whose cells all start with a number, or are empty or "-", align right."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    caption: str = ""
    names: int = 0
    """How many of the first columns name a row. If any do, a phone shows the rest under them."""

    @property
    def cells(self) -> list[list[Cell]]:
        return [[c if isinstance(c, Cell) else Cell(c) for c in row] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        columns = list(zip(*self.cells, strict=True)) or [()] * len(self.headers)
        return [
            index >= self.names and all(_is_figure(c.text) and c.depth is None for c in column)
            for index, column in enumerate(columns)
        ]


@dataclass(frozen=True)
class Chart:
    """A chart from `wattprint_report.charts`. Its `svg` goes into the page unescaped."""

    title: str
    svg: str
    caption: str = ""


@dataclass(frozen=True)
class SideBySide:
    """Blocks that stand two abreast on a wide screen, and one under the other on a narrow one."""

    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Details:
    """Blocks that are folded away until the reader opens them."""

    summary: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Section:
    """A titled group of blocks, with a link at the top of the page."""

    title: str
    blocks: Sequence["Block"]


Block = Text | Callout | Tiles | Definitions | Table | Chart | SideBySide | Details | Section


def render_page(title: str, blocks: Sequence[Block], *, subtitle: str = "") -> str:
    """Return the page's HTML. Sections that have no block are left out."""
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
