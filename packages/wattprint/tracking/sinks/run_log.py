"""The sink that appends each result to the run log, and keeps a checkpoint until then."""

from contextlib import suppress
from pathlib import Path

from wattprint.runlog import writer
from wattprint.tracking.options import WindowOptions
from wattprint.tracking.sinks.sink import Sink
from wattprint_core.errors import InputError
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.notice import Notice


class RunLogSink(Sink):
    """One window's line in a run log."""

    threaded = False  # the line must be written before SIGTERM may end the process

    def __init__(self, path: Path) -> None:
        self._path = path
        self._checkpointed = self._finished = False

    @classmethod
    def for_window(cls, options: WindowOptions) -> "RunLogSink | None":
        return cls(options.log) if options.log else None

    def checkpoint(self, result: TrackedResult) -> None:
        self._checkpointed = True
        with suppress(InputError, OSError):  # The next checkpoint, or the result, replaces it.
            writer.checkpoint(result, self._path)
            if self._finished:  # The window ended while that was being written.
                writer.discard_checkpoint(result.id, self._path)

    def finish(self, result: TrackedResult) -> Notice | None:
        notice = None
        try:
            writer.append(result, self._path)
        except OSError as error:
            notice = Notice(
                "log_unwritable",
                f"This result is not in the run log. Cannot write {self._path}: {error.strerror}.",
            )
        self._finished = True
        if self._checkpointed:
            with suppress(OSError):
                writer.discard_checkpoint(result.id, self._path)
        return notice
