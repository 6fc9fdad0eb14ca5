"""The output of `estimate sweep`: its progress, its result, and its note when interrupted."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from wattprint.cli.tracking_options import check_writable
from wattprint.sweeps import wording
from wattprint.sweeps.result import SweepResult
from wattprint.sweeps.space import describe
from wattprint.sweeps.trial import Trial
from wattprint_core.errors import InputError
from wattprint_core.files import refuse_overwrite, write_atomic
from wattprint_core.notice import notices_of
from wattprint_report import units
from wattprint_report.terminal import note, print_json, print_table, say, warn

_TABLE_ROWS = 40


def check_report(report: Path, trials: Path | None) -> None:
    """Refuse, before any trial runs, a page that could not be written or would replace them."""
    if trials:
        refuse_overwrite(report, trials)
        if report.resolve() == trials.resolve():
            raise InputError(f"{report} is the trials file. Choose another --report.")
    check_writable("--report", report, in_place=True)


@contextmanager
def resumable(output: Path) -> Iterator[None]:
    """Treat SIGTERM and SIGHUP as Ctrl-C, and on any of them say how to resume and exit."""
    received: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    caught = [number for number in numbers if signal.getsignal(number) is signal.SIG_DFL]
    for number in caught:
        signal.signal(number, interrupt)
    try:
        yield
    except KeyboardInterrupt:
        note(f"Interrupted. The trials so far are in {output}, and the same command resumes.")
        sys.exit(128 + (received or [signal.SIGINT])[0])
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)


def progress_printer(metric: str | None) -> Callable[[Trial], None]:
    numbers = count(1)

    def print_trial(trial: Trial) -> None:
        parts = [f"[{next(numbers)}] {describe(trial.params)}", units.joules(trial.energy_j, 2)]
        if trial.error:
            parts.append(f"{trial.status}: {trial.error}")
        elif metric and metric in trial.metrics:
            parts.append(f"{metric} {wording.score(trial.metrics[metric])}")
        note("   ".join(parts), style="yellow" if trial.error else None)

    return print_trial


def show(result: SweepResult, report: Path | None, as_json: bool) -> None:
    if as_json:
        print_json(result.to_dict())
    else:
        _print_result(result)
    warn(*notices_of(result.warnings, result.warning_codes))
    if report:
        write_atomic(report, result.to_html())
        note(f"Wrote {report}")


def _print_result(result: SweepResult) -> None:
    headline, *details = wording.summary(result)
    say(headline, style="bold")
    say("\n".join(details) + "\n")
    rows, shown = result.configurations, result.configurations[:_TABLE_ROWS]
    if result.goal.metric:
        say(f"Pareto front: {len(result.front):,} of {len(rows):,} configurations.")
        say(f"The pick is the cheapest within {wording.tolerance(result)}.")
        rows, shown = result.front, result.front[-_TABLE_ROWS:]
    print_table(*wording.table(result, shown))
    if len(shown) < len(rows):
        say(f"{len(rows) - len(shown):,} more are in --json.")
    say("\n" + "\n".join(wording.facts(result)))
