"""Runs of a graph that cannot have finished.

A counter stops when its program does. A graph's features are counted beforehand, so a run that
failed, or ran out of memory, still claims all of its work.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from wattprint_core.domains import boundary
from wattprint_core.run import PRECISION, RUNTIME, Run
from wattprint_modeller.prepare.features import GRAPH_COUNTS
from wattprint_modeller.prepare.pool_short_runs import Numbered

FACTOR = 3
"""More than clocks, batching or tiling change the energy of the same work."""
WITNESSES = 3
"""So that one or two readings that are too high condemn no other run."""


def incomplete_runs(runs: Sequence[Numbered]) -> dict[int, str]:
    """By number, why: several runs of its workload did no more work and took far more energy."""
    alike: defaultdict[Hashable, list[Numbered]] = defaultdict(list)
    for number, run in runs:
        if "macs" in run.features and run.energy_j:
            setting = run.tags.get(PRECISION), run.tags.get(RUNTIME)
            alike[run.workload, setting, _graph_counts(run), boundary(run.energy_j)].append(
                (number, run)
            )
    reasons = {}
    for members in alike.values():
        counts = np.array(
            [[run.features[name] for name in _graph_counts(run)] for _, run in members]
        )
        energy_j = np.array([_total_j(run) for _, run in members])
        for (number, _), run_counts, run_j in zip(members, counts, energy_j, strict=True):
            higher_j = energy_j[(counts <= run_counts).all(axis=1) & (energy_j > FACTOR * run_j)]
            if len(higher_j) >= WITNESSES:
                reasons[number] = (
                    f"{run_j:.3g} J, where {len(higher_j)} runs with no more work took "
                    f"{higher_j.min():.3g} to {higher_j.max():.3g} J: it cannot have finished"
                )
    return reasons


def _graph_counts(run: Run) -> tuple[str, ...]:
    return tuple(name for name in GRAPH_COUNTS if name in run.features)


def _total_j(run: Run) -> float:
    return sum(run.energy_j[name] for name in boundary(run.energy_j))
