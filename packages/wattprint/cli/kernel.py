"""`estimate kernel`."""

import csv
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wattprint.cli.carbon_options import with_carbon_options
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_carbon.options import CarbonOptions
from wattprint_core.errors import InputError
from wattprint_core.notice import Notice
from wattprint_core.parsing.numbers import parse_quantity
from wattprint_report.command import JsonFlag
from wattprint_report.terminal import print_json, warn

if TYPE_CHECKING:
    from wattprint_models.ptx.parser import InstructionCounts

_LARGEST = 1e15


def _launch(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="How it runs")


@with_carbon_options
def command(
    file: Annotated[Path, typer.Argument(metavar="FILE.ptx", help="From `nvcc -ptx`.")],
    profile: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="A profile of PTX kernels.")
    ] = None,
    kernel: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this kernel. Repeatable.")
    ] = None,
    seconds: Annotated[str | None, _launch("S", "For how long. Adds joules and carbon.")] = None,
    device: Annotated[str | None, _launch("NAME", "One of the profile's GPUs.")] = None,
    core_clock: Annotated[str | None, _launch("MHZ", "Default: the profile's.")] = None,
    memory_clock: Annotated[str | None, _launch("MHZ", "Default: the profile's.")] = None,
    threads: Annotated[str | None, _launch("N", "Blocks × threads a block.")] = None,
    parameters: Annotated[str | None, _launch("N", "The network's trainable ones.")] = None,
    only_counts: Annotated[
        bool, typer.Option("--counts", help="Print only the counts, as columns of a runs CSV.")
    ] = False,
    as_json: JsonFlag = False,
    *,
    carbon: CarbonOptions,
) -> None:
    """The power of CUDA kernels from their PTX, without running them."""
    from wattprint.cli.kernel_output import kernel_json, show_kernel
    from wattprint_models.ptx import power
    from wattprint_models.ptx.kernel_profile import find_kernel_profile
    from wattprint_models.ptx.parser import count_file

    if only_counts:
        _print_counts(count_file(file, kernel or ()), as_json)
        return
    if profile is None:
        raise InputError("Name the GPU with --profile, as in GTX-Titan-X, or pass --counts.")
    known, calculator = find_kernel_profile(profile), CarbonCalculator(carbon)
    given = {
        "wall_s": _positive(seconds, "--seconds", "s"),
        "threads": _positive(threads, "--threads"),
        "parameters": _positive(parameters, "--parameters"),
    }
    counts = count_file(file, kernel or ())
    inputs: Mapping[str, float] = {**counts.classes, **{k: v for k, v in given.items() if v}}
    powers, notices = power.predict(
        known,
        inputs,
        device=device,
        mem_clock_mhz=_clock_mhz(memory_clock, "--memory-clock"),
        core_clock_mhz=_clock_mhz(core_clock, "--core-clock"),
    )
    notices += _unseen(counts)
    result = None
    if "wall_s" in inputs:
        result = power.energy(known, powers[0], inputs)
        result = calculator.apply(result.with_notices(*notices))
        notices = list(result.notices)
    if as_json:
        print_json(kernel_json(known, counts, inputs, powers, result, notices))
    else:
        show_kernel(known, counts, powers, result, notices)


def _positive(text: str | None, flag: str, unit: str = "") -> float | None:
    if text is None:
        return None
    if not 0 < (value := parse_quantity(text, flag[2:], unit)) <= _LARGEST:
        raise InputError(f"{flag} is {text}. Give a number above 0, up to {_LARGEST:g}.")
    return value


def _clock_mhz(text: str | None, flag: str) -> float | None:
    """975, 975MHz and 0.975GHz are one clock: a figure too large for MHz is in Hz."""
    value = _positive(text, flag, "MHz" if "mhz" in (text or "").lower() else "Hz")
    return value / 1e6 if value and value >= 1e5 else value


def _unseen(counts: "InstructionCounts") -> list[Notice]:
    names = ", ".join(counts.unseen[:10])
    return (
        [Notice("functions_left_out", f"Not counted, as their code is not in the file: {names}.")]
        if names
        else []
    )


def _print_counts(counts: "InstructionCounts", as_json: bool) -> None:
    from wattprint_models.ptx.features import CLASSES

    classes = dict.fromkeys((*CLASSES, "ret"), 0) | counts.classes
    if as_json:
        opcodes = dict(counts.instructions.most_common())
        print_json({"classes": classes, "kernels": counts.kernels, "instructions": opcodes})
    else:
        csv.writer(sys.stdout, lineterminator="\n").writerows((classes, classes.values()))
    for notice in _unseen(counts):
        warn(notice)
