"""A logged run's tags, counted units and steps, of which a report keeps only what it needs."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeVar

from wattprint.runlog.entry import RunDetails, shared
from wattprint.runlog.reader import UncheckedResult, UncheckedResultWithSteps
from wattprint.runlog.step_tree import DAMAGE, read_counts, read_step_tree
from wattprint_core.files import as_utf8
from wattprint_core.notice import Notice
from wattprint_report import units

T = TypeVar("T")


class DetailReader:
    """A reader of runs' details. Damage to one of them costs the run that detail alone."""

    def __init__(self, tag_keys: Collection[str] | None) -> None:
        """`tag_keys` names the tags to keep. None keeps them all."""
        self._tag_keys = tag_keys
        self._damaged: Counter[str] = Counter()

    def read(self, result: UncheckedResult) -> tuple[RunDetails, tuple[float, ...]]:
        """Return a run's details, with the tags that were asked for, and its counts."""
        tags = self._checked("tags", _read_tags, result.tags) or {}
        counts, steps = self._checked("per_unit", read_counts, result.per_unit) or {}, None
        has_steps = result.has_steps
        if isinstance(result, UncheckedResultWithSteps):
            figures = result.energy_j, result.wall_s or 0.0, counts
            steps = self._checked(
                "steps", lambda logged: read_step_tree(logged, *figures), result.logged_steps
            )
            has_steps = steps is not None
        details = RunDetails(
            self._wanted(tags),
            shared(tuple(tags)),
            shared(tuple(counts)),
            has_steps,
            steps,
        )
        return details if steps else shared(details), tuple(counts.values())

    def read_tags(self, result: UncheckedResult) -> RunDetails | None:
        """Return the tags that were asked for of a run that is not reported, if it has any."""
        try:
            tags = _read_tags(result.tags or {})
        except DAMAGE:
            return None
        return shared(RunDetails(wanted)) if (wanted := self._wanted(tags)) else None

    def notices(self) -> Iterator[Notice]:
        for key, runs in self._damaged.items():
            yield Notice(
                "log_details_damaged",
                f"The log's `{key}` is damaged in {units.counted(runs, 'run')}, and is left out. "
                "The energy and carbon still count.",
            )

    def _wanted(self, tags: dict[str, str]) -> tuple[tuple[str, str], ...]:
        keys = tags if self._tag_keys is None else self._tag_keys
        return tuple([(key, tags[key]) for key in keys if key in tags])

    def _checked(self, key: str, read: Callable[[Any], T], logged: Any) -> T | None:
        try:
            return read(logged) if logged else None
        except DAMAGE:
            self._damaged[key] += 1
            return None


def _read_tags(logged: Any) -> dict[str, str]:
    return {as_utf8(key): text for key, value in logged.items() if (text := as_utf8(value))}
