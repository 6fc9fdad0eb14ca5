"""Where a process stands, so that a report can tell which windows counted the same work."""

import hashlib
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path


@cache
def host_digest() -> str:
    """The same for every process until the machine restarts, and no clue to its name."""
    try:
        return digest(Path("/proc/sys/kernel/random/boot_id").read_text(encoding="ascii"))
    except OSError:
        import platform

        return digest(platform.node())


@cache
def lineage(pid: int) -> tuple[str, tuple[int, ...]]:
    """This process's node, within which process ids are unique, and its ancestors' ids."""
    ancestors: list[int] = []
    namespace = ""
    if sys.platform == "linux":
        with suppress(OSError, ValueError, IndexError):
            namespace = str(Path("/proc/self/ns/pid").readlink())
            pid = os.getppid()
            while pid and pid not in ancestors:
                ancestors.append(pid)
                pid = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])
    else:
        import psutil

        with suppress(psutil.Error):
            ancestors = [parent.pid for parent in psutil.Process().parents()]
    return digest(host_digest() + namespace), tuple(ancestors)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
