"""When each open window's figures are saved, so that a job which is killed loses little."""

import math
import time
from collections.abc import Hashable
from typing import Generic, TypeVar

W = TypeVar("W", bound=Hashable)

FIRST_S = 0.2
LONGEST_S = 60.0
CPU_BUDGET = 0.01
"""However many windows are open, saving them takes at most this part of one CPU."""
_AT_START_EVERY_S = 1.0
_USUAL_COST_S = 0.0005


def period_s(age_s: float) -> float:
    """Return the time to the next save: a fifth of the age up to 3 s, and then a hundredth."""
    return max(FIRST_S, min(age_s / 5, 3.0), min(age_s / 100, LONGEST_S))


class SaveSchedule(Generic[W]):
    """The start and the next save of each window. The sampler's lock guards it."""

    def __init__(self) -> None:
        self._times_s: dict[W, tuple[float, float]] = {}
        self._pause_s, self._cost_s = 0.0, _USUAL_COST_S
        self._last_round_s = self._last_at_start_s = -math.inf

    def first_save_s(self) -> float:
        """Return the seconds until the first save of a window that is added now."""
        return max(FIRST_S, self._last_round_s + self._pause_s - time.monotonic())

    def add(self, window: W) -> None:
        now_s = time.monotonic()
        self._times_s[window] = now_s, now_s + FIRST_S

    def remove(self, window: W) -> None:
        self._times_s.pop(window, None)

    def may_save_at_start(self) -> bool:
        """Say whether the job should wait for a save. Of many windows in a row, few get one."""
        if is_due := time.monotonic() - self._last_at_start_s > _AT_START_EVERY_S:
            self._last_at_start_s = time.monotonic()
        return is_due

    def next_due_s(self) -> float:
        first_s = min((due_s for _, due_s in self._times_s.values()), default=math.inf)
        return max(first_s, self._last_round_s + self._pause_s)

    def take_due(self) -> list[tuple[W, float]]:
        """Return each window to save now, with the seconds until its next save."""
        if (now_s := time.monotonic()) < self.next_due_s():
            return []
        # The pause is settled beforehand, since each checkpoint says when the next will come.
        due, self._last_round_s = [], now_s
        self._pause_s = min(self._cost_s * len(self._times_s) / CPU_BUDGET, LONGEST_S)
        for window, (started_s, due_s) in self._times_s.items():
            if due_s <= now_s + self._pause_s:
                next_s = max(period_s(now_s - started_s), self._pause_s)
                self._times_s[window] = started_s, now_s + next_s
                due.append((window, next_s))
        return due

    def note_cost(self, cpu_s: float) -> None:
        """Note the CPU time that one save took."""
        self._cost_s = cpu_s
