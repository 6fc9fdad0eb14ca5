"""The cgroup hierarchies that count CPU time, v1 or v2, and reading one cgroup of them."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wattprint_core import descriptors
from wattprint_core.errors import InputError
from wattprint_core.option_names import option
from wattprint_sensors import sysfs
from wattprint_sensors.usage.cpu_limits import Quota, folder_quota

MOUNT = "sys/fs/cgroup"
_COUNTING_MOUNTS = ("", "cpuacct", "cpu,cpuacct", "cpuacct,cpu", "unified")
_USAGE = re.compile(r"^usage_usec (\d+)", re.MULTILINE)
_ABSENT = (errno.ENOENT, errno.ENODEV, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EACCES)
"""The errors of a cgroup that was removed, before or after its file was opened, or is private."""


class Cgroup(NamedTuple):
    """A group of processes in one hierarchy. Its counts include those of the groups within it."""

    version: int
    top: Path
    """The folder at which its hierarchy is mounted."""
    path: str = ""
    """Its place below `top`, with no slash at either end."""

    @property
    def folder(self) -> str:
        return f"{self.top}/{self.path}"

    def at(self, path: str) -> "Cgroup":
        return Cgroup(self.version, self.top, path)

    def cpu_s(self) -> float | None:
        """Return the CPU time since it was made, or None if it has gone."""
        try:
            text = sysfs.read(
                f"{self.folder}/{'cpu.stat' if self.version == 2 else 'cpuacct.usage'}"
            )
        except OSError as error:
            _raise_unless_absent(error)
            return None
        if self.version == 1:
            return int(text) / 1e9 if text.isdecimal() else None
        return int(usage[1]) / 1e6 if (usage := _USAGE.search(text)) else None

    def inode(self) -> int | None:
        """Return the number that tells it from an earlier group of the same name."""
        try:
            return Path(self.folder).stat().st_ino
        except OSError as error:
            _raise_unless_absent(error)
            return None

    def children(self) -> list[tuple["Cgroup", os.stat_result]]:
        found, prefix = [], self.path and f"{self.path}/"
        try:
            with os.scandir(self.folder) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        with suppress(FileNotFoundError):
                            found.append((self.at(prefix + entry.name), entry.stat()))
        except OSError as error:
            _raise_unless_absent(error)
        return found

    def subtree(self) -> Iterator["Cgroup"]:
        """Yield this group and all within it, outermost first."""
        groups = [self]
        for group in groups:
            yield group
            groups += (child for child, _ in group.children())

    def lineage(self) -> Iterator["Cgroup"]:
        """Yield this group and those around it, innermost first."""
        parts = self.path.split("/") if self.path else []
        return (self.at("/".join(parts[:depth])) for depth in range(len(parts), -1, -1))

    def pids(self) -> Iterator[int]:
        """Yield the processes within it, as far as this process's namespace shows them."""
        for group in self.subtree():
            with suppress(OSError):
                listed = descriptors.read_all(f"{group.folder}/cgroup.procs").split()
                yield from filter(None, map(int, listed))

    def has_processes(self) -> bool:
        if events := sysfs.text(f"{self.folder}/cgroup.events"):
            return "populated 1" in events
        return any(self.pids())


def hierarchies(root: Path) -> list[Cgroup]:
    """Return the top group of each hierarchy that counts CPU time. A hybrid has v1's, then v2's."""
    tops: dict[int, Cgroup] = {}
    for folder in (root / name for name in _COUNTING_MOUNTS):
        if version := counting_version(folder):
            tops.setdefault(version, Cgroup(version, folder))
    if not tops:
        raise InputError(
            f"No cgroups that count CPU time are mounted at {root}. They need Linux. If they are "
            f"mounted elsewhere, give the folder with {option('cgroup_root')}.",
            fields=("cgroup_root",),
        )
    return list(tops.values())


def counting_version(folder: Path) -> int | None:
    """Return the version of a cgroup's folder, or None if it is none that counts CPU time."""
    if os.access(folder / "cpuacct.usage", os.F_OK):
        return 1
    # Before Linux 5.8, the top group of v2 has no cpu.stat.
    is_v2 = os.access(folder / "cgroup.controllers", os.F_OK)
    return 2 if is_v2 or _USAGE.search(sysfs.text(folder / "cpu.stat") or "") else None


def cpu_limits(group: Cgroup) -> tuple[list[int], Quota | None]:
    """Return a group's cpuset, which is empty if it has none, and its tightest quota.

    v1 keeps each in a hierarchy of its own, where runtimes give the group the same path.
    """
    cpus: list[int] = []
    quotas = []
    for around in group.lineage():
        own, mounts, path = Path(around.folder), around.top.parent, around.path
        for file in (
            own / "cpuset.cpus.effective",
            mounts / "cpuset" / path / "cpuset.effective_cpus",
        ):
            cpus = cpus or sysfs.numbers(sysfs.text(file))
        quotas += [folder_quota(around.version, own), folder_quota(1, mounts / "cpu" / path)]
    # Of equal quotas, the outermost is taken, as it is by a job that tracks itself.
    return cpus, min(filter(None, reversed(quotas)), key=lambda quota: quota.cpus, default=None)


def _raise_unless_absent(error: OSError) -> None:
    if error.errno not in _ABSENT:
        raise error
