import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest

from tests.support.work import burn
from wattprint_core.errors import SensorError
from wattprint_sensors.usage import cpu_time
from wattprint_sensors.usage.cpu_time import ProcessTimes

# Burns 0.2 s, waits for one child that does the same, and keeps another running.
BURN = "import sys, time\nwhile time.process_time() < 0.2: pass\n"
WAIT = "print(flush=True); sys.stdin.read()\n"
FAMILY = (
    f"import subprocess\n{BURN}"
    f"subprocess.run([sys.executable, '-Sc', {BURN!r}])\n"
    f"subprocess.run([sys.executable, '-Sc', {BURN + WAIT!r}])\n"
)


@contextmanager
def running(command):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process


def test_own_time_resolves_less_than_a_tick():
    start_s = cpu_time.own_cpu_s()
    burn(0.002)
    assert cpu_time.own_cpu_s() - start_s >= 0.002


def test_own_time_and_the_machines_take_in_threads_and_children():
    own_s, machine_s = cpu_time.own_cpu_s(), cpu_time.machine_busy_s()
    started_s = time.monotonic()
    thread = threading.Thread(target=burn, args=(0.2,))
    thread.start()
    subprocess.run([sys.executable, "-Sc", BURN], check=True)
    thread.join()
    assert 0.4 <= cpu_time.own_cpu_s() - own_s < 0.58
    most_s = (time.monotonic() - started_s + 0.1) * os.cpu_count()
    assert 0.2 < cpu_time.machine_busy_s() - machine_s < most_s


@pytest.mark.parametrize("linux", [True, False], ids=["proc", "psutil"])
def test_a_tree_holds_its_running_and_its_finished_members(monkeypatch, linux):
    monkeypatch.setattr(cpu_time, "_LINUX", linux and sys.platform == "linux")
    before_s = cpu_time.tree_cpu_s(os.getpid()) - time.process_time()
    with running([sys.executable, "-Sc", FAMILY]) as family:
        assert 0.5 < cpu_time.tree_cpu_s(family.pid) < 0.78
        assert 0.5 < cpu_time.tree_cpu_s(os.getpid()) - time.process_time() - before_s < 0.78
    assert 0.5 < cpu_time.tree_cpu_s(os.getpid()) - time.process_time() - before_s < 0.78
    with pytest.raises(SensorError, match="has gone"):
        cpu_time.tree_cpu_s(family.pid)


def test_a_process_may_have_any_name(tmp_path):
    odd = tmp_path / "a) 9 9 (b"
    odd.symlink_to(shutil.which("sh"))
    with running([odd, "-c", '"$0" -Sc "$1"; true', sys.executable, BURN + WAIT]) as shell:
        assert 0.15 < cpu_time.tree_cpu_s(shell.pid) < 0.38


def test_looking_for_children_does_not_take_their_exit_status():
    child = subprocess.Popen([sys.executable, "-Sc", BURN + "sys.exit(7)"])
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    assert cpu_time.tree_cpu_s(os.getpid()) - cpu_time.own_cpu_s() > 0.15
    assert child.wait() == 7


def test_a_child_waited_for_in_mid_count_is_not_lost(monkeypatch):
    trees, times_s = iter([[2], []]), iter([ProcessTimes(1, 0), None, ProcessTimes(1, 5)])
    monkeypatch.setattr(cpu_time, "_LINUX", True)
    monkeypatch.setattr(cpu_time, "_linux_tree", lambda pid: next(trees))
    monkeypatch.setattr(cpu_time, "_linux_times", lambda pid: next(times_s))
    monkeypatch.setattr(os, "getpid", lambda: 3)
    assert cpu_time.tree_cpu_s(1) == 6


def test_busy_time_leaves_out_idle_waiting_and_stolen_time(monkeypatch):
    stat = "cpu  100 200 400 9000 9000 800 1600 9000 50 50\ncpu0 1 1 1 1 1 1 1 1 1 1"
    monkeypatch.setattr(cpu_time, "_LINUX", True)
    monkeypatch.setattr(cpu_time.sysfs, "read", lambda path: stat)
    assert cpu_time.machine_busy_s() == 3100 / os.sysconf("SC_CLK_TCK")
