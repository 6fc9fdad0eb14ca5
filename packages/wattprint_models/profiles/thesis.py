"""The linear model that `modeller build --method thesis` writes.

It has an intercept and was never tested on unseen workloads, so it is no rung of the ladder.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from wattprint_core.errors import InputError
from wattprint_core.estimate import DomainEstimate
from wattprint_core.notice import Notice

ASSUMED_FACTOR = 4
WARNING = Notice(
    "error_not_measured",
    "The thesis method was not tested on unseen programs, so its error is unknown and the "
    f"interval ({ASSUMED_FACTOR}× either way) is assumed. For a measured one, build without "
    "--method thesis.",
)


@dataclass(frozen=True)
class ThesisModel:
    intercept_j: float
    j_per_instruction: float
    j_per_cycle: float
    random_split_error: float
    """On runs of the programs that it was fitted to. Never a held-out error."""

    def estimate(self, inputs: Mapping[str, float], share: float) -> DomainEstimate:
        """Its basis is `prior`, since no measurement stands behind its interval."""
        if missing := sorted({"instructions", "cycles"} - inputs.keys()):
            raise InputError(f"A profile of the thesis method needs {' and '.join(missing)}.")
        parts_j = {
            "intercept": self.intercept_j * share,
            "instructions": self.j_per_instruction * inputs["instructions"],
            "cycles": self.j_per_cycle * inputs["cycles"],
        }
        energy_j = sum(parts_j.values())
        low_j, high_j = energy_j / ASSUMED_FACTOR, energy_j * ASSUMED_FACTOR
        if not 0 <= high_j < math.inf:
            raise InputError(
                f"The thesis method gives {energy_j:.3g} J for these counts, which cannot be. "
                "Build the profile without --method thesis: those models are never negative."
            )
        return DomainEstimate(energy_j, low_j, high_j, "prior", "thesis", parts_j=parts_j)
