"""The sampler: this process's open windows, and the background thread that advances them."""

import atexit
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from wattprint.tracking.context import TrackingContext, open_context
from wattprint.tracking.options import WindowOptions
from wattprint.tracking.sigterm import SigtermHandler
from wattprint.tracking.window import Window
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.notice import Notice
from wattprint_core.option_names import option
from wattprint_sensors.meters.backends import board_variables
from wattprint_sensors.usage.source import open_source

T = TypeVar("T")
INTERVAL_S = 3.0
CHECKPOINT_S = 60.0
"""How often a long job's figures go to its sinks, and a live grid is asked again."""
LINGER_S = 30.0
"""Sensors stay open this long after the last window, so that the next one starts at once."""
_SENSOR_VARIABLES = ("WATTPRINT_SYSFS", "WATTPRINT_HOME")


class Sampler:
    """The open windows, oldest first, with their lock, thread and SIGTERM handler."""

    def __init__(self) -> None:
        self._sigterm = SigtermHandler(self._save_terminated)
        self._reset()
        # A job that ends with a window open has failed if an exception ended it.
        atexit.register(
            lambda: self._stop_all("failed" if hasattr(sys, "last_value") else "completed")
        )
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self._sigterm.before_fork,
                after_in_parent=self._sigterm.after_fork_in_parent,
                after_in_child=self._after_fork,
            )

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._depth = 0
        self._windows: list[Window] = []
        self._contexts: dict[tuple[object, ...], TrackingContext] = {}
        self._thread: threading.Thread | None = None
        self._last_active_s = 0.0

    def guarded(self, action: Callable[[], T]) -> T:
        """Run `action` under the lock. A SIGTERM that comes meanwhile takes effect after it."""
        with self._lock:
            self._depth += 1
            try:
                return action()
            finally:
                self._depth -= 1
                if self._sigterm.pending:
                    self._sigterm.finish()

    def is_open(self, window: Window) -> bool:
        """Say whether a window is running. In a forked child, none of the parent's is."""
        return window in self._windows

    def while_open(self, window: Window, action: Callable[[], T]) -> T | None:
        """Run `action` guarded, unless the window has ended."""
        return self.guarded(lambda: action() if window in self._windows else None)

    def process_context(self, options: WindowOptions) -> TrackingContext:
        """Return the sensors that this process's windows share. Call it guarded, with `add`."""
        variables = map(os.environ.get, (*_SENSOR_VARIABLES, *board_variables()))
        # A context's warnings name `host_cpus` as the caller who opened it would spell it.
        profile, host_cpus, has_gpus = options.profile, options.host_cpus, options.has_gpus
        key = profile, host_cpus, has_gpus, option("host_cpus"), *variables
        if key not in self._contexts:
            self._sigterm.install()
            thread_id = self._ensure_thread().native_id or 0
            source = open_source("process")
            self._contexts[key] = open_context(
                source, profile, host_cpus, [thread_id], has_gpus=has_gpus
            )
        return self._contexts[key]

    def add(self, window: Window, *, catch_sigterm: bool = True) -> Window:
        """Start sampling a window. Call it guarded."""
        if catch_sigterm:
            self._sigterm.install()
        self._ensure_thread()
        self._windows.append(window)
        return window

    def so_far(self, window: Window) -> TrackedResult | None:
        """Return the figures of a window that is still open."""
        snapshot = window.context.probe.snapshot
        result = self.while_open(
            window, lambda: window.result(snapshot(), "running", self._older(window))
        )
        return window.with_carbon(result, wait=False) if result else None

    def stop(
        self, window: Window, status: str, exit_status: int | None = None, *, wait: bool = False
    ) -> TrackedResult | None:
        """End a window and tell its sinks, once. `wait` lets a live grid take its few seconds."""
        try:
            result = self.while_open(window, lambda: self._stop(window, status, exit_status, wait))
        except Exception:
            self.discard(window)
            raise
        if result:
            window.sinks.close()
            if notices := window.sinks.notices():
                window.final = result.with_notices(*notices)
        return window.final

    def discard(self, window: Window) -> None:
        """End a window with no result."""
        self.while_open(window, lambda: self._windows.remove(window))
        window.sinks.close()

    def tick(self) -> bool:
        """Advance every window, and return whether the thread is still needed. Call it guarded."""
        if not self._windows and time.monotonic() - self._last_active_s > LINGER_S:
            while self._contexts:
                with suppress(Exception):
                    self._contexts.popitem()[1].probe.close()
            if not self._sigterm.installed:  # only the main thread can remove the handler
                self._thread = None
                return False
        snapshots = {}
        for window in self._windows:
            try:
                probe = window.context.probe
                if probe not in snapshots:
                    snapshots[probe] = probe.snapshot()
                window.advance(snapshots[probe])
            except Exception as error:  # the next tick, or the stop, covers this interval
                window.sample_error = Notice(
                    "sample_failed", f"A sample failed, and the next took its place: {error}"
                )
        return True

    def _stop(
        self, window: Window, status: str, exit_status: int | None, wait: bool
    ) -> TrackedResult:
        try:
            now, older = window.context.probe.snapshot(), self._older(window)
            result = window.result(now, status, older, exit_status)
            window.send_last_steps(now)
            # Only the next oldest window notes the overlap: it covers the others from their start.
            if older is None and (heir := self._oldest_like(window, skip=window)):
                same = heir.context is window.context
                heir.share_with(window, now if same else heir.context.probe.snapshot())
        finally:
            self._windows.remove(window)
            self._last_active_s = time.monotonic()
        try:
            window.final = window.with_carbon(result, wait=wait)
            window.sinks.send("finish", window.final)
        finally:
            if not self._windows and status != "terminated":
                self._sigterm.remove()
        return window.final

    def _older(self, window: Window) -> Window | None:
        """Return the oldest open window that counts the same work, if that is another."""
        oldest = self._oldest_like(window)
        return None if oldest is window else oldest

    def _oldest_like(self, window: Window, skip: Window | None = None) -> Window | None:
        for other in self._windows if window.overlap_key else ():
            if other is not skip and other.overlap_key == window.overlap_key:
                return other
        return None

    def _stop_all(self, status: str) -> None:
        for window in self._windows[::-1]:
            with suppress(Exception):
                self.stop(window, status)

    def _save_terminated(self) -> bool:
        with self._lock:
            if self._depth:
                return False
            self._stop_all("terminated")
            return True

    def _ensure_thread(self) -> threading.Thread:
        if self._thread is None:
            thread = threading.Thread(target=self._run, name="wattprint", daemon=True)
            thread.start()
            self._thread, self._last_active_s = thread, time.monotonic()
        return self._thread

    def _run(self) -> None:
        next_tick_s = time.monotonic() + INTERVAL_S
        next_checkpoint_s = time.monotonic() + CHECKPOINT_S
        while True:
            until_tick_s = max(next_tick_s - time.monotonic(), 0.001)
            try:
                self._sigterm.sleep(min(until_tick_s, self.guarded(self._poll)))
            except Exception:  # as when the job has closed the pipe: never spin
                time.sleep(until_tick_s)
            if time.monotonic() < next_tick_s:
                continue
            next_tick_s = time.monotonic() + INTERVAL_S
            if not self.guarded(self.tick):
                return
            if time.monotonic() >= next_checkpoint_s:
                next_checkpoint_s = time.monotonic() + CHECKPOINT_S
                for window in self._windows[:]:
                    with suppress(Exception):
                        self._checkpoint(window)

    def _poll(self) -> float:
        """Read the meters that wrap or integrate between ticks. Return when to do so again."""
        contexts = (*self._contexts.values(), *(window.context for window in self._windows))
        meters = {context.probe.meter for context in contexts}
        frequent = [meter for meter in meters if meter and meter.poll_s < INTERVAL_S]
        for meter in frequent:
            meter.read_j()
        return min((meter.poll_s for meter in frequent), default=INTERVAL_S)

    def _checkpoint(self, window: Window) -> None:
        """Give the sinks the figures so far, without the lock: disks and grids may be slow."""
        if window.options.calculator:
            window.options.calculator.prefetch()
        if result := self.so_far(window):
            window.sinks.send("checkpoint", result)

    def _after_fork(self) -> None:
        self._reset()
        with suppress(Exception):
            self._sigterm.after_fork_in_child()


SAMPLER = Sampler()
