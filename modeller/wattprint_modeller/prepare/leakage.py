"""Finding features that restate the energy. A model on one looks perfect and predicts nothing."""

import re
from collections.abc import Iterator

import numpy as np

from wattprint_core.domains import boundary
from wattprint_core.notice import Notice
from wattprint_modeller.arrays import Floats
from wattprint_modeller.prepare.dataset import BASIC, CONDITIONS, GRAPH_COUNTS, TIME, Dataset

# These are known without a meter, however closely the energy follows them.
_METER_FREE = {*TIME, *BASIC, *GRAPH_COUNTS, *CONDITIONS}
_ENERGY_NAME = re.compile(r"(^|_)(energy|joules?|watts?|k?wh)(_|$)|_[kmu]?j$|power(_[km]?w)?$")
_SAME = 0.005
"""Two columns whose ratio varies less than this are one measurement in two units."""


def restated_energy(data: Dataset) -> Notice | None:
    """Return a warning about the first feature that is an energy or a power in disguise."""
    readings = dict(_readings(data))
    clocks = [data.inputs[clock] for clock in TIME if clock in data.inputs]
    for name in sorted(data.inputs.keys() - _METER_FREE):
        twin = next((k for k, v in readings.items() if _proportional(data.inputs[name], v)), None)
        # At a steady power, any other clock follows the energy too.
        if any(_proportional(data.inputs[name], clock) for clock in clocks):
            twin = None
        if twin or _ENERGY_NAME.search(name):
            return Notice(
                "feature_restates_energy",
                f"The feature {name} restates {twin or 'an energy, by its name'}, so a model on it "
                "would need the meter that it is to replace.\nImport the runs again with "
                f"`collector import --ignore {name}`, or rename it if it is a count.",
            )
    return None


def _readings(data: Dataset) -> Iterator[tuple[str, Floats]]:
    energies = dict(data.energy_j)
    if len(summed := boundary(energies)) > 1:
        energies[" + ".join(summed)] = data.total_j(summed)
    for name, energy_j in energies.items():
        yield f"the {name} energy", energy_j
        if "wall_s" in data.inputs:
            yield f"the {name} power", energy_j / np.maximum(data.inputs["wall_s"], 1e-9)


def _proportional(values: Floats, reading: Floats) -> bool:
    both = (values > 0) & (reading > 0)
    if both.sum() < max(5, len(values) / 2):
        return False
    spread = _spread(np.log(values[both] / reading[both]))
    return spread < _SAME and spread < _spread(np.log(reading[both])) / 20


def _spread(values: Floats) -> float:
    return float(np.quantile(np.abs(values - np.median(values)), 0.75))
