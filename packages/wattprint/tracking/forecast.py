"""A whole run's energy, from its first steps."""

import math
from dataclasses import replace

from wattprint.tracking.steps import StepTiming
from wattprint_core.estimate import Estimate, total
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.notice import Notice
from wattprint_core.statistics import student_t

MIN_STEPS = 3
"""One to warm up, and two to show how steps vary."""
_MANY_DEGREES = 10
"""More steps narrow the interval no further by this route, since a job's pace drifts."""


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
    doubt_s = student_t(min(timed - 1, _MANY_DEGREES), 0.9) * pace.deviation_s
    doubt_s *= math.sqrt(left**2 / timed + left)
    energy_j = so_far.energy_j + steady_w * left_s
    factor = energy_j / so_far.energy_j
    highest = 1 + steady_w * doubt_s / energy_j
    lowest = max(1 / highest, 1 / factor)
    domains = {}
    for name, part in so_far.domains.items():
        whole = part.scaled(factor)
        domains[name] = replace(whole, low_j=whole.low_j * lowest, high_j=whole.high_j * highest)
    note = Notice(
        "forecast",
        f"A forecast of {total_steps} steps from the first {pace.count}, at the same pace.",
    )
    return total(
        domains,
        inputs={"wall_s": elapsed_s + left_s},
        share=so_far.share,
        profile=so_far.profile,
        notices=(note, *so_far.notices),
    )
