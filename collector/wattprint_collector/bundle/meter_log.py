"""Joining an external meter's log to a calibration's runs, by time."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from wattprint_collector.bundle.external_meter import read_power_log
from wattprint_collector.settings import LOG_DOMAIN, MeterLog
from wattprint_collector.sudo import as_invoker
from wattprint_core.errors import InputError
from wattprint_core.notice import Notice, Notify
from wattprint_core.option_names import option
from wattprint_core.run import Run

_LOG_WAIT_S = 5


def check_log(source: MeterLog, warn: Notify) -> float:
    """Read the log before any run, to find a wrong column early. Return its sampling interval."""
    path = Path(source.path)
    with as_invoker():
        if not path.exists() or not path.stat().st_size:
            advice = f"It must have them by the end, or by a {option('resume')}."
            warn(Notice("meter_log_empty", f"{path} has no samples yet. {advice}"))
            return 1.0
        log = read_power_log(source, time.time())
    if log.times_s and abs(age_s := time.time() - log.times_s[-1]) > 120:
        age = f"{abs(age_s) / 60:,.0f} min {'old' if age_s > 0 else 'ahead'}"
        advice = "Check that the logger runs, and its time zone."
        warn(Notice("meter_log_stale", f"The last sample in {path} is {age}. {advice}"))
    return log.interval_s or 1.0


def join_log(
    source: MeterLog, runs: Sequence[Run], starts_unix_s: Sequence[float], warn: Notify
) -> list[Run]:
    """Return the runs that the log covers, each with its energy. It must cover half of them."""
    start_s, end_s = starts_unix_s[0], starts_unix_s[-1] + runs[-1].features["wall_s"]
    while True:
        with as_invoker():
            log = read_power_log(source, start_s)
        if (log.times_s and log.times_s[-1] >= end_s) or time.time() >= end_s + _LOG_WAIT_S:
            break
        time.sleep(0.5)  # the logger may not have written its last samples yet
    joined = [
        replace(run, energy_j={LOG_DOMAIN: energy_j})
        for run, started_s in zip(runs, starts_unix_s, strict=True)
        if (energy_j := log.energy_j(started_s, run.features["wall_s"]))
    ]
    has = f"spans {_span(log.times_s[0], log.times_s[-1])}" if log.times_s else "has no samples"
    every = f", a sample every {log.interval_s:.2g} s" if log.interval_s else ""
    coverage = (
        f"{source.path} covers {len(joined)} of {len(runs)} runs. "
        f"It {has}{every}; the runs span {_span(start_s, end_s)}."
    )
    if 2 * len(joined) < len(runs):
        raise InputError(
            f"{coverage}\nGive {option('meter_log')} the whole log, "
            f"with {option('meter_offset')} if its clock differs."
        )
    if len(joined) < len(runs):
        warn(Notice("runs_left_out", f"{coverage} The others are left out."))
    return joined


def _span(*times_s: float) -> str:
    with suppress(ValueError, OverflowError, OSError):
        return " to ".join(f"{datetime.fromtimestamp(t):%Y-%m-%d %H:%M:%S}" for t in times_s)
    return "no possible dates"
