"""A temporary database of the rows that were read and of what the log holds.

It brings together all that is known of one usage, however large the exports and the log are.
"""

import pickle
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple

from wattprint.importers.ids import PERIOD_ID_LENGTH
from wattprint.importers.periods import LoggedPeriods
from wattprint.importers.rows import ExportedUsage, PricedRow, UnpricedRow
from wattprint.runlog.left_out import read_left_out
from wattprint_core.files import as_utf8
from wattprint_core.formats.log_parts import has_files
from wattprint_core.formats.run_log import read_checkpoints, read_log
from wattprint_core.formats.tracked_result import TrackedResult

_REMEMBERED_RESULTS = 1024
_SCHEMA = """
PRAGMA temp_store = FILE;
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE rows (id, started, ended, file, usage, result, factor, reason, logged_as);
CREATE TABLE results (data);
CREATE TABLE logged (id PRIMARY KEY, has_ended, ended, wall_s, cpu_s, data) WITHOUT ROWID;
CREATE TABLE periods (id PRIMARY KEY, ended, wall_s, cpu_s) WITHOUT ROWID;
CREATE TABLE left_out (id PRIMARY KEY, hours, reason) WITHOUT ROWID;
"""
# As in a report, a result that has ended wins, then the latest, and then the last line.
_ADD_LOGGED = """
INSERT INTO logged VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
SET has_ended = excluded.has_ended, ended = excluded.ended, data = excluded.data
WHERE (excluded.has_ended, excluded.ended) >= (has_ended, ended)
"""
_IN_TIME_ORDER = f"""
SELECT rows.id, file, usage, result, factor, rows.reason,
       logged.data, exported.id IS NOT NULL, left_out.hours, left_out.reason
FROM (SELECT id, min(started) AS first FROM rows GROUP BY id ORDER BY first, id) AS usages
CROSS JOIN rows ON rows.id = usages.id
LEFT JOIN logged ON logged.id = rows.id
LEFT JOIN logged AS exported ON exported.id = logged_as
LEFT JOIN left_out ON left_out.id = substr(rows.id, 1, {PERIOD_ID_LENGTH})
ORDER BY first, usages.id, rows.rowid
"""


@dataclass(frozen=True)
class _LoggedLine:
    """The fields of a line in a run log that an import needs."""

    id: str
    status: str
    ended_unix_s: float
    energy_j: float
    inputs: Mapping[str, float]
    co2e_g: float | None = None
    billed_h: Mapping[str, float] = field(default_factory=dict)


class LoggedUsage(NamedTuple):
    """What the log has for some usage already."""

    status: str
    ended_unix_s: float
    energy_j: float
    co2e_g: float
    wall_s: float
    billed_h: Mapping[str, float]
    """A bill's hours, by a digest of their charge."""


class StagedUsage(NamedTuple):
    """All that is known of one usage."""

    id: str
    rows: Iterator[tuple[int, PricedRow | UnpricedRow]]
    """Its rows in the order in which they were read, each after the number of its file."""
    is_billed: bool
    """Whether its rows have charges, and so add up."""
    logged: LoggedUsage | None
    is_exported: bool
    """Whether it is a run of this log, which was exported in another tool's columns."""
    left_out_hours: float
    left_out_reason: str | None


class Staging:
    """The database. Its file is this process's own, so what it unpickles is what it wrote."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")  # a file with no name, which even a kill removes
        self._database.executescript(_SCHEMA)
        self.periods, self._file = LoggedPeriods(self._database), 0
        self._stored: dict[int, tuple[TrackedResult, int | None]] = {}
        self._result = lru_cache(maxsize=_REMEMBERED_RESULTS)(self._load_result)

    def close(self) -> None:
        self._database.close()

    def start_export(self) -> None:
        """Give the rows that follow the number of another file."""
        self._file += 1

    def add(self, row: PricedRow | UnpricedRow) -> None:
        usage = row.usage
        if isinstance(row, PricedRow):
            price: tuple[object, ...] = self._store(row.result), row.factor, None
        else:
            price = None, None, as_utf8(row.reason)
        times, data = (usage.started_unix_s, usage.ended_unix_s), pickle.dumps(tuple(usage))
        self._database.execute(
            "INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (usage.id, *times, self._file, data, *price, usage.logged_as),
        )

    def is_empty(self) -> bool:
        return not self._database.execute("SELECT 1 FROM rows LIMIT 1").fetchone()

    def read_log(self, log: Path) -> None:
        """Note what a log holds. Lines that are damaged are as if they were not there."""
        lines = read_checkpoints(log, _LoggedLine, lambda notice: None)
        if has_files(log):
            lines = chain(lines, read_log(log, _LoggedLine, lambda notice: None))
        self._database.executemany(_ADD_LOGGED, map(_logged_values, lines))
        self._database.executemany(
            "REPLACE INTO left_out VALUES (?, ?, ?)",
            ((as_utf8(row.id), row.hours, as_utf8(row.reason)) for row in read_left_out(log)),
        )
        self._database.execute("INSERT INTO periods SELECT id, ended, wall_s, cpu_s FROM logged")

    def usages(self) -> Iterator[StagedUsage]:
        """Yield each usage, earliest first. Its rows must be read before the next is asked for."""
        self._database.execute("CREATE INDEX by_id ON rows (id, started)")
        found = self._database.execute(_IN_TIME_ORDER)
        for usage_id, records in groupby(found, lambda record: record[0]):
            record = next(others := iter(records))
            first, (logged, is_exported, hours, reason) = self._row(record), record[6:]
            yield StagedUsage(
                usage_id,
                chain([first], map(self._row, others)),
                first[1].usage.charge is not None,
                logged and LoggedUsage(*pickle.loads(logged)),
                bool(is_exported),
                hours or 0.0,
                reason,
            )

    def _row(self, record: tuple[Any, ...]) -> tuple[int, PricedRow | UnpricedRow]:
        _, file, data, result, factor, reason = record[:6]
        usage = ExportedUsage(*pickle.loads(data))
        if result is None:
            return file, UnpricedRow(usage, reason)
        return file, PricedRow(usage, self._result(result), factor)

    def _store(self, result: TrackedResult) -> int | None:
        """Return the number of a result, which is stored once if many rows share it."""
        if id(result) not in self._stored:
            if len(self._stored) == _REMEMBERED_RESULTS:
                self._stored.clear()
            added = self._database.execute("INSERT INTO results VALUES (?)", [pickle.dumps(result)])
            self._stored[id(result)] = result, added.lastrowid
        return self._stored[id(result)][1]

    def _load_result(self, number: int) -> Any:
        found = self._database.execute("SELECT data FROM results WHERE rowid = ?", [number])
        return pickle.loads(found.fetchone()[0])


def _logged_values(line: _LoggedLine) -> tuple[object, ...]:
    wall_s, cpu_s = line.inputs.get("wall_s", 0.0), line.inputs.get("cpu_s")
    figures = line.energy_j, line.co2e_g or 0.0, wall_s, dict(line.billed_h)
    data = pickle.dumps((line.status, line.ended_unix_s, *figures))
    return as_utf8(line.id), line.status != "running", line.ended_unix_s, wall_s, cpu_s, data
