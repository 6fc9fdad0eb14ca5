"""The rates that calibration saw, outside which an estimate's interval widens."""

from collections.abc import Sequence

import numpy as np

from wattprint_core.terms import Term
from wattprint_modeller.dataset import Dataset
from wattprint_modeller.ladder import BASIC, Rung
from wattprint_modeller.validation import rounded


def calibrated_ranges(
    data: Dataset, rung: Rung, terms: Sequence[Term]
) -> dict[str, tuple[float, float]]:
    """Rates and ratios only: a longer job is not out of range."""
    counts = sorted({*rung.features, *(term.feature for term in terms)})
    per = next((name for name in ("wall_s", "cycles", "cpu_s") if name in counts), counts[0])
    pairs = [(name, per) for name in counts if name != per]
    if {*BASIC} <= {*counts}:
        pairs.append(("instructions", "cycles"))
    values = {}
    for top, bottom in pairs:
        rows = data.inputs[bottom] > 0
        values[f"{top}/{bottom}"] = data.inputs[top][rows] / data.inputs[bottom][rows]
    if rung.with_voltage:
        values["frequency_hz"] = data.inputs["frequency_hz"]
    return {
        name: (rounded(np.min(seen), 3), rounded(np.max(seen), 3))
        for name, seen in values.items()
        if len(seen)
    }
