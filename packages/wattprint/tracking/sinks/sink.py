"""The interface of a sink, and the table of them."""

from typing import Protocol

from wattprint.tracking.options import WindowOptions
from wattprint_core.formats.tracked_result import Step, TrackedResult
from wattprint_core.notice import Notice

# Every window imports each of these, so a sink imports its own library only once it is wanted.
SINKS = {
    "run log": "wattprint.tracking.sinks.run_log:RunLogSink",
}


class Sink(Protocol):
    """A place for one window's figures. An exception in any method becomes a warning."""

    wants_steps: bool = False
    saves: bool = False
    """Whether it keeps the figures of a job that may be killed. Such a sink has no thread."""
    threaded: bool = True
    """Whether it has a thread of its own, on which its calls come one at a time and in order.

    Without one it gets no steps, a checkpoint comes on the sampler's thread and may overlap
    `finish`, and the job waits for `finish`.
    """

    @classmethod
    def for_window(cls, options: WindowOptions) -> "Sink | None":
        """Return a sink if this window wants one. The job waits for this, so it does no I/O."""

    def step(self, step: Step) -> None:
        """Take a step that has ended. It comes once its interval has, within a few seconds."""
        return

    def checkpoint(self, result: TrackedResult) -> None:
        """Take the figures so far, which come once a minute."""
        return

    def save(self, result: TrackedResult, next_s: float) -> None:
        """Keep the figures so far. The next come in `next_s` seconds, which may be under one."""
        return

    def finish(self, result: TrackedResult) -> Notice | None:
        """Take the final result, and return any warning that should be added to it."""
