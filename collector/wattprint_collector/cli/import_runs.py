"""`collector import`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from wattprint_collector.importers.run_log import ImportedLog, import_log, is_run_log
from wattprint_collector.importers.runs_csv import Imported, import_csv
from wattprint_core.errors import InputError
from wattprint_core.files import refuse_overwrite
from wattprint_core.formats.bundle import Bundle, Sensors
from wattprint_core.machine import Machine
from wattprint_report.command import DecimalOption, JsonFlag, decimal_mark, output_option, pairs
from wattprint_report.terminal import print_json, print_table, say, warn

_ABOUT = "About the measurements"
_WORKLOADS_SHOWN = 40


@dataclass(frozen=True)
class _ImportSource:
    """What either kind of file gives, and how to tell the user what was made of it."""

    bundle: Bundle
    warnings: Sequence[str]
    details: Mapping[str, Any]
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]


def command(
    runs: Annotated[
        Path,
        typer.Argument(metavar="RUNS.csv|RUNS.jsonl", help="One measured run a row, or a run log."),
    ],
    out: Annotated[Path, output_option("BUNDLE", "Where to write the bundle.")],
    machine: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The machine, and its profile's name. A CSV needs it."),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="OURS=THEIRS", help="Take a header as one of ours. Repeatable."),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="HEADER", help="Drop a column. Repeatable.")
    ] = None,
    decimal: DecimalOption = None,
    cpu: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            help="The CPU's model name. Without it, the profile is never matched to a machine.",
            rich_help_panel=_ABOUT,
        ),
    ] = None,
    logical_cpus: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="In the machine.", rich_help_panel=_ABOUT)
    ] = None,
    sockets: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="In the machine.", rich_help_panel=_ABOUT)
    ] = None,
    covers: Annotated[
        list[str] | None,
        typer.Option(
            metavar="DOMAIN=TEXT", help="What a meter covers. Repeatable.", rich_help_panel=_ABOUT
        ),
    ] = None,
    source: Annotated[
        str | None, typer.Option(help="Where they come from.", rich_help_panel=_ABOUT)
    ] = None,
    credit: Annotated[
        str | None, typer.Option(help="Who made them.", rich_help_panel=_ABOUT)
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Turn a CSV of measured runs, or a run log, into a signed bundle, marked as imported.

    A run log knows its machines: --cpu, --sockets and --logical-cpus choose among them.
    """
    from wattprint_core.formats.envelope import write_bundle

    refuse_overwrite(out, runs)
    from_log = is_run_log(runs)
    name = (machine or "").strip()
    if not (any(map(str.isalnum, name)) or (from_log and machine is None)):
        raise InputError("--machine needs a name, such as i7-8565U.")
    if from_log:
        if column or decimal:
            raise InputError(f"--column and --decimal describe a CSV, and {runs} is a run log.")
        given = {"cpu_model": cpu, "sockets": sockets, "logical_cpus": logical_cpus}
        wanted = {field: value for field, value in given.items() if value is not None}
        taken = _log_source(import_log(runs, wanted, ignore or ()), name)
    else:
        mapping = pairs("--column", column, "OURS=THEIRS, as in package_j=Energy")
        taken = _csv_source(
            import_csv(runs, mapping, ignore or (), decimal_mark(decimal)),
            Machine(name, cpu_model=cpu, sockets=sockets, logical_cpus=logical_cpus),
        )
    covered = pairs("--covers", covers, "DOMAIN=TEXT, as in 'system=the whole server'")
    if unknown := covered.keys() - {name for run in taken.bundle.runs for name in run.energy_j}:
        raise InputError(f"--covers names {min(unknown)}, but {runs} has no {min(unknown)}_j.")
    sensors = replace(taken.bundle.sensors, covers=covered)
    bundle = replace(taken.bundle, sensors=sensors, source=source, credit=credit)
    signed = write_bundle(bundle, out)
    workloads = len({run.workload for run in bundle.runs})
    for warning in taken.warnings:
        warn(warning)
    if as_json:
        print_json(
            {
                "bundle": str(out),
                "sha256": signed.sha256,
                "signer": signed.signer,
                "runs": len(bundle.runs),
                "workloads": workloads,
                **taken.details,
                "warnings": taken.warnings,
            }
        )
        return
    say(f"Wrote {out} (runs: {len(bundle.runs):,}, workloads: {workloads})\n", style="bold")
    print_table(taken.headers, taken.rows)


def _csv_source(imported: Imported, machine: Machine) -> _ImportSource:
    columns = imported.columns
    return _ImportSource(
        Bundle(machine, "imported", imported.runs),
        imported.warnings,
        {"columns": [{"header": c.header, "name": c.name, "role": c.role} for c in columns]},
        ("column", "taken as", "name"),
        [
            (c.header or "(no header)", c.role, "" if c.role == "ignored" else c.name)
            for c in columns
        ],
    )


def _log_source(imported: ImportedLog, name: str) -> _ImportSource:
    machine = replace(imported.machine, name=name or imported.machine.name)
    left_out, counts = imported.left_out, Counter(run.workload for run in imported.runs)
    sensors = Sensors(counting=imported.counting)
    rows = [(workload, f"{n:,}") for workload, n in counts.most_common(_WORKLOADS_SHOWN)]
    return _ImportSource(
        Bundle(machine, "imported", imported.runs, sensors, {"left_out": left_out}),
        [*imported.warnings, *(f"Left out {n:,}: {why}." for why, n in left_out.items())],
        {"left_out": [{"reason": why, "results": n} for why, n in left_out.items()]},
        ("workload", "runs"),
        rows + [("...", "")] * (len(counts) > _WORKLOADS_SHOWN),
    )
