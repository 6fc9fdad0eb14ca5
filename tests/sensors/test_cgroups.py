"""Workloads, their names and their CPU time, in made-up cgroup trees."""

import errno
import os
import sys

import pytest

from tests.support.cgroups import ID, OTHER_ID, POD, UID, MadeUpTree, name_in_docker, name_in_pod
from wattprint_core.errors import InputError
from wattprint_sensors import sysfs
from wattprint_sensors.usage.cgroups import lookup
from wattprint_sensors.usage.cgroups.hierarchy import hierarchies
from wattprint_sensors.usage.cgroups.layouts import Workload
from wattprint_sensors.usage.cgroups.names import WorkloadNames
from wattprint_sensors.usage.cgroups.scan import Scan, scan

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the file names of Linux")
_UID, STATIC_UID = UID.replace("-", "_"), UID.replace("-", "")
BURSTABLE = f"kubepods-burstable-pod{_UID}.slice"
IN_QOS = f"kubepods.slice/kubepods-burstable.slice/{BURSTABLE}"
KIND = f"kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod{_UID}.slice"
USER = "user.slice/user-1000.slice/user@1000.service"
CONTAINER, IN_POD = Workload("container", ID), Workload("container", ID, pod_id=UID)
OF_POD = Workload("pod", UID, pod_id=UID)


def unit(name):
    return Workload("unit", name, name)


def job(number):
    return Workload("slurm_job", number, number, slurm_job=number)


def busy(root, before=None):
    used = scan(hierarchies(root)).used_since(before or Scan({}))
    return {workload: pytest.approx(cpu_s) for workload, cpu_s in used.items() if cpu_s > 1e-9}


LAYOUTS = {
    f"system.slice/docker-{ID}.scope": CONTAINER,
    f"docker/{ID}": CONTAINER,
    f"docker/{ID}/docker/{ID}": CONTAINER,
    f"docker/{OTHER_ID}/docker/{ID}": CONTAINER,
    f"docker/{ID}/system.slice/cron.service": CONTAINER,
    f"{IN_QOS}/cri-containerd-{ID}.scope": IN_POD,
    f"{IN_QOS}/crio-{ID}.scope/container": IN_POD,
    f"{IN_QOS}/crio-conmon-{ID}.scope": OF_POD,
    f"{POD}/docker-{ID}.scope": IN_POD,
    f"kubepods/besteffort/pod{UID}/{ID}": IN_POD,
    f"kubepods/pod{UID}/crio-{ID}": IN_POD,
    f"kubepods/pod{STATIC_UID}/{ID}": IN_POD._replace(pod_id=STATIC_UID),
    f"system.slice/containerd.service/{BURSTABLE}:cri-containerd:{ID}": IN_POD,
    f"system.slice/docker-{OTHER_ID}.scope/{KIND}/cri-containerd-{ID}.scope": IN_POD,
    f"machine.slice/libpod-{ID}.scope/container": CONTAINER,
    f"{USER}/user.slice/libpod-{ID}.scope": CONTAINER,
    f"libpod_parent/libpod-{ID}": CONTAINER,
    f"system.slice/web.service/libpod-payload-{ID}": CONTAINER,
    f"machine.slice/libpod-conmon-{ID}.scope": unit(f"libpod-conmon-{ID}.scope"),
    "system.slice/nginx.service": unit("nginx.service"),
    "system.slice/_cpu.service": unit("cpu.service"),
    "system.slice/system-getty.slice/getty@tty1.service": unit("getty@tty1.service"),
    f"{USER}/app.slice/dbus.service": unit("user@1000.service"),
    "slurm/uid_1000/job_17/step_batch/task_0": job("17"),
    "slurm_cn004/uid_0/job_17/step_0": job("17"),
    "system.slice/slurmstepd.scope/job_17/step_0/user/task_0": job("17"),
    "system.slice/cn004_slurmstepd.scope/job_17/step_0": job("17"),
    "system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0": job("sEKNKTV3WPV500"),
    "system.slice/slurmstepd.scope/system": unit("slurmstepd.scope"),
    f"slurm/uid_0/job_17/step_0/libpod-{ID}": CONTAINER._replace(slurm_job="17"),
    "batch/job_17": None,
    f"docker/{ID[:-1]}": None,
    "kubepods.slice/kubepods-burstable.slice": None,
}


