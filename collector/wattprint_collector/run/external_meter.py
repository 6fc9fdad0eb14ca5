"""An external meter's log: a CSV of clock times and watts, joined to the runs by time."""

import math
import re
import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from dateutil import parser, tz

from wattprint_collector.plan.settings import MeterLog
from wattprint_core.errors import InputError
from wattprint_core.files import MIB, open_text
from wattprint_core.parsing.tables import CsvRow, CsvTable, is_missing
from wattprint_core.run import feature_name

LIMIT_BYTES = 64 * MIB
MIN_SAMPLES = 2
"""In a window. The default length of a run gives about five."""

_TIME = re.compile(r"(.*_)?(time_?stamp|date_?time|time|ts|t|epoch|unix|utc|date)(_.*)?")
_POWER = re.compile(r"(.*_)?(power|[km]?w|(kilo|milli)?watts?|wattage)(_.*)?")
_NOT_WATTS = re.compile(r"(.*_)?(factor|apparent|reactive|va|var|k?wh|hours?|limit|cap)(_.*)?")
_SCALES = {"mw": 1e-3, "milliwatts": 1e-3, "uw": 1e-6, "µw": 1e-6, "kw": 1e3, "kilowatts": 1e3}
_UNIT = re.compile(r"(.*\d)\s*([kmuµ]?w)", re.IGNORECASE)
_CLOCK = re.compile(r"(?<![\d:+-])(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)")
_YEAR_2001_S = 1e9
_MAX_WATTS = 1e5


@dataclass(frozen=True)
class ExternalPowerLog:
    times_s: Sequence[float]
    """Unix time by this machine's clock, rising."""
    watts: Sequence[float]

    @property
    def interval_s(self) -> float | None:
        gaps_s = [later - earlier for earlier, later in pairwise(self.times_s[-1000:])]
        return statistics.median([gap_s for gap_s in gaps_s if gap_s] or [0]) or None

    def energy_j(self, start_s: float, wall_s: float) -> float | None:
        """None if the log has too little of the window.

        Only samples from inside it count: those around it saw the set-up or the next run.
        """
        first, last = (
            bisect_left(self.times_s, start_s),
            bisect_right(self.times_s, start_s + wall_s),
        )
        if last - first < MIN_SAMPLES:
            return None
        watts = [self.watts[first], *self.watts[first:last], self.watts[last - 1]]
        times_s = [start_s, *self.times_s[first:last], start_s + wall_s]
        gaps_s = [later - earlier for earlier, later in pairwise(times_s)]
        if max(gaps_s) > max(wall_s / 3, 1.5 * (self.interval_s or 0)):
            return None
        return sum(gap * (a + b) / 2 for gap, (a, b) in zip(gaps_s, pairwise(watts), strict=True))


def read_power_log(source: MeterLog, near_s: float) -> ExternalPowerLog:
    """`near_s`, when the runs were made, settles 01/02/2026 and times without a date."""
    path = Path(source.path)

    def knows(header: str) -> bool:
        name = feature_name(header)
        return bool(_TIME.fullmatch(name) or _POWER.fullmatch(name)) or header == source.column

    with open_text(path, "a power log", LIMIT_BYTES) as file:
        # The logger may be in the middle of the last line.
        table = CsvTable(path, (line for line in file if line[-1] in "\r\n"), knows, source.decimal)
        clock, power = _time_columns(table), _power_column(table, source.column)
        words = feature_name(table.header[power]).split("_")
        scale = next((_SCALES[word] for word in words if word in _SCALES), 1.0)
        samples = [
            (_time_s(table, row, clock, near_s) - source.offset_s, watts)
            for row in table
            if (watts := _watts(table, row, power, scale)) is not None
        ]
    samples.sort(key=lambda sample: sample[0])
    times_s = _spread([time_s for time_s, _ in samples], -source.offset_s)
    return ExternalPowerLog(times_s, [watts for _, watts in samples])


def _spread(times_s: list[float], origin_s: float) -> list[float]:
    """Stamps that were cut to whole seconds: place each second's samples evenly within it."""
    if any(abs(math.remainder(time_s - origin_s, 1)) > 1e-6 for time_s in times_s):
        return times_s
    placed = []
    for index, time_s in enumerate(times_s):
        first = bisect_left(times_s, time_s)
        placed.append(time_s + (index - first + 0.5) / (bisect_right(times_s, time_s) - first))
    return placed


