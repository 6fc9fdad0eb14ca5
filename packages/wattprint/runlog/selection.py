"""The filters that select a report's runs, and the columns that it can group them by."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta, tzinfo
from fnmatch import fnmatchcase

from wattprint.runlog.entry import LogEntry
from wattprint_core.errors import InputError
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.option_names import bad_option, option
from wattprint_core.parsing.times import parse_time, read_stamp
from wattprint_core.parsing.units import read_span_s

Zone = tzinfo | None
"""A time zone. None is the machine's own."""
_DATES = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "started": "%Y-%m-%d %H:%M:%S"}
_FACTS: dict[str, Callable[[LogEntry], str]] = {
    "label": lambda entry: entry.label,
    "machine": lambda entry: entry.machine.name,
    "node": lambda entry: entry.node,
    "host": lambda entry: entry.host,
    "job": lambda entry: entry.job.id if entry.job else "",
    "rank": lambda entry: "" if not entry.job or entry.job.rank is None else str(entry.job.rank),
    "profile": lambda entry: entry.profile or "",
    "region": lambda entry: entry.region or "",
    "basis": lambda entry: entry.basis,
    "boundary": lambda entry: "+".join(entry.boundary),
    "status": lambda entry: "unfinished" if entry.status == "running" else entry.status,
    "id": lambda entry: entry.id,
}
_RUN = ("started", "label", "id")
GROUPINGS = ("run", "day", "week", "month", *(name for name in _FACTS if name != "id"))


@dataclass(frozen=True)
class Selection:
    """A report's filters. Labels and job ids are exact or have wildcards, and none means all."""

    labels: Sequence[str] = ()
    jobs: Sequence[str] = ()
    since_unix_s: float = -math.inf
    until_unix_s: float = math.inf

    def takes(self, result: TrackedResult) -> bool:
        return (
            self.since_unix_s <= result.started_unix_s < self.until_unix_s
            and _fits(result.label, self.labels)
            and _fits(result.job.id if result.job else "", self.jobs)
        )


def _fits(name: str, patterns: Sequence[str]) -> bool:
    return not patterns or name in patterns or any(fnmatchcase(name, p) for p in patterns)


def select(
    labels: Sequence[str], jobs: Sequence[str], since: str | None, until: str | None, zone: Zone
) -> Selection:
    """Parse the filters as they were typed. A day given as `until` is included."""
    start = -math.inf if since is None else _moment("since", since, zone, days_on=0)
    end = math.inf if until is None else _moment("until", until, zone, days_on=1)
    if start >= end:
        problem = f"{option('since', since)} is not before {option('until', until)}. Swap them."
        raise InputError(problem, fields=("since", "until"))
    return Selection(tuple(labels), tuple(job.strip() for job in jobs), start, end)


def _moment(keyword: str, given: str, zone: Zone, days_on: int) -> float:
    text, now = given.strip().lower(), datetime.now(zone)
    if (ago_s := read_span_s(text)) is not None:
        return now.timestamp() - ago_s
    stamp = {"today": now, "yesterday": now - timedelta(1)}.get(text) or read_stamp(text)
    if stamp is None:
        advice = "Write a date year first, like 2026-03-31 or '2026-03-31 14:00'"
        raise bad_option(keyword, given, f"{advice}, or as today, yesterday, 12h, 7d or 4w.")
    # A time of day may be compact, and Unix time is all digits too.
    if ":" in text or text[:6].isdecimal():
        return parse_time(stamp, keyword, zone)
    return datetime.combine(stamp.date() + timedelta(days_on), time(), zone).timestamp()


def group_columns(given: Sequence[str]) -> tuple[str, ...]:
    """Return the columns to group by. Each text may list several."""
    names = [name for text in given for name in text.lower().replace(",", " ").split()]
    for name in names:
        if name not in GROUPINGS:
            raise bad_option("by", name, f"Give any of {', '.join(GROUPINGS)}.")
    columns = (column for name in names for column in (_RUN if name == "run" else (name,)))
    return tuple(dict.fromkeys(columns)) or ("label",)


def in_time_order(columns: Sequence[str]) -> bool:
    return columns[0] in _DATES


def group_key(columns: Sequence[str], zone: Zone) -> Callable[[LogEntry], tuple[str, ...]]:
    """Return a function that gives an entry's cells in these columns."""

    def cell(entry: LogEntry, column: str) -> str:
        if column in _DATES:
            return datetime.fromtimestamp(entry.started_unix_s, zone).strftime(_DATES[column])
        return _FACTS[column](entry)

    return lambda entry: tuple(cell(entry, column) for column in columns)
