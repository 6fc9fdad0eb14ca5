"""The output of `estimate sweep`: its progress, its result, and its note when interrupted."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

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
    existing = next(path for path in (report, *report.absolute().parents) if path.exists())
    if (existing == report) == existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"Cannot write a file at {report}. Choose another --report.")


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
        elif metric in trial.metrics:
            parts.append(f"{metric} {wording.score(trial.metrics[metric or ''])}")
        note("   ".join(parts), style="yellow" if trial.error else None)

    return print_trial


def show(result: SweepResult, report: Path | None, as_json: bool) -> None:
    if as_json:
        print_json(result.to_dict())
    else:
        _print_result(result)
    for notice in notices_of(result.warnings, result.warning_codes):
        warn(notice)
    if report:
        write_atomic(report, result.to_html())
        note(f"Wrote {report}")


def _print_result(result: SweepResult) -> None:
    headline, *details = wording.summary(result)
    say(headline, style="bold")
    say("\n".join(details) + "\n")
    rows, total = result.configurations, len(result.configurations)
    if result.goal.metric:
        rows = result.front
        say(f"Pareto front: {len(rows):,} of {total:,} configurations.")
        say(f"The pick is the cheapest within {wording.tolerance(result)}.")
    shown = rows[-_TABLE_ROWS:] if result.goal.metric else rows[:_TABLE_ROWS]
    print_table(*wording.table(result, shown))
    if len(shown) < len(rows):
        say(f"{len(rows) - len(shown):,} more are in --json.")
    say("\n" + "\n".join(wording.facts(result)))
