"""Saving open windows on SIGTERM, and then dying of it as the job would have.

Python runs a signal handler only once the main thread returns from C code, which in a long
training call may be never. So the signal also wakes the sampler's thread, through a pipe.
A job that has its own handler, in Python or in C, keeps it.
"""

import _signal  # type: ignore[import-not-found]  # without its enums, which cost 20 µs a window
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Callable
from functools import cache
from signal import SIGTERM
from typing import Any


class SigtermHandler:
    """The handler, and the pipe through which the signal wakes the sampler."""

    def __init__(self, save: Callable[[], bool]) -> None:
        self._save = save
        self._handler = self._on_signal
        self._pipe: tuple[int, int] | None = None
        self.installed = False
        self._address: int | None = None
        self._forking = threading.local()
        self.pending = False

    def install(self) -> None:
        # Process 1, as in a container, ignores SIGTERM unless it has a handler.
        if self.installed or sys.platform == "win32" or os.getpid() == 1 or not _is_main_thread():
            return
        if (api := _c_api()) is None or (api.PyOS_getsig(SIGTERM) and not self._is_current()):
            return
        write_end = self._open_pipe()[1]
        self.installed = True
        if not self._is_current():
            _signal.signal(SIGTERM, self._handler)
            self._address = api.PyOS_getsig(SIGTERM)
        if (theirs := signal.set_wakeup_fd(write_end, warn_on_full_buffer=False)) != -1:
            signal.set_wakeup_fd(theirs)  # an event loop's

    def remove(self) -> None:
        if not self.installed or not _is_main_thread():
            return
        if self._is_current() and _c_api().PyOS_getsig(SIGTERM) == self._address:
            # In this order, since Python drops a signal that arrives as it changes the handler.
            _c_api().PyOS_setsig(SIGTERM, None)
            _signal.signal(SIGTERM, _signal.SIG_DFL)
        if (theirs := signal.set_wakeup_fd(-1)) not in (-1, self._open_pipe()[1]):
            signal.set_wakeup_fd(theirs)
        self.installed = False

    def before_fork(self) -> None:
        """Block SIGTERM: while the child has the pipe, its signal would end the parent instead."""
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {SIGTERM})
        self._forking.release = {SIGTERM} - blocked

    def after_fork_in_parent(self) -> None:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, getattr(self._forking, "release", ()))

    def after_fork_in_child(self) -> None:
        try:
            self.pending = False
            self.remove()
            pipe, self._pipe = self._pipe, None
            for descriptor in pipe or ():
                os.close(descriptor)
        finally:
            self.after_fork_in_parent()

    def sleep(self, seconds: float) -> None:
        """Sleep on the sampler's thread, until the time is up or any signal comes."""
        if self._pipe is None:
            time.sleep(seconds)
            return
        # A job's own handler may put this one back as it runs, before this thread has looked.
        was_theirs = _signal.getsignal(SIGTERM) not in (_signal.SIG_DFL, self._handler)
        poller = select.poll()
        poller.register(self._pipe[0], select.POLLIN)
        signals = os.read(self._pipe[0], 4096) if poller.poll(seconds * 1000) else b""
        if SIGTERM in signals and self._is_current() and not was_theirs:
            self.finish()

    def finish(self) -> None:
        """Save and die of SIGTERM or, if that interrupted tracking code, leave it pending."""
        self.pending = False
        if self._save():
            _c_api().PyOS_setsig(SIGTERM, None)  # `signal.signal` is for the main thread alone
            os.kill(os.getpid(), SIGTERM)
        else:
            self.pending = True

    def _on_signal(self, number: int, frame: object) -> None:
        if self._is_current():  # else a later handler, such as Lightning's, called, and decides
            self.finish()

    def _is_current(self) -> bool:
        return _signal.getsignal(SIGTERM) is self._handler

    def _open_pipe(self) -> tuple[int, int]:
        if self._pipe is None:
            self._pipe = os.pipe()
            os.set_blocking(self._pipe[1], False)
        return self._pipe


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@cache
def _c_api() -> Any:
    """Return Python's C API. Unlike `signal.getsignal`, it sees a handler that C code has set."""
    try:
        import ctypes

        api = ctypes.PyDLL(None)
        api.PyOS_getsig.restype = ctypes.c_void_p
    except (ImportError, AttributeError):  # built without libffi, or embedded in another program
        return None
    return api
