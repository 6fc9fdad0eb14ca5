"""The reader for any CSV of times and watts. A tool that writes CSV only chooses the columns."""

import re
from collections.abc import Iterator, Mapping, Sequence

from wattprint_core.errors import InputError
from wattprint_core.option_names import option
from wattprint_core.parsing.tables import CsvRow, CsvTable
from wattprint_core.parsing.units import WATTS
from wattprint_core.run import feature_name

_TIME = re.compile(r"(.*_)?(time_?stamp|date_?time|time|ts|t|epoch|unix|utc|date)(_.*)?")
_NOT_CLOCK_TIME = re.compile("elapsed|duration|relative")
_POWER = re.compile(r"(.*_)?(power|[km]?w|(kilo|milli)?watts?|wattage)(_.*)?")
_NOT_WATTS = re.compile(r"(.*_)?(factor|apparent|reactive|va|var|k?wh|hours?|limit|cap)(_.*)?")
_NO_VALUE = re.compile(r"\[.*\]|ERR!|nan", re.IGNORECASE)
_WITH_UNIT = re.compile(r"(.*\d)\s*([^\W\d]+)")
_UNITS = {unit.lower(): watts for unit, watts in WATTS.items() if watts < 1e6}
"""The size of each unit in lower case. No logged device draws megawatts, so MW means milli."""


def is_time_or_power(header: str) -> bool:
    name = feature_name(header)
    return bool(_TIME.fullmatch(name) or _POWER.fullmatch(name))


def time_columns(table: CsvTable, preferred: int | None = None) -> list[int]:
    """Return the column of clock times, or those of a date and a time of day, or none."""
    found = {
        name: index
        for index, name in enumerate(map(feature_name, table.header))
        if _TIME.fullmatch(name) and not _NOT_CLOCK_TIME.search(name)
    }
    date = found.pop("date", None)
    if not found:
        return [] if date is None else [date]
    time = min(found.values()) if preferred is None else preferred
    if date is None:
        return [found.get("timestamp", time) if preferred is None else time]
    of_day = table.sample and re.match(r"\d\d?:", table.sample[0].cells[time])
    return [date, time] if of_day else [time]


def watts_column(table: CsvTable, wanted: str | None, keyword: str) -> int:
    """Return the only column of active power, or the one that the option `keyword` names."""
    names = list(enumerate(map(feature_name, table.header)))
    if wanted is not None:
        found = [index for index, name in names if name == feature_name(wanted)]
    else:
        found = [i for i, name in names if _POWER.fullmatch(name) and not _NOT_WATTS.match(name)]
    if len(found) != 1:
        what = f"named {wanted!r}" if wanted else "of watts"
        raise InputError(
            f"{table.path} has {'more than one' if found else 'no'} column {what}. "
            f"It has: {', '.join(table.header)}.\nName the one to use with {option(keyword)}.",
            fields=(keyword,),
        )
    return found[0]


def power_rows(
    table: CsvTable, time: Sequence[int], fields: Mapping[str, int]
) -> Iterator[tuple[CsvRow, str | None, dict[str, float | None]]]:
    """Yield each row with its timestamp, if `time` has columns, and its watts by field."""
    columns = [(field, i, _header_unit_w(table.header[i])) for field, i in fields.items()]
    for row in table:
        stamp = " ".join([row.cells[index] for index in time]) if time else None
        yield row, stamp, {field: _watts(table, row, i, unit_w) for field, i, unit_w in columns}


def _header_unit_w(header: str) -> float:
    sizes = (_UNITS.get(word, 1.0) for word in feature_name(header).split("_"))
    return next((size for size in sizes if size != 1), 1.0)


def _watts(table: CsvTable, row: CsvRow, column: int, unit_w: float) -> float | None:
    """Read a cell, in which a unit overrides the header's. Return None if it has no reading."""
    if _NO_VALUE.fullmatch(cell := row.cells[column]):
        return None
    if (parts := _WITH_UNIT.fullmatch(cell)) and parts[2].lower() in _UNITS:
        unit_w = _UNITS[parts[2].lower()]
        row = CsvRow(row.line, [*row.cells[:column], parts[1]])
    value = table.number(row, column)
    return None if value is None else value * unit_w
