"""How far a sweep goes, and the order of its trials."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile

from wattprint.budget import Budget
from wattprint.sweeps.analysis import Goal, group
from wattprint.sweeps.observations import observe
from wattprint.sweeps.search import MAX_GRID, Scored, propose
from wattprint.sweeps.space import Params, Space, holds, key, size
from wattprint.sweeps.trial import Trial, TrialTask
from wattprint_core.errors import InputError

SEARCHES = ("grid", "random", "multi-objective")
MAX_TRIALS = 100_000
BATCH = 4
"""Configurations that are drawn together, where later draws depend on them or on the budget."""


@dataclass(frozen=True)
class SweepPlan:
    space: Space
    goal: Goal
    search: str
    repeats: int
    trials: int | None
    budget: Budget | None
    seed: int
    retry_failed: bool

    def __post_init__(self) -> None:
        if self.search not in SEARCHES:
            raise InputError(f"--search takes {', '.join(SEARCHES)}; not {self.search!r}.")
        for name, value in (("repeats", self.repeats), ("trials", self.trials)):
            if value is not None and not (isinstance(value, int) and 1 <= value <= MAX_TRIALS):
                raise InputError(f"--{name} is {value!r}. Give a count from 1 to {MAX_TRIALS:,}.")
        if not isinstance(self.seed, int):
            raise InputError(f"--seed is {self.seed!r}. Give a whole number.")
        if self.trials and self.trials < self.repeats:
            raise InputError("--trials counts every repeat. Make it at least --repeats.")
        if self.search == "multi-objective" and self.goal.metric is None:
            raise InputError("A multi-objective search needs a second objective. Add --metric.")
        if self.search == "grid" and size(self.space) > MAX_GRID:
            raise InputError(
                f"A grid takes up to {MAX_GRID:,} configurations, and no range of real numbers. "
                "List fewer values, or use --search random or multi-objective, with --trials."
            )
        if not self.budget and self.configurations * self.repeats > MAX_TRIALS:
            raise InputError(
                f"This sweep would pass {MAX_TRIALS:,} trials. Limit it with --trials or --budget."
            )

    @property
    def configurations(self) -> float:
        return min(size(self.space), self.trials // self.repeats if self.trials else math.inf)

    def batches(self, trials: Sequence[Trial], width: int) -> Iterator[list[TrialTask]]:
        """What is still to run. `trials` grows as the caller runs each batch."""
        ended = ("completed",) if self.retry_failed else ("completed", "failed")
        # Until one has completed, a failure may be the job's fault and not its configuration's.
        working = dropwhile(lambda trial: trial.status != "completed", trials)
        done = {trial.slot for trial in working if trial.status in ended}
        begun = {key(t.params): t.params for t in trials if holds(self.space, t.params)}
        known: list[Params] = list(begun.values())[: int(min(self.configurations, MAX_TRIALS))]
        unfinished = list(known)
        open_ended = self.search == "random" and self.budget and not self.trials
        stepwise = self.search == "multi-objective" or open_ended
        while True:
            count = min(self.configurations - len(known), MAX_TRIALS)
            if stepwise:
                count = 0 if unfinished else min(count, max(BATCH, width))
            new = propose(
                self.space, self.search, self._scored(known, trials), int(count), self.seed
            )
            if not new and not unfinished:
                return
            known += new
            yield [task for task in self._rounds(unfinished + new) if task.slot not in done]
            unfinished = []

    def _rounds(self, configurations: list[Params]) -> Iterator[TrialTask]:
        """Each round runs every configuration once, in a new order, so drift favours none."""
        chance = random.Random(f"{self.seed} {key(configurations[0])}")
        for repeat in range(1, self.repeats + 1):
            for params in chance.sample(configurations, len(configurations)):
                yield TrialTask(params, repeat)

    def _scored(self, known: Sequence[Params], trials: Sequence[Trial]) -> list[Scored]:
        scores = {}
        if self.search == "multi-objective":
            scores = {
                key(each.params): (each.energy_j, self.goal.loss(each))
                for each in group(observe(trials, self.goal.metric))
            }
        return [(params, scores.get(key(params))) for params in known]
