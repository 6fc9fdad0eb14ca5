"""The real `estimate watch`, on real processes, cgroups and namespaces."""

import json
import os
import signal
import subprocess
import sys
from contextlib import closing, contextmanager

import psutil
import pytest

from tests.support import needs
from tests.support.cgroups import ID, RealGroups, counted_s, wait_until
from tests.support.commands import executable
from tests.support.logged import logged
from tests.support.nvml import Board, stand_in
from tests.support.reports import data
from wattprint_sensors.usage.cpu_time import process_clock_s

pytestmark = [pytest.mark.heavy, pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")]


@pytest.fixture
def groups():
    with closing(RealGroups()) as made:
        yield made


@contextmanager
def watching(*arguments, before=(), env=None):
    """A watch that has begun. After the block, it has ended and has a `result`."""
    command = [*before, executable("estimate"), "watch", "--json", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, env=env, **pipes) as watch:
        try:
            first = watch.stderr.readline()
            assert first.startswith("Watching "), first + watch.stderr.read()
            yield watch
            out, err = watch.communicate(timeout=120)
        finally:
            watch.kill()
    assert watch.returncode == 0, err
    watch.result = json.loads(out)


def work(load, cpu_s):
    until_s = process_clock_s(load.process.pid) + cpu_s
    load.start()
    wait_until(lambda: process_clock_s(load.process.pid) > until_s)
    load.pause()


@pytest.mark.parametrize("mount", ["cpuacct", "unified"])
def test_a_container_gives_the_kernels_count_under_its_own_quota(groups, mount):
    container_id = os.urandom(32).hex()
    path = f"docker-{container_id}.scope"
    folder, limited = groups.make(mount, path), groups.make("cpu", path)
    (limited / "cpu.cfs_quota_us").write_text("50000")
    load = groups.load(groups.make(mount, f"{path}/inner"), limited)
    before_s = counted_s(folder)
    with (
        watching("--container", container_id[:12]) as by_id,
        watching("--pid", load.process.pid) as by_pid,
    ):
        work(load, 0.3)
        by_pid.terminate()
        by_pid.wait(120)
        load.end()
    used_s = counted_s(folder) - before_s
    assert by_id.result["inputs"]["cpu_s"] == pytest.approx(used_s, abs=0.03)
    assert by_pid.result["inputs"]["cpu_s"] == pytest.approx(used_s, abs=0.05)
    assert (by_id.result["quota_cpus"], by_pid.result["quota_cpus"]) == (0.5, 0.5)
    assert by_id.result["quota_group"] == by_pid.result["quota_group"]
    assert data()["energy_j"] == pytest.approx(by_id.result["energy_j"], rel=0.01)


def test_an_empty_group_is_waited_for_and_the_watchers_limits_are_not_its(groups):
    folder, own = groups.make("unified", "later"), groups.make("cpu", "watcher")
    (own / "cpu.cfs_quota_us").write_text("90000")
    confined = ["sh", "-c", f'echo $$ > {own}/cgroup.procs && exec "$@"', "sh"]
    confined += [needs.program("taskset"), "-c", str(min(os.sched_getaffinity(0)))]
    with watching("--cgroup", f"0::/{groups.name}/later", before=confined) as watch:
        assert "waits for one" in watch.stderr.readline()
        load = groups.load(folder)
        with watching("--pid", load.process.pid) as inner:
            work(load, 0.2)
            inner.terminate()
        load.end()
    result = watch.result
    assert data()["energy_j"] == pytest.approx(result["energy_j"]), "the process counts once"
    assert result["inputs"]["cpu_s"] == pytest.approx(counted_s(folder), abs=0.03)
    assert result["share"] == pytest.approx(os.cpu_count() / result["host_cpus"])


def test_a_container_that_tracks_itself_counts_once(groups):
    job = "import sys, wattprint\nwith wattprint.track('own'): print(flush=True); input()\ninput()"
    folder = groups.make("unified", f"libpod-{ID}")
    command = [needs.program("unshare"), "-pf", "--mount-proc", "--kill-child"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*command, sys.executable, "-c", job], **pipes) as container:
        try:
            container.stdout.readline()
            (first,) = psutil.Process(container.pid).children()
            (folder / "cgroup.procs").write_text(str(first.pid))
            with watching("--cgroup", folder) as watch:
                watch.send_signal(signal.SIGINT)
            container.communicate(b"\n\n", timeout=120)
        finally:
            container.kill()
    watched, own = logged()
    assert (watched["node"], watched["pid"]) == (own["node"], 1)
    assert data()["energy_j"] == pytest.approx(own["energy_j"])


def test_only_the_boards_that_the_target_uses_count(groups, tmp_path, home, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    folder = groups.make("unified")
    user, bystander = groups.load(), groups.load()
    boards = [Board(watts=100, pid=user.process.pid), Board(watts=300, pid=os.getpid())]
    env = os.environ | stand_in(tmp_path, boards)
    with (
        watching("--pid", bystander.process.pid, "--duration", 1, env=env) as without,
        watching("--cgroup", folder, env=env) as late,
    ):
        (folder / "cgroup.procs").write_text(str(user.process.pid))
        wait_until(lambda: any('"gpu":{' in text_of(file) for file in home.glob("*.running")))
        late.terminate()
    assert "gpu" not in without.result["domains"]
    assert "no process of the job was seen" in " ".join(without.result["warnings"])
    gpu_j, wall_s = late.result["domains"]["gpu"]["energy_j"], late.result["wall_s"]
    assert 0 < gpu_j < 100 * (wall_s + 0.3)
    assert (len(late.result["gpus"]), "gpu_shared" in late.result["warning_codes"]) == (1, False)


def text_of(file):
    try:
        return file.read_text()
    except FileNotFoundError:
        return ""
