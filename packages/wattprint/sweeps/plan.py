"""A sweep's plan: how many trials it runs, and in what order."""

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
from wattprint_core.option_names import bad_option, option

SEARCHES = ("grid", "random", "multi-objective")
MAX_TRIALS = 100_000
BATCH = 4
"""How many configurations are drawn at once, where later draws depend on them or on the budget."""


@dataclass(frozen=True)
class SweepPlan:
    """The search and its limits, which are checked against each other when it is made."""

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
            raise bad_option("search", self.search, f"Give one of {', '.join(SEARCHES)}.")
        for keyword, value in (("repeats", self.repeats), ("trials", self.trials)):
            if value is not None and not (isinstance(value, int) and 1 <= value <= MAX_TRIALS):
                raise bad_option(keyword, value, f"Give a count from 1 to {MAX_TRIALS:,}.")
        if not isinstance(self.seed, int):
            raise bad_option("seed", self.seed, "Give a whole number.")
        if self.trials and self.trials < self.repeats:
            advice = f"It counts every repeat, so make it at least {option('repeats')}."
            raise bad_option("trials", self.trials, advice)
        if self.search == "multi-objective" and self.goal.metric is None:
            advice = f"That needs a second objective. Add {option('metric')}."
            raise bad_option("search", self.search, advice)
        if self.search == "grid" and size(self.space) > MAX_GRID:
            raise InputError(
                f"A grid takes up to {MAX_GRID:,} configurations, and no range of real numbers. "
                f"List fewer values, or use {option('search', 'random')} or multi-objective, "
                f"with {option('trials')}.",
                fields=("params", "search"),
            )
        if not self.budget and self.configurations * self.repeats > MAX_TRIALS:
            problem = f"This sweep would exceed {MAX_TRIALS:,} trials."
            advice = f"Limit it with {option('trials')} or {option('budget')}."
            raise InputError(f"{problem} {advice}", fields=("trials", "budget"))

    @property
    def configurations(self) -> float:
        return min(size(self.space), self.trials // self.repeats if self.trials else math.inf)

    def batches(self, trials: Sequence[Trial], width: int) -> Iterator[list[TrialTask]]:
        """Yield the trials that are still to run. `trials` grows as the caller runs each batch."""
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
            scored = self._scored(known, trials)
            new = propose(self.space, self.search, scored, int(count), self.seed)
            if not new and not unfinished:
                return
            known += new
            yield [task for task in self._rounds(unfinished + new) if task.slot not in done]
            unfinished = []

    def _rounds(self, configurations: list[Params]) -> Iterator[TrialTask]:
        """Run every configuration once a round, each time in a new order, so drift favours none."""
        shuffler = random.Random(f"{self.seed} {key(configurations[0])}")
        for repeat in range(1, self.repeats + 1):
            for params in shuffler.sample(configurations, len(configurations)):
                yield TrialTask(params, repeat)

    def _scored(self, known: Sequence[Params], trials: Sequence[Trial]) -> list[Scored]:
        scores = {}
        if self.search == "multi-objective":
            scores = {
                key(config.params): (config.energy_j, self.goal.loss(config))
                for config in group(observe(trials, self.goal.metric))
            }
        return [(params, scores.get(key(params))) for params in known]
