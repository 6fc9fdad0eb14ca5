"""The index of some run logs: where each wanted result lies, and which results belong together."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import IO

import msgspec

from wattprint.runlog.checkpoints import read_unfinished
from wattprint.runlog.quick_line import QuickLine
from wattprint.runlog.reader import UncheckedResult
from wattprint.runlog.scan.alike import AlikeRuns, RunKinds
from wattprint.runlog.scan.line_store import LogFile
from wattprint.runlog.scan.related import RelatedRuns
from wattprint.runlog.selection import Selection
from wattprint_core.formats.log_parts import has_files
from wattprint_core.formats.run_log import GIVE_UP_LINES, load_line, open_parts
from wattprint_core.notice import Notify

BATCH_ROWS = 2000
_CHECKPOINTS = -1
"""In place of a file's number, for a result that was read from a checkpoint."""


class LogIndex:
    """About 200 bytes for each result, from which any of them can be read in full.

    With `keeps_tagged`, a run that is not selected has a row too if it has tags, since it can give
    them to the runs inside it. `kinds` gets each selected run that `can_add` allows.
    """

    def __init__(
        self,
        record: type[UncheckedResult],
        selection: Selection,
        keeps_tagged: bool,
        kinds: RunKinds,
        can_add: Callable[[QuickLine], bool],
    ) -> None:
        self._record, self._selection, self._keeps_tagged = record, selection, keeps_tagged
        self._kinds, self._can_add = kinds, can_add
        self.related = RelatedRuns()
        self._files: list[LogFile] = []
        self._checkpoints: list[UncheckedResult] = []
        self._places = array("q")
        """For each row: the numbers of its file and line, and that line's offset and length."""

    def scan(self, logs: Sequence[Path], warn: Notify) -> None:
        """Read the logs. Checkpoints come first, so a run that ends meanwhile is still found."""
        seen, period = set(), (self._selection.since_unix_s, self._selection.until_unix_s)
        for log in logs:
            unfinished = list(read_unfinished(log, self._record, warn))
            for result in unfinished:
                self._places.fromlist([_CHECKPOINTS, 0, len(self._checkpoints), 0])
                self._checkpoints.append(result)
                self.related.add(result)
            if unfinished and not has_files(log):
                continue
            for path, file in open_parts(log, *period):
                if (found := LogFile(log, path, file)).identity not in seen:
                    seen.add(found.identity)
                    self._scan_file(found, file)

    def _scan_file(self, found: LogFile, file: IO[bytes]) -> None:
        file_number, decode = len(self._files), msgspec.json.Decoder(QuickLine).decode
        self._files.append(found)
        run: QuickLine | UncheckedResult | str
        for number, offset, line in found.lines(file):
            try:
                run = decode(line)
            except (ValueError, RecursionError, msgspec.DecodeError):
                if isinstance(run := load_line(self._record, line, found.path, number), str):
                    found.skipped.add(number, run)
                    if found.skipped.count >= GIVE_UP_LINES and not found.results:
                        break
                    continue
            found.results += 1
            if self._selection.takes(run):
                if isinstance(run, QuickLine) and self._can_add(run):
                    self._kinds.add(len(self._places) // 4, run)
            elif not (self._keeps_tagged and run.tags):
                continue
            self._places.fromlist([file_number, number, offset, len(line)])
            self.related.add(run)
        if not found.results:
            found.skipped.report(False, lambda notice: None)

    def report_skipped(self, warn: Notify) -> None:
        for file in self._files:
            file.skipped.report(file.results > 0, warn)

    @cached_property
    def _leaders(self) -> Sequence[int]:
        return self.related.leaders()

    def unrelated(self) -> Iterator[tuple[AlikeRuns, UncheckedResult]]:
        """Yield the runs of each kind that are related to no other, with the first one's result."""
        for kind in self._kinds:
            alike = kind.only([self._leaders[row] < 0 for row in kind.rows])
            if len(alike.rows) > 1:
                ((_, _, first),) = self._loaded(alike.rows[:1])
                if not isinstance(first, str):
                    yield alike, first

    def batches(self, is_done: Sequence[int]) -> Iterator[Iterator[UncheckedResult]]:
        """Yield the other results in batches, by their start. Related ones share a batch."""
        sets: dict[int, array[int]] = defaultdict(lambda: array("l"))
        firsts = array("l")
        for row, leader in enumerate(self._leaders):
            if leader >= 0:
                sets[leader].append(row)
            if leader in (row, -1) and not is_done[row]:
                firsts.append(row)
        rows: list[int] = []
        for first in array("l", sorted(firsts, key=self.related.starts_unix_s.__getitem__)):
            rows += sets.pop(first, (first,))
            if len(rows) >= BATCH_ROWS:
                yield self._valid(sorted(rows))
                rows = []
        yield self._valid(sorted(rows))

    def _valid(self, rows: Iterable[int]) -> Iterator[UncheckedResult]:
        for file_number, number, result in self._loaded(rows):
            if isinstance(result, str):
                self._files[file_number].skipped.add(number, result)
                self._files[file_number].results -= 1
            else:
                yield result

    def _loaded(self, rows: Iterable[int]) -> Iterator[tuple[int, int, UncheckedResult | str]]:
        """Yield each row's file and line number, and its result or what is wrong with it."""
        places = (self._places[4 * row : 4 * row + 4] for row in rows)
        for file_number, group in groupby(places, lambda place: place[0]):
            in_file = list(group)
            if file_number == _CHECKPOINTS:
                yield from ((file_number, 0, self._checkpoints[place[2]]) for place in in_file)
                continue
            file = self._files[file_number]
            lines = file.read_again((offset, length) for _, _, offset, length in in_file)
            for (_, number, _, _), line in zip(in_file, lines, strict=True):
                yield file_number, number, load_line(self._record, line, file.path, number)
