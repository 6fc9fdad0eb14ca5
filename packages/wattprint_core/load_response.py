"""Whether the watts of a calibration's meter rose and fell with the CPU's load."""

import statistics
from collections.abc import Sequence

from wattprint_core.run import Run

_MIN_CORRELATION = 0.5
_CLEAR_LOAD_CPUS = 0.5


def ignores_load(runs: Sequence[Run]) -> bool:
    """Return whether the processor's meter missed a load that it must have seen."""
    domain = "package" if any("package" in run.energy_j for run in runs) else "system"
    timed = (run for run in runs if run.features.get("wall_s") and "cpu_s" in run.features)
    metered = [run for run in timed if domain in run.energy_j]
    loaded = max(_loads(metered), default=0) >= _CLEAR_LOAD_CPUS
    return loaded and not follows_load(metered, domain)


def follows_load(runs: Sequence[Run], domain: str) -> bool:
    """Return whether a domain's watts correlate with the load. Each run must have both."""
    loads = _loads(runs)
    watts = [run.energy_j[domain] / run.features["wall_s"] for run in runs]
    if max(watts) <= 1.01 * min(watts) or max(loads) == min(loads):
        return False
    return statistics.correlation(loads, watts) >= _MIN_CORRELATION


def _loads(runs: Sequence[Run]) -> list[float]:
    return [run.features["cpu_s"] / run.features["wall_s"] for run in runs]
