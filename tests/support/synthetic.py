"""Runs under a known law. They test the modeller's arithmetic, never its accuracy."""

import random
from dataclasses import replace

from wattprint_core.formats.bundle import Sensors
from wattprint_core.machine import Machine
from wattprint_core.run import Run
from wattprint_modeller.build_profile import build
from wattprint_modeller.prepare.load_bundles import Calibration

IDLE_W, CORE_W = 10.0, 15.0


def linear(features):
    return IDLE_W * features["wall_s"] + CORE_W * features["cpu_s"]


def synthetic_runs(law=linear, *, workloads=6, each=6, cpus=2, counters=(), noise=0.005, seed=0):
    """Return two idle runs, and workloads with their own counter rates at loads up to `cpus`."""
    rng, runs = random.Random(seed), []
    for number in range(workloads + 1):
        rates = {name: rng.uniform(1e6, 1e8) for name in counters}
        rates |= {"instructions": rng.uniform(1.5e9, 8e9), "cycles": rng.uniform(2.8e9, 3.2e9)}
        for index in range(each if number else 2):
            wall_s = rng.uniform(1, 3)
            cpu_s = wall_s * (1 + index % cpus if number else 0.001) * rng.uniform(0.98, 1)
            features = {"wall_s": wall_s, "cpu_s": cpu_s}
            if counters:
                features |= {n: r * cpu_s * rng.gauss(1, 0.01) for n, r in rates.items()}
            energy_j = law(features)
            domains = energy_j if isinstance(energy_j, dict) else {"package": energy_j}
            measured_j = {name: j * rng.gauss(1, noise) for name, j in domains.items()}
            runs.append(Run(f"w{number}" if number else "idle", features, measured_j))
    return runs


def built(runs, *, logical_cpus=None, **sensors):
    machine = Machine("bench", logical_cpus=logical_cpus)
    return build(Calibration(machine, tuple(runs), Sensors(**sensors)))


def with_energy(run, factor):
    return replace(run, energy_j={name: j * factor for name, j in run.energy_j.items()})


def with_features(run, **features):
    return replace(run, features={**run.features, **features})
