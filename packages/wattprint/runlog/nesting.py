"""Which run ran inside which, and how much of the outer run's energy the inner one used.

A total leaves the joules of nested runs with the outer one. Tags, steps and counted units are
mostly the inner one's, so they need to know its part of those joules.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import structs

from wattprint.runlog.entry import LogEntry, shared
from wattprint.runlog.overlap import (
    JITTER_S,
    WHOLE,
    CountedRun,
    allocations_around,
    oldest_first,
    on_one_clock,
)
from wattprint.runlog.step_tree import ratio
from wattprint.runlog.totals import counted_runs, times_s
from wattprint_core.energy import NO_ENERGY, Energy


@dataclass(frozen=True, slots=True)
class Amount:
    """Some energy with its time and carbon, which can be divided and added up."""

    energy: Energy = NO_ENERGY
    wall_s: float = 0.0
    electricity_g: float = 0.0
    """The carbon that follows the energy. It is NaN if that of any part is not known."""
    embodied_g: float = 0.0
    """The carbon that follows the time."""
    has_embodied: bool = True
    """Whether every part of it includes embodied carbon."""
    below_g: float = 0.0
    above_g: float = 0.0
    """The carbon's margins to the bounds of the energy."""

    @staticmethod
    def of(entry: LogEntry, fraction: float, wall_s: float) -> "Amount":
        embodied_g = entry.embodied_g or 0.0
        other_g = math.nan if entry.co2e_g is None else entry.co2e_g - embodied_g
        grams = other_g * fraction, embodied_g * fraction
        energy = entry.energy if fraction == 1 else entry.energy * fraction
        below_g, above_g = entry.margins_g
        margins = below_g * fraction, above_g * fraction
        return Amount(energy, wall_s, *grams, entry.embodied_g is not None, *margins)

    @staticmethod
    def sum(parts: Iterable["Amount"]) -> "Amount":
        """Add any number of amounts. This is much quicker than `+`, and keeps none in memory."""
        energy_j = low_j = high_j = wall_s = electricity_g = embodied_g = below_g = above_g = 0.0
        has_embodied = True
        for part in parts:
            energy_j += part.energy.energy_j
            low_j += part.energy.low_j
            high_j += part.energy.high_j
            wall_s += part.wall_s
            electricity_g += part.electricity_g
            embodied_g += part.embodied_g
            has_embodied &= part.has_embodied
            below_g += part.below_g
            above_g += part.above_g
        energy = Energy(energy_j, low_j, high_j)
        return Amount(energy, wall_s, electricity_g, embodied_g, has_embodied, below_g, above_g)

    @property
    def co2e_g(self) -> float | None:
        return None if math.isnan(self.electricity_g) else self.electricity_g + self.embodied_g

    def part(self, energy: float, time: float) -> "Amount":
        """Return these fractions of the energy and of the time."""
        grams = self.electricity_g * energy, self.embodied_g * time
        margins = self.below_g * energy, self.above_g * energy
        return Amount(self.energy * energy, self.wall_s * time, *grams, self.has_embodied, *margins)

    def __add__(self, other: "Amount") -> "Amount":
        return Amount.sum((self, other))


NOTHING = Amount()


@dataclass(frozen=True, slots=True)
class InnerRun:
    """A run's place in the run around it. The fractions are of the outer run's figures."""

    outer: int
    energy: float
    time: float
    window_energy: float
    """The fraction for its whole window, with what it shares with the runs beside it."""


