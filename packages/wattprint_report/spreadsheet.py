"""Text that stays text when a spreadsheet opens the CSV."""

from wattprint_report.terminal import plain


def as_text(cell: str) -> str:
    """A cell that would start a formula gets the apostrophe that spreadsheets read as "text".

    Control characters go too: some CSV writers leave a carriage return unquoted, to start a row.
    """
    formula = cell.startswith("\t") or cell.lstrip().startswith(("=", "+", "-", "@"))
    return "'" * formula + plain(cell)
