"""From run logs to a summary: the totals, groups and warnings that every report format shows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from wattprint.runlog import totals
from wattprint.runlog.facts import LogFacts
from wattprint.runlog.groups import PATH_SEPARATOR, Group, all_steps, make_groups, step_rows
from wattprint.runlog.nesting import Nesting
from wattprint.runlog.overlap import CountedRun
from wattprint.runlog.recompute_carbon import CarbonRecomputer
from wattprint.runlog.selected_runs import WantedDetails, listed, read_selected
from wattprint.runlog.selection import Grouping, Selection, Zone, group_key
from wattprint.runlog.step_totals import StepSums
from wattprint.runlog.totals import RunTotals, add_up, add_up_by
from wattprint.runlog.unit_costs import UnitSum, costs, unit_sums
from wattprint.runlog.writer import default_path
from wattprint.text import terms
from wattprint_carbon.options import uncounted_unit
from wattprint_core import serialization
from wattprint_core.caveats import caveat_codes, caveat_texts
from wattprint_core.errors import InputError
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.notice import Notice, warning_fields
from wattprint_core.option_names import option
from wattprint_report import units

FORMAT_MAJOR = 1
_MAX_NAMED = 5


class FunctionalUnit(NamedTuple):
    """The carbon of the unit of work that a report was asked for."""

    name: str
    per_unit_g: float
    is_sci: bool
    """Whether it includes embodied carbon, as a Software Carbon Intensity score must."""


@dataclass(frozen=True)
class Summary:
    """The figures of a report, before they are given a format."""

    runs: Sequence[CountedRun]
    """Each run with its exclusive part, in order of their start. There is at least one."""
    zone: Zone
    by: Grouping
    groups: Sequence[Group]
    total: RunTotals
    notices: tuple[Notice, ...]
    functional_unit: FunctionalUnit | None
    steps: StepSums | None
    """The steps of all the runs together, if `keep_steps` asked for them and there are any."""
    results: Sequence[TrackedResult]
    """The runs' whole results, if `keep_results` asked for them. No two count the same joule."""
    facts: LogFacts
    logs: Sequence[Path]
    selection: Selection
    recomputed: Mapping[str, object]
    """The carbon options that were typed, under which the logged carbon was worked out again."""

    @property
    def caveats(self) -> list[str]:
        """A sentence for each of the total's caveats. Every format must state them."""
        return caveat_texts(self.total.caveats)

    def shown(self, limit: int) -> tuple[Sequence[Group], str]:
        """Return the groups that fit a table of `limit` rows, and a note if any are left out."""
        if len(self.groups) <= limit:
            return self.groups, ""
        rest = f"{limit} of {len(self.groups):,}. `{option('format', 'csv')}` gives them all."
        if self.by.in_time_order:
            return self.groups[-limit:], f"The latest {rest}"
        return self.groups[:limit], f"The largest {rest}"

    def rows(self) -> Iterator[tuple[dict[str, Any], RunTotals]]:
        """Yield the cells and sums of each row of JSON and CSV. The rows add up to the total."""
        for key, total, steps in self.groups:
            cells: dict[str, Any] = dict(zip(self.by.columns, key, strict=True))
            if steps is None:
                yield cells, total
                continue
            for path, own, whole in step_rows(total, steps):
                step = {"step": PATH_SEPARATOR.join(path), "step_path": path}
                figures = {"inclusive_j": whole.energy.energy_j, "inclusive_s": whole.wall_s}
                yield cells | step | {"count": round(steps[path].count)} | figures, own

    def to_dict(self) -> dict[str, Any]:
        unit, per_unit_g, is_sci = self.functional_unit or (None, None, False)
        return {
            **serialization.versioned("report", FORMAT_MAJOR),
            **serialization.dump(self.total, keep_none=True),
            "functional_unit": unit,
            "per_unit_g": per_unit_g,
            "sci_g_per_unit": per_unit_g if is_sci else None,
            "notes": self.caveats,
            "by": self.by.names,
            "groups": [
                cells | serialization.dump(total, keep_none=True) for cells, total in self.rows()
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
    keep_steps: bool = False,
) -> Summary:
    """Read some logs, or else the user's own, and add up the selected runs by `columns`."""
    by = Grouping(columns)
    wanted = WantedDetails(by.tag_keys, by.steps or keep_steps, keep_results)
    entries, results, notices = read_selected(logs, selection, wanted, recomputer)
    counted = _with_missing_ranks_noted(totals.counted_runs(entries))
    nesting = Nesting(entries, counted)
    groups, about_steps = make_groups(nesting, by, zone)
    sums, steps = unit_sums(nesting, range(len(entries))), None
    total = replace(add_up(counted), per_unit=costs(sums))
    has_steps = any(entry.details.has_steps for entry in entries)
    if keep_steps and has_steps:
        steps, about_steps = all_steps(nesting)
    if by.steps and not has_steps:
        advice = "A job marks them with `with run.step(NAME):` inside wattprint.track()."
        about_steps = [Notice("steps_missing", f"None of these runs has steps. {advice}")]
    score = None
    if recomputer.functional_units:
        score = _functional_unit(*recomputer.functional_units, sums, counted, total)
    warnings = (*notices, *recomputer.notices, *_warnings(counted, total), *about_steps)
    if sums or by.credits_inner_runs or steps:
        warnings += tuple(_nesting_warnings(nesting))
    results = totals.exclusive_results(results)
    facts, paths = LogFacts(), list(dict.fromkeys(logs or [default_path()]))
    facts.add(counted, zone)
    asked = paths, selection, recomputer.typed
    return Summary(counted, zone, by, groups, total, warnings, score, steps, results, facts, *asked)


def _functional_unit(
    unit: str,
    count: float | None,
    sums: Mapping[str, UnitSum],
    counted: Sequence[CountedRun],
    total: RunTotals,
) -> FunctionalUnit | None:
    """Divide the carbon by a given count, or else by the runs' own. Without carbon, give None."""
    if count is None and unit in sums:
        amount, count = sums[unit]
        co2e_g, is_sci = amount.co2e_g, amount.has_embodied
    elif uncounted_unit(unit, count):
        known = f" They counted {listed(sums)}." if sums else ""
        raise InputError(
            f"None of these runs counted the unit {unit}.{known} Add {option('unit_count', 1000)} "
            f"with your own count, or call run.count(n, {unit!r}) in the job.",
            fields=("functional_unit", "unit_count"),
        )
    else:
        co2e_g = total.co2e_g
        is_sci = all(entry.embodied_g is not None for entry, part in counted if part.energy)
    return None if co2e_g is None else FunctionalUnit(unit, co2e_g / (count or total.runs), is_sci)


def _warnings(counted: Sequence[CountedRun], total: RunTotals) -> Iterator[Notice]:
    def split(column: str) -> str:
        groups = add_up_by(counted, group_key([column], None)).items()
        return ", ".join(f"{name} {units.joules(part.energy_j, 2)}" for (name,), part in groups)

    if len(total.boundaries) > 1:
        yield Notice(
            "mixed_boundaries",
            f"These runs cover different parts of their machines ({split('boundary')}). "
            f"`{option('by', 'boundary')}` keeps them apart.",
        )
    if len(bases := {entry.basis for entry, _ in counted}) > 1:
        meanings = "; ".join(
            f"{name}: {text}" for name, text in terms.BASES.items() if name in bases
        )
        yield Notice(
            "mixed_bases",
            f"These runs' figures were arrived at in different ways ({split('basis')}). The total "
            f"is named after the least certain ({meanings}). "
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


def _nesting_warnings(nesting: Nesting) -> Iterator[Notice]:
    """Warn where an inner run's part of the total is not what that run would say by itself."""
    pairs = [
        (nesting.entries[outer], nesting.entries[inner])
        for outer, inner_runs in nesting.inside.items()
        for inner in inner_runs
    ]
    if regions := {
        inner.region or "none" for outer, inner in pairs if inner.region != outer.region
    }:
        yield Notice(
            "nested_grid_unused",
            f"Runs with their own grid ({', '.join(sorted(regions))}) lay inside runs with "
            f"another, whose carbon they have here. `{option('region')}` gives them all one.",
        )
    if twice := {
        u for outer, inner in pairs for u in inner.details.units if u in outer.details.units
    }:
        yield Notice(
            "units_counted_twice",
            f"Both a run and one inside it counted {listed(twice)}, and the counts are added. If "
            f"they are of the same work, count it in one, or choose one with `{option('label')}`.",
        )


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
