"""The thread that makes one kind of sink's calls, and the limits on waiting for it."""

import time
from _queue import SimpleQueue  # gevent replaces that of `queue`
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from wattprint_core.threads import BackgroundThread, Lock, RLock

PATIENCE_S = 2.0
"""The ends of windows may wait this long for a sink, in all, before they must earn more."""
WAITING_SHARE = 0.05
"""The part of the time that passes which the job earns for waiting."""
STALL_S = 10.0
"""A longer wait, such as that at exit, gives up on a call that has taken this long."""
BLOCKED_S, IDLE_SHARE = 5.0, 0.05
"""It gives up this soon on a sink that uses less than this share of a CPU, as one that hangs."""
LONGEST_WAIT_S = 20.0
MAX_BACKLOG = 100_000
"""A sink that is this many steps behind misses figures, so that memory stays bounded."""

Wait = Callable[[float], bool]
"""A function that waits for something until a monotonic time, and says whether it happened."""


def is_blocked(wall_s: float, cpu_s: float) -> bool:
    return wall_s >= BLOCKED_S and cpu_s < IDLE_SHARE * wall_s


class SinkWorker:
    """One thread for all the windows that use a sink, so that a sink that hangs holds only one.

    The thread runs while any of those windows is open or has calls left.
    """

    def __init__(self, at_exit: Callable[[float], None]) -> None:
        self._at_exit = at_exit
        self._calls: SimpleQueue[tuple[Callable[[], object], int]] = SimpleQueue()
        self._lock = RLock()
        self._thread: BackgroundThread | None = None
        self._windows = self._backlog = 0
        self._busy_since_s: tuple[float, float] | None = None
        """The time and the process's CPU time at which the running call began."""
        self._credit_s, self._credited_at_s = PATIENCE_S, time.monotonic()
        self._overdue: Wait | None = None
        self._is_given_up = False

    @property
    def is_full(self) -> bool:
        return self._backlog >= MAX_BACKLOG

    @property
    def is_stalled(self) -> bool:
        if (since_s := self._busy_since_s) is None:
            return False
        wall_s = time.monotonic() - since_s[0]
        return wall_s >= STALL_S or is_blocked(wall_s, time.process_time() - since_s[1])

    def add_window(self) -> None:
        with self._lock:
            self._thread = self._thread or BackgroundThread(self._run)
            self._windows += 1

    def remove_window(self) -> None:
        """Let the thread end once it has made the calls so far, unless another window needs it."""
        self.put(self._count_down)

    def put(self, call: Callable[[], object], size: int = 1) -> None:
        """Queue a call. `size` is the number of steps that it keeps in memory."""
        with self._lock:
            self._backlog += size
            self._calls.put((call, size))

    def caught_up(self) -> Wait:
        """Return the wait for the calls that have been queued so far."""
        done = Lock()
        with self._lock:
            if self._thread:
                done.acquire()
                self.put(done.release)
        return partial(self._wait_for, done.acquire, done.release)

    def wait_briefly(self, wait: Wait, since_s: float) -> bool:
        """Wait for what the job can spare, and not at all while an earlier wait is still unmet."""
        now_s = time.monotonic()
        if self._overdue and not self._overdue(now_s):
            return False
        earned_s = (now_s - self._credited_at_s) * WAITING_SHARE
        credit_s = min(self._credit_s + earned_s, PATIENCE_S)
        self._overdue = None if (is_met := wait(since_s + credit_s)) else wait
        self._credited_at_s = time.monotonic()
        self._credit_s = max(credit_s - (self._credited_at_s - now_s), 0.0)
        return is_met

    def wait_long(self, wait: Wait, since_s: float) -> bool:
        """Wait where there is no job left to delay. If that is in vain, the exit does not wait."""
        self._is_given_up = not wait(since_s + LONGEST_WAIT_S)
        return not self._is_given_up

    def end(self, since_s: float) -> None:
        """Make the remaining calls and let the sink close, as the program exits."""
        deadline_s = since_s + (0.0 if self._is_given_up else LONGEST_WAIT_S)
        self.caught_up()(deadline_s)
        self._at_exit(deadline_s)

    def _wait_for(
        self, acquire: Callable[..., bool], release: Callable[[], None], deadline_s: float
    ) -> bool:
        while not acquire(timeout=min(max(deadline_s - time.monotonic(), 0.0), 0.1)):
            if time.monotonic() >= deadline_s or self.is_stalled:
                return False
        release()
        return True

    def _count_down(self) -> None:
        with self._lock:
            self._windows -= 1

    def _run(self) -> None:
        while True:
            call, size = self._calls.get()
            self._busy_since_s = time.monotonic(), time.process_time()
            with suppress(BaseException):
                call()
            self._busy_since_s = None
            with self._lock:
                self._backlog -= size
                if not self._windows and self._calls.empty():
                    self._thread = None
                    return
