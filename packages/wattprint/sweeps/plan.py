"""A sweep's plan: how many trials it runs, which configurations Optuna draws, in what order."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from typing import Any

import optuna
from optuna.samplers import GridSampler, RandomSampler, TPESampler
from optuna.trial import create_trial

from wattprint.budget import Budget
from wattprint.sweeps.analysis import Goal, group
from wattprint.sweeps.space import Choices, Params, Range, Space, holds, key, size
from wattprint.sweeps.trial import Trial, TrialTask, observe
from wattprint_core.errors import InputError
from wattprint_core.option_names import bad_option, option

SEARCHES = ("grid", "random", "multi-objective")
MAX_TRIALS = 100_000
BATCH = 4
"""How many configurations are drawn at once, where later draws depend on them or on the budget."""
MAX_GRID = 10_000
_GUIDED_DRAWS = 24
"""The guided draws for each configuration wanted. If all are known, random draws take over."""
_RANDOM_DRAWS = 1000

Scored = tuple[Params, tuple[float, float] | None]
"""A configuration with its joules and its metric as a loss, or None if it failed."""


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
        guided = self.search == "multi-objective"
        completed = group(observe(trials, self.goal.metric)) if guided else []
        scores = {key(c.params): (c.energy_j, self.goal.loss(c)) for c in completed}
        return [(params, scores.get(key(params))) for params in known]


def propose(
    space: Space, search: str, known: Sequence[Scored], count: int, seed: int
) -> list[Params]:
    """Return up to `count` new configurations. Fewer means that none is left."""
    seen = {key(params) for params, _ in known}
    count = int(min(count, size(space) - len(seen)))
    if count <= 0:
        return []
    draw_seed = (seed + len(known)) % 2**32
    with _quiet():
        small = size(space) <= MAX_GRID
        candidates = _grid(space, seed) if small else iter(())
        # A shuffled grid serves as a random draw, except that it cannot weight by decade.
        by_decade = any(isinstance(p, Range) and p.log for p in space.values())
        if not small or (by_decade and search != "grid"):
            drawn = _draws(space, RandomSampler(seed=draw_seed), [])
            candidates = chain(islice(drawn, 2 * count + _RANDOM_DRAWS), candidates)
        if search == "multi-objective":
            guided = _draws(space, TPESampler(seed=draw_seed), known)
            candidates = chain(islice(guided, _GUIDED_DRAWS * count), candidates)
        return list(islice(_unseen(candidates, seen), count))


def _unseen(candidates: Iterator[Params], seen: set[str]) -> Iterator[Params]:
    for params in candidates:
        if key(params) not in seen:
            seen.add(key(params))
            yield params


def _grid(space: Space, seed: int) -> Iterator[Params]:
    """Yield every configuration once, shuffled."""
    levels = {
        name: range(len(p.values)) if isinstance(p, Choices) else range(int(p.low), int(p.high) + 1)
        for name, p in space.items()
    }
    yield from islice(_draws(space, GridSampler(levels, seed=seed % 2**32), []), int(size(space)))


def _draws(space: Space, sampler: Any, known: Sequence[Scored]) -> Iterator[Params]:
    """Yield a sampler's draws. Optuna sees a choice by its index, so a value may be anything."""
    study = optuna.create_study(directions=["minimize", "minimize"], sampler=sampler)
    distributions = _distributions(space)
    # A failure counts as worse than everything. Left out, its region would look unexplored, and
    # draw ever more trials.
    columns = zip(*(scores for _, scores in known if scores), strict=True)
    worst = [max(column) + abs(max(column)) + 1 for column in columns]
    for params, found in known:
        if scores := found or worst:
            coded = {
                name: p.values.index(params[name]) if isinstance(p, Choices) else params[name]
                for name, p in space.items()
            }
            study.add_trial(create_trial(params=coded, distributions=distributions, values=scores))
    while True:
        yield _decoded(space, study.ask(distributions).params)


def _distributions(space: Space) -> dict[str, Any]:
    kinds, by_name = optuna.distributions, dict[str, Any]()
    for name, p in space.items():
        if isinstance(p, Choices):
            by_name[name] = kinds.CategoricalDistribution(range(len(p.values)))
        elif p.whole:
            by_name[name] = kinds.IntDistribution(int(p.low), int(p.high), log=p.log)
        else:
            by_name[name] = kinds.FloatDistribution(p.low, p.high, log=p.log)
    return by_name


def _decoded(space: Space, drawn: Mapping[str, Any]) -> Params:
    """Turn a draw into parameters. A real number is cut to four digits, for a person to copy."""
    params = {}
    for name, p in space.items():
        if isinstance(p, Choices):
            params[name] = p.values[drawn[name]]
        else:
            short = drawn[name] if p.whole else float(f"{drawn[name]:.4g}")
            narrow = p.high - p.low < 0.1 * max(abs(p.low), abs(p.high))
            params[name] = short if p.holds(short) and not narrow else drawn[name]
    return params


@contextmanager
def _quiet() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)
