"""A window's named steps and their energy, in bounded memory however many there are."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextvars import ContextVar

from wattprint.tracking.interval import IntervalEnergy
from wattprint.tracking.probe import Probe, Snapshot, Usage
from wattprint.tracking.unit_counts import UnitCounts
from wattprint_core.energy import NO_ENERGY, Energy, added
from wattprint_core.estimate import Estimate
from wattprint_core.formats.tracked_result import Step, without_numbers
from wattprint_core.metrics import counts_of, unit_costs
from wattprint_core.threads import runner, thread_id

MAX_SINGLE_STEPS = 500
"""Later steps are added up by name."""
MAX_NAMES = 100
"""Beyond these, a name's numbers become #, and as many names again may be added."""
MAX_PATHS = 1_000
"""The limit on those sums, since a name has one for each step that it ran inside."""
OTHER_STEPS = "(other steps)"

_BEGUN_HERE: ContextVar[tuple["OpenStep", ...]] = ContextVar("wattprint_steps", default=())
"""The open steps of this thread or task, and of the task that created it, outermost first."""


def with_carbon_of(result: Estimate, steps: Iterable[Step]) -> tuple[Step, ...]:
    """Give steps their parts of a result's carbon: embodied carbon by time, the rest by energy."""
    if result.co2e_g is None:
        return tuple(steps)
    embodied_g = (result.footprint.embodied_g if result.footprint else None) or 0.0
    g_per_j = (result.co2e_g - embodied_g) / (result.energy_j or 1.0)
    g_per_s = embodied_g / (result.wall_s or 1.0)
    return tuple(
        with_unit_costs(step, co2e_g=step.energy_j * g_per_j + step.wall_s * g_per_s)
        for step in steps
    )


def with_unit_costs(step: Step, **changes: object) -> Step:
    """Return a changed copy of a step, in which the cost of each unit follows its figures."""
    step = step.with_fields(changes)
    if not step.per_unit:
        return step
    return step.with_fields({"per_unit": unit_costs(step, step.co2e_g, counts_of(step.per_unit))})


class StepTotals:
    """The time and energy of one step, or of many of one name, over the closed intervals."""

    def __init__(
        self, name: str, outer: "StepTotals | None", count: int = 0, for_sinks: bool = False
    ) -> None:
        self.name, self.outer, self.count, self.for_sinks = name, outer, count, for_sinks
        self.is_sum = False
        self.wall_s, self.energy = 0.0, NO_ENERGY
        self.units: Mapping[str, float] = {}
        """What was counted in those of its steps that have ended."""

    @property
    def path(self) -> tuple[str, ...]:
        """The names of the steps around it, and then its own."""
        names, totals = [self.name], self
        while totals.outer:
            names.append((totals := totals.outer).name)
        return tuple(reversed(names))

    def step(
        self, more: Energy = NO_ENERGY, more_s: float = 0.0, more_units: Mapping[str, float] = {}
    ) -> Step:
        energy, units = self.energy + more, added(self.units, more_units)
        wall_s, per_unit = self.wall_s + more_s, unit_costs(energy, None, units)
        return Step(*energy.joules, self.name, self.count, wall_s, self.path[:-1], per_unit)


class OpenStep:
    """A step that has begun and not ended."""

    def __init__(
        self, totals: list[StepTotals], since: Snapshot, units: Mapping[str, float], outermost: bool
    ) -> None:
        self.totals = totals
        """The result's, and then the sinks' if they want steps, since they get every one singly."""
        self.since, self.units_since, self.outermost = since, units, outermost
        self.runner, self.has_ended = runner(), False
        self.in_block = False
        """Inside its `with` block, a new step nests in it rather than ending it."""

    def counted(self, units_now: Mapping[str, float]) -> dict[str, float]:
        """Return the units since it began, given the window's totals."""
        return {unit: n - self.units_since.get(unit, 0.0) for unit, n in units_now.items()}

    def keep_units(self, units_now: Mapping[str, float]) -> None:
        """Add its units to its totals, as it ends. Unlike energy, they need no interval."""
        if counted := self.counted(units_now):
            for totals in self.totals:
                totals.units = added(totals.units, counted)


class StepTiming:
    """How long the outermost steps take. The first is left out, since it warms up."""

    def __init__(self) -> None:
        self.count, self.first_end_s, self.last_end_s = 0, 0.0, 0.0
        self._squares = 0.0

    def add(self, end_s: float) -> None:
        if self.count:
            self._squares += (end_s - self.last_end_s) ** 2
        else:
            self.first_end_s = end_s
        self.count, self.last_end_s = self.count + 1, end_s

    @property
    def mean_s(self) -> float:
        """The mean time from one step's end to the next, so that work between steps is in it."""
        return (self.last_end_s - self.first_end_s) / (self.count - 1)

    @property
    def deviation_s(self) -> float:
        timed = self.count - 1
        return math.sqrt(max(self._squares - timed * self.mean_s**2, 0.0) / (timed - 1))


