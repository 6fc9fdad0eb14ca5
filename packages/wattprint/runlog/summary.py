"""From run logs to a summary: the totals, groups and warnings that every report format shows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from wattprint.runlog import totals
from wattprint.runlog.entry import make_entry
from wattprint.runlog.overlap import CountedRun
from wattprint.runlog.reader import deduplicate, is_unused, read_results
from wattprint.runlog.recompute_carbon import CarbonRecomputer
from wattprint.runlog.selection import Selection, Zone, group_key, in_time_order
from wattprint.runlog.totals import RunTotals, add_up, add_up_by
from wattprint.runlog.writer import default_path
from wattprint_core import serialization
from wattprint_core.caveats import CAVEATS, caveat_codes
from wattprint_core.errors import InputError
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.notice import Notice, warning_fields
from wattprint_core.option_names import option
from wattprint_report import units

FORMAT_MAJOR = 1
_MAX_NAMED = 5

Groups = Sequence[tuple[tuple[str, ...], RunTotals]]
"""Each group's cells in the grouping columns, and its sums."""


@dataclass(frozen=True)
class Summary:
    """The figures of a report, before they are given a format."""

    runs: Sequence[CountedRun]
    """Each run with its exclusive part, in order of their start. There is at least one."""
    zone: Zone
    columns: tuple[str, ...]
    groups: Groups
    total: RunTotals
    notices: tuple[Notice, ...]
    per_unit: tuple[str, float] | None
    """A functional unit, and the grams that each one emitted."""
    results: Sequence[TrackedResult]
    """The runs' whole results, if `keep_results` asked for them. No two count the same joule."""

    @property
    def caveats(self) -> list[str]:
        """A sentence for each of the total's caveats. Every format must state them."""
        return [CAVEATS[code].text for code in self.total.caveats]

    def shown(self, limit: int) -> tuple[Groups, str]:
        """Return the groups that fit a table of `limit` rows, and a note if any are left out."""
        if len(self.groups) <= limit:
            return self.groups, ""
        rest = f"{limit} of {len(self.groups):,}. `{option('format', 'csv')}` gives them all."
        if in_time_order(self.columns):
            return self.groups[-limit:], f"The latest {rest}"
        return self.groups[:limit], f"The largest {rest}"

    def to_dict(self) -> dict[str, Any]:
        unit, per_unit_g = self.per_unit or (None, None)
        return {
            **serialization.versioned("report", FORMAT_MAJOR),
            **serialization.dump(self.total, keep_none=True),
            "functional_unit": unit,
            "per_unit_g": per_unit_g,
            "notes": self.caveats,
            "by": self.columns,
            "groups": [
                dict(zip(self.columns, key, strict=True))
                | serialization.dump(total, keep_none=True)
                for key, total in self.groups
            ],
            **warning_fields(self.notices),
        }


def summarise(
    logs: Sequence[Path],
    selection: Selection,
    columns: tuple[str, ...],
    zone: Zone,
    recomputer: CarbonRecomputer,
    keep_results: bool = False,
) -> Summary:
    """Read some logs, or else the user's own, and add up the selected runs by `columns`."""
    if not logs and is_unused(default_path()):
        raise _no_runs([default_path()], Selection())
    paths, notices = list(dict.fromkeys(logs or [default_path()])), list[Notice]()
    selected = filter(selection.takes, read_results(paths, notices.append))
    results: Iterable[TrackedResult] = map(recomputer.apply, selected)
    kept: list[TrackedResult] = []
    if keep_results:
        results = kept = deduplicate(results)
    if not (counted := totals.counted_runs(deduplicate(map(make_entry, results)))):
        raise _no_runs(paths, selection)
    counted = _with_missing_ranks_noted(counted)
    groups = list(add_up_by(counted, group_key(columns, zone)).items())
    if not in_time_order(columns):
        groups.sort(key=lambda group: (-group[1].energy_j, -group[1].counted_elsewhere_j))
    total, per_unit = add_up(counted), None
    if recomputer.functional_units and total.co2e_g is not None:
        unit, unit_count = recomputer.functional_units
        per_unit = (unit, total.co2e_g / (unit_count or total.runs))
    warnings = (*notices, *recomputer.notices, *_warnings(counted, total))
    kept = totals.exclusive_results(kept)
    return Summary(counted, zone, columns, groups, total, warnings, per_unit, kept)


