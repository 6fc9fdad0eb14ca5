"""Keeping track of child processes, so that none escapes being counted or outlives its run."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER, _PR_GET_CHILD_SUBREAPER = 1, 36, 37
_KILL_PATIENCE_S = 5
_COERCED_LOCALES = ("C.UTF-8", "C.utf8", "UTF-8")


def callers_environment() -> dict[str, str]:
    """Return the environment for a user's command: this process's, less what Python added.

    Under the C locale, as in cron and most containers, Python sets LC_CTYPE as it starts.
    """
    environment = dict(os.environ)
    if environment.get("LC_CTYPE") in _COERCED_LOCALES:
        import psutil

        with suppress(psutil.Error, OSError):
            if (given := psutil.Process().environ().get("LC_CTYPE")) is None:
                del environment["LC_CTYPE"]
            else:
                environment["LC_CTYPE"] = given
    return environment


def adopt_orphans() -> None:
    """Make this process the parent of any descendant whose own parent dies. Linux only."""
    if call := _prctl(_PR_SET_CHILD_SUBREAPER, 1):
        call()


@contextmanager
def orphans_not_adopted() -> Iterator[None]:
    """Suspend `adopt_orphans`, for starting a process that must not count as a descendant."""
    import ctypes

    adopts = ctypes.c_int()
    if ask := _prctl(_PR_GET_CHILD_SUBREAPER, ctypes.addressof(adopts)):
        ask()
    if adopts.value and (stop := _prctl(_PR_SET_CHILD_SUBREAPER, 0)):
        stop()
    try:
        yield
    finally:
        if adopts.value:
            adopt_orphans()


def signal_on_parent_death(number: int) -> Callable[[], object] | None:
    """Return a function that has its caller sent this signal when its parent dies.

    The function imports nothing, so it is safe between fork and exec. It is None except on Linux.
    """
    return _prctl(_PR_SET_PDEATHSIG, number)


def end_tree(pid: int, grace_s: float) -> None:
    """Ask a process and its descendants to end, and kill those still alive after `grace_s`."""
    import psutil

    with suppress(psutil.Error):
        root = psutil.Process(pid)
        alive = [root, *root.children(recursive=True)]
        for end in (psutil.Process.terminate, psutil.Process.kill):
            for process in alive:
                with suppress(psutil.Error):
                    end(process)
            alive = psutil.wait_procs(alive, grace_s)[1]


def kill_descendants(pid: int) -> None:
    """Kill a process's descendants until none is left, since one may fork while they are listed."""
    import psutil

    deadline_s = time.monotonic() + _KILL_PATIENCE_S
    while time.monotonic() < deadline_s:
        alive = False
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                process.kill()
                alive |= process.status() != psutil.STATUS_ZOMBIE
        if not alive:
            return
        time.sleep(0.01)


def kill_own_descendants() -> None:
    """Kill this process's descendants and reap them, which adds their CPU time to its own."""
    with suppress(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)  # This usually raises at once, which spares a search of /proc.
        kill_descendants(os.getpid())
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _prctl(operation: int, value: int) -> Callable[[], object] | None:
    if sys.platform != "linux":
        return None
    import ctypes

    return partial(ctypes.CDLL(None).prctl, operation, *map(ctypes.c_ulong, (value, 0, 0, 0)))
