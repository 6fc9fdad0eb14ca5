"""The usage that a log holds under other ids, so that none of it is counted twice.

A bill by the hour and one by the day give the same hours other ids. So does an export of Slurm's
that is read in another time zone, or that lacks the nodes.
"""

import math
import sqlite3

from wattprint.importers.ids import period_id, split_id
from wattprint_core.parsing.units import DAY_S

_BEFORE = "SELECT id, ended FROM periods WHERE id > ? AND id < ? ORDER BY id DESC LIMIT 1"
_AFTER = "SELECT id, ended FROM periods WHERE id > ? AND id < ? ORDER BY id LIMIT 1"
_IN_FILE = "SELECT 1 FROM rows WHERE id = ? AND file = ? AND ended > ?"
_ALIKE = "SELECT id, cpu_s FROM periods WHERE id > ? AND id < ? AND wall_s = ?"


class LoggedPeriods:
    """The `periods` table of a staging database: what the log has, and what is added to it."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def add(self, usage_id: str, end_s: float, wall_s: float, cpu_s: float | None) -> None:
        values = usage_id, end_s, wall_s, cpu_s
        self._database.execute("REPLACE INTO periods VALUES (?, ?, ?, ?)", values)

    def overlaps(self, usage_id: str, end_s: float, file: int) -> bool:
        """Say whether another period shares time with this one, and not in this file as well."""
        machine, start_s, _ = split_id(usage_id)
        neighbours = (_BEFORE, (machine, usage_id)), (_AFTER, (usage_id, period_id(machine, end_s)))
        return any(
            other_end_s > start_s and not self._is_in_file(other, file, start_s)
            for query, between in neighbours
            for other, other_end_s in self._database.execute(query, between).fetchall()
        )

    def same_attempt(
        self, usage_id: str, wall_s: float, cpu_s: float | None, file: int
    ) -> str | None:
        """Return the id under which another export brought this attempt, if one did.

        The runs of a `scrontab` job share its id. They differ in their times, or are in one file.
        """
        job, start_s, node = split_id(usage_id)
        within_a_day = period_id(job, start_s - DAY_S + 1), period_id(job, start_s + DAY_S)
        for other, other_cpu_s in self._database.execute(_ALIKE, (*within_a_day, wall_s)):
            pairs = (node, split_id(other)[2]), (cpu_s, other_cpu_s)
            is_alike = all(ours == theirs for ours, theirs in pairs if ours and theirs)
            if is_alike and not self._is_in_file(other, file, -math.inf):
                return str(other)
        return None

    def _is_in_file(self, usage_id: str, file: int, after_s: float) -> bool:
        return bool(self._database.execute(_IN_FILE, (usage_id, file, after_s)).fetchone())
