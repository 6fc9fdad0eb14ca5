"""Finding the cgroup that a user means by a path, a systemd unit or a container."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from wattprint_core.errors import InputError
from wattprint_core.files import as_utf8
from wattprint_core.option_names import bad_option, option
from wattprint_sensors.usage.cgroups.hierarchy import Cgroup, counting_version, hierarchies
from wattprint_sensors.usage.cgroups.layouts import Workload, unit_name
from wattprint_sensors.usage.cgroups.names import WorkloadNames
from wattprint_sensors.usage.cgroups.scan import scan

_UNIT_TYPES = (".service", ".scope", ".slice", ".socket", ".mount", ".swap")
_PROC_LINE = re.compile(r"\d+:[^:/]*:(?=/)")
_SHOWN = 5


class CgroupTarget(NamedTuple):
    """A name for some work, and its cgroup in each hierarchy that has one."""

    name: str
    groups: list[Cgroup]


def by_path(given: str, root: Path) -> CgroupTarget:
    """Find a cgroup by its folder, or by its path or whole line in /proc/PID/cgroup."""
    path = _PROC_LINE.sub("", given.strip(), count=1)
    if not path:
        raise bad_option("cgroup", given, "Give a path such as /system.slice/cron.service.")
    folder = Path(os.path.realpath(path))
    if _is_cgroup(folder):
        top = folder
        while top != top.parent and _is_cgroup(top.parent):
            top = top.parent
        path = "/".join(folder.relative_to(top).parts)
        # A hierarchy of v1 that counts no CPU time has one beside it that does.
        version = counting_version(top)
        tops = [Cgroup(version, top)] if version else hierarchies(top.parent)
    else:
        tops = hierarchies(root)
        if folder.is_relative_to(root):
            path = str(folder.relative_to(root))
        path = "/".join(part for part in path.split("/") if part not in ("", "."))
    if ".." in path.split("/") or not (groups := _existing(top.at(path) for top in tops)):
        advice = "No such cgroup counts CPU time. Give its folder, or its line in /proc/PID/cgroup."
        raise bad_option("cgroup", given, advice)
    return CgroupTarget(as_utf8(f"/{path}"), groups)


def by_unit(given: str, root: Path) -> CgroupTarget:
    """Find a systemd unit. The system's own comes before a user's or a container's of that name."""
    unit = given.strip()
    unit += "" if unit.endswith(_UNIT_TYPES) else ".service"
    groups = _existing(
        group
        for top in hierarchies(root)
        for group in top.subtree()
        if unit_name(group.path.rpartition("/")[2]) == unit
    )
    in_slices = [g for g in groups if all(p.endswith(".slice") for p in g.path.split("/")[:-1])]
    paths = {f"/{group.path}" for group in in_slices or groups}
    if not paths:
        advice = (
            f"No running unit named {unit} has a cgroup that counts CPU time. See `systemctl "
            "status`. On cgroup v1, the unit needs CPUAccounting=yes."
        )
        raise bad_option("unit", given, advice)
    if len(paths) > 1:
        raise _ambiguous("unit", given, paths, f"Give one of them with {option('cgroup')}.")
    return CgroupTarget(as_utf8(unit), in_slices or groups)


def by_container(given: str, root: Path, host_root: Path) -> CgroupTarget:
    """Find a container by its id, its name, or the start of its id, in that order."""
    wanted = given.strip().rpartition("://")[2].strip("/")  # Kubernetes writes containerd://ID
    groups: dict[Workload, dict[int, Cgroup]] = {}
    for workload, group, *_ in scan(hierarchies(root)).readings.values():
        if workload.kind == "container":
            groups.setdefault(workload, {}).setdefault(group.version, group)
    names = WorkloadNames(host_root)
    running = dict(zip(names.named(groups), groups.values(), strict=True))
    found = (
        [each for each in running if each.id == wanted]
        or [each for each in running if wanted and wanted in _names_of(each)]
        or [each for each in running if wanted and each.id.startswith(wanted.lower())]
    )
    if not found:
        advice = [f"No running container has that name or id. {root} holds {len(running)}."]
        advice += [notice.text for notice in names.notices()]
        advice.append("Give the id that `docker ps`, `podman ps` or `crictl ps` shows.")
        raise bad_option("container", given, " ".join(advice))
    if len(found) > 1:
        choices = [f"{each.id[:12]} {_names_of(each)[-1]}".strip() for each in found]
        raise _ambiguous("container", given, choices, "Give the id of one.")
    (container,) = found
    name = _names_of(container)[-1] or container.id[:12]
    return CgroupTarget(name, list(running[container].values()))


def _names_of(container: Workload) -> list[str]:
    """Return a container's name, and then that with its pod's, and with its namespace's too."""
    if not (container.name and container.pod_name):
        return [container.name]
    in_pod = f"{container.pod_name}/{container.name}"
    return [container.name, in_pod, f"{container.pod_namespace}/{in_pod}"]


def _is_cgroup(folder: Path) -> bool:
    return os.access(folder / "cgroup.procs", os.F_OK) or bool(counting_version(folder))


def _existing(groups: Iterable[Cgroup]) -> list[Cgroup]:
    return [group for group in groups if group.cpu_s() is not None]


def _ambiguous(keyword: str, given: str, choices: Collection[str], advice: str) -> InputError:
    listed = sorted(choices)[:_SHOWN] + (["..."] if len(choices) > _SHOWN else [])
    lines = "".join(f"\n  {choice}" for choice in listed)
    return bad_option(keyword, given, f"That fits {len(choices)} {keyword}s. {advice}{lines}")
