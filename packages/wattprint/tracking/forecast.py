"""A whole run's energy, from its first steps."""

import math
from dataclasses import replace

from wattprint.tracking.interval import scaled
from wattprint.tracking.steps import StepTiming
from wattprint_core.estimate import Estimate, total
from wattprint_core.formats.tracked_result import TrackedResult

MIN_STEPS = 3
"""One to warm up, and two to show how steps vary."""
_T_90 = (6.314, 2.920, 2.353, 2.132, 2.015, 1.943, 1.895, 1.860, 1.833, 1.812)
"""Student's t for a two-sided 90% interval, by degrees of freedom. The last serves for more."""


def forecast(
    so_far: TrackedResult, warm_up_j: float, pace: StepTiming, started_s: float, total_steps: int
) -> Estimate:
    """What has been spent, plus the time that is left at the power since the first step."""
    elapsed_s, timed = so_far.inputs["wall_s"], pace.count - 1
    left = max(total_steps - pace.count, 0)
    into_step_s = elapsed_s - (pace.last_end_s - started_s)
    left_s = max(left * pace.mean_s - into_step_s, 0.0)
    steady_w = (so_far.energy_j - warm_up_j) / (elapsed_s - (pace.first_end_s - started_s))
    # The mean step is uncertain, and the steps to come scatter around it.
    doubt_s = _T_90[min(timed - 1, len(_T_90)) - 1] * pace.deviation_s
    doubt_s *= math.sqrt(left**2 / timed + left)
    energy_j = so_far.energy_j + steady_w * left_s
    factor = energy_j / so_far.energy_j
    highest = 1 + steady_w * doubt_s / energy_j
    lowest = max(1 / highest, 1 / factor)
    domains = {}
    for name, part in so_far.domains.items():
        whole = scaled(part, factor)
        domains[name] = replace(whole, low_j=whole.low_j * lowest, high_j=whole.high_j * highest)
    note = f"A forecast of {total_steps} steps from the first {pace.count}, at the same pace."
    return total(
        domains,
        inputs={"wall_s": elapsed_s + left_s},
        share=so_far.share,
        profile=so_far.profile,
        warnings=(note, *so_far.warnings),
    )
