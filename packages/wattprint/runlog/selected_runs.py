"""Reading the runs that a report's filters select, in batches that can be counted apart."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from wattprint.runlog.carbon_bounds import carbon_margins_g
from wattprint.runlog.details import DetailReader
from wattprint.runlog.entry import LogEntry, make_entry
from wattprint.runlog.first_release import upgraded
from wattprint.runlog.left_out import left_out_path, read_left_out
from wattprint.runlog.missing_ranks import MissingRanks
from wattprint.runlog.nesting import Nesting, with_inherited_tags
from wattprint.runlog.overlap import WHOLE
from wattprint.runlog.quick_line import QuickLine
from wattprint.runlog.reader import (
    UncheckedResult,
    UncheckedResultWithSteps,
    deduplicate,
    is_unused,
)
from wattprint.runlog.recompute_carbon import CarbonRecomputer
from wattprint.runlog.scan import log_index
from wattprint.runlog.scan.alike import AlikeRuns, RunKinds
from wattprint.runlog.selection import Grouping, Selection, Zone, line_cells
from wattprint.runlog.tag_check import TagCheck
from wattprint.runlog.totals import counted_runs
from wattprint.runlog.writer import default_path
from wattprint_core.errors import InputError
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.notice import Notice
from wattprint_core.option_names import option

DatedFigures = tuple[float, float, float, float, float | None, float, float, float]
"""A run's start, its energy and bounds, and its carbon with its embodied part and its margins."""


class WantedDetails(NamedTuple):
    """What a report needs of each run, beyond its figures. The rest is not kept in memory."""

    steps: bool = False
    results: bool = False
    all_tags: bool = False


class Batch(NamedTuple):
    """Some runs, in order of their start. No run of another batch bears on their figures."""

    nesting: Nesting
    results: Sequence[TrackedResult] = ()
    """Their results, without tags, counts and steps, if those were asked for."""
    summed: Iterable[DatedFigures] | None = None
    """If each entry is the sum of several runs, the figures of all those runs."""


