"""Making sure that no process outlives its run."""

import contextlib
import ctypes
import os
import signal
import time

import psutil

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_PATIENCE_S = 5


def tie_to_parent(*, has_children: bool) -> None:
    """End with the parent, even if that gets `kill -9`, and take all descendants along."""

    def leave(*_: object) -> None:
        kill_own_descendants()
        os._exit(1)

    signal.signal(signal.SIGTERM, leave)
    prctl = ctypes.CDLL(None).prctl
    # Orphans, daemons included, become this process's children, so that they can be found.
    prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    # A handler cannot run while a library hangs, so rely on one only where it has work to do.
    prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGTERM if has_children else signal.SIGKILL))


def kill_descendants(pid: int) -> None:
    """Kill until none is left alive, since one may fork while the others are being listed."""
    deadline_s = time.monotonic() + _PATIENCE_S
    while time.monotonic() < deadline_s:
        alive = False
        for process in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                process.kill()
                alive |= process.status() != psutil.STATUS_ZOMBIE
        if not alive:
            return
        time.sleep(0.01)


def kill_own_descendants() -> None:
    """Also reap them, which adds their CPU time to this process's account."""
    with contextlib.suppress(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)  # usually raises at once, and spares a search of /proc
        kill_descendants(os.getpid())
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
