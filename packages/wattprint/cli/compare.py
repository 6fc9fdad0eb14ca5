"""`estimate compare`: run two commands in turn, and print how they differ."""

import signal
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from wattprint import settings
from wattprint.cli.carbon_options import with_carbon_options
from wattprint.cli.tracking_options import (
    BoundaryOption,
    FullWattsOption,
    HostCpusOption,
    IdleWattsOption,
    LogOption,
    ProfileOption,
    host_of,
)
from wattprint.comparison import MIN_PAIRS, Comparison, PairedDifference, compare
from wattprint.runlog.writer import default_path
from wattprint.text.carbon import intensity_text
from wattprint_carbon.options import CarbonOptions
from wattprint_core.errors import InputError
from wattprint_core.estimate import Estimate
from wattprint_core.notice import notices_of
from wattprint_report import units
from wattprint_report.command import JsonFlag
from wattprint_report.terminal import note, print_json, print_table, say, warn


@with_carbon_options
def command(
    first: Annotated[str, typer.Argument(metavar="'COMMAND A'", help="The baseline, in quotes.")],
    second: Annotated[str, typer.Argument(metavar="'COMMAND B'", help="What to set against it.")],
    runs: Annotated[
        int, typer.Option(min=MIN_PAIRS, max=10_000, metavar="N", help="Of each command.")
    ] = 10,
    warmup: Annotated[
        int, typer.Option(min=0, max=10_000, metavar="N", help="Runs of each that do not count.")
    ] = 1,
    profile: ProfileOption = None,
    host_cpus: HostCpusOption = None,
    idle_watts: IdleWattsOption = None,
    full_watts: FullWattsOption = None,
    boundary: BoundaryOption = None,
    log: LogOption = None,
    no_log: Annotated[bool, typer.Option("--no-log", help="Do not log the runs.")] = False,
    as_json: JsonFlag = False,
    *,
    carbon: CarbonOptions,
) -> None:
    """Run two commands in turn, and give the difference in energy and time.

    Their standard output is discarded. No shell is involved.
    """
    from wattprint.tracking.options import WindowOptions
    from wattprint.tracking.run_pairs import run_pairs
    from wattprint_carbon.calculator import CarbonCalculator

    if log and no_log:
        raise InputError("--log and --no-log disagree. Give one of them.")
    texts, log = (first, second), None if no_log else log or default_path()
    profile, calculator = profile or settings.default_profile(), CarbonCalculator(carbon)
    host = host_of(host_cpus, idle_watts, full_watts, boundary)
    options = WindowOptions("", profile, host, log, calculator)
    try:
        pairs = run_pairs(texts, options, runs, warmup, _progress)
    finally:
        _progress("")
    if len(pairs) >= MIN_PAIRS:
        _show(texts, pairs, as_json)
    if len(pairs) < runs:
        note(f"Interrupted after {len(pairs)} of {runs} runs of each command.")
        raise typer.Exit(128 + signal.SIGINT)


def _progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"{text:24}", end="\r", file=sys.stderr, flush=True)


def _show(texts: Sequence[str], pairs: Sequence[tuple[Estimate, Estimate]], as_json: bool) -> None:
    comparison = compare(pairs)
    if as_json:
        sides = {
            name: {"command": texts[side], "results": [pair[side].to_dict() for pair in pairs]}
            for side, name in enumerate("ab")
        }
        print_json(comparison.to_dict() | sides)
    else:
        _show_table(comparison, texts, pairs[0][0])
    warn(*notices_of(comparison.warnings, comparison.warning_codes))


def _show_table(comparison: Comparison, texts: Sequence[str], sample: Estimate) -> None:
    figures: list[tuple[str, PairedDifference | None, Callable[[float], str]]] = [
        ("energy", comparison.energy_j, units.joules),
        ("time", comparison.wall_s, units.duration),
        ("energy × time", comparison.energy_delay_js, lambda js: f"{units.joules(js)}s"),
        ("CO2e", comparison.co2e_g, lambda g: units.grams(g, 3)),
    ]
    say(_headline(comparison.energy_j), style="bold")
    say(f"A: {texts[0]}\nB: {texts[1]}\n")
    headers = ("a run", "A", "B", "change", f"{comparison.confidence:.0%} interval", "B is")
    rows = [
        (name, text(d.a), text(d.b), _signed(d.change), _interval(d), d.verdict)
        for name, d, text in figures
        if d
    ]
    print_table(headers, rows)
    say(f"\n{comparison.pairs} runs of each; the interval is from their variation alone")
    profile = f"{sample.profile} " if sample.profile and comparison.basis == "calibrated" else ""
    say(f"{comparison.basis}: {profile}{'; '.join(comparison.boundaries)}")
    if sample.intensity:
        say(f"grid: {intensity_text(sample.intensity)}")


def _headline(energy: PairedDifference) -> str:
    if energy.verdict == "unclear":
        return f"No clear difference in energy ({_interval(energy)}). More --runs narrow it."
    low, high = (units.percent(x) for x in sorted((abs(energy.low), abs(energy.high))))
    size = units.percent(abs(energy.change))
    return f"B uses {size} {energy.verdict} energy than A   ({low} to {high})"


def _signed(change: float) -> str:
    return ("+" if change >= 0 else "") + units.percent(change)


def _interval(difference: PairedDifference) -> str:
    return f"{_signed(difference.low)} to {_signed(difference.high)}"