def _no_runs(paths: Sequence[Path], selection: Selection) -> InputError:
    where = ", ".join(map(str, paths))
    if selection == Selection():
        return InputError(
            f"No run has been logged in {where} yet. "
            "Track one with `estimate run -- COMMAND` or wattprint.track(), or name another log."
        )
    label, job, since, until = map(option, ("label", "job", "since", "until"))
    return InputError(
        f"No run in {where} fits {label}, {job}, {since} and {until}. "
        f"Leave them out, and add {option('by', 'day,label,job')}, to see what it holds."
    )


def _warnings(counted: Sequence[CountedRun], total: RunTotals) -> Iterator[Notice]:
    def split(column: str) -> str:
        groups = add_up_by(counted, group_key([column], None)).items()
        return ", ".join(f"{name} {units.joules(part.energy_j, 2)}" for (name,), part in groups)

    if len(total.boundaries) > 1:
        yield Notice(
            "mixed_boundaries",
            f"This report mixes boundaries ({split('boundary')}), so its runs cover different "
            f"parts of their machines. `{option('by', 'boundary')}` keeps them apart.",
        )
    if len({entry.basis for entry, _ in counted}) > 1:
        yield Notice(
            "mixed_bases",
            f"This report mixes bases ({split('basis')}), and its total has the weakest. "
            f"`{option('by', 'basis')}` keeps them apart.",
        )
    if len(scopes := {entry.scope for entry, _ in counted if entry.scope}) > 1:
        yield Notice(
            "mixed_scopes",
            f"The carbon mixes grid figures of different scopes ({', '.join(sorted(scopes))}). "
            f"`{option('region')}` works it all out from one.",
        )
    if total.co2e_g is None:
        problem = "Some runs were logged without carbon, so it has no total."
        yield Notice("carbon_missing", f"{problem} `{option('region')}` adds it.")
    if total.unfinished:
        yield Notice(
            "runs_unfinished",
            f"Unfinished: {units.counted(total.unfinished, 'run')}, still running or killed, "
            "counted up to the last checkpoint.",
        )
    yield from _missing_rank_warnings(counted)


def _incomplete_jobs(counted: Sequence[CountedRun]) -> list[tuple[str, int, set[int]]]:
    """Return the id, the size and the logged ranks of each job that lacks some."""
    logged: dict[tuple[str, int], set[int]] = defaultdict(set)
    for job in (entry.job for entry, _ in counted):
        if job and job.rank is not None and job.ranks:
            logged[job.id, job.ranks].add(job.rank)
    return [(name, size, ranks) for (name, size), ranks in logged.items() if len(ranks) < size]


def _with_missing_ranks_noted(counted: Sequence[CountedRun]) -> list[CountedRun]:
    """Give the caveat to the ranks that are logged, so that each group which holds one has it."""
    incomplete = {name for name, *_ in _incomplete_jobs(counted)}
    return [
        (replace(entry, caveats=caveat_codes((*entry.caveats, "ranks_missing"))), part)
        if entry.job and entry.job.id in incomplete
        else (entry, part)
        for entry, part in counted
    ]


def _missing_rank_warnings(counted: Sequence[CountedRun]) -> Iterator[Notice]:
    jobs = _incomplete_jobs(counted)
    for name, size, ranks in jobs[:_MAX_NAMED]:
        edges = pairwise([-1, *sorted(ranks), size])
        gaps = [range(low + 1, high) for low, high in edges if high > low + 1]
        named = [f"{gap[0]}-{gap[-1]}" if gap[1:] else str(gap[0]) for gap in gaps[:_MAX_NAMED]]
        listed = ", ".join([*named, "..."] if len(gaps) > _MAX_NAMED else named)
        yield Notice(
            "ranks_missing",
            f"Job {name} lacks {size - len(ranks):,} of its {size:,} ranks ({listed}), so its "
            "total may be too low. Track every rank, and give every node's log.",
        )
    if (more := len(jobs) - _MAX_NAMED) > 0:
        advice = f"`{option('job')}` shows one at a time."
        yield Notice("ranks_missing", f"{more:,} more jobs lack ranks. {advice}")
