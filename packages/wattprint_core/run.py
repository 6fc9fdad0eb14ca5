"""A calibration run, which is named features plus measured joules, and the names that it uses."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from wattprint_core.errors import InputError

IDLE = "idle"
"""The workload that is the idle baseline: always fitted, never scored."""

CONDITIONS = ("frequency_hz", "voltage_v", "temperature_c", "started_s", "other_cpu_s")
"""The names of what held during a run. `started_s` counts from the calibration's start."""
SIZE, NODES, PASSES = "size", "nodes", "passes"
"""The conditions of a chain of one operation: its size, its length, and how often it was run."""

# Tags with a meaning. Any other tag is free text.
VARIANT = "variant"
"""The tag that tells repeats: runs with one workload and one variant do the same work."""
FIRST, SECOND = "first", "second"
"""The tags that name the two variants which a compound run of the additivity test ran in turn."""
FLAG = "flag"
"""The tag that says why the collector doubts a run, such as "disturbed"."""
PRECISION, RUNTIME, CLOCK = "precision", "runtime", "clock"
SETTINGS = (PRECISION, RUNTIME, CLOCK)
"""The tags that say how a graph was run, such as "bfloat16". A profile holds for these alone."""
DEVICE = "device"
"""The tag that names a run's GPU. Without it, that is the bundle's machine."""
OPERATION = "operation"
"""The tag that names the ONNX operator which a chain repeats."""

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
    """One measurement of a workload: what it did, and the energy that a meter read."""

    workload: str
    features: Mapping[str, float]
    """Totals over the run, in SI units. A feature that was not counted is absent, never zero."""
    energy_j: Mapping[str, float]
    """The measured joules of each domain."""
    conditions: Mapping[str, float] = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, value in (*self.features.items(), *self.energy_j.items()):
            if not 0 <= value < float("inf"):
                raise InputError(f"{name} is {value} in a run of {self.workload!r}")


def normalize_name(text: str) -> str:
    """Reduce a name to lower case and underscores: "Energy (J)" becomes `energy_j`."""
    return re.sub(r"[\W_]+", "_", text.lower()).strip("_")


def feature_name(text: str) -> str:
    """Return the standard name of a header or event: "Cache-Misses" becomes `cache_misses`."""
    name = normalize_name(text)
    return _ALIASES.get(name, name)
