"""Finding every workload on a machine, and the CPU time that each used between two scans."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from wattprint_sensors.usage.cgroups.hierarchy import Cgroup
from wattprint_sensors.usage.cgroups.layouts import Workload, workload_at

_LAUNCHERS = {"containerd", "crio", "docker", "k3s", "k3s-agent", "podman", "slurmd"}
"""The services in whose v2 group a container or job stays, if it is only given a group of v1."""
_LINKS_OF_A_LEAF = 2
"""A folder has one more link for each folder within it, so most need not be listed."""

GroupKey = tuple[int, str, int]
"""A cgroup's version, path and inode. One that is made again under its name has another key."""


class GroupReading(NamedTuple):
    """The CPU time of a workload's cgroup, which includes that of the workloads within it."""

    workload: Workload
    group: Cgroup
    cpu_s: float
    around: GroupKey | None


class Scan(NamedTuple):
    """The readings of all the workloads' cgroups at one moment."""

    readings: Mapping[GroupKey, GroupReading]
    repeats: Collection[GroupKey] = ()
    """The groups of v2 whose processes may be in one of v1 too, as on a hybrid machine."""

    def used_since(self, before: "Scan") -> dict[Workload, float]:
        """Return each workload's CPU seconds, less those of the workloads within it.

        A group that is new, or whose count was reset, has used all that it shows.
        """
        own_s: dict[GroupKey, float] = defaultdict(float)
        for key, reading in self.readings.items():
            old = before.readings.get(key)
            used_s = reading.cpu_s - (old.cpu_s if old and old.cpu_s <= reading.cpu_s else 0.0)
            own_s[key] += used_s
            if reading.around:
                own_s[reading.around] -= used_s
        used: dict[Workload, float] = defaultdict(float)
        for key, reading in self.readings.items():
            if key not in self.repeats:
                used[reading.workload] += max(own_s[key], 0.0)
        return dict(used)


def scan(tops: Sequence[Cgroup]) -> Scan:
    """Read the workloads under these top groups. A group comes before those within it."""
    readings: dict[GroupKey, GroupReading] = {}
    for top in tops:
        pending: list[tuple[Cgroup, GroupKey | None]] = [(top, None)]
        for parent, around in pending:
            outer = readings[around].workload if around else None
            for group, status in parent.children():
                inner = around
                if workload := workload_at(group.path, outer):
                    if (cpu_s := group.cpu_s()) is None:
                        continue
                    inner = group.version, group.path, status.st_ino
                    readings[inner] = GroupReading(workload, group, cpu_s, around)
                if status.st_nlink != _LINKS_OF_A_LEAF:
                    pending.append((group, inner))
    return Scan(readings, _repeats(readings) if len(tops) > 1 else ())


def _repeats(readings: Mapping[GroupKey, GroupReading]) -> set[GroupKey]:
    """Find the groups of v2 to leave out. Runtimes and Slurm count in v1, and systemd in v2."""
    in_v1, in_v2 = (
        {reading.workload for reading in readings.values() if reading.group.version == version}
        for version in (1, 2)
    )
    has_strays = bool(in_v1 - in_v2)
    repeats: set[GroupKey] = set()
    for key, (workload, group, _, around) in readings.items():
        hosts_strays = has_strays and workload.id.removesuffix(".service") in _LAUNCHERS
        if group.version == 2 and (workload in in_v1 or around in repeats or hosts_strays):
            repeats.add(key)
    return repeats
