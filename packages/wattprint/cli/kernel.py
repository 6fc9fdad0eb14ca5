"""`estimate kernel`: predict the power of CUDA kernels from a PTX file."""

from pathlib import Path
from typing import Annotated, Any

import typer

from wattprint.cli.carbon_options import with_carbon_options
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_carbon.options import CarbonOptions
from wattprint_core.errors import InputError
from wattprint_core.option_names import bad_option
from wattprint_core.parsing.numbers import parse_quantity
from wattprint_models.profiles.registry import find_kernel_profile
from wattprint_report.command import JsonFlag
from wattprint_report.terminal import print_json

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
    from wattprint.cli.kernel_output import kernel_json, print_counts, show_kernel
    from wattprint_models.ptx.features import CORE_CLOCK, MEMORY_CLOCK
    from wattprint_models.ptx.parser import count_file
    from wattprint_models.ptx.power import kernel_energy, kernel_model, on_device

    if only_counts:
        print_counts(count_file(file, kernel or ()), as_json)
        return
    if profile is None:
        raise InputError("Name the GPU with --profile, as in GTX-Titan-X, or pass --counts.")
    known, calculator = find_kernel_profile(profile), CarbonCalculator(carbon)
    if device is not None:
        known = on_device(known, device)
    given = {
        "wall_s": _positive(seconds, "seconds", "s"),
        "threads": _positive(threads, "threads"),
        "parameters": _positive(parameters, "parameters"),
    }
    clocks_mhz = {
        MEMORY_CLOCK: _clock_mhz(memory_clock, "memory_clock"),
        CORE_CLOCK: _clock_mhz(core_clock, "core_clock"),
    }
    counts = count_file(file, kernel or ())
    inputs = {**counts.classes, **{name: value for name, value in given.items() if value}}
    powers, notices = kernel_model(known).powers(inputs | clocks_mhz)
    notices += counts.notices
    result = None
    if "wall_s" in inputs:
        result = calculator.apply(kernel_energy(known, inputs, clocks_mhz).with_notices(*notices))
        notices = list(result.notices)
    if as_json:
        print_json(kernel_json(known, counts, inputs, powers, result, notices))
    else:
        show_kernel(known, counts, powers, result, notices)


def _positive(text: str | None, keyword: str, unit: str = "") -> float:
    """Parse a number above 0. An option that was not given is 0."""
    if text is None:
        return 0
    if not 0 < (value := parse_quantity(text, keyword, unit)) <= _LARGEST:
        raise bad_option(keyword, text, f"Give a number above 0, up to {_LARGEST:g}.")
    return value


def _clock_mhz(text: str | None, keyword: str) -> float:
    """Parse a clock such as 975, 975MHz or 0.975GHz. A figure too large for MHz is in Hz."""
    value = _positive(text, keyword, "MHz" if "mhz" in (text or "").lower() else "Hz")
    return value / 1e6 if value >= 1e5 else value