class SelectedRuns:
    """The runs of a report. The logs are indexed at once, and a batch is read when it is needed."""

    def __init__(
        self,
        logs: Sequence[Path],
        selection: Selection,
        by: Grouping,
        zone: Zone,
        wanted: WantedDetails,
        recomputer: CarbonRecomputer,
    ) -> None:
        if not logs and is_unused(default_path()):
            raise _no_runs([default_path()], Selection())
        beside = set(map(left_out_path, logs))  # A pattern such as runs.jsonl* takes those too.
        named = dict.fromkeys(logs or [default_path()])
        self.logs = [log for log in named if log.resolve() not in beside]
        self._selection, self._wanted, self._recomputer = selection, wanted, recomputer
        keys = tuple(dict.fromkeys((*selection.tags, *by.tag_keys)))
        self._needs_tags = bool(keys) or wanted.all_tags
        self._details = DetailReader(None if wanted.all_tags else keys)
        self._tags, self._notices = TagCheck(keys), list[Notice]()
        self._has_runs = False
        cells = line_cells(by.columns, zone)
        adds = cells is not None and not wanted.results and not recomputer.follows_time

        def kind_cells(run: QuickLine) -> Hashable:
            return cells and cells(run), *map(run.tags.get, keys)

        self._index = log_index.LogIndex(
            UncheckedResultWithSteps if wanted.steps else UncheckedResult,
            selection,
            self._needs_tags,
            RunKinds(kind_cells, recomputer.changes_carbon),
            lambda run: adds and not (wanted.steps and run.steps),
        )
        self._index.scan(self.logs, self._notices.append)

    def batches(self, ranks: MissingRanks, *, may_sum: bool) -> Iterator[Batch]:
        """Yield all the runs. With `may_sum`, one entry may stand for many that are alike."""
        is_summed = bytearray(len(self._index.related))
        unrelated = self._index.unrelated() if may_sum else iter(())
        entered = ((self._summed_entry(alike, first), alike) for alike, first in unrelated)
        while sums := list(islice(entered, log_index.BATCH_ROWS)):
            for row in (row for _, alike in sums for row in alike.rows):
                is_summed[row] = True
            self._has_runs = True
            self._tags.add(entry for entry, _ in sums)
            if sums := [pair for pair in sums if self._takes_tags(pair[0])]:
                entries = sorted((entry for entry, _ in sums), key=lambda e: e.started_unix_s)
                nesting = Nesting(entries, [(entry, WHOLE) for entry in entries])
                yield Batch(nesting, summed=(f for pair in sums for f in self._dated(*pair)))
        for lines in self._index.batches(is_summed):
            if batch := self._batch(lines, ranks):
                yield batch

    def notices(self, found_any: bool) -> list[Notice]:
        """Return the warnings once the batches have been read. If there were none, say why."""
        self._index.report_skipped(self._notices.append)
        if not self._has_runs:
            raise _no_runs(self.logs, self._selection)
        if not found_any:
            raise self._tags.no_run_fits(self._selection)
        return [*self._notices, *self._tags.notices(), *self._details.notices()]

    def _batch(self, lines: Iterable[UncheckedResult], ranks: MissingRanks) -> Batch | None:
        entries, results = list[LogEntry](), list[TrackedResult]()
        unselected: list[LogEntry] = []  # They can still give their tags to the runs inside them.
        for line in map(upgraded, lines):
            if self._selection.takes(line):
                result = self._recomputer.apply(line.without_details())
                if self._wanted.results:
                    results.append(result)
                entries.append(make_entry(result, *self._details.read(line)))
            elif self._needs_tags and (tags := self._details.read_tags(line)):
                unselected.append(make_entry(line, tags))
        entries = deduplicate(entries)
        self._has_runs |= bool(entries)
        if self._needs_tags:
            ids = {entry.id for entry in entries}
            around = [entry for entry in deduplicate(unselected) if entry.id not in ids]
            entries = with_inherited_tags([*entries, *around])[: len(entries)]
            self._tags.add(entries)
            entries = list(filter(self._takes_tags, entries))
        if not entries:
            return None
        by_id = {result.id: result for result in deduplicate(results)}
        results = [by_id[entry.id] for entry in entries] if results else []
        return Batch(Nesting(entries, ranks.noted(counted_runs(entries))), results)

    def _takes_tags(self, entry: LogEntry) -> bool:
        return not self._selection.tags or self._selection.takes_tags(dict(entry.details.tags))

    def _summed_entry(self, alike: AlikeRuns, first: UncheckedResult) -> LogEntry:
        line, related = upgraded(alike.added_up(first)), self._index.related
        entry = make_entry(
            self._recomputer.apply(line.without_details()), *self._details.read(line)
        )
        if (grid := entry.provenance.grid) and grid.g_per_kwh is None:
            *_, below_g, above_g = zip(*self._dated(entry, alike), strict=True)
            entry = structs.replace(entry, summed_margins_g=(sum(below_g), sum(above_g)))
        return structs.replace(
            entry,
            runs=len(alike.rows),
            started_unix_s=min(map(related.starts_unix_s.__getitem__, alike.rows)),
            ended_unix_s=max(map(related.ends_unix_s.__getitem__, alike.rows)),
        )

    def _dated(self, entry: LogEntry, alike: AlikeRuns) -> Iterator[DatedFigures]:
        """Yield each run's figures. Carbon that was worked out again follows energy and use."""
        starts_s, all_embodied_g = self._index.related.starts_unix_s, entry.embodied_g or 0.0
        g_per_j = ((entry.co2e_g or 0.0) - all_embodied_g) / (entry.energy.energy_j or 1.0)
        for row, energy_j, low_j, high_j, co2e_g, embodied_g, held_s in alike.each_run():
            if self._recomputer.changes_carbon:
                if "embodied" in self._recomputer.typed:
                    embodied_g = all_embodied_g * held_s / (entry.wall_s * entry.share or 1.0)
                co2e_g = energy_j * g_per_j + embodied_g
            grams = None if entry.co2e_g is None else co2e_g
            below_g, above_g = carbon_margins_g(energy_j, low_j, high_j, co2e_g - embodied_g)
            yield starts_s[row], energy_j, low_j, high_j, grams, embodied_g, below_g, above_g


def _no_runs(paths: Sequence[Path], selection: Selection) -> InputError:
    where = ", ".join(map(str, paths))
    if selection == Selection(tags=selection.tags):
        if unpriced := next((row for log in paths for row in read_left_out(log)), None):
            return InputError(
                f"Nothing that was imported into {where} could be priced. {unpriced.reason}"
            )
        return InputError(
            f"No run has been logged in {where} yet. "
            "Track one with `estimate run -- COMMAND` or wattprint.track(), or name another log."
        )
    label, job, since, until = map(option, ("label", "job", "since", "until"))
    return InputError(
        f"No run in {where} fits {label}, {job}, {since} and {until}. "
        f"Leave them out, and add {option('by', 'day,label,job')}, to see what it holds."
    )
