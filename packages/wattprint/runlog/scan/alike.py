"""Adding up runs that differ only in their figures, so that a report handles them as one.

This holds only for runs that are related to no other, since nothing is then taken off them.
"""

import math
import re
from array import array
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import compress, islice
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Raw, structs

from wattprint.runlog.provenance import without_share
from wattprint.runlog.quick_line import QuickIntensity, QuickLine
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.record import replace

R = TypeVar("R", bound=TrackedResult)
_VARYING = re.compile(rb'"method": ?"(?:series|live)"')
_MAX_KINDS = 50_000
"""Runs of further kinds are counted one by one, which takes more time but no more memory."""


class AlikeRuns(NamedTuple):
    """Some runs of one kind, with the figures of one after those of the other."""

    rows: "array[int]"
    figures: "array[float]"

    def column(self, index: int) -> "array[float]":
        return self.figures[index :: len(self.figures) // len(self.rows)]

    def only(self, is_kept: Sequence[bool]) -> "AlikeRuns":
        if all(is_kept):
            return self
        width = len(self.figures) // len(self.rows)
        each = (kept for kept in is_kept for _ in range(width))
        rows, figures = compress(self.rows, is_kept), compress(self.figures, each)
        return AlikeRuns(array("l", rows), array("d", figures))

    def each_run(self) -> Iterator[tuple[Any, ...]]:
        """Yield each run's row, energy and bounds, carbon, embodied carbon and machine-seconds."""
        return zip(self.rows, *map(self.column, range(6)), strict=True)

    def added_up(self, first: R) -> R:
        """Return the result of one of these runs, with their sums in place of its figures."""
        sums = (math.fsum(self.column(n)) for n in range(len(self.figures) // len(self.rows)))

        def joules() -> dict[str, float]:
            return {name: next(sums) for name in ("energy_j", "low_j", "high_j")}

        changes: dict[str, object] = {**joules()}
        co2e_g, embodied_g, held_s, wall_s = islice(sums, 4)
        if first.co2e_g is not None:
            changes["co2e_g"] = co2e_g
        if (footprint := first.footprint) and footprint.embodied_g is not None:
            changes["footprint"] = replace(footprint, embodied_g=embodied_g)
        changes |= {"inputs": {"wall_s": wall_s}, "share": held_s / (wall_s or 1.0)}
        changes["domains"] = {
            **first.domains,
            **{name: first.domains[name].with_fields(joules()) for name in first.boundary},
        }
        changes["per_unit"] = {unit: {"count": next(sums)} for unit in first.per_unit or ()}
        return first.with_fields(changes)


class RunKinds:
    """The runs of each kind. `cells` gives what else a report tells runs apart by.

    With `for_new_carbon`, a kind's runs also have the same grid figure.
    """

    def __init__(self, cells: Callable[[QuickLine], Hashable], for_new_carbon: bool) -> None:
        self._cells, self._for_new_carbon = cells, for_new_carbon
        self._kinds: dict[Hashable, AlikeRuns] = {}
        self._shared: dict[Hashable, Hashable] = {}

    def __iter__(self) -> Iterator[AlikeRuns]:
        return iter(self._kinds.values())

    def add(self, row: int, run: QuickLine) -> None:
        """Put a run with those of its kind, unless it needs to be read in full."""
        job, footprint = run.job, run.footprint
        if job and (job.rank or (job.ranks or 1) > 1):
            return  # The job's other ranks would be missing.
        embodied_g = footprint and footprint.embodied_g
        figures = [run.energy_j, run.low_j, run.high_j, run.co2e_g or 0.0, embodied_g or 0.0]
        figures += run.share * run.inputs.wall_s, run.inputs.wall_s
        facts: list[Hashable] = [run.status, run.boundary, run.co2e_g is None, bool(run.steps)]
        for name in run.boundary:
            if (part := run.domains.get(name)) is None:
                return
            figures += part.energy_j, part.low_j, part.high_j
            facts += part.basis, part.held_out_error is None, part.high_j > part.low_j
        if run.per_unit:
            figures += [cost.count for cost in run.per_unit.values()]
        if footprint:
            words = footprint.assumptions
            facts += footprint.pue, embodied_g is None, words.get("overhead")
            facts.append(without_share(words.get("embodied", "")))
        grid = (
            self._without_times(run.intensity) if _VARYING.search(run.intensity) else run.intensity
        )
        # The first release wrote no codes, so its warnings are told apart by their words.
        warnings = run.warning_codes or bytes(run.warnings).translate(None, b"0123456789")
        raw = run.basis, run.profile, run.machine, run.host_cpus, run.origin, run.hardware
        facts += b"\n".join((*raw, run.covers, warnings, grid)), tuple(run.tags), *run.per_unit
        key: tuple[Hashable, Hashable] = tuple(facts), self._cells(run)
        if (alike := self._kinds.get(key)) is None:
            if len(self._kinds) >= _MAX_KINDS:
                return
            key = self._shared.setdefault(key[0], key[0]), key[1]
            alike = self._kinds[key] = AlikeRuns(array("l"), array("d"))
        alike.rows.append(row)
        alike.figures.fromlist(figures)

    def _without_times(self, logged: Raw) -> Raw | bytes:
        """Return the JSON of a grid that varies over time, less what each run has for itself."""
        try:
            grid = msgspec.json.decode(logged, type=QuickIntensity)
        except (ValueError, msgspec.DecodeError):
            return logged
        kept = grid if self._for_new_carbon else structs.replace(grid, g_per_kwh=0.0)
        return msgspec.json.encode(kept)
