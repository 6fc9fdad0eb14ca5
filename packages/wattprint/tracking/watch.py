"""Waiting for watched work to end, and reading it often meanwhile."""

import math
import time
from collections.abc import Callable

from wattprint_sensors.usage.source import UsageSource

SHORTEST_PERIOD_S, LONGEST_PERIOD_S = 0.02, 1.0
CPU_BUDGET = 0.01
"""Reading takes at most this part of one CPU, unless even the longest period needs more."""


def wait_for_end(
    source: UsageSource, duration_s: float | None, is_interrupted: Callable[[], bool]
) -> None:
    """Return once the work has ended, the duration has passed or the watch is interrupted.

    The kernel forgets a process or a cgroup that has gone, so what it used after the last reading
    is lost. Readings therefore come as often as their cost allows.
    """
    deadline_s = time.monotonic() + (duration_s or math.inf)
    spent_s, cost_s = time.thread_time(), 0.0
    while not (source.has_ended() or is_interrupted()) and time.monotonic() < deadline_s:
        before_s, spent_s = spent_s, time.thread_time()
        cost_s += (spent_s - before_s - cost_s) / 8  # a mean, so that one slow reading is no gap
        period_s = min(max(cost_s / CPU_BUDGET, SHORTEST_PERIOD_S), LONGEST_PERIOD_S)
        time.sleep(max(min(period_s, deadline_s - time.monotonic()), 0.0))
