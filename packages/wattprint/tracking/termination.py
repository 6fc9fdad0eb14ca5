"""Saving open windows on SIGTERM, and then dying of it as the job would have.

Python runs a signal handler only once the main thread returns from C code, which in a long
training call may be never. So the signal also wakes the sampler's thread, through a pipe.
A job that has its own handler keeps it.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress


class Termination:
    def __init__(self, save: Callable[[], bool]) -> None:
        """`save` returns False if it interrupted tracking code, and must run on another thread."""
        self._save = save
        self._handler = self._on_signal
        self._pipe: tuple[int, int] | None = None
        self._installed = False

    def install(self) -> None:
        # Process 1, as in a container, ignores SIGTERM unless it has a handler.
        if self._installed or sys.platform == "win32" or os.getpid() == 1 or not _is_main_thread():
            return
        if signal.getsignal(signal.SIGTERM) not in (signal.SIG_DFL, self._handler):
            return
        write_end = self.open_pipe()[1]
        signal.signal(signal.SIGTERM, self._handler)
        if (theirs := signal.set_wakeup_fd(write_end, warn_on_full_buffer=False)) != -1:
            signal.set_wakeup_fd(theirs)  # an event loop's
        self._installed = True

    def remove(self) -> None:
        if not self._installed or not _is_main_thread():
            return
        self._installed = False
        if self._is_in_charge():
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if (theirs := signal.set_wakeup_fd(-1)) not in (-1, self.open_pipe()[1]):
            signal.set_wakeup_fd(theirs)

    def open_pipe(self) -> tuple[int, int]:
        if self._pipe is None:
            self._pipe = os.pipe()
            os.set_blocking(self._pipe[1], False)
        return self._pipe

    def after_fork(self) -> None:
        self.remove()
        for descriptor in self._pipe or ():
            os.close(descriptor)
        self._pipe = None

    def sleep(self, seconds: float) -> None:
        """The sampler's sleep, which any signal cuts short."""
        if self._pipe is None:
            time.sleep(seconds)
            return
        import select

        poller = select.poll()
        poller.register(self._pipe[0], select.POLLIN)
        signals = os.read(self._pipe[0], 4096) if poller.poll(seconds * 1000) else b""
        if signal.SIGTERM in signals and self._is_in_charge():
            self._save()
            _die()

    def _on_signal(self, number: int, frame: object) -> None:
        if not self._is_in_charge():
            return  # called by a later handler, such as Lightning's, which decides what happens
        if self._save():
            _die()
        else:
            with suppress(OSError):
                os.write(self.open_pipe()[1], bytes([signal.SIGTERM]))

    def _is_in_charge(self) -> bool:
        return signal.getsignal(signal.SIGTERM) is self._handler


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _die() -> None:
    if _is_main_thread():
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
    else:  # Python lets only the main thread change a handler
        import ctypes

        ctypes.CDLL(None).signal(int(signal.SIGTERM), None)
    os.kill(os.getpid(), signal.SIGTERM)
