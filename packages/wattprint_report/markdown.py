"""Writing Markdown in which a user's text stays text."""

import re
from collections.abc import Iterable, Sequence

from wattprint_report.terminal import plain


def escaped(text: str) -> str:
    """Return text for a paragraph or a cell, on one line and without markup."""
    return re.sub(r"[\\`*_\[\]<>&|~#$!@]|:(?! )", r"\\\g<0>", plain(" ".join(text.split())))


def code_block(text: str) -> str:
    """Fence text with more backticks than it holds in a row."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{plain(text)}\n{fence}"


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [" | ".join(map(escaped, row)) for row in (headers, *rows)]
    lines.insert(1, " | ".join("---" for _ in headers))
    return "\n".join(f"| {line} |" for line in lines)
