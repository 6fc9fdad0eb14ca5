"""The process's open windows, and the one background thread that advances them."""

import atexit
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from wattprint.runlog import writer
from wattprint.tracking.context import TrackingContext, context_key, open_context
from wattprint.tracking.sigterm import SigtermHandler
from wattprint.tracking.window import Window
from wattprint_core.errors import WattprintError
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.notice import Notice

T = TypeVar("T")
INTERVAL_S = 3.0
CHECKPOINT_S = 60.0
"""How often a long job's figures are saved, and a live grid is asked again."""
LINGER_S = 30.0
"""Sensors stay open this long after the last window, so that the next one starts at once."""


class Sampler:
    def __init__(self) -> None:
        self._sigterm = SigtermHandler(self._save_terminated)
        self._reset()

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._depth = 0
        self._windows: list[Window] = []
        self._setups: dict[tuple[object, ...], TrackingContext] = {}
        self._thread: threading.Thread | None = None
        self._last_active_s = 0.0

    def guarded(self, action: Callable[[], T]) -> T:
        """Run `action` with every window to itself."""
        with self._lock:
            self._depth += 1
            try:
                return action()
            finally:
                self._depth -= 1
                if self._sigterm.pending:
                    self._sigterm.finish()

    def setup(self, profile: str | None, host_cpus: int | None) -> TrackingContext:
        """For a window in this process. Call it guarded, together with `add`."""
        key = context_key(profile, host_cpus)
        if key not in self._setups:
            self._sigterm.install()
            own = self._ensure_thread().native_id or 0
            self._setups[key] = open_context(profile, host_cpus, launched=False, skip_threads=[own])
        return self._setups[key]

    def add(self, window: Window, *, catch_sigterm: bool = True) -> Window:
        if catch_sigterm:
            self._sigterm.install()
        self._ensure_thread()
        self._windows.append(window)
        return window

    def is_open(self, window: Window) -> bool:
        """False too in a forked child, where the parent's windows are the parent's to report."""
        return window in self._windows

    def peek(self, window: Window) -> TrackedResult:
        return window.result(window.setup.probe.snapshot(), "running", self._older(window))

    def stop(
        self, window: Window, status: str, exit_status: int | None = None, *, wait: bool = False
    ) -> TrackedResult | None:
        """End a window and log it, once. `wait` lets a live grid take its few seconds."""
        return self.guarded(lambda: self._stop(window, status, exit_status, wait))

    def _stop(
        self, window: Window, status: str, exit_status: int | None, wait: bool
    ) -> TrackedResult | None:
        if not self.is_open(window):
            return window.final
        try:
            now, older = window.setup.probe.snapshot(), self._older(window)
            result = window.result(now, status, older, exit_status)
            # Only the next oldest is told: it has covered the rest since they began.
            if window.log and older is None and (heir := self._oldest_beside(window)):
                same = heir.setup is window.setup
                heir.share_with(window, now if same else heir.setup.probe.snapshot())
        finally:
            self._windows.remove(window)
            self._last_active_s = time.monotonic()
        try:
            window.final = _logged(_with_carbon(window, result, wait), window.log)
            if window.checkpointed and window.log:
                with suppress(OSError):
                    writer.discard_checkpoint(window.id, window.log)
        finally:
            if not self._windows and status != "terminated":
                self._sigterm.remove()
        return window.final

    def _older(self, window: Window) -> Window | None:
        """The oldest open window in the same log, if that is another."""
        if window.log is None:
            return None
        oldest = next((other for other in self._windows if other.log == window.log), None)
        return None if oldest is window else oldest

    def _oldest_beside(self, window: Window) -> Window | None:
        others = (other for other in self._windows if other is not window)
        return next((other for other in others if other.log == window.log), None)

    def stop_all(self, status: str) -> None:
        for window in self._windows[::-1]:
            with suppress(Exception):
                self.stop(window, status)

    def _save_terminated(self) -> bool:
        with self._lock:
            if self._depth:
                return False
            self.stop_all("terminated")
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
            if not self.guarded(self._tick):
                return
            if time.monotonic() >= next_checkpoint_s:
                next_checkpoint_s = time.monotonic() + CHECKPOINT_S
                for window in self._windows[:]:
                    with suppress(Exception):
                        self._checkpoint(window)

    def _poll(self) -> float:
        """Read the meters that wrap or integrate between ticks. Returns when to do so again."""
        meters = {setup.probe.meter for setup in self._all_setups()}
        hasty = [meter for meter in meters if meter and meter.poll_s < INTERVAL_S]
        for meter in hasty:
            meter.read_j()
        return min((meter.poll_s for meter in hasty), default=INTERVAL_S)

    def _all_setups(self) -> list[TrackingContext]:
        return [*self._setups.values(), *(window.setup for window in self._windows)]

    def _tick(self) -> bool:
        """Whether the thread is still needed."""
        if not self._windows and time.monotonic() - self._last_active_s > LINGER_S:
            self._close_sensors()
            if not self._sigterm.installed:  # only the main thread can remove the handler
                self._thread = None
                return False
        snapshots = {}
        for window in self._windows:
            try:
                probe = window.setup.probe
                if probe not in snapshots:
                    snapshots[probe] = probe.snapshot()
                window.advance(snapshots[probe])
            except Exception as error:  # the next tick, or the stop, covers this interval
                window.sample_error = Notice(
                    "sample_failed", f"A sample failed, and the next took its place: {error}"
                )
        return True

    def _checkpoint(self, window: Window) -> None:
        """The disk and the grid may be slow, so the job's threads never wait for them here."""
        if window.calculator:
            window.calculator.prefetch()
        result = self.guarded(lambda: self.peek(window) if self.is_open(window) else None)
        if result and window.log:
            window.checkpointed = True
            writer.checkpoint(_with_carbon(window, result, wait=False), window.log)
            if not self.guarded(lambda: self.is_open(window)):
                writer.discard_checkpoint(window.id, window.log)

    def _close_sensors(self) -> None:
        for setup in self._setups.values():
            with suppress(Exception):
                setup.probe.close()
        self._setups.clear()

    def follow_forks(self) -> None:
        os.register_at_fork(
            before=self._sigterm.before_fork,
            after_in_parent=self._sigterm.after_fork_in_parent,
            after_in_child=self._after_fork,
        )

    def _after_fork(self) -> None:
        self._reset()
        with suppress(Exception):
            self._sigterm.after_fork_in_child()


def _with_carbon(window: Window, result: TrackedResult, wait: bool) -> TrackedResult:
    try:
        return window.with_carbon(result, wait=wait)
    except WattprintError as error:
        return result.with_notices(Notice("carbon_missing", f"No carbon figure. {error}"))


def _logged(result: TrackedResult, log: Path | None) -> TrackedResult:
    try:
        if log:
            writer.append(result, log)
    except OSError as error:
        notice = Notice(
            "log_unwritable",
            f"This result is not in the run log. Cannot write {log}: {error.strerror}.",
        )
        return result.with_notices(notice)
    return result


def _at_exit() -> None:
    SAMPLER.stop_all("failed" if hasattr(sys, "last_value") else "completed")


SAMPLER = Sampler()
atexit.register(_at_exit)
if hasattr(os, "register_at_fork"):
    SAMPLER.follow_forks()
