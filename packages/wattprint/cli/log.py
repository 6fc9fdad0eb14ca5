"""`estimate log`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wattprint.cli.carbon_options import with_carbon_options
from wattprint.text.energy import result_lines
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_carbon.options import CarbonOptions
from wattprint_core.errors import InputError
from wattprint_core.parsing.units import parse_duration_s
from wattprint_report import units
from wattprint_report.command import DecimalOption, JsonFlag, decimal_mark
from wattprint_report.terminal import print_json, print_table, say, warn

if TYPE_CHECKING:
    from wattprint_sensors.logs.power.result import LogResult

_OPEN = "What the log leaves open"


def _open(metavar: str, text: str, **limits: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel=_OPEN, **limits)


@with_carbon_options
def command(
    file: Annotated[Path, typer.Argument(metavar="LOG", help="From nvidia-smi or tegrastats.")],
    trim: Annotated[
        bool, typer.Option("--trim", help="Leave out the idle lead-in and tail.")
    ] = False,
    device: Annotated[
        list[str] | None, typer.Option(metavar="GPU|RAIL", help="Sum only these. Repeatable.")
    ] = None,
    field: Annotated[
        str | None, typer.Option(metavar="NAME", help="Sum this one, as power.draw.instant.")
    ] = None,
    interval: Annotated[str | None, _open("MS", "Between samples: 100, 100ms or 5s.")] = None,
    columns: Annotated[str | None, _open("A,B,...", "What followed --query-gpu=.")] = None,
    gpus: Annotated[int | None, _open("N", "How many GPUs' rows take turns.", min=1)] = None,
    decimal: DecimalOption = None,
    as_json: JsonFlag = False,
    *,
    carbon: CarbonOptions,
) -> None:
    """The energy and carbon in a power log of nvidia-smi or tegrastats."""
    from wattprint_core.parsing.times import instants, read_stamp
    from wattprint_sensors.logs.power import integrate
    from wattprint_sensors.logs.power import result as energy
    from wattprint_sensors.logs.power.reader import read_log

    calculator, interval_s = CarbonCalculator(carbon), _interval_s(interval)

    def read_time(text: str) -> list[float]:
        stamp = read_stamp(text)
        return instants(stamp, calculator.timezone) if stamp else []

    mark = decimal_mark(decimal)
    log = read_log(file, read_time, interval_s=interval_s, columns=columns, gpus=gpus, decimal=mark)
    log = energy.select(log, device or (), field)
    first_s = integrate.span_s(log.summed)[0]
    log, trimmed = energy.trim(log) if trim else (log, None)
    timeline = []
    if calculator.grid and (log.dated or calculator.start_s is not None):
        shift_s = 0 if calculator.start_s is None else calculator.start_s - first_s
        timeline = integrate.timeline(log.summed, shift_s)
    result = calculator.apply(energy.log_result(log, interval_s, trimmed), timeline)
    if as_json:
        print_json(result.to_dict())
    else:
        _show(result)


def _interval_s(text: str | None) -> float | None:
    if text is None:
        return None
    seconds = parse_duration_s(text, "interval", bare_unit="ms")
    if not 0.001 <= seconds <= 86400:
        raise InputError(f"--interval is {text}. Give 1 ms up to a day, as in 100ms or 5s.")
    return seconds


def _show(result: "LogResult") -> None:
    headline, basis, *details = result_lines(result)
    say(headline, style="bold")
    power, wall = units.significant(result.power_w, 3), _seconds(result.inputs["wall_s"])
    say(f"{basis}, {power} W for {wall}, by {result.tool}")
    if cut := result.trimmed:
        say(
            f"trimmed: {_seconds(cut.lead_in_s)} before and {_seconds(cut.tail_s)} after; "
            f"idle is {units.significant(cut.idle_w, 3)} W"
        )
    say("\n".join(details) + "\n")
    print_table(
        ("device", "field", "energy", "mean W", "min W", "max W", "samples", "summed"),
        (
            (
                row.device,
                row.field,
                units.joules(row.energy_j),
                *(
                    units.significant(w, 3)
                    for w in (row.mean_power_w, row.min_power_w, row.max_power_w)
                ),
                f"{row.samples:,}",
                "yes" if row.in_total else "no",
            )
            for row in result.series
        ),
    )
    for notice in result.notices:
        warn(notice)


def _seconds(seconds: float) -> str:
    return f"{seconds:,.0f} s" if seconds >= 100 else f"{seconds:.3g} s"
