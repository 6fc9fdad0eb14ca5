"""Background threads that a tracked job cannot notice. Start every such thread here."""

import _signal  # type: ignore[import-not-found]  # without its enums, which are slow
import os
import sys
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import BuiltinImporter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import _thread
else:  # gevent and eventlet put their own threads and locks in the shared module, so load another.
    _thread = BuiltinImporter.create_module(BuiltinImporter.find_spec("_thread"))
    BuiltinImporter.exec_module(_thread)

Lock, RLock = _thread.allocate_lock, _thread.RLock
"""The system's own locks, for what a job's thread shares with a background thread."""
thread_id = _thread.get_ident

_running: set["BackgroundThread"] = set()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_running.clear)


class BackgroundThread:
    """A thread that takes no signal, prints no traceback and does not delay the exit.

    The `threading` module does not know of it, so a job that joins or counts its threads is
    unaffected. Creating one starts it, or raises RuntimeError if the system has none to spare.
    """

    def __init__(self, target: Callable[[], object]) -> None:
        self.native_id = 0
        started, self._unfinished = Lock(), Lock()
        started.acquire()
        self._unfinished.acquire()
        with signals_blocked():
            _thread.start_new_thread(self._run, (target, started))
        started.acquire()

    def is_alive(self) -> bool:
        """Say whether it is still running. In a forked child, none of the parent's is."""
        return self in _running

    def join(self, timeout_s: float) -> None:
        if self.is_alive() and self._unfinished.acquire(timeout=max(timeout_s, 0.0)):
            self._unfinished.release()

    def _run(self, target: Callable[[], object], started: "_thread.LockType") -> None:
        self.native_id = _thread.get_native_id()
        _running.add(self)
        started.release()
        with suppress(BaseException):
            target()
        # `logging` registers whichever thread it is used on, and before Python 3.13 for good.
        vars(threading).get("_active", {}).pop(_thread.get_ident(), None)
        _running.discard(self)
        self._unfinished.release()


def runner() -> Hashable:
    """Return what tells the calling thread, or asyncio task, from the others."""
    asyncio = sys.modules.get("asyncio")
    loop = getattr(asyncio, "_get_running_loop", lambda: None)()
    return id(asyncio.current_task(loop)) if asyncio and loop else thread_id()


def background_thread_ids() -> list[int]:
    """Return the system's ids of the background threads that are running."""
    return [thread.native_id for thread in _running.copy()]


@contextmanager
def signals_blocked() -> Iterator[None]:
    """Hold back this thread's signals. A thread that starts meanwhile blocks them for good."""
    if not hasattr(_signal, "pthread_sigmask"):
        yield
        return
    mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, ())
    try:
        _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
        yield
    finally:
        _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)
