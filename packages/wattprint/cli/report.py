"""`estimate report`."""

import csv
import io
import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from wattprint.cli.carbon_options import with_carbon_options
from wattprint.export import table
from wattprint.runlog import selection, totals
from wattprint.runlog.entries import make_entry
from wattprint.runlog.reader import deduplicate, is_unused, read_results
from wattprint.runlog.recompute_carbon import CarbonRecomputer
from wattprint.runlog.summary import Summary, runs_text, summarise
from wattprint.runlog.writer import default_path
from wattprint_carbon.options import CarbonOptions
from wattprint_core.errors import InputError
from wattprint_core.files import refuse_overwrite, write_atomic
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.notice import Notice
from wattprint_core.parsing.times import find_zone
from wattprint_report.command import JsonFlag, output_option
from wattprint_report.terminal import note, print_table, say, warn

_STATEMENTS = ("paper", "model-card")
_FORMATS = ("table", "json", "csv", "codecarbon", "html", *_STATEMENTS)
_BY_SUFFIX = {".json": "json", ".csv": "csv", ".html": "html", ".htm": "html"}
_TABLE_ROWS = 200


def _filter(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Which runs")


@with_carbon_options
def command(
    context: typer.Context,
    logs: Annotated[
        list[Path] | None, typer.Argument(metavar="[LOG]...", help="Default: your own run log.")
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY,...",
            help=f"Group by {', '.join(selection.GROUPINGS)}. Default: label.",
        ),
    ] = None,
    form: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help=f"{', '.join(_FORMATS)}. Default: by the output's suffix, or table.",
        ),
    ] = None,
    output: Annotated[Path | None, output_option("FILE", "Write it to a file.")] = None,
    label: Annotated[
        list[str] | None, _filter("LABEL", "Exact, or a pattern such as 'train*'. Repeatable.")
    ] = None,
    job: Annotated[
        list[str] | None, _filter("ID", "A job's id, or a pattern such as 'slurm-*'. Repeatable.")
    ] = None,
    since: Annotated[str | None, _filter("WHEN", "Began from: 2026-03-01, today, 7d.")] = None,
    until: Annotated[str | None, _filter("WHEN", "Began up to. A day is included.")] = None,
    as_json: JsonFlag = False,
    *,
    carbon: CarbonOptions,
) -> None:
    """Total the run log, counting nested runs, and a host that ranks shared, once.

    Carbon is as logged, unless a carbon flag asks to work it out again.
    """
    chosen = _format(form, as_json, output)
    zone = find_zone(str(carbon.timezone).strip()) if carbon.timezone else None
    columns = selection.group_columns(by or ())
    if by and chosen in ("codecarbon", *_STATEMENTS):
        raise InputError(f"--format {chosen} has no groups. Leave out --by.")
    wanted = selection.select(label or (), since, until, zone, job or ())
    typed = [name for name in vars(carbon) if context.params.get(name) is not None]
    recomputer, paths = (
        CarbonRecomputer(carbon, typed),
        list(dict.fromkeys(logs or [default_path()])),
    )
    if output:
        refuse_overwrite(output, *paths, default_path())
    if not logs and is_unused(default_path()):
        raise _nothing(paths, filtered=False)
    notices: list[Notice] = []
    results: Iterable[TrackedResult] = map(
        recomputer.apply, filter(wanted.takes, read_results(paths, notices.append))
    )
    kept: list[TrackedResult] = []
    if chosen in _STATEMENTS:
        results = kept = deduplicate(results)
    if not (entries := deduplicate(map(make_entry, results))):
        raise _nothing(paths, filtered=bool(label or job or since or until))
    notices += recomputer.notices
    summary = summarise(totals.count(entries), columns, zone, notices, recomputer.delivered)
    if output:
        text = io.StringIO()
        _write(chosen, summary, kept, text)
        write_atomic(output, text.getvalue())
        note(f"Wrote {output}")
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):  # data is UTF-8, whatever the locale
            sys.stdout.reconfigure(
                encoding=None if chosen == "table" else "utf-8", errors="replace"
            )
        _write(chosen, summary, kept, sys.stdout)
    for notice in summary.notices:
        warn(notice)


def _format(form: str | None, as_json: bool, output: Path | None) -> str:
    chosen = form.strip().lower() if form else None
    if chosen and chosen not in _FORMATS:
        raise InputError(f"--format takes {', '.join(_FORMATS)}; not {form!r}.")
    if as_json and chosen not in (None, "json"):
        raise InputError(f"--json and --format {chosen} disagree. Give one of them.")
    if as_json:
        return "json"
    return chosen or _BY_SUFFIX.get(output.suffix.lower() if output else "", "table")


def _nothing(paths: Sequence[Path], filtered: bool) -> InputError:
    where = ", ".join(map(str, paths))
    if filtered:
        return InputError(
            f"No run in {where} fits --label, --job, --since and --until. "
            "Leave them out, and add --by day,label,job, to see what it holds."
        )
    return InputError(
        f"No run has been logged in {where} yet. "
        "Track one with `estimate run -- COMMAND` or wattprint.track(), or name another log."
    )


def _write(form: str, summary: Summary, results: list[TrackedResult], file: TextIO) -> None:
    if form == "table":
        _write_table(summary, file)
    elif form == "json":
        print(json.dumps(summary.to_dict(), indent=2, allow_nan=False), file=file)
    elif form == "html":
        from wattprint.export.html import report_page

        print(report_page(summary), file=file)
    elif form in _STATEMENTS:
        from wattprint.export.publication import model_card_block, paper_statement

        statement = paper_statement if form == "paper" else model_card_block
        say(statement(totals.exclusive_results(results)), file=file)
    else:
        from wattprint.export.csv import codecarbon_rows, group_rows

        rows = group_rows(summary) if form == "csv" else codecarbon_rows(summary)
        csv.writer(file, lineterminator="\n").writerows(rows)


def _write_table(summary: Summary, file: TextIO) -> None:
    total = summary.total
    headline = [table.energy(total)]
    headline += [f"({table.interval(total)})"] * (total.high_j > total.low_j)
    headline += [f"{table.carbon(total)} CO2e"] * (total.co2e_g is not None)
    say("   ".join(headline), style="bold", file=file)
    say(
        f"{table.kilowatt_hours(total)} in {runs_text(total.runs)}, "
        f"{table.duration(total.wall_s)}, {table.period(summary)}",
        file=file,
    )
    say("\n".join(table.facts(summary)) + "\n", file=file)
    print_table(*table.table(summary, summary.shown(_TABLE_ROWS)), file=file)
    if left_out := summary.left_out(_TABLE_ROWS):
        say(left_out, file=file)
