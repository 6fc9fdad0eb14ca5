"""A window's named steps, in bounded memory however many there are."""

import math
from dataclasses import dataclass

from wattprint.tracking.interval import IntervalEnergy
from wattprint.tracking.probe import Probe, Snapshot, Usage
from wattprint_core.energy import Energy
from wattprint_core.formats.tracked_result import Step

MAX_SINGLE_STEPS = 500
"""Later steps are added up by name."""
MAX_NAMES = 100
OTHER_STEPS = "(other steps)"


@dataclass(eq=False)
class StepTotals:
    """One step, or many of one name."""

    name: str
    count: int = 0
    wall_s: float = 0.0
    joules: tuple[float, float, float] = (0.0, 0.0, 0.0)


@dataclass(eq=False)
class OpenStep:
    account: StepTotals
    since: Snapshot
    outermost: bool
    held: bool = False
    """Inside its `with` block, a new step nests in it rather than ending it."""


class StepTiming:
    """How long the outermost steps take. The first is apart, as it warms up."""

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
        """From one step's end to the next, so that work between steps is in it."""
        return (self.last_end_s - self.first_end_s) / (self.count - 1)

    @property
    def deviation_s(self) -> float:
        timed = self.count - 1
        return math.sqrt(max(self._squares - timed * self.mean_s**2, 0.0) / (timed - 1))


class Steps:
    def __init__(self, probe: Probe) -> None:
        self._probe = probe
        self._single: list[StepTotals] = []
        self._by_name: dict[str, StepTotals] = {}
        self._open: list[OpenStep] = []
        self._unpriced: dict[StepTotals, Usage] = {}
        self.pace = StepTiming()

    def begin(self, name: str, now: Snapshot) -> OpenStep:
        if self._open and not self._open[-1].held:
            self.end(self._open[-1], now)
        step = OpenStep(self._account(name), now, outermost=not self._open)
        step.account.count += 1
        self._open.append(step)
        return step

    def end(self, step: OpenStep, now: Snapshot) -> None:
        """End a step, and any that was begun inside it and left open."""
        if step not in self._open:
            return
        later = self._open[self._open.index(step) + 1 :]
        for ending in (step, *(inner for inner in later if not inner.held)):
            self._open.remove(ending)
            self._note(self._unpriced, ending, now)
            if ending.outermost:
                self.pace.add(now.monotonic_s)

    def price(self, interval: IntervalEnergy, now: Snapshot) -> None:
        """Charge the steps for their parts of an interval that has ended."""
        for account, step in self._with(interval, now).items():
            account.wall_s, account.joules = step.wall_s, (step.energy_j, step.low_j, step.high_j)
        self._unpriced.clear()
        for open_step in self._open:
            open_step.since = now

    def so_far(self, interval: IntervalEnergy, now: Snapshot) -> tuple[Step, ...]:
        """Every step, with its part of the interval that is still open."""
        if not self._single:
            return ()
        current = self._with(interval, now)
        return tuple(
            current.get(account)
            or Step(*account.joules, account.name, account.count, account.wall_s)
            for account in (*self._single, *self._by_name.values())
        )

    def _with(self, interval: IntervalEnergy, now: Snapshot) -> dict[StepTotals, Step]:
        usages = dict(self._unpriced)
        for step in self._open:
            self._note(usages, step, now)
        # A step that is shorter than the meter's update reads nothing, which is not zero.
        by_meter = all(usage.meter_j for usage in usages.values())
        steps = {}
        for account, usage in usages.items():
            cut = interval.cut(usage, by_meter=by_meter)
            energy = Energy(*account.joules) + Energy(*cut)
            wall_s = account.wall_s + usage.inputs["wall_s"]
            steps[account] = Step(*energy.joules, account.name, account.count, wall_s)
        return steps

    def _note(self, usages: dict[StepTotals, Usage], step: OpenStep, now: Snapshot) -> None:
        usage, before = self._probe.usage(step.since, now), usages.get(step.account)
        usages[step.account] = before.plus(usage) if before else usage

    def _account(self, name: str) -> StepTotals:
        if len(self._single) < MAX_SINGLE_STEPS:
            self._single.append(StepTotals(name))
            return self._single[-1]
        if name not in self._by_name and len(self._by_name) >= MAX_NAMES:
            name = OTHER_STEPS
        if name not in self._by_name:
            self._by_name[name] = StepTotals(name)
        return self._by_name[name]
