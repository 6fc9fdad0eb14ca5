"""Using descriptors beside a job that may close them and open its own under the same numbers.

A new file gets the lowest free number. So a descriptor that is written to, or that stays open, is
moved to a high one. While it has a low number, it is marked by a flag that ordinary files lack, and
the flag is checked before each use. That check, unlike `fstat`, lets no other Python thread run.
"""

import errno
import os
import sys
from pathlib import Path

from wattprint_core.job_errors import suppress

_PAGE_BYTES = 4096


def read_all(path: Path | str) -> bytes:
    """Read a file of the kernel's that may be longer than a page."""
    data = b""
    while page := read_page(path, len(data)):
        data += page
    return data


if sys.platform == "win32":

    def read_page(path: Path | str, offset: int = 0) -> bytes:
        return Path(path).read_bytes()[offset : offset + _PAGE_BYTES]

    def create(path: Path, mode: int) -> int:
        return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_BINARY, mode)

else:
    import fcntl
    import resource

    def read_page(path: Path | str, offset: int = 0) -> bytes:
        """Read up to a page of a file, such as one of the kernel's."""
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return os.pread(_marked(descriptor), _PAGE_BYTES, offset)
        except OSError as error:
            if error.errno == errno.ESPIPE:  # the number is now that of the job's pipe or socket
                descriptor = -1
            raise
        finally:
            with suppress(OSError):
                os.close(_marked(descriptor))

    def create(path: Path, mode: int) -> int:
        """Create a file that does not exist yet, and return a descriptor for writing to it."""
        low = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_NONBLOCK, mode)
        high = _high_copy(_marked(low))
        if high is None:
            return low
        if not os.path.samestat(os.fstat(high), path.stat()):
            os.close(high)
            raise _closed_by_job()
        with suppress(OSError):
            os.close(_marked(low))
        return high

    def moved_high(descriptor: int) -> int:
        """Give a new descriptor a number that the job is unlikely ever to get, if one is free."""
        if (high := _high_copy(descriptor)) is None:
            return descriptor
        os.close(descriptor)
        return high

    def _high_copy(descriptor: int) -> int | None:
        limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        # The kernel's table grows to the highest number, and every fork copies it.
        floor = 512 if limit == resource.RLIM_INFINITY else min(limit // 2, 512)
        try:
            return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, floor)
        except OSError as error:
            if error.errno not in (errno.EMFILE, errno.EINVAL):
                raise
            return None

    def _marked(descriptor: int) -> int:
        if os.get_blocking(descriptor):
            raise _closed_by_job()
        return descriptor

    def _closed_by_job() -> OSError:
        return OSError(errno.EBADF, "The job closed the descriptor")
