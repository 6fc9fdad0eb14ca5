"""Runs that follow a known law, into which a test plants one fault."""

from dataclasses import replace

import numpy as np

from wattprint_core.machine import Machine
from wattprint_core.run import Run
from wattprint_modeller.prepare.load_bundles import Calibration

LAW = {"wall_s": 10.0, "instructions": 2e-9, "cycles": 3e-9}


def lawful_runs(seed=0, workloads=8, repeats=8, noise=0.01, workload_noise=0.0):
    """Return workloads of different rates, and idle, each repeated in a random order."""
    rng = np.random.default_rng(seed)
    kinds = {f"w{i}": rng.uniform(1e9, 9e9, 2) for i in range(workloads)}
    kinds["idle"] = np.zeros(2)
    bias = dict(zip(kinds, rng.normal(0, workload_noise, len(kinds)), strict=True))
    bias["idle"] = 0
    runs = []
    for position, name in enumerate(rng.permutation(list(kinds) * repeats).tolist()):
        wall_s = float(10 ** rng.uniform(0, 2))
        instructions, cycles = (wall_s * kinds[name] * rng.normal(1, 0.005, 2)).tolist()
        features = {"wall_s": wall_s, "instructions": instructions, "cycles": cycles}
        energy_j = lawful_j(features) * float(np.exp(bias[name] + rng.normal(0, noise)))
        conditions = {"started_s": 10.0 * position}
        runs.append(Run(name, features, {"package": energy_j}, conditions, {"variant": name}))
    return runs


def lawful_j(features):
    return sum(value * features[name] for name, value in LAW.items())


def scaled(runs, factor_of):
    """Multiply each run's energy by `factor_of(run)`."""
    return [
        replace(run, energy_j={"package": run.energy_j["package"] * float(factor_of(run))})
        for run in runs
    ]


def calibration(runs):
    return Calibration(Machine("bench"), tuple(runs))