@pytest.mark.parametrize("version", [1, 2])
def test_the_work_in_each_layout_is_one_workloads_alone(tmp_path, version):
    for index, (path, workload) in enumerate(LAYOUTS.items()):
        root = tmp_path / str(index)
        MadeUpTree(root / ("cpu,cpuacct" if version == 1 else ""), version).use(path, 2.5)
        assert busy(root) == ({workload: 2.5} if workload else {}), path


def test_groups_that_start_end_restart_or_are_reset_between_scans(tmp_path):
    tree, gone = MadeUpTree(tmp_path / "root"), f"{POD}/crio-{ID}.scope"
    for path in ("same.service", "again.service", "reset.service", gone):
        tree.use(path, 100)
    before = scan(hierarchies(tree.top))
    tree.use(gone, 4)
    for path in ("again.service", gone):
        tree.remove(path)
    for name, cpu_s in {"same": 1, "again": 102, "reset": -97, "new": 5}.items():
        tree.use(f"{name}.service", cpu_s)
    expected = {"same": 1, "again": 102, "reset": 3, "new": 5}
    expected = {unit(f"{name}.service"): cpu_s for name, cpu_s in expected.items()}
    assert busy(tree.top, before) == {**expected, OF_POD: 4}


def test_a_hybrid_counts_once_what_both_versions_hold(tmp_path):
    old, new = MadeUpTree(tmp_path / "cpuacct", 1), MadeUpTree(tmp_path / "unified")
    for tree in (old, new):
        tree.use(f"system.slice/docker-{ID}.scope", 2)
    new.use("system.slice/cron.service", 1)
    new.use("system.slice/slurmd.service", 0.5)
    expected = {CONTAINER: 2, unit("cron.service"): 1}
    assert busy(tmp_path) == {**expected, unit("slurmd.service"): 0.5}
    old.use("slurm/uid_0/job_17", 8)
    new.use("system.slice/slurmd.service", 8)  # in v2, the job stays in its daemon's group
    assert busy(tmp_path) == {**expected, job("17"): 8}


def test_a_failed_read_is_not_taken_for_a_group_that_has_gone(tmp_path, monkeypatch):
    MadeUpTree(tmp_path).use("a.service", 100)
    tops = hierarchies(tmp_path)

    def fail(path):
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr(sysfs, "read", fail)
    with pytest.raises(OSError, match="Too many"):
        scan(tops)


def test_names_come_from_links_or_folders_and_outlast_them(tmp_path):
    names, second = WorkloadNames(tmp_path), Workload("pod", STATIC_UID, pod_id=STATIC_UID)
    workloads = [IN_POD, OF_POD, second, unit("a.service")]
    assert names.named(workloads) == workloads
    link = name_in_pod(tmp_path, name="side-car")
    (tmp_path / f"var/log/pods/kube-system_etcd-n1_{STATIC_UID}").mkdir(parents=True)
    expected = [
        Workload("container", ID, "side-car", UID, "web-0", "shop"),
        Workload("pod", UID, "web-0", UID, "web-0", "shop"),
        Workload("pod", STATIC_UID, "etcd-n1", STATIC_UID, "etcd-n1", "kube-system"),
        unit("a.service"),
    ]
    assert names.named(workloads) == expected
    link.unlink()
    assert names.named(workloads) == expected
    names.named([])
    assert names.named([IN_POD]) == [IN_POD], "the names of what has ended are not kept"


@pytest.mark.parametrize(
    ("config", "name"),
    [('{"Name": "/db"}', "db"), ('\ufeff{"Name":\r\n"/db"}', "db"), ('{"Name": "\\ud800"}', "?")]
    + [(bad, "") for bad in ('{"Name": "/d', "", "[]", "{}", '{"Name": 1}', b"\xff", "[" * 9999)],
    ids=range(10),
)
def test_dockers_file_gives_a_name_or_none(tmp_path, config, name):
    name_in_docker(tmp_path, ID, config)
    assert WorkloadNames(tmp_path).named([CONTAINER]) == [CONTAINER._replace(name=name)]


