"""The table of formats that a report can be exported in. A new format is one line of it."""

from collections.abc import Callable
from dataclasses import dataclass

from wattprint.export.csv import codecarbon_csv, groups_csv
from wattprint.export.json import report_json
from wattprint.export.publication import model_card_block, paper_statement
from wattprint.runlog.summary import Summary


@dataclass(frozen=True)
class ReportFormat:
    """One way to write a summary as text."""

    render: Callable[[Summary], str]
    suffixes: tuple[str, ...] = ()
    """The endings of an output file's name that choose this format."""
    grouped: bool = False
    """Whether it shows the summary's groups."""
    prose: bool = False
    """Whether it describes the runs in words, for which it needs `Summary.results`."""
    shows_steps: bool = False
    """Whether it shows steps under any grouping, for which it needs `Summary.steps`."""
    rows_only: bool = False
    """Whether it has no place to say what its rows leave out, so that a warning must."""


@dataclass(frozen=True)
class BinaryFormat:
    """One way to write a summary as bytes, with a row for each run unless groups are asked for."""

    writer: str
    """The function, as `module:name`, that takes a summary, a file and whether it is grouped."""
    suffixes: tuple[str, ...]
    rows_only: bool = True
    """Whether it has no place to say what its rows leave out, so that a warning must."""


def _html(summary: Summary) -> str:
    from wattprint.export.html import report_page  # it needs the report extra

    return report_page(summary)


FORMATS: dict[str, ReportFormat | BinaryFormat] = {
    "json": ReportFormat(report_json, (".json",), grouped=True),
    "csv": ReportFormat(groups_csv, (".csv",), grouped=True, rows_only=True),
    "parquet": BinaryFormat("wattprint.export.parquet:write_parquet", (".parquet",)),
    "codecarbon": ReportFormat(codecarbon_csv, rows_only=True),
    "html": ReportFormat(_html, (".html", ".htm"), grouped=True, shows_steps=True),
    "paper": ReportFormat(paper_statement, prose=True),
    "model-card": ReportFormat(model_card_block, prose=True),
}
