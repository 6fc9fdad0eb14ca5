"""Reference figures: sums of measured runs, small enough to ship, for the gate to predict."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Hashable, Sequence

from wattprint_core.domains import boundary
from wattprint_core.run import Run
from wattprint_modeller.prepare.features import BASIC, TIME
from wattprint_modeller.prepare.implausible_runs import clean
from wattprint_modeller.prepare.pool_short_runs import summed
from wattprint_models.profiles.profile import Profile

MIN_RUNS = 3
"""No sum has fewer, so that none gives away a row of its source."""


def reference_csv(profile: Profile, runs: Sequence[Run]) -> str:
    """A runs CSV with the profile's inputs: a sum for each workload and size class."""
    models = [model for domain in profile.domains.values() for model in domain.models.values()]
    inputs = sorted(frozenset[str]().union(*(model.inputs for model in models)))
    conditions = ["frequency_hz", "voltage_v"] * ("frequency_hz" in inputs)
    recorded = {name for name in (*TIME, *BASIC) if name in runs[0].features}
    features = sorted(recorded.union(inputs).difference(conditions))
    text = io.StringIO()
    text.write(
        f"# wattprint reference figures 1.0 for {profile.name}: sums of {MIN_RUNS} or more runs.\n"
        f"# Measured by {profile.credit}.\n# Source: {profile.source}\n"
    )
    writer = csv.writer(text, lineterminator="\n")
    energies = [f"{domain}_j" for domain in profile.domains]
    writer.writerow(["workload", "sum_of", *features, *conditions, *energies])
    for members in _classes([run for _, run in clean(runs, profile.machine).runs]):
        run = summed(members)
        values = [
            *(run.features[name] for name in features),
            *(run.conditions[name] for name in conditions),
            *(run.energy_j[domain] for domain in profile.domains),
        ]
        writer.writerow([run.workload, f"{len(members)} runs", *(f"{v:.5g}" for v in values)])
    return text.getvalue()


def _classes(runs: Sequence[Run]) -> list[list[Run]]:
    """A class that is too small joins the next of its workload."""
    workloads: defaultdict[Hashable, defaultdict[float, list[Run]]]
    workloads = defaultdict(lambda: defaultdict(list))
    for run in runs:
        workloads[run.workload, run.conditions.get("frequency_hz")][_size_class(run)].append(run)
    classes = []
    for sizes in workloads.values():
        merged: list[list[Run]] = [[]]
        for size in sorted(sizes):
            if len(merged[-1]) >= MIN_RUNS:
                merged.append([])
            merged[-1] += sizes[size]
        if len(merged[-1]) < MIN_RUNS and len(merged) > 1:
            remainder = merged.pop()
            merged[-1] += remainder
        classes += [members for members in merged if len(members) >= MIN_RUNS]
    return classes


def _size_class(run: Run) -> float:
    """The octave of the load, since models bend with it. Without times, the energy's decade."""
    if run.features.get("wall_s") and "cpu_s" in run.features:
        return round(math.log2(max(run.features["cpu_s"] / run.features["wall_s"], 0.1)))
    return math.floor(math.log10(max(sum(run.energy_j[d] for d in boundary(run.energy_j)), 0.01)))
