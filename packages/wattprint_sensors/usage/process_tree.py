"""The usage of this process, its threads and its descendants."""

import _signal  # type: ignore[import-not-found]  # without its enums, which would slow each step
import os
import sys
import time
from collections.abc import Collection
from typing import Literal

from wattprint_core.notice import Notice
from wattprint_sensors.usage import cpu_limits
from wattprint_sensors.usage.cpu_time import descendants_cpu_s, waited_cpu_s
from wattprint_sensors.usage.descendants import Descendants
from wattprint_sensors.usage.process_identity import ProcessIdentity, this_process
from wattprint_sensors.usage.source import UsageSource

IGNORES_CHILDREN = Notice(
    "children_uncounted",
    "The job ignores SIGCHLD, so the system keeps no record of a child that has ended. The work "
    "of short-lived children may be missing. Wait for them instead.",
)
_HIDDEN = Notice(
    "children_uncounted",
    "/proc does not show the job's processes, so a child counts only once it has been waited for. "
    "Mount /proc inside the container.",
)
_WINDOWS = Notice(
    "children_uncounted",
    "Windows keeps no record of a child that has ended, so each one's last moments are missing.",
)


class ProcessTree(UsageSource):
    """This process and all that it starts. Their CPU time never runs backwards."""

    def __init__(self) -> None:
        self.descendants = Descendants()

    def cpu_s(self, thorough: bool) -> float:
        if thorough and sys.platform != "win32":
            ignores = _signal.getsignal(_signal.SIGCHLD) == _signal.SIG_IGN
            self.descendants.ignores_children |= ignores
        return self.descendants.cpu_s(thorough) + time.process_time()

    def notices(self) -> tuple[Notice, ...]:
        if sys.platform == "win32" and self.descendants.cpu_s(thorough=False):
            return (_WINDOWS,)
        if self.descendants.is_hidden:
            return (_HIDDEN,)
        return (IGNORES_CHILDREN,) if self.descendants.ignores_children else ()

    def identity(self) -> ProcessIdentity:
        return this_process(os.getpid())

    def allowed_cpus(self) -> float:
        return cpu_limits.allowed_cpus().cpus

    def cpu_ids(self) -> Collection[int]:
        return cpu_limits.affinity(os.getpid()) or super().cpu_ids()

    def cpu_quota(self) -> cpu_limits.Quota | None:
        return cpu_limits.tightest_quota()

    def counter_scope(self) -> Literal["process", "launched"] | None:
        """Return None if a child is running, since counters reach only later children."""
        return None if descendants_cpu_s() > waited_cpu_s() else "process"
