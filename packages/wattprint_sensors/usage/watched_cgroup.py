"""The usage of a cgroup, such as a container's or a systemd unit's."""

from collections.abc import Collection

from wattprint_sensors.usage.cgroups.hierarchy import cpu_limits
from wattprint_sensors.usage.cgroups.lookup import CgroupTarget
from wattprint_sensors.usage.cpu_limits import Quota
from wattprint_sensors.usage.process_identity import ProcessIdentity, sees_every_process
from wattprint_sensors.usage.watched import WatchedSource
from wattprint_sensors.usage.watched_identity import cgroup_identity


class WatchedCgroup(WatchedSource):
    """A cgroup, until it is removed or, having had processes, is empty.

    A hybrid machine may have the group in both versions, of which only one need be in use. So both
    are read, and the one that has counted more is taken.
    """

    def __init__(self, target: CgroupTarget) -> None:
        super().__init__()
        self.name, self._groups = target
        self._inodes = {group: group.inode() for group in self._groups}
        self._counts_s = {group: group.cpu_s() or 0.0 for group in self._groups}
        self._used_s = dict.fromkeys(self._groups, 0.0)
        self.has_started = False
        self.has_ended()

    def identity(self) -> ProcessIdentity:
        return cgroup_identity(self._groups, self.pids())

    def pids(self) -> Collection[int]:
        return {pid for group in self._groups for pid in group.pids()}

    def _read(self) -> tuple[float, bool]:
        exists = is_running = False
        for group in self._groups:
            # In this order: the count of a group that was seen empty is final, and is its own.
            has_processes, count_s = group.has_processes(), group.cpu_s()
            if count_s is not None and group.inode() == self._inodes[group]:
                exists, is_running = True, is_running or has_processes
                last_s, self._counts_s[group] = self._counts_s[group], count_s
                self._used_s[group] += count_s - last_s if count_s >= last_s else count_s
        used_s = max(self._used_s.values())
        has_ended = not exists or (self.has_started and not is_running)
        # Processes may come and go between two readings. The next reading then ends it.
        self.has_started |= is_running or (used_s > 0 and self._shows_processes())
        return used_s, has_ended

    def _shows_processes(self) -> bool:
        """Say whether a group that looks empty is so. v1 hides other namespaces' processes."""
        return sees_every_process() or all(group.version == 2 for group in self._groups)

    def _read_limits(self) -> tuple[Collection[int], Quota | None]:
        return cpu_limits(self._groups[0])
