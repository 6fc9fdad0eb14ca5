"""Adding to a run log the usage that it does not hold yet, or of which it holds only a part."""

import math
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from wattprint.importers import charges
from wattprint.importers.charges import HoursByCharge
from wattprint.importers.ids import split_id
from wattprint.importers.periods import LoggedPeriods
from wattprint.importers.results import ResultMaker, short_line
from wattprint.importers.rows import CORRECTION, PricedRow, UnpricedRow
from wattprint.importers.staging import LoggedUsage, StagedUsage
from wattprint.importers.summary import ImportSummary
from wattprint.runlog import writer
from wattprint.runlog.left_out import LeftOut, append_left_out
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.notice import Notice
from wattprint_core.parsing.times import duration_text

_UsageRow = PricedRow | UnpricedRow
_BATCH_LINES = 1000


class LogUpdate:
    """Decides what becomes of each usage, writes that in batches, and counts it in a summary."""

    def __init__(
        self, log: Path, periods: LoggedPeriods, maker: ResultMaker, summary: ImportSummary
    ) -> None:
        self._log, self._periods, self._maker, self._summary = log, periods, maker, summary
        self._lines: list[str] = []
        self._left_out: list[LeftOut] = []
        self._lower_hours = self._overlapping_hours = 0.0

    def add(self, staged: StagedUsage) -> None:
        if staged.is_billed:
            self._add_billed(staged)
        else:
            self._add_latest(staged)
        if len(self._lines) + len(self._left_out) >= _BATCH_LINES:
            self._write()

    def finish(self) -> None:
        self._write()
        if self._lower_hours:
            text = (
                f"Some usage has {self._lower_hours:,.6g} hours fewer here than in another export. "
                "The larger figure is kept, since a bill grows until its month is closed. "
                "If the smaller is right, import it into a new log."
            )
            self._summary.warn(Notice("bill_hours_lower", text))
        if self._overlapping_hours:
            text = (
                f"{self._overlapping_hours:,.6g} hours were not added, since the log has the same "
                "machines at those times from a bill with other periods, such as days for hours."
            )
            self._summary.warn(Notice("bill_periods_differ", text))

    def _add_latest(self, staged: StagedUsage) -> None:
        """Add a job or a run, each of whose rows holds all of it up to some time."""
        rows, (file, row) = 1, next(staged.rows)
        for other in staged.rows:
            rows += 1
            file, row = other if _progress(other[1]) > _progress(row) else (file, row)
        if staged.logged:
            is_logged = not _has_grown(row, staged.logged)
        else:
            is_logged = self._has_attempt(row, file)
        if is_logged or staged.is_exported:
            self._summary.already_logged.add(rows, row.usage.hours)
            self._note_priced(staged, row)
        else:
            self._summary.repeated_rows += rows - 1
            self._record(staged, row, 1, None)

    def _has_attempt(self, row: _UsageRow, file: int) -> bool:
        """Say whether the log has a job's attempt under another id."""
        if not (isinstance(row, PricedRow) and row.usage.origin == "slurm"):
            return False
        other = self._periods.same_attempt(row.usage.id, *_times(row.result), file)
        if other and (shift_s := abs(split_id(other)[1] - split_id(row.usage.id)[1])):
            text = (
                f"The log has some of these jobs with a start that is {duration_text(shift_s)} "
                "away, so they were not added. One of the imports had the wrong time zone."
            )
            self._summary.warn(Notice("sacct_zones_differ", text))
        return other is not None

    def _add_billed(self, staged: StagedUsage) -> None:
        """Add the hours of some machines at one time, which add up within each file."""
        summary, logged = self._summary, staged.logged
        known: HoursByCharge = logged.billed_h if logged else {}
        end_s, used, unused, row = logged.ended_unix_s if logged else 0.0, 0, 0, None
        bills = [charges.in_one_file(*rows) for rows in groupby(staged.rows, itemgetter(0))]
        for bill in bills:
            merged = charges.merged(known, bill.hours, bill.most_hours)
            if merged is known:
                unused += bill.rows
                if bill.end_s >= end_s:
                    self._lower_hours += charges.shortfall_hours(known, bill.hours)
            elif self._periods.overlaps(staged.id, bill.end_s, bill.file):
                unused += bill.rows
                self._overlapping_hours += abs(charges.net_hours(bill.hours))
            else:
                known, end_s, used, row = merged, max(end_s, bill.end_s), used + bill.rows, bill.row
        if row is None:
            hours = max(charges.net_hours(bill.hours) for bill in bills)
            summary.already_logged.add(unused, max(hours, 0.0))
            if logged:
                self._note_priced(staged, bills[0].row)
            return
        summary.repeated_rows += unused
        net_hours = charges.net_hours(known)
        if net_hours <= 0 and set(known) == {CORRECTION}:
            summary.unapplied_corrections.add(used, abs(net_hours))
            return
        summary.unapplied_corrections.add(0, max(-net_hours, 0.0))
        usage = row.usage._replace(hours=max(net_hours, 0.0), ended_unix_s=end_s)
        if isinstance(row, PricedRow):
            row = row._replace(factor=row.factor / row.usage.hours * usage.hours)
        self._record(staged, row._replace(usage=usage), used, dict(sorted(known.items())))

    def _record(
        self, staged: StagedUsage, row: _UsageRow, rows: int, billed_h: HoursByCharge | None
    ) -> None:
        summary, hours = self._summary, row.usage.hours
        if isinstance(row, UnpricedRow):
            summary.add_unpriced(row.reason, rows, hours)
            has_grown = charges.exceeds(hours, staged.left_out_hours)
            if hours and not staged.logged and (has_grown or row.reason != staged.left_out_reason):
                most = max(hours, staged.left_out_hours)
                self._left_out.append(self._maker.left_out(row, most))
            return
        result = self._maker.result(row)
        self._periods.add(result.id, result.ended_unix_s, *_times(result))
        self._lines.append(short_line(result, billed_h))
        summary.add_result(result, rows, hours)
        if staged.logged:
            summary.replaced_results += 1
            summary.replaced_j += staged.logged.energy_j
            summary.replaced_g += staged.logged.co2e_g
        self._note_priced(staged, row)

    def _note_priced(self, staged: StagedUsage, row: _UsageRow) -> None:
        """Take back what an earlier import recorded as left out."""
        if staged.left_out_hours:
            self._left_out.append(self._maker.left_out(row, 0.0))

    def _write(self) -> None:
        if self._lines:
            writer.append_lines(self._lines, self._log)
        if self._left_out:
            append_left_out(self._log, self._left_out)
            writer.create(self._log)
        self._lines, self._left_out = [], []


