"""The sink that appends each result to the run log, and keeps a checkpoint until then."""

from pathlib import Path

from wattprint.runlog import writer
from wattprint.tracking.options import WindowOptions
from wattprint.tracking.sinks.sink import BuiltInSink
from wattprint_core.errors import InputError
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.job_errors import reraise_if_the_jobs, suppress
from wattprint_core.notice import Notice
from wattprint_core.threads import RLock

_PATIENCE_S = 1.0


class RunLogSink(BuiltInSink):
    """One window's line in a run log."""

    threaded = False  # the line must be written by the time that `stop()` returns
    saves = True

    def __init__(self, path: Path) -> None:
        self._path = path
        self._saving = RLock()
        self._saved = self._finished = False

    @classmethod
    def for_window(cls, options: WindowOptions) -> "RunLogSink | None":
        return cls(options.log) if options.log else None

    def save(self, result: TrackedResult, next_s: float) -> None:
        # The next checkpoint, or the result, makes up for one that cannot be written.
        with self._saving, suppress(InputError, OSError):
            if not self._finished:
                is_first, self._saved = not self._saved, True
                writer.checkpoint(result, self._path, next_s)
                if is_first:
                    writer.create(self._path)
            if self._finished:  # The window ended while that was being written.
                writer.discard_checkpoint(result.id, self._path)

    def finish(self, result: TrackedResult) -> Notice | None:
        notice = None
        try:
            writer.append(result, self._path)
        except OSError as error:
            reraise_if_the_jobs(error)
            notice = Notice(
                "log_unwritable",
                f"This result is not in the run log. Cannot write {self._path}: {error.strerror}.",
            )
        self._finished = True
        # A save that the process's exit cut short would leave a file behind.
        if self._saving.acquire(timeout=_PATIENCE_S):
            self._saving.release()
        if self._saved:
            with suppress(OSError):
                writer.discard_checkpoint(result.id, self._path)
        return notice
