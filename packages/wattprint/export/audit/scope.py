"""A report's scope in words: its period, its filters and options, and what made it."""

import math
import shlex
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from importlib.metadata import version

from wattprint.runlog.summary import Summary
from wattprint_core.option_names import option

_LAST_UNIX_S = 2.5e11


def moment(summary: Summary, unix_s: float) -> datetime:
    """Return a time in the report's zone, with its offset even if that zone is the machine's."""
    unix_s = min(max(unix_s, 0), _LAST_UNIX_S)  # A filter can reach beyond the calendar.
    return datetime.fromtimestamp(unix_s, summary.zone).astimezone(summary.zone)


def zone_name(summary: Summary) -> str:
    """Name the report's zone. The machine's own goes by its short names, such as "CET/CEST"."""
    if summary.zone:
        return str(summary.zone)
    ends = (summary.facts.first_unix_s, summary.facts.last_unix_s)
    return "/".join(dict.fromkeys(f"{moment(summary, at):%Z}" for at in ends))


def period(summary: Summary) -> str:
    """Write the days from the first start to the last end. Midnight ends the day before it."""
    first, last = summary.facts.first_unix_s, summary.facts.last_unix_s
    days = (str(moment(summary, at).date()) for at in (first, max(first, last - 0.001)))
    return f"{' to '.join(dict.fromkeys(days))} {zone_name(summary)}"


def exact_period(summary: Summary) -> str:
    first, last = summary.facts.first_unix_s, summary.facts.last_unix_s
    ends = (f"{moment(summary, at):%Y-%m-%d %H:%M}" for at in (first, last))
    return f"{' to '.join(ends)} {zone_name(summary)}"


def filters(summary: Summary) -> str:
    """Say which runs were selected, such as "label train*; tag team=nlp", or nothing if all."""
    return "; ".join(_filters(summary))


def _filters(summary: Summary) -> Iterator[str]:
    selection = summary.selection
    for name, patterns in (("label", selection.labels), ("job", selection.jobs)):
        if patterns:
            yield f"{name} {' or '.join(patterns)}"
    for key, values in selection.tags.items():
        yield " or ".join(f"tag {key}={value}" if value else f"no tag {key}" for value in values)
    if limits := list(_time_limits(summary)):
        yield f"began {' and '.join(limits)} {zone_name(summary)}"


def _time_limits(summary: Summary) -> Iterator[str]:
    selection = summary.selection
    if math.isfinite(selection.since_unix_s):
        at = moment(summary, selection.since_unix_s)
        yield f"from {at.date() if at.time() == time() else _clock(at)}"
    if math.isfinite(selection.until_unix_s):
        at = moment(summary, selection.until_unix_s)
        yield f"up to {at.date() - timedelta(1)}" if at.time() == time() else f"before {_clock(at)}"


def _clock(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M:%S}".removesuffix(":00")


def carbon_options(summary: Summary) -> dict[str, str]:
    """Return the carbon options that were typed. The time zone is stated with the period."""
    return {name: str(value) for name, value in summary.recomputed.items() if name != "timezone"}


def carbon_options_text(summary: Summary) -> str:
    typed = carbon_options(summary).items()
    return " ".join(option(name, shlex.quote(value)) for name, value in typed)


def made_at(summary: Summary) -> datetime:
    return datetime.now(summary.zone).astimezone(summary.zone)


def wattprint_version() -> str:
    return version("wattprint")
