"""Handing a window's figures to its sinks, so that none can harm the job or another sink."""

import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Literal

from wattprint.tracking.options import WindowOptions
from wattprint.tracking.sinks.sink import SINKS, BuiltInSink, sink_entry
from wattprint_core.errors import InputError, WattprintError
from wattprint_core.formats.tracked_result import Step, TrackedResult
from wattprint_core.imports import import_named
from wattprint_core.job_errors import reraise_if_the_jobs
from wattprint_core.notice import Notice

if TYPE_CHECKING:
    from wattprint.tracking.sinks.worker import SinkWorker, Wait

_sink_class: Callable[[str], type[BuiltInSink]] = cache(import_named)
_RESULT_SIZE = 10
"""A result takes about as much memory as this many steps, besides its own."""

WORKERS: dict[str, "SinkWorker"] = {}
"""The worker of each threaded sink that this process has used. A forked child has none."""


class WindowSinks:
    """The sinks that want one window, and the first fault of each."""

    def __init__(self, options: WindowOptions) -> None:
        self.wants_steps = self.saves = self._is_closed = False
        self._sinks: dict[str, BuiltInSink] = {}
        self._workers: dict[str, SinkWorker] = {}
        self._finished: set[str] = set()
        self._faults: dict[str, Notice] = {}
        for name, entry in SINKS.items():
            if isinstance(entry, str):
                self._open(name, options, entry)
        for name in options.report_to:
            self._open(name, options._replace(report_to=(name,)))

    def serve_requests(self, send_checkpoint: Callable[..., None], window: object) -> None:
        """Let the threaded sinks ask for a checkpoint of the window."""
        for name in self._workers:
            self._sinks[name].ask_for_checkpoint = partial(send_checkpoint, window)

    def observe(self) -> None:
        """Let the threaded sinks look at the job, on the calling thread. This does no I/O."""
        for name in self._workers:
            self._call(name, "observe")

    def steps(self, steps: Sequence[Step]) -> None:
        """Queue steps that have ended. This does no I/O."""
        for name in self._workers:
            if self._sinks[name].wants_steps:
                self._queue(name, "steps", steps, len(steps))

    def send(self, method: Literal["checkpoint", "finish"], result: TrackedResult) -> None:
        """Give every sink a result: through its thread if it has one, or else at once."""
        for name, sink in self._sinks.items():
            if sink.threaded:
                self._queue(name, method, result, _RESULT_SIZE + len(result.steps))
            else:
                self._call(name, method, result)

    def save(self, result: TrackedResult, next_s: float) -> None:
        for name, sink in self._sinks.items():
            if sink.saves:
                self._call(name, "save", result, next_s)

    def close(self, *, wait_long: bool = False) -> None:
        """Give the threaded sinks some time to catch up. Call it without the sampler's lock."""
        workers, self._workers, started_s = self._workers, {}, time.monotonic()
        waits = {name: worker.caught_up() for name, worker in workers.items()}
        for worker in workers.values():
            worker.remove_window()
        for name, worker in workers.items():
            wait = worker.wait_long if wait_long else worker.wait_briefly
            if wait(partial(self._is_stored, name, waits[name]), started_s):
                continue
            if worker.is_stalled:
                self._fail(name, "it has stopped answering")
            else:
                text = f"The {name} sink was not done when tracking ended. It goes on meanwhile."
                self._faults.setdefault(name, Notice("sink_incomplete", text))
        self._is_closed = True

    def notices(self) -> list[Notice]:
        return list(self._faults.values())

    def _open(self, name: str, options: WindowOptions, entry: str | None = None) -> None:
        try:
            kind = _sink_class(entry or sink_entry(name))
            if (worker := WORKERS.get(name.partition(":")[0])) and worker.is_full:
                self._fail(name, "it fell behind, and missed this result")
            elif sink := kind.for_window(options):
                if sink.threaded:
                    worker = worker or _new_worker(name.partition(":")[0], kind)
                    worker.add_window()
                    self._workers[name] = worker
                    self.wants_steps |= sink.wants_steps
                self.saves |= sink.saves
                self._sinks[name] = sink
        except InputError as error:
            self._faults[name] = Notice("sink_failed", str(error))
        except Exception as error:
            reraise_if_the_jobs(error)
            self._fail(name, error)

    def _queue(self, name: str, method: str, value: object, size: int) -> None:
        if (worker := self._workers.get(name)) is None:  # the window has just ended
            return
        if worker.is_full and method != "finish":
            self._fail(name, "it fell behind, and missed some steps")
        else:
            worker.put(partial(self._call_in_turn, name, method, value), size)

    def _call_in_turn(self, name: str, method: str, value: object) -> None:
        if name in self._finished:  # a checkpoint that was being taken meanwhile is out of date
            return
        if method == "finish":
            self._finished.add(name)
        try:
            self._call(name, method, value)
        except BaseException as error:  # such as a library's call of sys.exit
            self._fail(name, error)

    def _call(self, name: str, method: str, *values: object) -> object:
        try:
            if isinstance(answer := getattr(self._sinks[name], method)(*values), Notice):
                self._faults[name] = answer
        except Exception as error:
            reraise_if_the_jobs(error)
            self._fail(name, error)
            return None
        return answer

    def _is_stored(self, name: str, caught_up: "Wait", deadline_s: float) -> bool:
        """Wait for a sink's calls, and then for its store. A failure ends the wait too."""
        return caught_up(deadline_s) and self._call(name, "is_stored", deadline_s) is not False

    def _fail(self, name: str, cause: str | BaseException) -> None:
        reason = str(cause) if isinstance(cause, str | WattprintError) else repr(cause)
        notice = Notice("sink_failed", f"The {name} sink failed: {reason.rstrip('.'):.1000}.")
        self._faults.setdefault(name, notice)
        if self._is_closed:
            _log(notice.text)


def end_workers() -> None:
    """Give every sink its last chance, as the program exits. They share one limit on the time."""
    started_s = time.monotonic()
    for name, worker in WORKERS.copy().items():
        try:
            worker.end(started_s)
        except Exception as error:
            _log(f"The {name} sink failed: {error}")
        except KeyboardInterrupt:
            return


def _new_worker(name: str, kind: type[BuiltInSink]) -> "SinkWorker":
    from wattprint.tracking.sinks.worker import SinkWorker

    return WORKERS.setdefault(name, SinkWorker(kind.at_exit))


def _log(text: str) -> None:
    """Report a fault that came too late for any result's warnings."""
    import logging

    logging.getLogger("wattprint").info("%s", text)