def _times(result: TrackedResult) -> tuple[float, float | None]:
    return result.inputs["wall_s"], result.inputs.get("cpu_s")


def _progress(row: _UsageRow) -> tuple[bool, float, float]:
    energy_j = row.result.energy_j * row.factor if isinstance(row, PricedRow) else -1.0
    return row.usage.status != "running", row.usage.ended_unix_s, energy_j


def _has_grown(row: _UsageRow, logged: LoggedUsage) -> bool:
    """Say whether a row holds more than the log. Another time zone alone changes nothing."""
    progress = logged.status != "running", logged.ended_unix_s
    if _progress(row)[:2] < progress:
        return False
    if isinstance(row, UnpricedRow) or row.usage.status != logged.status:
        return _progress(row)[:2] > progress
    wall_s = row.result.inputs.get("wall_s", 0.0) * row.factor
    if not math.isclose(wall_s, logged.wall_s, rel_tol=1e-6):
        return row.usage.ended_unix_s > logged.ended_unix_s or wall_s > logged.wall_s
    # CodeCarbon's duration starts again with each task, while its energy goes on adding up.
    energy_j = row.result.energy_j * row.factor
    return row.usage.ended_unix_s > logged.ended_unix_s and energy_j > logged.energy_j * (1 + 1e-6)
