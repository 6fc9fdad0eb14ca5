"""`collector import`."""

from pathlib import Path
from typing import Annotated

import typer

from wattprint_collector.importing import import_csv
from wattprint_core.bundle import Bundle, Sensors
from wattprint_core.errors import InputError
from wattprint_core.files import refuse_overwrite
from wattprint_core.machine import Machine
from wattprint_report.command import DecimalOption, JsonFlag, decimal_mark, pairs
from wattprint_report.terminal import print_json, print_table, say, warn

_ABOUT = "About the measurements"


def command(
    runs: Annotated[Path, typer.Argument(metavar="RUNS.csv", help="One measured run a row.")],
    machine: Annotated[
        str, typer.Option(metavar="NAME", help="The machine, and its profile's name.")
    ],
    out: Annotated[Path, typer.Option(metavar="BUNDLE", help="Where to write the bundle.")],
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
    """Turn a CSV of measured runs into a signed bundle, marked as imported."""
    from wattprint_core.envelope import write_bundle

    refuse_overwrite(out, runs)
    if not any(character.isalnum() for character in machine):
        raise InputError("--machine needs a name, such as i7-8565U.")
    mapping = pairs("--column", column, "OURS=THEIRS, as in package_j=Energy")
    imported = import_csv(runs, mapping, ignore or (), decimal_mark(decimal))
    covered = pairs("--covers", covers, "DOMAIN=TEXT, as in 'system=the whole server'")
    if unknown := covered.keys() - {name for run in imported.runs for name in run.energy_j}:
        raise InputError(f"--covers names {min(unknown)}, but {runs} has no {min(unknown)}_j.")
    bundle = Bundle(
        Machine(machine.strip(), cpu_model=cpu, sockets=sockets, logical_cpus=logical_cpus),
        "imported",
        imported.runs,
        Sensors(covers=covered),
        source=source,
        credit=credit,
    )
    signed = write_bundle(bundle, out)
    workloads = len({run.workload for run in bundle.runs})
    for warning in imported.warnings:
        warn(warning)
    if as_json:
        print_json(
            {
                "bundle": str(out),
                "sha256": signed.sha256,
                "signer": signed.signer,
                "runs": len(bundle.runs),
                "workloads": workloads,
                "columns": [
                    {"header": c.header, "name": c.name, "role": c.role} for c in imported.columns
                ],
                "warnings": imported.warnings,
            }
        )
        return
    say(f"Wrote {out} (runs: {len(bundle.runs):,}, workloads: {workloads})\n", style="bold")
    print_table(
        ("column", "taken as", "name"),
        (
            (c.header or "(no header)", c.role, "" if c.role == "ignored" else c.name)
            for c in imported.columns
        ),
    )