class Steps:
    """All the steps of a window. Each one's usage is kept until its interval's energy is known."""

    def __init__(
        self,
        probe: Probe,
        counts: UnitCounts,
        window_j: Callable[[Snapshot], float],
        opener: tuple[int, Hashable],
        for_sinks: bool,
    ) -> None:
        self._probe, self._counts, self._window_j = probe, counts, window_j
        (self._window_thread, self._window_runner), self._for_sinks = opener, for_sinks
        self._single: list[StepTotals] = []
        self._by_path: dict[tuple[str, ...], StepTotals] = {}
        self._names: set[str] = set()
        self._open: list[OpenStep] = []
        self._usages: dict[StepTotals, Usage] = {}
        self._unsent: list[StepTotals] = []
        self.timing = StepTiming()
        self.warm_up_j: float | None = None
        """The window's energy when its first outermost step ended."""

    def begin(self, name: str) -> OpenStep:
        now = self._probe.snapshot(thorough=False)
        if self._open and not self._open[-1].in_block:
            self.end(self._open[-1], now)
        begun_here = [step for step in _BEGUN_HERE.get() if not step.has_ended]
        outer = self._enclosing(begun_here)
        totals = self._totals(name, outer.totals[0] if outer else None)
        totals.count += 1
        step = OpenStep([totals], now, self._counts.totals(), outermost=not self._open)
        if self._for_sinks:
            step.totals.append(StepTotals(name, outer.totals[1] if outer else None, 1, True))
        _BEGUN_HERE.set((*begun_here, step))
        self._open.append(step)
        return step

    def end(self, step: OpenStep, now: Snapshot | None = None) -> None:
        """End a step, and any that was begun inside it and left open."""
        if step not in self._open:
            return
        now = now or self._probe.snapshot(thorough=False)
        units = self._counts.totals()
        later = self._open[self._open.index(step) + 1 :]
        for ending in (step, *(inner for inner in later if not inner.in_block)):
            self._open.remove(ending)
            ending.has_ended = True
            ending.keep_units(units)
            self._add_usage(self._usages, ending, now)
            self._unsent += ending.totals[1:]
            if ending.outermost:
                self.timing.add(now.monotonic_s)
        for outliving in (inner for inner in later if not inner.has_ended):
            for inner, outer in zip(outliving.totals, step.totals, strict=True):
                if inner.outer is outer and not inner.is_sum:  # so it is no part of this step
                    inner.outer = outer.outer
        if self.warm_up_j is None and self.timing.count:
            self.warm_up_j = self._window_j(self._probe.snapshot())

    def close_interval(
        self, interval: IntervalEnergy, now: Snapshot, *, last: bool = False
    ) -> list[Step]:
        """Give the steps their parts of an interval. Return, for the sinks, those that ended."""
        for totals, step in self._with(interval, now, {}).items():
            totals.wall_s, totals.energy = step.wall_s, step
        ended, self._unsent, self._usages = self._unsent, [], {}
        for open_step in reversed(self._open):
            open_step.since = now
            if last:
                open_step.keep_units(self._counts.totals())
                ended += open_step.totals[1:]
        return [totals.step() for totals in ended]

    def discard_open(self) -> None:
        """Let the job's context forget the steps that a window has left open at its end."""
        for step in self._open:
            step.has_ended = True

    def so_far(self, interval: IntervalEnergy, now: Snapshot) -> tuple[Step, ...]:
        """Return every step, with its part of the interval that is still open."""
        units_now, open_units = self._counts.totals(), dict[StepTotals, Mapping[str, float]]()
        for step in self._open:
            totals = step.totals[0]
            open_units[totals] = added(open_units.get(totals, {}), step.counted(units_now))
        current = self._with(interval, now, open_units)
        kept = (*self._single, *self._by_path.values())
        return tuple(current.get(totals) or totals.step() for totals in kept)

    def _with(
        self,
        interval: IntervalEnergy,
        now: Snapshot,
        open_units: Mapping[StepTotals, Mapping[str, float]],
    ) -> dict[StepTotals, Step]:
        usages = dict(self._usages)
        for step in self._open:
            self._add_usage(usages, step, now)
        # A step that is shorter than the meter's update reads nothing, which is not zero. Then
        # none goes by the meter. The sinks' copies are judged apart, and so change no result.
        unread = {totals.for_sinks for totals, usage in usages.items() if not usage.meter_j}
        return {
            totals: totals.step(
                interval.part(usage, by_meter=totals.for_sinks not in unread),
                usage.inputs["wall_s"],
                open_units.get(totals, {}),
            )
            for totals, usage in usages.items()
        }

    def _add_usage(self, usages: dict[StepTotals, Usage], step: OpenStep, now: Snapshot) -> None:
        usage = self._probe.usage(step.since, now)
        for totals in step.totals:
            usages[totals] = usages[totals].plus(usage) if totals in usages else usage

    def _enclosing(self, begun_here: list[OpenStep]) -> OpenStep | None:
        """Return the step that a new one runs inside. Those of concurrent requests are siblings.

        A worker thread inherits no context, so its steps run inside those of the window's opener.
        """
        for step in reversed(begun_here):
            if step in self._open:  # it may be another window's
                return step
        if thread_id() == self._window_thread:
            return None
        return next((s for s in reversed(self._open) if s.runner == self._window_runner), None)

    def _totals(self, name: str, outer: StepTotals | None) -> StepTotals:
        if len(self._single) < MAX_SINGLE_STEPS:
            self._single.append(StepTotals(name, outer))
            return self._single[-1]
        parents = outer.path if outer else ()
        if (*parents, name) not in self._by_path and not self._has_room(name, 1):
            name = without_numbers(name)
            if (*parents, name) not in self._by_path and not self._has_room(name, 2):
                name = OTHER_STEPS
        if (path := (*parents, name)) not in self._by_path:
            self._names.add(name)
            self._by_path[path] = StepTotals(name, outer)
            self._by_path[path].is_sum = True
        return self._by_path[path]

    def _has_room(self, name: str, halves: int) -> bool:
        """Say whether a new sum fits. Names with numbers may fill only half of the room."""
        is_allowed = name in self._names or len(self._names) < MAX_NAMES * halves
        return is_allowed and len(self._by_path) < MAX_PATHS * halves / 2
