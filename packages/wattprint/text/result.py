"""Any kind of result as text: what its command prints, and what `print(result)` gives."""

from wattprint_core.estimate import Estimate
from wattprint_core.imports import import_named
from wattprint_report.terminal import plain


def lines_of(result: Estimate) -> list[str]:
    """Return a result's lines without its warnings. The first is the figure alone."""
    lines: list[str] = import_named(result.WRITE_LINES)(result)
    return lines


def result_text(result: Estimate) -> str:
    return plain("\n".join([*lines_of(result), *(f"warning: {w}" for w in result.warnings)]))
