"""Reading the runs that a report's filters select, and saying what else there is if none fits."""

import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wattprint.runlog.details import DetailReader
from wattprint.runlog.entry import LogEntry, make_entry
from wattprint.runlog.nesting import with_inherited_tags
from wattprint.runlog.reader import (
    UncheckedResult,
    UncheckedResultWithSteps,
    deduplicate,
    is_unused,
    read_as,
)
from wattprint.runlog.recompute_carbon import CarbonRecomputer
from wattprint.runlog.selection import Selection
from wattprint.runlog.writer import default_path
from wattprint_core.errors import InputError
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.notice import Notice
from wattprint_core.option_names import option

_MAX_NAMED = 10


class WantedDetails(NamedTuple):
    """What a report needs of each run, beyond its figures. The rest is not kept in memory."""

    tag_keys: Sequence[str]
    steps: bool
    results: bool


class SelectedRuns(NamedTuple):
    """The runs of a report, in order of their start. There is at least one."""

    entries: list[LogEntry]
    results: list[TrackedResult]
    """Their results, without tags, counts and steps, if those were asked for."""
    notices: list[Notice]


def read_selected(
    logs: Sequence[Path], selection: Selection, wanted: WantedDetails, recomputer: CarbonRecomputer
) -> SelectedRuns:
    """Read some logs, or else the user's own."""
    if not logs and is_unused(default_path()):
        raise _no_runs([default_path()], Selection())
    paths, notices = list(dict.fromkeys(logs or [default_path()])), list[Notice]()
    keys = tuple(dict.fromkeys((*selection.tags, *wanted.tag_keys)))
    details, results = DetailReader(keys), list[TrackedResult]()
    record = UncheckedResultWithSteps if wanted.steps else UncheckedResult
    unselected: list[LogEntry] = []  # They can still give their tags to the runs inside them.

    def selected() -> Iterator[LogEntry]:
        for line in read_as(record, paths, notices.append):
            if selection.takes(line):
                result = recomputer.apply(line.without_details())
                if wanted.results:
                    results.append(result)
                yield make_entry(result, *details.read(line))
            elif keys and (tags := details.read_tags(line)):
                unselected.append(make_entry(line, tags))

    if not (entries := deduplicate(selected())):
        raise _no_runs(paths, selection)
    if keys:
        ids = {entry.id for entry in entries}
        around = [entry for entry in deduplicate(unselected) if entry.id not in ids]
        tagged = with_inherited_tags([*entries, *around])[: len(entries)]
        unknown = _unknown_tag_notices(tagged, keys)
        if not (entries := list(filter(selection.takes_tags, tagged))):
            raise _no_tagged_runs(tagged, selection, unknown)
        notices += unknown
    by_id = {result.id: result for result in deduplicate(results)}
    results = [by_id[entry.id] for entry in entries] if wanted.results else []
    return SelectedRuns(entries, results, [*notices, *details.notices()])


def tag_keys(entries: Iterable[LogEntry]) -> list[str]:
    """Return the keys of all the tags that these runs have."""
    return sorted({key for keys in {entry.details.tag_keys for entry in entries} for key in keys})


def listed(names: Collection[str]) -> str:
    """Write some names for a message, with the number of those that are too many to show."""
    more = len(names) - _MAX_NAMED
    return ", ".join(list(names)[:_MAX_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def _unknown_tag_notices(entries: Sequence[LogEntry], keys: Iterable[str]) -> list[Notice]:
    found = {key for entry in entries for key, _ in entry.details.tags}
    if known := sorted(found.union(tag_keys(entries))):
        advice = f"Their keys are {listed(known)}, and case matters."
    else:
        advice = "They have no tags. `estimate run --tag KEY=VALUE` or track(tags=...) gives some."
    return [
        Notice("tag_unknown", f"None of these runs has the tag {key}. {advice}")
        for key in keys
        if key not in found
    ]


def _no_tagged_runs(
    entries: Sequence[LogEntry], selection: Selection, unknown: Sequence[Notice]
) -> InputError:
    if unknown:
        return InputError(unknown[0].text, fields=("tag",))
    given = [f"{key}={value}" for key, values in selection.tags.items() for value in values]
    typed = " ".join(option("tag", shlex.quote(text)) for text in given)
    values = {key: {entry.details.tag(key) for entry in entries} - {""} for key in selection.tags}
    known = "; ".join(f"{key} is {listed(sorted(found))}" for key, found in values.items())
    return InputError(f"No run fits {typed}. In these runs, {known}.", fields=("tag",))


def _no_runs(paths: Sequence[Path], selection: Selection) -> InputError:
    where = ", ".join(map(str, paths))
    if selection == Selection(tags=selection.tags):
        return InputError(
            f"No run has been logged in {where} yet. "
            "Track one with `estimate run -- COMMAND` or wattprint.track(), or name another log."
        )
    label, job, since, until = map(option, ("label", "job", "since", "until"))
    return InputError(
        f"No run in {where} fits {label}, {job}, {since} and {until}. "
        f"Leave them out, and add {option('by', 'day,label,job')}, to see what it holds."
    )
