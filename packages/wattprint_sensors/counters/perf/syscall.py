"""The perf_event_open system call, and what its refusals mean."""

import errno
import functools
import os
import struct
import sys
from collections.abc import Callable
from typing import NamedTuple

from wattprint_core import descriptors
from wattprint_core.job_errors import suppress
from wattprint_sensors import sysfs
from wattprint_sensors.availability import Unavailable

HARDWARE, SOFTWARE, CACHE = 0, 1, 3
DISABLED, INHERIT, EXCLUDE_KERNEL, EXCLUDE_HV, ENABLE_ON_EXEC = 1, 2, 32, 64, 4096
PARANOID = "/proc/sys/kernel/perf_event_paranoid"

# By machine and pointer size: a 32-bit Python on a 64-bit kernel uses the 32-bit table.
# All are little-endian, as the flag bits above assume.
_NUMBERS = {
    ("x86_64", 8): 298,
    ("x86_64", 4): 336,
    ("i686", 4): 336,
    ("aarch64", 8): 241,
    ("aarch64", 4): 364,
    ("armv7l", 4): 364,
    ("armv8l", 4): 364,
    ("riscv64", 8): 241,
    ("ppc64le", 8): 319,
}
# type, size, config, period, sample_type, read_format, flags, two unused, config1, config2
_ATTRIBUTES = struct.Struct("=IIQQQQQ8xQQ")
_COUNT = struct.Struct("=QQQ")
_WITH_TIMES, _CLOSE_ON_EXEC = 3, 8


class Event(NamedTuple):
    """An event as the kernel encodes it."""

    type: int
    config: int
    config1: int = 0
    config2: int = 0


class CounterValue(NamedTuple):
    """A count, and the times from which it is scaled."""

    value: int
    enabled_ns: int
    """How long the counted tasks were on a CPU."""
    running_ns: int
    """How much of that time the event had a hardware counter."""


class EventFile:
    """An open event, which stays open inside a tracked job.

    The job may close its descriptor, and get the number for a file of its own. So the number is a
    high one, and is neither read nor closed unless the kernel still gives this event's id for it.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptors.moved_high(descriptor)
        self._id = self._current_id()

    def read(self, size: int) -> bytes:
        if not self._is_open():
            raise OSError(errno.EBADF, "The counter has been closed")
        return os.read(self._descriptor, size)

    def close(self) -> None:
        if self._is_open():
            os.close(self._descriptor)
        self._id = None

    def __enter__(self) -> "EventFile":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _is_open(self) -> bool:
        return self._id is not None and self._current_id() == self._id

    def _current_id(self) -> bytes | None:
        import fcntl

        with suppress(OSError):
            return fcntl.ioctl(self._descriptor, _id_request(), bytes(8))
        return None


def open_event(event: Event, *, pid: int = 0, cpu: int = -1, flags: int = 0) -> EventFile:
    kind, config, *more = event
    attributes = _ATTRIBUTES.pack(kind, _ATTRIBUTES.size, config, 0, 0, _WITH_TIMES, flags, *more)
    return EventFile(_system_call()(attributes, pid, cpu))


def read_count(file: EventFile) -> CounterValue:
    data = file.read(_COUNT.size)
    if len(data) != _COUNT.size:
        raise OSError(errno.EIO, "The counter is in an error state")
    return CounterValue._make(_COUNT.unpack(data))


@functools.cache
def _id_request() -> int:
    """Return PERF_EVENT_IOC_ID, which encodes its direction and the size of a pointer."""
    reading = 1 << 30 if os.uname().machine == "ppc64le" else 2 << 30
    return reading | struct.calcsize("P") << 16 | ord("$") << 8 | 7


@functools.cache
def _system_call() -> Callable[[bytes, int, int], int]:
    machine = os.uname().machine if sys.platform == "linux" else None
    number = _NUMBERS.get((machine or "", struct.calcsize("P")))
    if number is None:
        raise Unavailable(f"perf events cannot be read on {machine or sys.platform}.")
    import ctypes

    function = ctypes.CDLL(None, use_errno=True).syscall

    def call(attributes: bytes, pid: int, cpu: int) -> int:
        buffer = ctypes.create_string_buffer(attributes)
        rest = map(ctypes.c_long, (pid, cpu, -1, _CLOSE_ON_EXEC))
        descriptor: int = function(ctypes.c_long(number), buffer, *rest)
        if descriptor < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return descriptor

    return call


def explain(error: OSError, paranoid_needed: int) -> Unavailable:
    """Give a refusal's cause and fix. `paranoid_needed` is the highest level that would do."""
    level = sysfs.integer(PARANOID)
    if error.errno == errno.EACCES and level is not None and level > paranoid_needed:
        what = {0: "machine-wide counting", 1: "counting in the kernel"}.get(paranoid_needed)
        return Unavailable(
            f"kernel.perf_event_paranoid is {level}, which forbids {what or 'all counting'}.",
            f"sudo sysctl kernel.perf_event_paranoid={paranoid_needed}",
        )
    if error.errno in (errno.EACCES, errno.EPERM):
        return Unavailable(
            "A container or security policy forbids perf_event_open.",
            "Start the container with: --cap-add PERFMON",
        )
    if error.errno == errno.ENOSYS:
        return Unavailable("This kernel or sandbox has no perf_event_open.")
    if error.errno == errno.EBUSY:
        return Unavailable("Another profiler holds the counters.", "Stop it, and try again.")
    if error.errno in (errno.EMFILE, errno.ENFILE):
        return Unavailable("Too many files are open.", "Raise the limit: ulimit -n 65536")
    return Unavailable(f"perf_event_open failed: {error.strerror}.")
