"""The lease that lets one process ask a service while the others wait for its figures.

It is an empty file that expires, and not a lock. A lock needs an open descriptor, which a forked
child would keep, and its holder could be stopped for good. At worst, two processes ask.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

LEASE_S = 2.0
"""How long a holder may take over one request before another process asks too."""
CLOCK_SKEW_S = 60.0
"""How far apart the clocks of the machines that share a cache may be."""
_PATIENCE_S = 30.0
_POLL_S = 0.05


class Lease:
    """The right to ask about one zone, among the processes that share a cache."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._seen = 0, 0.0

    @contextmanager
    def held(self, is_needless: Callable[[], object]) -> Iterator[None]:
        """Wait for the lease, unless it becomes needless first or the folder cannot be written."""
        is_ours, until_s = False, time.monotonic() + _PATIENCE_S
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            while not is_needless() and time.monotonic() < until_s:
                if is_ours := self._take():
                    break
                time.sleep(_POLL_S)
        try:
            yield
        finally:
            if is_ours:
                with suppress(OSError):
                    self._path.unlink()

    def renew(self) -> None:
        with suppress(OSError):
            os.utime(self._path)

    def _take(self) -> bool:
        try:
            self._path.touch(exist_ok=False)
        except FileExistsError:
            with suppress(FileNotFoundError):
                if self._has_expired():
                    self._path.unlink()
            return False
        return True

    def _has_expired(self) -> bool:
        """Say whether the file has stayed as it is for too long.

        Its time is not compared with this machine's, since a file server's clock may differ. Only
        a file that is older than any such difference is known at once to be left over.
        """
        renewed_ns, now_s = self._path.stat().st_mtime_ns, time.monotonic()
        if renewed_ns != self._seen[0]:
            self._seen = renewed_ns, now_s
        is_left_over = time.time_ns() - renewed_ns > CLOCK_SKEW_S * 1e9
        return is_left_over or now_s - self._seen[1] > LEASE_S
