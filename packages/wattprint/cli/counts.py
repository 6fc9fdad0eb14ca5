"""`estimate` with no subcommand: counts that were typed, or read from a file."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from wattprint import from_counters
from wattprint.cli.carbon_options import with_carbon_options
from wattprint.cli.output import show
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_carbon.options import CarbonOptions
from wattprint_core.errors import InputError
from wattprint_core.parsing.units import parse_share
from wattprint_core.run import feature_name
from wattprint_models.profiles.profile import Profile
from wattprint_report.command import DecimalOption, JsonFlag, VersionFlag, decimal_mark, pairs

FLAGS = {
    "instructions": "--ins",
    "cycles": "--cyc",
    "wall_s": "--seconds",
    "cpu_s": "--cpu-seconds",
    "frequency_hz": "--frequency",
    "counters": "--counter",
}
_FILES = "Counts from a file"


def _count(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Counts")


def _file(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel=_FILES)


@with_carbon_options
def command(
    context: typer.Context,
    profile: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="The machine that the counts are from.")
    ] = None,
    ins: Annotated[str | None, _count("N", "Instructions: 4.2e11, 420G, 420,000,000,000.")] = None,
    cyc: Annotated[str | None, _count("N", "Cycles.")] = None,
    seconds: Annotated[str | None, _count("S", "Wall time.")] = None,
    cpu_seconds: Annotated[str | None, _count("S", "User plus system time, all threads.")] = None,
    counter: Annotated[list[str] | None, _count("NAME=N", "Another counter. Repeatable.")] = None,
    frequency: Annotated[str | None, _count("HZ", "The CPU's clock, such as 1.8G.")] = None,
    share: Annotated[str, _count("F", "The fraction of the machine that the job held.")] = "1",
    perf_stat: Annotated[Path | None, _file("FILE", "What `perf stat` printed.")] = None,
    csv: Annotated[Path | None, _file("RUNS.csv", "One run a row; gives one result a row.")] = None,
    column: Annotated[list[str] | None, _file("OURS=THEIRS", "Map a header. Repeatable.")] = None,
    ignore: Annotated[list[str] | None, _file("HEADER", "Drop a column. Repeatable.")] = None,
    decimal: DecimalOption = None,
    as_json: JsonFlag = False,
    version: VersionFlag = False,
    *,
    carbon: CarbonOptions,
) -> None:
    """The energy and carbon of a program, with a 90% interval.

    Track a job with `estimate run -- COMMAND`, or give a profile and the job's counts.
    """
    if name := context.invoked_subcommand:
        raise InputError(f"Options go after the command's name: estimate {name} [OPTIONS]")
    typed = {
        "instructions": ins,
        "cycles": cyc,
        "wall_s": seconds,
        "cpu_s": cpu_seconds,
        "frequency_hz": frequency,
    }
    counters = pairs("--counter", counter, "NAME=N, as in cache_misses=3.1e9")
    if csv and (perf_stat or counters or any(typed.values())):
        raise InputError("--csv takes all its counts from the file. Drop the other counts.")
    if not csv and (column or ignore or decimal):
        raise InputError("--column, --ignore and --decimal describe a CSV. Add --csv RUNS.csv.")
    machine, calculator = from_counters.named_profile(profile), CarbonCalculator(carbon)
    if csv:
        mapping = pairs("--column", column, "OURS=THEIRS, as in wall_s=Duration")
        options = {"columns": mapping, "ignore": ignore or (), "decimal": decimal_mark(decimal)}
        _print_rows(machine, csv, options, parse_share(share, "share"), calculator, as_json)
        return
    if perf_stat:
        extra = typed | {feature_name(name): value for name, value in counters.items()}
        result = from_counters.from_perf_stat(
            machine, perf_stat, extra, parse_share(share, "share")
        )
    else:
        result = from_counters.from_typed(machine, typed, counters, share)
    show(calculator.apply(result), as_json=as_json)


def _print_rows(
    profile: Profile,
    path: Path,
    options: dict[str, Any],
    share: float,
    calculator: CarbonCalculator,
    as_json: bool,
) -> None:
    import csv
    import sys

    from wattprint_core.formats.runs_csv import open_runs
    from wattprint_report.spreadsheet import as_text

    writer = csv.writer(sys.stdout, lineterminator="\n")
    figures = ("energy_j", "low_j", "high_j", "co2e_g")
    with open_runs(path, **options) as file:
        for index, (row, workload, result) in enumerate(
            from_counters.from_rows(profile, file, share)
        ):
            result = calculator.apply(result)
            if as_json:
                print(json.dumps({"row": row, "workload": workload, **result.to_dict()}))
                continue
            if index == 0:
                writer.writerow(("row", "workload", *figures, "basis", "boundary", "warnings"))
            numbers = [f"{getattr(result, name):.6g}" for name in figures]
            words = (result.basis, "+".join(result.boundary), " ".join(result.warnings))
            writer.writerow((row, as_text(workload), *numbers, *map(as_text, words)))
