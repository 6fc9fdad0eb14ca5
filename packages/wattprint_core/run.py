"""A run: named features plus measured joules."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from wattprint_core.errors import InputError

IDLE = "idle"
"""The workload that is the idle baseline: always fitted, never scored."""

CONDITIONS = ("frequency_hz", "voltage_v", "temperature_c", "started_s", "other_cpu_s")
"""What held during a run, not what it did. `started_s` counts from the calibration's start."""
SIZE, NODES, PASSES = "size", "nodes", "passes"
"""Conditions of a chain of one operation: its size, its length, and how often it was run."""

# Tags with a meaning. Any other tag is free text.
VARIANT = "variant"
"""Runs with one workload and one variant are repeats of each other."""
FIRST, SECOND = "first", "second"
"""On a compound run of the additivity test: the variants that it ran, one after the other."""
FLAG = "flag"
"""Why the collector doubts a run, such as "disturbed"."""
PRECISION, RUNTIME, CLOCK = "precision", "runtime", "clock"
SETTINGS = (PRECISION, RUNTIME, CLOCK)
"""How a graph was run: "bfloat16", "eager PyTorch", "900 MHz". A profile holds for these alone."""
OPERATION = "operation"
"""On a chain: the ONNX operator that it repeats."""

_ALIASES = {
    "ins": "instructions",
    "papi_tot_ins": "instructions",
    "cyc": "cycles",
    "cpu_cycles": "cycles",
    "papi_tot_cyc": "cycles",
    "branches": "branch_instructions",
}


@dataclass(frozen=True)
class Run:
    workload: str
    features: Mapping[str, float]
    """Totals over the run, in SI units. One that was not counted is absent, never zero."""
    energy_j: Mapping[str, float]
    """By domain."""
    conditions: Mapping[str, float] = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, value in (*self.features.items(), *self.energy_j.items()):
            if not 0 <= value < float("inf"):
                raise InputError(f"{name} is {value} in a run of {self.workload!r}")


def normalize_name(text: str) -> str:
    """Whatever its case and punctuation: "Energy (J)" is `energy_j`."""
    return re.sub(r"[\W_]+", "_", text.lower()).strip("_")


def feature_name(text: str) -> str:
    """One spelling for a header or event name: "Cache-Misses" is `cache_misses`."""
    name = normalize_name(text)
    return _ALIASES.get(name, name)
