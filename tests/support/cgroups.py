"""Cgroups for tests: made-up trees of files, and real groups that hold the tests' own processes."""

import contextlib
import os
import shutil
import subprocess
import sys
import time
import uuid
from pathlib import Path

from tests.support import needs

ID, OTHER_ID = "ab" * 32, "ac" * 32
UID = "0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0"
POD = f"kubepods.slice/kubepods-pod{UID.replace('-', '_')}.slice"
MOUNT = Path("/sys/fs/cgroup")

_LOAD = """
import os, select, time
print(flush=True)
os.read(0, 1)
while not select.select([0], [], [], {rest_s})[0]:
    until_s = time.process_time() + {work_s}
    while time.process_time() < until_s:
        pass
os.read(0, 1)
print(flush=True)
os.read(0, 1)
"""


class MadeUpTree:
    """One hierarchy, in which a group's CPU time counts for those around it too."""

    def __init__(self, top, version=2):
        self.top, self.version, self._cpu_s = top, version, {}
        self.use("")

    def use(self, path, cpu_s=0.0, pids=None):
        parts = Path(path).parts
        for folder in (self.top.joinpath(*parts[:depth]) for depth in range(len(parts) + 1)):
            total_s = cpu_s + (self._cpu_s.get(folder, 0) if folder.exists() else 0)
            self._cpu_s[folder] = total_s
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "cgroup.procs").touch()
            if self.version == 1:
                replace_text(folder / "cpuacct.usage", f"{round(total_s * 1e9)}\n")
            else:
                replace_text(
                    folder / "cpu.stat", f"usage_usec {round(total_s * 1e6)}\nuser_usec 0\n"
                )
        if pids is not None:
            replace_text(folder / "cgroup.procs", "".join(f"{pid}\n" for pid in pids))
            if self.version == 2:
                replace_text(folder / "cgroup.events", f"populated {int(bool(pids))}\nfrozen 0\n")
        return folder

    def remove(self, path):
        """Keep the folder elsewhere, so that the next has another inode, as a cgroup does."""
        shutil.move(self.top / path, self.top.parent / f"removed-{uuid.uuid4().hex}")


def replace_text(file, text):
    file.with_name("new").write_text(text)
    file.with_name("new").replace(file)


def name_in_pod(host, container_id=ID, name="app", pod="web-0", namespace="shop", uid=UID):
    """Leave the link that the kubelet does."""
    link = host / f"var/log/containers/{pod}_{namespace}_{name}-{container_id}.log"
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(f"/var/log/pods/{namespace}_{pod}_{uid}/{name}/0.log")
    return link


def name_in_docker(host, container_id, config):
    file = host / f"var/lib/docker/containers/{container_id}/config.v2.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(config.encode() if isinstance(config, str) else config)


class Load:
    """A process that works for a part of the time, from `start` until `pause`."""

    def __init__(self, work_s, rest_s):
        command = [sys.executable, "-c", _LOAD.format(work_s=work_s, rest_s=rest_s)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, bufsize=0, **pipes)
        self.process.stdout.readline()

    def start(self):
        self.process.stdin.write(b"\n")

    def pause(self):
        self.process.stdin.write(b"\n")
        self.process.stdout.readline()

    def end(self):
        with self.process:
            self.process.kill()


class RealGroups:
    """Groups under one of the test's own, in each hierarchy that it asks for."""

    def __init__(self):
        self.name, self._tops, self._loads = f"wattprint-test-{uuid.uuid4().hex[:8]}", set(), []

    def make(self, mount, path=""):
        """`mount` is a controller of v1, or "unified" for v2 wherever that is."""
        is_pure_v2 = mount == "unified" and (MOUNT / "cgroup.controllers").exists()
        top = MOUNT if is_pure_v2 else MOUNT / mount
        needs.require(os.access(top / "cgroup.procs", os.W_OK), f"needs root, and cgroups at {top}")
        self._tops.add(top / self.name)
        (top / self.name / path).mkdir(parents=True, exist_ok=True)
        return top / self.name / path

    def load(self, *folders, work_s=0.02, rest_s=0.02):
        self._loads.append(load := Load(work_s, rest_s))
        for folder in folders:
            (folder / "cgroup.procs").write_text(str(load.process.pid))
        return load

    def close(self):
        for load in self._loads:
            load.end()
        for top in self._tops:
            for folder, _, _ in os.walk(top, topdown=False):
                wait_until(lambda folder=Path(folder): _removed(folder))


def _removed(folder):
    with contextlib.suppress(OSError):  # it is busy until its last process has left
        folder.rmdir()
    return not folder.exists()


def counted_s(folder):
    """The kernel's own count of a real group's CPU time."""
    if (folder / "cpuacct.usage").exists():
        return int((folder / "cpuacct.usage").read_text()) / 1e9
    return int((folder / "cpu.stat").read_text().split()[1]) / 1e6


def wait_until(condition, timeout_s=120):
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "the condition never held"
        time.sleep(0.02)
    return value
