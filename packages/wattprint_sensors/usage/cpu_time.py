"""CPU seconds of the machine, this process and a process tree, on every system."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from wattprint_core.errors import SensorError
from wattprint_sensors import sysfs

if sys.platform != "win32":
    import resource

_LINUX = sys.platform == "linux"
_ATTEMPTS = 5


def machine_busy_s() -> float:
    """Return the busy time of all CPUs since boot, without what a hypervisor stole."""
    if _LINUX:
        ticks = sysfs.read("/proc/stat").split(maxsplit=8)[1:8]
        user, nice, system, _idle, _iowait, irq, softirq = map(int, ticks)
        return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")
    import psutil

    times = psutil.cpu_times()
    return float(times.user + times.system + getattr(times, "nice", 0.0))


def own_cpu_s() -> float:
    """Return the time of this process and, except on Windows, of the children it waited for."""
    return time.process_time() + waited_cpu_s()


def waited_cpu_s() -> float:
    if sys.platform == "win32":
        return 0.0
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return children.ru_utime + children.ru_stime


def descendants_cpu_s() -> float:
    """Return the descendants' time. This process's own runs on, so it cannot be subtracted."""
    if _LINUX and _childless():
        return waited_cpu_s()
    return tree_cpu_s(os.getpid(), waited_cpu_s)


def tree_cpu_s(pid: int, own_s: Callable[[], float] = own_cpu_s) -> float:
    """Return the time of a process and its descendants, running or waited for.

    One whose parent died first is lost. A child's time moves to its parent when it is waited for.
    If that happens in mid-count it may be missed, so the count starts again. Parents are read
    first, so nothing is counted twice.
    """
    descendants, cpu_s = (_linux_tree, _linux_cpu_s) if _LINUX else (_psutil_tree, _psutil_cpu_s)
    for _ in range(_ATTEMPTS):
        members = [pid, *descendants(pid)]
        times_s = [own_s() if member == os.getpid() else cpu_s(member) for member in members]
        if times_s[0] is None:
            raise SensorError(f"Process {pid} has gone. Read its CPU time before waiting for it.")
        if None not in times_s:
            break
    return sum(time_s for time_s in times_s if time_s is not None)


def _stat(pid: int) -> list[str]:
    """Split /proc/PID/stat from the state on. The name before it may hold spaces and brackets."""
    return (sysfs.text(f"/proc/{pid}/stat") or "").rpartition(")")[2].split()


def _linux_cpu_s(pid: int) -> float | None:
    fields = _stat(pid)
    if not fields:
        return None
    user_s, system_s, *waited_s = (int(ticks) / os.sysconf("SC_CLK_TCK") for ticks in fields[11:15])
    own_s = user_s + system_s
    with suppress(OSError):  # the id of clock_getcpuclockid(3): nanoseconds in place of ticks
        own_s = time.clock_gettime(~pid << 3 | 2)
    return own_s + sum(waited_s)


def _linux_tree(pid: int) -> list[int]:
    if pid == os.getpid() and _childless():
        return []
    children = _listed_children if Path("/proc/thread-self/children").exists() else _scan()
    tree = list(children(pid))
    for member in tree:
        tree.extend(children(member))
    return list(dict.fromkeys(tree))


def _childless() -> bool:
    """Return whether there is no child. This reaps nothing, and spares a walk of /proc."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return True
    except OSError:  # some sandboxes lack these flags
        return False
    return False


def _listed_children(pid: int) -> list[int]:
    children: list[int] = []
    for task in sysfs.entries(Path(f"/proc/{pid}/task")):
        with suppress(OSError):
            children += map(int, (task / "children").read_bytes().split())
    return children


def _scan() -> Callable[[int], Sequence[int]]:
    """Find children by asking every process for its parent, for kernels that do not list them."""
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208 (names are enough)
        if fields := _stat(int(name)):
            children.setdefault(int(fields[1]), []).append(int(name))
    return lambda pid: children.pop(pid, ())


def _psutil_tree(pid: int) -> list[int]:
    import psutil

    try:
        return [child.pid for child in psutil.Process(pid).children(recursive=True)]
    except psutil.Error:
        return []


def _psutil_cpu_s(pid: int) -> float | None:
    import psutil

    try:
        times = psutil.Process(pid).cpu_times()
    except psutil.Error:
        return None
    return float(times.user + times.system + times.children_user + times.children_system)
