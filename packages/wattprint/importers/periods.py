"""The periods for which a log has each machine's hours, so that none is counted at two sizes.

A bill by the hour and one by the day hold the same usage under different ids. An id is a digest of
the machine followed by the period's start, so the periods of one machine are neighbours in order.
"""

import sqlite3

_START_DIGITS = 9
_BEFORE = "SELECT id, ended FROM periods WHERE id > ? AND id < ? ORDER BY id DESC LIMIT 1"
_AFTER = "SELECT id, ended FROM periods WHERE id > ? AND id < ? ORDER BY id LIMIT 1"
_IN_FILE = "SELECT 1 FROM rows WHERE id = ? AND file = ? AND ended > ?"


def period_id(machine: str, start_s: float) -> str:
    return f"{machine}{int(start_s):0{_START_DIGITS}x}"


class BilledPeriods:
    """The `periods` table of a staging database."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("INSERT INTO periods SELECT id, ended FROM logged WHERE is_billed")

    def add(self, usage_id: str, end_s: float) -> None:
        self._database.execute("REPLACE INTO periods VALUES (?, ?)", (usage_id, end_s))

    def overlaps(self, usage_id: str, end_s: float, file: int) -> bool:
        """Say whether another period shares time with this one, and not in this file as well."""
        machine, start_s = usage_id[:-_START_DIGITS], int(usage_id[-_START_DIGITS:], 16)
        neighbours = (_BEFORE, (machine, usage_id)), (_AFTER, (usage_id, period_id(machine, end_s)))
        return any(
            not self._database.execute(_IN_FILE, (other, file, start_s)).fetchone()
            for query, between in neighbours
            for other, other_end_s in self._database.execute(query, between).fetchall()
            if other_end_s > start_s
        )
