"""The rates that calibration saw, outside which an estimate's interval widens."""

from collections.abc import Sequence

import numpy as np

from wattprint_modeller.arrays import Floats
from wattprint_modeller.fit.model_specs import ModelSpec
from wattprint_modeller.prepare.dataset import Dataset
from wattprint_modeller.prepare.features import BASIC
from wattprint_modeller.validate.held_out import rounded
from wattprint_models.profiles.terms import Term

_IDLE_LOAD = 0.1
_IDLE_HZ = 2e8


def calibrated_ranges(
    data: Dataset, spec: ModelSpec, terms: Sequence[Term]
) -> dict[str, tuple[float, float]]:
    """Return the range of each rate and ratio. Totals have none, so a longer job is in range."""
    counts = sorted({*spec.features, *(term.feature for term in terms)})
    per = next((name for name in ("wall_s", "cycles", "cpu_s") if name in counts), counts[0])
    pairs = [(name, per) for name in counts if name != per]
    if {*BASIC} <= {*counts}:
        pairs.append(("instructions", "cycles"))
    values = {}
    for top, bottom in pairs:
        rows = data.inputs[bottom] > 0
        values[f"{top}/{bottom}"] = data.inputs[top][rows] / data.inputs[bottom][rows]
    if spec.with_voltage:
        values["frequency_hz"] = data.inputs["frequency_hz"]
    return {
        name: (_lowest(name, seen, spec), rounded(np.max(seen), 3))
        for name, seen in values.items()
        if len(seen)
    }


def _lowest(rate: str, seen: Floats, spec: ModelSpec) -> float:
    """Return the low end of a range, which is 0 where less of something is no surprise.

    A model holds below the calibrated rate of an event. It need not hold below the calibrated load,
    since a package that falls asleep draws far less, unless calibration came near idle.
    """
    feature, _, per = rate.partition("/")
    if per == "wall_s":
        if feature == "cpu_s":
            return 0.0 if seen.min() < _IDLE_LOAD else rounded(seen.min(), 3)
        if feature != "cycles" or "cpu_s" in spec.features or seen.min() < _IDLE_HZ:
            return 0.0
    return rounded(seen.min(), 3)
