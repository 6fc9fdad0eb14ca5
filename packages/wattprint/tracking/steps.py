"""A window's named steps and their energy, in bounded memory however many there are."""

import math
from collections.abc import Callable

from wattprint.tracking.interval import IntervalEnergy
from wattprint.tracking.probe import Probe, Snapshot, Usage
from wattprint_core.energy import NO_ENERGY, Energy
from wattprint_core.formats.tracked_result import Step

MAX_SINGLE_STEPS = 500
"""Later steps are added up by name."""
MAX_NAMES = 100
OTHER_STEPS = "(other steps)"


class StepTotals:
    """The time and energy of one step, or of many of one name, over the closed intervals."""

    def __init__(self, name: str, count: int = 0, for_sinks: bool = False) -> None:
        self.name, self.count, self.for_sinks = name, count, for_sinks
        self.wall_s, self.energy = 0.0, NO_ENERGY

    def step(self, more: Energy = NO_ENERGY, more_s: float = 0.0) -> Step:
        return Step(*(self.energy + more).joules, self.name, self.count, self.wall_s + more_s)


class OpenStep:
    """A step that has begun and not ended."""

    def __init__(self, totals: list[StepTotals], since: Snapshot, outermost: bool) -> None:
        self.totals = totals
        """The result's, and then the sinks' if they want steps, since they get every one singly."""
        self.since, self.outermost = since, outermost
        self.in_block = False
        """Inside its `with` block, a new step nests in it rather than ending it."""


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
        self, probe: Probe, window_j: Callable[[Snapshot], float], for_sinks: bool
    ) -> None:
        self._probe, self._window_j, self._for_sinks = probe, window_j, for_sinks
        self._single: list[StepTotals] = []
        self._by_name: dict[str, StepTotals] = {}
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
        step = OpenStep([self._totals(name)], now, outermost=not self._open)
        step.totals[0].count += 1
        if self._for_sinks:
            step.totals.append(StepTotals(name, 1, for_sinks=True))
        self._open.append(step)
        return step

    def end(self, step: OpenStep, now: Snapshot | None = None) -> None:
        """End a step, and any that was begun inside it and left open."""
        if step not in self._open:
            return
        now = now or self._probe.snapshot(thorough=False)
        later = self._open[self._open.index(step) + 1 :]
        for ending in (step, *(inner for inner in later if not inner.in_block)):
            self._open.remove(ending)
            self._add_usage(self._usages, ending, now)
            self._unsent += ending.totals[1:]
            if ending.outermost:
                self.timing.add(now.monotonic_s)
        if self.warm_up_j is None and self.timing.count:
            self.warm_up_j = self._window_j(self._probe.snapshot())

    def close_interval(
        self, interval: IntervalEnergy, now: Snapshot, *, last: bool = False
    ) -> list[Step]:
        """Give the steps their parts of an interval. Return, for the sinks, those that ended."""
        for totals, step in self._with(interval, now).items():
            totals.wall_s, totals.energy = step.wall_s, step
        ended, self._unsent, self._usages = self._unsent, [], {}
        for open_step in reversed(self._open):
            open_step.since = now
            if last:
                ended += open_step.totals[1:]
        return [totals.step() for totals in ended]

    def so_far(self, interval: IntervalEnergy, now: Snapshot) -> tuple[Step, ...]:
        """Return every step, with its part of the interval that is still open."""
        current = self._with(interval, now)
        kept = (*self._single, *self._by_name.values())
        return tuple(current.get(totals) or totals.step() for totals in kept)

    def _with(self, interval: IntervalEnergy, now: Snapshot) -> dict[StepTotals, Step]:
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
            )
            for totals, usage in usages.items()
        }

    def _add_usage(self, usages: dict[StepTotals, Usage], step: OpenStep, now: Snapshot) -> None:
        usage = self._probe.usage(step.since, now)
        for totals in step.totals:
            usages[totals] = usages[totals].plus(usage) if totals in usages else usage

    def _totals(self, name: str) -> StepTotals:
        if len(self._single) < MAX_SINGLE_STEPS:
            self._single.append(StepTotals(name))
            return self._single[-1]
        if name not in self._by_name and len(self._by_name) >= MAX_NAMES:
            name = OTHER_STEPS
        if name not in self._by_name:
            self._by_name[name] = StepTotals(name)
        return self._by_name[name]
