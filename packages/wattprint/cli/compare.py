"""`estimate compare`."""

import os
import re
import shlex
import shutil
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from wattprint import settings
from wattprint.cli.carbon_options import with_carbon_options
from wattprint.cli.tracking_options import HostCpusOption, ProfileOption
from wattprint.comparison import MIN_PAIRS, Comparison, PairedDifference, compare, order
from wattprint.export.table import duration
from wattprint.runlog.writer import default_path
from wattprint.text.carbon import intensity_text
from wattprint_carbon.options import CarbonOptions
from wattprint_core.errors import InputError
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.notice import notices_of
from wattprint_report import units
from wattprint_report.command import JsonFlag
from wattprint_report.terminal import note, print_json, print_table, say, warn

_SIDES = "AB"
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"[|&;<>`$*]|(?<!\S)~|^\s*\w+=")
_INTERRUPTED = 128 + signal.SIGINT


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
    log: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The run log. Default: your own.")
    ] = None,
    no_log: Annotated[bool, typer.Option("--no-log", help="Do not log the runs.")] = False,
    as_json: JsonFlag = False,
    *,
    carbon: CarbonOptions,
) -> None:
    """Run two commands in turn, and give the difference in energy and time.

    Their standard output is discarded. No shell is involved.
    """
    from wattprint.tracking.run_command import run_command

    if log and no_log:
        raise InputError("--log and --no-log disagree. Give one of them.")
    texts = (first, second)
    argvs = [_split(text) for text in texts]

    def run(side: int) -> TrackedResult:
        result = run_command(
            argvs[side],
            label=f"compare {_SIDES[side]}: {Path(argvs[side][0]).name}",  # arguments hold secrets
            profile=profile or settings.default_profile(),
            host_cpus=host_cpus,
            carbon=carbon,
            log=None if no_log else log or default_path(),
            quiet=True,
        )
        _require_success(result, f"{_SIDES[side]} ({texts[side]})")
        return result

    pairs = _run_pairs(run, runs, warmup)
    if len(pairs) >= MIN_PAIRS:
        _show(compare(pairs), texts, pairs, as_json)
    if len(pairs) < runs:
        note(f"Interrupted after {len(pairs)} of {runs} runs of each command.")
        raise typer.Exit(_INTERRUPTED)


def _split(text: str) -> list[str]:
    try:
        argv = shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise InputError(f"Cannot read the command {text!r}: {str(error).lower()}.") from None
    if not argv:
        raise InputError("A command is empty. Give two, as in 'python old.py' 'python new.py'.")
    if syntax := _SHELL_SYNTAX.search(_QUOTED.sub("x", text)):
        raise InputError(
            f"{syntax[0].strip()!r} needs a shell, and commands run without one. Give it as:\n"
            + shlex.quote('sh -c "' + re.sub(r'(["\\])', r"\\\1", text) + '"')
        )
    if not shutil.which(argv[0]):
        raise InputError(
            f"Cannot run {argv[0]!r}. Begin each command with a program: "
            "for a script, name its interpreter."
        )
    return argv


def _require_success(result: TrackedResult, name: str) -> None:
    status = result.exit_status or 0
    if status in (-signal.SIGINT, _INTERRUPTED):
        raise KeyboardInterrupt
    if status:
        how = f"was ended by signal {-status}" if status < 0 else f"failed with status {status}"
        raise InputError(
            f"Command {name} {how}, so there is nothing to compare. Run it alone to see its output."
        )


def _run_pairs(
    run: Callable[[int], TrackedResult], runs: int, warmup: int
) -> list[tuple[TrackedResult, TrackedResult]]:
    """As many as were complete at a Ctrl-C. Progress is drawn between runs, never during one."""
    pairs = []
    try:
        for index in range(-warmup, runs):
            _progress("warming up" if index < 0 else f"pair {index + 1} of {runs}")
            results = {side: run(side) for side in order(max(index, 0))}
            if index >= 0:
                pairs.append((results[0], results[1]))
    except KeyboardInterrupt:
        pass
    finally:
        _progress("")
    return pairs


def _progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"{text:24}", end="\r", file=sys.stderr, flush=True)


def _show(
    comparison: Comparison,
    texts: Sequence[str],
    pairs: Sequence[tuple[TrackedResult, TrackedResult]],
    as_json: bool,
) -> None:
    if as_json:
        sides = {
            name: {"command": texts[side], "results": [pair[side].to_dict() for pair in pairs]}
            for side, name in enumerate(_SIDES.lower())
        }
        print_json(comparison.to_dict() | sides)
    else:
        _show_table(comparison, texts, pairs[0][0])
    for notice in notices_of(comparison.warnings, comparison.warning_codes):
        warn(notice)


def _show_table(comparison: Comparison, texts: Sequence[str], sample: TrackedResult) -> None:
    figures: list[tuple[str, PairedDifference | None, Callable[[float], str]]] = [
        ("energy", comparison.energy_j, units.joules),
        ("time", comparison.wall_s, duration),
        ("energy × time", comparison.energy_delay_js, lambda js: f"{units.joules(js)}s"),
        ("CO2e", comparison.co2e_g, lambda g: units.grams(g, 3)),
    ]
    say(_headline(comparison.energy_j), style="bold")
    say(f"A: {texts[0]}\nB: {texts[1]}\n")
    print_table(
        ("a run", "A", "B", "change", f"{comparison.confidence:.0%} interval", "B is"),
        (
            (name, text(d.a), text(d.b), _signed(d.change), _interval(d), d.verdict)
            for name, d, text in figures
            if d
        ),
    )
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
    return "+" * (change >= 0) + units.percent(change)


def _interval(difference: PairedDifference) -> str:
    return f"{_signed(difference.low)} to {_signed(difference.high)}"
