"""Handing a window's figures to its sinks, so that none can harm the job or another sink."""

import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Literal

from wattprint.tracking.options import WindowOptions
from wattprint.tracking.sinks.sink import SINKS, BuiltInSink
from wattprint_core.formats.tracked_result import Step, TrackedResult
from wattprint_core.imports import import_named
from wattprint_core.job_errors import reraise_if_the_jobs
from wattprint_core.notice import Notice
from wattprint_core.threads import BackgroundThread

_sink_class: Callable[[str], type[BuiltInSink]] = cache(import_named)

PATIENCE_S = 5.0
"""The end of a window waits this long for its sinks' threads."""
MAX_BACKLOG = 100_000
"""A sink that is this many steps behind misses steps, so that memory stays bounded."""


class WindowSinks:
    """The sinks that want one window, and the first fault of each."""

    def __init__(self, options: WindowOptions) -> None:
        self.wants_steps = self.saves = False
        self._sinks: dict[str, BuiltInSink] = {}
        self._threads: dict[str, _SinkThread] = {}
        self._faults: dict[str, Notice] = {}
        for name in (name for name, entry in SINKS.items() if isinstance(entry, str)):
            try:
                self._open(name, options)
            except Exception as error:
                reraise_if_the_jobs(error)
                self._fail(name, repr(error))

    def steps(self, steps: Sequence[Step]) -> None:
        """Queue steps that have ended. This does no I/O."""
        for name, thread in self._threads.items():
            for step in steps if self._sinks[name].wants_steps else ():
                if thread.calls.qsize() >= MAX_BACKLOG:
                    self._fail(name, "it fell behind, and missed some steps")
                    break
                thread.calls.put(("step", step))

    def send(self, method: Literal["checkpoint", "finish"], result: TrackedResult) -> None:
        """Give every sink a result: through its thread if it has one, or else at once."""
        for name in self._sinks:
            if name in self._threads:
                self._threads[name].calls.put((method, result))
            else:
                self._call(name, method, result)

    def save(self, result: TrackedResult, next_s: float) -> None:
        for name, sink in self._sinks.items():
            if sink.saves:
                self._call(name, "save", result, next_s)

    def close(self) -> None:
        """Wait for the sinks' threads to catch up. Call it without the sampler's lock."""
        deadline_s = time.monotonic() + PATIENCE_S
        for name, thread in self._threads.items():
            thread.calls.put(None)
            thread.join(max(deadline_s - time.monotonic(), 0.01))
            if thread.is_alive():
                self._fail(name, f"it had not finished after {PATIENCE_S:g} s")

    def notices(self) -> list[Notice]:
        return list(self._faults.values())

    def _open(self, name: str, options: WindowOptions) -> None:
        if sink := _sink_class(str(SINKS[name])).for_window(options):
            if sink.threaded:
                self._threads[name] = _SinkThread(partial(self._call, name))
                self.wants_steps |= sink.wants_steps
            self.saves |= sink.saves
            self._sinks[name] = sink

    def _call(self, name: str, method: str, *values: object) -> None:
        try:
            if isinstance(notice := getattr(self._sinks[name], method)(*values), Notice):
                self._faults[name] = notice
        except Exception as error:
            reraise_if_the_jobs(error)
            self._fail(name, repr(error))

    def _fail(self, name: str, reason: str) -> None:
        self._faults.setdefault(name, Notice("sink_failed", f"The {name} sink failed: {reason}."))


class _SinkThread(BackgroundThread):
    """A thread that makes one sink's calls in order, up to `finish` or a None in its queue."""

    def __init__(self, call: Callable[[str, object], None]) -> None:
        from _queue import SimpleQueue  # gevent replaces that of `queue`

        self.calls: SimpleQueue[tuple[str, object] | None] = SimpleQueue()
        self._call = call
        super().__init__(self._make_calls)

    def _make_calls(self) -> None:
        for method, value in iter(self.calls.get, None):
            self._call(method, value)
            if method == "finish":  # a checkpoint that was being taken meanwhile is out of date
                return
