"""The interface of a usage source, which says whose work is tracked, and the table of them."""

import os
import time
from collections.abc import Collection
from typing import Literal, Protocol, cast

from wattprint_core.errors import InputError
from wattprint_core.imports import import_named
from wattprint_core.notice import Notice
from wattprint_sensors.usage.cpu_limits import Quota
from wattprint_sensors.usage.process_identity import ProcessIdentity

USAGE_SOURCES = {
    "process": "wattprint_sensors.usage.process_tree:ProcessTree",
    "command": "wattprint_sensors.usage.launched_command:LaunchedCommand",
    "machine": "wattprint_sensors.usage.whole_machine:WholeMachine",
    "pid": "wattprint_sensors.usage.watched_process:WatchedProcess",
    "cgroup": "wattprint_sensors.usage.watched_cgroup:WatchedCgroup",
}


class UsageSource(Protocol):
    """The work that a window tracks. A subclass needs only `cpu_s` and `identity`."""

    has_neighbours: bool = True
    """Whether other work can run on the machine, and so take a part of a meter's reading."""
    is_watched: bool = False
    """Whether something else started the work. It then has only the GPUs that its `pids` use."""

    def cpu_s(self, thorough: bool) -> float:
        """Return the CPU seconds so far. Unless `thorough`, a costly part may be out of date."""

    def identity(self) -> ProcessIdentity:
        """Return whose work this is, so that a report does not count it twice."""

    def pids(self) -> Collection[int]:
        """Return the processes of watched work."""
        return ()

    def notices(self) -> tuple[Notice, ...]:
        """Return warnings of any work that could not be counted."""
        return ()

    def allowed_cpus(self) -> float:
        """Return how many logical CPUs the work may use now, which sets its share of idle."""
        return os.cpu_count() or 1

    def cpu_ids(self) -> Collection[int]:
        """Return the CPUs that the work may run on."""
        return range(os.cpu_count() or 1)

    def cpu_quota(self) -> Quota | None:
        """Return any quota that the work runs under, whose idle power a report counts once."""
        return None

    def counter_scope(self) -> Literal["process", "launched"] | None:
        """Return the scope in which hardware counters cover the work, or None if none does."""
        return None

    def clock_s(self) -> float:
        """Return the time of a reading, on a clock that never runs backwards."""
        return time.perf_counter()


def open_source(name: str, *arguments: object) -> UsageSource:
    """Make the source of this name, with the arguments that its class takes."""
    if name not in USAGE_SOURCES:
        raise InputError(f"No usage source is named {name!r}. Choose {', '.join(USAGE_SOURCES)}.")
    return cast(UsageSource, import_named(USAGE_SOURCES[name])(*arguments))