class Nesting:
    """The nesting of a report's runs, each of which is known by its index.

    It is worked out on first use, since a report without tags, steps or units needs none of it.
    """

    def __init__(self, entries: Sequence[LogEntry], counted: Sequence[CountedRun]) -> None:
        self.entries, self.counted = entries, counted
        self._wholes: dict[int, Amount] = {}

    @cached_property
    def inside(self) -> dict[int, list[int]]:
        """The runs that lie directly inside each run that has any."""
        inside = defaultdict(list)
        if any(map(nested_fraction, self.counted)):
            for inner, outer in outer_runs(self.entries):
                if nested_fraction(self.counted[inner]):
                    inside[outer].append(inner)
        return dict(inside)

    @cached_property
    def places(self) -> dict[int, InnerRun]:
        """The place of each run that lies inside another."""
        places: dict[int, InnerRun] = {}
        for outer, inner_runs in self.inside.items():
            places.update(zip(inner_runs, self._fitted(outer, inner_runs), strict=True))
        return places

    def touches(self, indices: Iterable[int]) -> bool:
        """Return whether any of these runs lies inside another, or has one inside it."""
        inside, places = self.inside, self.places
        return bool(inside) and any(index in inside or index in places for index in indices)

    def outermost(self, index: int) -> int:
        while place := self.places.get(index):
            index = place.outer
        return index

    def within(self, index: int) -> Iterator[int]:
        """Yield a run and all that are inside it, each before those inside it."""
        pending = [index]
        while pending:
            yield (index := pending.pop())
            pending += self.inside.get(index, ())

    def whole(self, index: int) -> Amount:
        """Return a run's part of the total, with the parts of the runs inside it."""
        if not self._wholes:
            for root in self.inside.keys() - self.places.keys():
                for run in self.within(root):
                    self._wholes[run] = self._exclusive(run)
                    if place := self.places.get(run):
                        taken = self._wholes[place.outer].part(place.energy, place.time)
                        has_own = self.counted[run][1].energy or self.counted[run][1].time
                        self._wholes[run] = self._wholes[run] + taken if has_own else taken
        return self._wholes.get(index) or self._exclusive(index)

    def own(self, index: int) -> Amount:
        """Return a run's part of the total without the runs inside it. These add up to it."""
        places = [self.places[inner] for inner in self.inside.get(index, ())]
        energy, time = math.fsum(p.energy for p in places), math.fsum(p.time for p in places)
        return self.whole(index).part(_rest(energy), _rest(time))

    def window(self, index: int) -> Amount:
        """Return what the total holds for a run's whole time, whichever run it is counted with."""
        energy = time = 1.0
        while (place := self.places.get(index)) and nested_fraction(self.counted[index]) > 0.5:
            energy, time, index = energy * place.window_energy, time * place.time, place.outer
        entry = self.counted[index][0]
        amount = Amount.of(entry, _window_factor(self.counted[index]), self.entries[index].wall_s)
        return amount if energy == time == 1 else amount.part(energy, time)

    def _exclusive(self, index: int) -> Amount:
        entry, part = self.counted[index]
        return Amount.of(entry, part.energy, entry.wall_s * part.time)

    def _fitted(self, outer: int, inner_runs: Sequence[int]) -> Iterator[InnerRun]:
        """Count the runs inside one as if they were alone in the log, and fit them into it."""
        entries = [self.entries[inner] for inner in inner_runs]
        beside = counted_runs(entries) if len(entries) > 1 else [(entries[0], WHOLE)]
        nested = [nested_fraction(self.counted[inner]) for inner in inner_runs]
        joules = [
            e.energy.energy_j * p.energy * n for (e, p), n in zip(beside, nested, strict=True)
        ]
        seconds = [wall_s * n for wall_s, n in zip(times_s(beside), nested, strict=True)]
        room_j = max(self.entries[outer].energy.energy_j, math.fsum(joules))
        room_s = max(self.entries[outer].wall_s, math.fsum(seconds))
        for run, energy_j, wall_s in zip(beside, joules, seconds, strict=True):
            window = ratio(run[0].energy.energy_j * _window_factor(run), room_j)
            yield InnerRun(outer, ratio(energy_j, room_j), ratio(wall_s, room_s), window)


def nested_fraction(run: CountedRun) -> float:
    """Return the fraction of a run's logged energy that other runs count."""
    entry, part = run
    if merged := entry.merged:
        return ratio(merged.nested_j, merged.nested_j + merged.alone_j)
    return 1 - part.energy


def _window_factor(run: CountedRun) -> float:
    """Return what extends an entry to its whole window. A merged rank's lacks its nested part."""
    return 1 / (1 - nested_fraction(run) or 1) if run[0].merged else 1.0


def _rest(fraction: float) -> float:
    return 1 - fraction if fraction < 1 - 1e-12 else 0.0


def outer_runs(entries: Sequence[LogEntry]) -> Iterator[tuple[int, int]]:
    """Yield the index of each run that lies inside another, and that of the innermost such.

    An outer run is yielded before the runs inside it.
    """
    windows = on_one_clock(entries)
    indices = {window.id: index for index, window in enumerate(windows)}
    allocations = allocations_around(entries)
    ordered = sorted(oldest_first(windows), key=lambda w: (w.started_unix_s, len(w.ancestors)))
    # A process's stack holds the windows that no younger one has outlasted, outermost first.
    stacks: dict[tuple[str, int], list[LogEntry]] = defaultdict(list)
    for window in ordered:
        own = stacks[window.node, window.pid]
        while own and not _holds(own[-1], window):
            own.pop()
        above = (stacks.get((window.node, pid), ()) for pid in window.ancestors)
        outer = (older for stack in (own, *above) for older in reversed(stack))
        if found := next((older for older in outer if _holds(older, window)), None):
            yield indices[window.id], indices[found.id]
        elif (index := indices[window.id]) in allocations:
            yield index, allocations[index]
        own.append(window)


def _holds(older: LogEntry, window: LogEntry) -> bool:
    """Return whether a window lies inside an older one.

    Half of it is enough if the older is a parent process's, or ends at a checkpoint.
    """
    start, end = window.started_unix_s, window.ended_unix_s
    if older.pid != window.pid or older.status in ("running", "terminated"):
        end = (start + end) / 2
    return start < older.ended_unix_s >= end - JITTER_S


def with_inherited_tags(entries: Sequence[LogEntry]) -> list[LogEntry]:
    """Give each run the tags of the runs around it, where it has no value of its own."""
    tagged = list(entries)
    for inner, outer in outer_runs(entries):
        own, around = tagged[inner].details, tagged[outer].details
        if (tags := tuple((dict(around.tags) | dict(own.tags)).items())) != own.tags:
            tagged[inner] = structs.replace(tagged[inner], details=own._replace(tags=shared(tags)))
    return tagged
