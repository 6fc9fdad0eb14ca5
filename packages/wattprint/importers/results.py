"""Making a line of the run log, or of its left-out usage, from a row."""

from collections.abc import Mapping
from dataclasses import MISSING, fields
from functools import lru_cache
from typing import Any

from wattprint.importers.ids import PERIOD_ID_LENGTH
from wattprint.importers.regions import CarbonByRegion
from wattprint.importers.rows import ExportedUsage, PricedRow, UnpricedRow
from wattprint.runlog import writer
from wattprint.runlog.left_out import LeftOut
from wattprint.tags import read_tags
from wattprint_core.errors import InputError
from wattprint_core.formats.tracked_result import DistributedJob, TrackedResult
from wattprint_core.notice import Notice, Notify

_FIELDS = {field.name: field for field in fields(TrackedResult)}
_ALWAYS_WRITTEN = ("co2e_g", "footprint", "warnings", "warning_codes", "host", "tags", "job")
_OPTIONAL = frozenset(
    name
    for name, field in _FIELDS.items()
    if name not in _ALWAYS_WRITTEN and not (field.default is field.default_factory is MISSING)
)
"""The fields that a line does without if they are empty, as those of tracking are here."""


class ResultMaker:
    """Gives each row its tags and its carbon. `tags` are for the rows that lack those keys."""

    def __init__(self, carbon: CarbonByRegion, tags: Mapping[str, str], warn: Notify) -> None:
        self._carbon, self._given_tags, self._warn = carbon, tags, warn
        self._checked_tags = lru_cache(maxsize=4096)(self._check_tags)

    def result(self, row: PricedRow) -> TrackedResult:
        usage = row.usage
        result = (row.result if row.factor == 1 else _scaled(row.result, row.factor)).with_fields(
            {
                "id": usage.id,
                "node": usage.id,  # nothing says that two rows shared a machine
                "host": "",
                "label": usage.label,
                "status": usage.status,
                "started_unix_s": usage.started_unix_s,
                "ended_unix_s": usage.ended_unix_s,
                "origin": usage.origin,
                "job": DistributedJob(usage.job_id) if usage.job_id else None,
                "tags": self._tags(usage),
            }
        )
        if result.co2e_g is None:
            result = self._carbon.apply(result, usage)
        for notice in result.notices if result.warnings else ():
            self._warn(notice)
        return result

    def left_out(self, row: PricedRow | UnpricedRow, hours: float) -> LeftOut:
        usage, reason = row.usage, row.reason if isinstance(row, UnpricedRow) else ""
        named = usage.id[:PERIOD_ID_LENGTH], usage.origin, usage.label, usage.started_unix_s
        return LeftOut(*named, hours, reason, self._tags(usage), usage.job_id)

    def _tags(self, usage: ExportedUsage) -> dict[str, str]:
        return self._checked_tags(tuple(usage.tags.items()))

    def _check_tags(self, pairs: tuple[tuple[str, str], ...]) -> dict[str, str]:
        def skip(error: InputError) -> None:
            self._warn(Notice("tag_left_out", f"A tag is left out, since {error}"))

        tags = {**self._given_tags, **{key: value for key, value in pairs if value.strip()}}
        return read_tags(tags, "the export", skip)


def _scaled(result: TrackedResult, factor: float) -> TrackedResult:
    """Return the result of the same machines for `factor` times as long."""
    figures = vars(result)
    changes: dict[str, Any] = {
        name: figures[name] * factor
        for name in ("energy_j", "low_j", "high_j", "static_j", "dynamic_j")
        if figures[name] is not None
    }
    changes["inputs"] = {name: value * factor for name, value in result.inputs.items()}
    changes["domains"] = {name: part.scaled(factor) for name, part in result.domains.items()}
    return result.with_fields(changes)


def short_line(result: TrackedResult, billed_h: Mapping[str, float] | None) -> str:
    """Encode a result without the fields that a reader would fill in with the same values."""
    kept = {
        name: value
        for name, value in vars(result).items()
        if name in _FIELDS and (value or name not in _OPTIONAL)
    }
    for name in ("machine", "intensity", "footprint"):
        if kept.get(name):
            items = vars(kept[name]).items()
            kept[name] = {key: value for key, value in items if value is not None or key == "year"}
    short = object.__new__(TrackedResult)
    object.__setattr__(short, "__dict__", kept)
    return writer.line(short, billed_h=billed_h) if billed_h else writer.line(short)
