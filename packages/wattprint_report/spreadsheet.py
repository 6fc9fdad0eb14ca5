"""Text that stays text when a spreadsheet opens the CSV."""


def as_text(cell: str) -> str:
    """A cell that would start a formula gets the apostrophe that spreadsheets read as "text"."""
    formula = cell.startswith(("\t", "\r")) or cell.lstrip().startswith(("=", "+", "-", "@"))
    return "'" * formula + cell
