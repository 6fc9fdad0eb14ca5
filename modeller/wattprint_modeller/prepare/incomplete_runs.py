"""Finding the runs of a graph that cannot have finished.

A counter stops when its program does. A graph's features are counted beforehand, so a run that
failed, or ran out of memory, still claims all of its work.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from wattprint_core.domains import boundary
from wattprint_core.run import PRECISION, RUNTIME, Run
from wattprint_modeller.prepare.features import GRAPH_COUNTS
from wattprint_modeller.prepare.pool_short_runs import Numbered, total_j

FACTOR = 3
"""A ratio of energies that is more than clocks, batching or tiling make of the same work."""
WITNESSES = 3
"""How many runs must disagree with one, so that a stray high reading condemns no other run."""


def incomplete_runs(runs: Sequence[Numbered]) -> dict[int, str]:
    """Find runs for which several like them did no more work and took far more energy.

    The result holds the reason for each, by run number.
    """
    alike: defaultdict[Hashable, list[Numbered]] = defaultdict(list)
    for number, run in runs:
        if "macs" in run.features and run.energy_j:
            setting = run.tags.get(PRECISION), run.tags.get(RUNTIME)
            key = run.workload, setting, _graph_counts(run), boundary(run.energy_j)
            alike[key].append((number, run))
    reasons = {}
    for members in alike.values():
        counts = np.array(
            [[run.features[name] for name in _graph_counts(run)] for _, run in members]
        )
        energy_j = np.array([total_j(run) for _, run in members])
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
