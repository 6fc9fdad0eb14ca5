"""Escaping for CSV cells, so that a spreadsheet never runs a user's text as a formula."""

from wattprint_report.terminal import plain


def as_text(cell: str) -> str:
    """Put an apostrophe, which spreadsheets read as "text", before what would start a formula.

    Control characters go too: some CSV writers leave a carriage return unquoted, to start a row.
    """
    formula = cell.startswith("\t") or cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{plain(cell)}" if formula else plain(cell)
