"""Where a result of `estimate run` or `watch` goes: its sinks, a file and the terminal."""

import json
from collections.abc import Callable
from pathlib import Path

from wattprint import settings
from wattprint.cli.tracking_options import check_writable
from wattprint.text.energy import result_lines
from wattprint_core.errors import InputError
from wattprint_core.estimate import Estimate
from wattprint_core.files import write_atomic
from wattprint_core.notice import Notice
from wattprint_report.machine_warnings import warn_once
from wattprint_report.terminal import note, warn

_LOSSES = ("log_unwritable", "sink_failed")
"""The warnings that --quiet keeps, since the figure did not get where it was sent."""


def checked_log(log: Path | None, no_log: bool, output: Path | None) -> Path | None:
    """Return the run log to use, if any, once it and the result's file are known to be writable."""
    from wattprint.runlog.writer import default_path

    if log and not no_log:
        check_writable("--log", log, in_place=True)
    log = None if no_log else log or default_path()
    if output:
        check_writable("--output", output, in_place=False)
        if log and output.resolve() == log.resolve():
            problem = f"{output} is the run log, and would be lost."
            raise InputError(f"{problem} Choose another --output.")
    return log


def checked_sinks(report_to: list[str] | None) -> tuple[str, ...]:
    """Return the sinks that the flag names, or else the settings, once each is known to exist."""
    from wattprint.tracking.sinks.sink import check_sink_names

    sinks = settings.report_to(report_to or None)
    check_sink_names(sinks)
    return sinks


def deliver(
    result: Estimate,
    output: Path | None,
    as_json: bool,
    quiet: bool,
    verbose: bool,
    *,
    write: Callable[..., None],
    excess: Notice | None = None,
) -> None:
    """Write a result to its file, and print it with `write`, which is `say` or `note`."""
    data = (result.with_notices(excess) if excess else result).to_dict()
    try:
        if output:
            write_atomic(output, json.dumps(data, indent=2) + "\n")
    finally:
        if as_json:
            write(json.dumps(data))
        else:
            headline, *details = result_lines(result)
            write(headline, style="bold")
            if not quiet:
                write("\n".join(details))
                warn_once(*result.notices, verbose=verbose)
            else:
                warn(*(notice for notice in result.notices if notice.code in _LOSSES))
            if excess:
                note(excess.text, style="red")