def test_names_that_may_not_be_read_are_warned_of(tmp_path, monkeypatch):
    assert WorkloadNames(tmp_path).notices() == []

    def forbid(folder):
        raise PermissionError if "docker" in str(folder) else FileNotFoundError

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", forbid)
        (notice,) = WorkloadNames(tmp_path).notices()
    assert (notice.code, "var/lib/docker" in notice.text) == ("names_unreadable", True)


@pytest.fixture
def hybrid(tmp_path):
    root = (tmp_path / "cgroup").resolve()
    old, new = MadeUpTree(root / "cpuacct", 1), MadeUpTree(root / "unified")
    for tree in (old, new):
        tree.use("a/b c")
        tree.use(f"{POD}/crio-{ID}.scope")
    for path in (f"docker/{OTHER_ID}", "system.slice/dbus.service"):
        new.use(path)
    for user in ("1", "2"):
        for name in ("dbus", "pipewire", f"own{user}"):
            new.use(f"user.slice/user@{user}.service/{name}.service")
    (root / "memory/a/b c").mkdir(parents=True)
    for path in ("", "a", "a/b c"):
        (root / "memory" / path / "cgroup.procs").touch()
    name_in_pod(tmp_path)
    name_in_docker(tmp_path, OTHER_ID, '{"Name": "/abab"}')
    return root


def test_a_path_may_be_spelled_in_any_way(hybrid, tmp_path):
    both = ("/a/b c", "a/b c/", "0::/a/b c\n", "4:cpu,cpuacct:/a//b c", f"{hybrid}/a/b c")
    spellings = dict.fromkeys((*both, f"{hybrid}/memory/a/b c"), (1, 2))
    spellings |= {f"{hybrid}/cpuacct/a/b c/": (1,), f"{hybrid}/unified/a/b c": (2,)}
    for given, versions in spellings.items():
        name, groups = lookup.by_path(given, hybrid)
        assert (name, tuple(group.version for group in groups)) == ("/a/b c", versions), given
    assert lookup.by_path("/", hybrid).name == "/"
    assert lookup.by_path(f"{hybrid}/unified/a", tmp_path / "elsewhere").name == "/a"
    for given in ("", "/a/none", "/../unified/a", str(tmp_path), "a/cgroup.procs", "x" * 5000):
        with pytest.raises(InputError, match="cgroup is "):
            lookup.by_path(given, hybrid)
    with pytest.raises(InputError, match=r"No cgroups .* are mounted at"):
        lookup.by_path("/a", tmp_path)


def test_a_unit_is_the_systems_own_or_else_the_only_one(hybrid):
    for given, path in {
        "dbus": "system.slice/dbus.service",
        "dbus.service": "system.slice/dbus.service",
        "user.slice": "user.slice",
        "own2": "user.slice/user@2.service/own2.service",
    }.items():
        assert [group.path for group in lookup.by_unit(given, hybrid).groups] == [path]
    with pytest.raises(InputError, match=r"(?s)fits 2 units.*user@1.*user@2"):
        lookup.by_unit("pipewire", hybrid)
    with pytest.raises(InputError, match=r"No running unit named dbu\.service"):
        lookup.by_unit("dbu", hybrid)


def test_a_container_is_found_by_its_id_its_name_or_a_prefix(hybrid, tmp_path):
    for given in (ID, "ABA", "app", "web-0/app", "shop/web-0/app", f"cri-o://{ID}"):
        name, groups = lookup.by_container(given, hybrid, tmp_path)
        assert (name, len(groups)) == ("shop/web-0/app", 2), given
    (group,) = lookup.by_container("abab", hybrid, tmp_path).groups  # a name comes before a prefix
    assert group.path == f"docker/{OTHER_ID}"
    with pytest.raises(InputError, match=r"(?s)fits 2 containers.*web-0/app.*acacacacacac abab"):
        lookup.by_container("a", hybrid, tmp_path)
    for given in ("", "ad"):
        with pytest.raises(InputError, match="No running container"):
            lookup.by_container(given, hybrid, tmp_path)