def _time_columns(table: CsvTable) -> list[int]:
    """One column, or a date and a time of day."""
    found = {
        name: index
        for index, name in enumerate(map(feature_name, table.header))
        if _TIME.fullmatch(name) and not re.search("elapsed|duration|relative", name)
    }
    if not found:
        raise InputError(
            f"{table.path} has no column of clock times. It has: {', '.join(table.header)}.\n"
            "Give it a header row such as: timestamp,watts"
        )
    if "date" in found and len(found) > 1:
        date = found.pop("date")
        time = next(iter(found.values()))
        of_day = table.sample and re.match(r"\d\d?:", table.sample[0].cells[time])
        return [date, time] if of_day else [time]
    return [found.get("timestamp", min(found.values()))]


def _power_column(table: CsvTable, wanted: str | None) -> int:
    names = [feature_name(header) for header in table.header]
    if wanted is not None:
        found = [index for index, name in enumerate(names) if name == feature_name(wanted)]
    else:
        found = [i for i, n in enumerate(names) if _POWER.fullmatch(n) and not _NOT_WATTS.match(n)]
    if len(found) != 1:
        what = f"named {wanted!r}" if wanted else "of watts"
        raise InputError(
            f"{table.path} has {'more than one' if found else 'no'} column {what}. "
            f"It has: {', '.join(table.header)}.\nName the one to use with --meter-column."
        )
    return found[0]


def _watts(table: CsvTable, row: CsvRow, column: int, scale: float) -> float | None:
    if row.cells[column].lower() == "nan":
        return None
    if unit := _UNIT.fullmatch(row.cells[column]):
        scale = _SCALES.get(unit[2].lower(), 1.0)
        row = CsvRow(row.line, [*row.cells[:column], unit[1], *row.cells[column + 1 :]])
    value = table.number(row, column)
    if value is not None and not 0 <= value * scale <= _MAX_WATTS:
        problem = (
            f"no machine draws {value * scale:g} W. Correct it, or put the unit in the header."
        )
        raise table.error(row, column, problem)
    return value * scale if value else None  # loggers write 0 when they have no reading


def _time_s(table: CsvTable, row: CsvRow, columns: Sequence[int], near_s: float) -> float:
    text = " ".join(row.cells[column] for column in columns)
    try:
        if is_missing(text) or len(text) > 60:
            raise ValueError(text)
        if clock := _CLOCK.search(text):  # parsing a date is slow, so do it once an hour
            hour = f"{text[: clock.start()]}{clock[1]}:00:00{text[clock.end() :]}"
            return _parse_s(hour, near_s) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
        if re.fullmatch(r"\d{8}T\d{6}.*", text):
            return _parse_s(text, near_s)
        count = table.number(row, columns[-1]) or 0
        if count >= _YEAR_2001_S:  # in seconds, or in milli-, micro- or nanoseconds
            return float(count / 1000 ** int(math.log(count / _YEAR_2001_S, 1000) + 1e-9))
    except (ValueError, OverflowError):
        pass
    raise table.error(
        row,
        columns[-1],
        f"{text[:40]!r} is not a clock time with seconds. "
        "Write it like 2026-03-14T09:26:53Z, or as Unix time.",
    )


@lru_cache(maxsize=64)
def _parse_s(text: str, near_s: float) -> float:
    def zone(name: str | None, offset_s: int | None) -> tzinfo:
        if offset_s is not None:
            return tz.tzoffset(name, offset_s)
        if name and name != datetime.fromtimestamp(near_s).astimezone().tzname():
            raise ValueError(name)  # abbreviations are not unique
        return tz.tzlocal()

    days = [datetime.fromtimestamp(near_s + 86400 * shift) for shift in (-1, 0, 1)]
    readings_s = [
        parser.parse(
            text, default=day.replace(microsecond=0), dayfirst=first, tzinfos=zone
        ).timestamp()
        for day in days
        for first in (False, True)
    ]
    return float(min(readings_s, key=lambda reading_s: abs(reading_s - near_s)))
