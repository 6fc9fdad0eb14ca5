"""A trial: the task of running it, and its record, which is one line of a trials file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from wattprint.sweeps.space import Params, key
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.notice import Notice

_LOST = Notice(
    "trial_lost", "This trial was lost. Its figures end at its last report, shortly before."
)


@dataclass(frozen=True, kw_only=True)
class Trial(TrackedResult):
    """One tracked run of a configuration. One that was interrupted or lost is `terminated`."""

    sweep: str
    """A digest of the command or function, whose arguments may hold secrets."""
    params: Mapping[str, Any]
    repeat: int
    metrics: Mapping[str, float] = field(default_factory=dict)
    error: str | None = None

    @property
    def slot(self) -> tuple[str, int]:
        """The key that all attempts at one repeat of one configuration share."""
        return key(self.params), self.repeat

    def lost(self, reason: str) -> "Trial":
        """Return the final record of a trial whose last report this is."""
        return replace(self, status="terminated", error=reason).with_notices(_LOST)


@dataclass(frozen=True)
class TrialTask:
    """One repeat of one configuration, which is still to run."""

    params: Params
    repeat: int

    @property
    def slot(self) -> tuple[str, int]:
        return key(self.params), self.repeat
