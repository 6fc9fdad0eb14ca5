"""Choosing the configurations to try next, with Optuna, from the trials so far."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

import optuna

from wattprint.sweeps.space import Choices, Params, Range, Space, key, size

MAX_GRID = 10_000
_GUIDED_ASKS = 24
"""The guided draws for each configuration wanted. If all are known, random draws take over."""
_RANDOM_ASKS = 1000

Scored = tuple[Params, tuple[float, float] | None]
"""A configuration with its joules and its metric as a loss, or None if it failed."""


def propose(
    space: Space, search: str, known: Sequence[Scored], count: int, seed: int
) -> list[Params]:
    """Return up to `count` new configurations. Fewer means that none is left."""
    seen = {key(params) for params, _ in known}
    count = int(min(count, size(space) - len(seen)))
    if count <= 0:
        return []
    with _quiet():
        small = size(space) <= MAX_GRID
        candidates = _grid(space, seed) if small else iter(())
        # A shuffled grid serves as a random draw, except that it cannot weight by decade.
        by_decade = any(isinstance(p, Range) and p.log for p in space.values())
        if not small or (by_decade and search != "grid"):
            sampler = optuna.samplers.RandomSampler(seed=(seed + len(known)) % 2**32)
            drawn = islice(_asked(space, sampler, []), 2 * count + _RANDOM_ASKS)
            candidates = chain(drawn, candidates)
        if search == "multi-objective":
            guide = optuna.samplers.TPESampler(seed=(seed + len(known)) % 2**32)
            guided = islice(_asked(space, guide, known), _GUIDED_ASKS * count)
            candidates = chain(guided, candidates)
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
    sampler = optuna.samplers.GridSampler(levels, seed=seed % 2**32)
    yield from islice(_asked(space, sampler, []), int(size(space)))


def _asked(space: Space, sampler: Any, known: Sequence[Scored]) -> Iterator[Params]:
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
            study.add_trial(
                optuna.trial.create_trial(params=coded, distributions=distributions, values=scores)
            )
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


def _decoded(space: Space, asked: Mapping[str, Any]) -> Params:
    """Turn a draw into parameters. A real number is cut to four digits, for a person to copy."""
    params = {}
    for name, p in space.items():
        if isinstance(p, Choices):
            params[name] = p.values[asked[name]]
        else:
            short = asked[name] if p.whole else float(f"{asked[name]:.4g}")
            narrow = p.high - p.low < 0.1 * max(abs(p.low), abs(p.high))
            params[name] = short if p.holds(short) and not narrow else asked[name]
    return params


@contextmanager
def _quiet() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)
