"""`estimate watch`, on real processes and made-up cgroups."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest

from tests.support import trackers
from tests.support.cgroups import ID, MadeUpTree, name_in_docker, wait_until
from tests.support.commands import cli, executable
from tests.support.logged import endings, logged
from tests.support.reports import data
from wattprint.runlog.overlap import JITTER_S
from wattprint.runlog.writer import default_path
from wattprint.tracking import watch
from wattprint.tracking.options import WindowOptions
from wattprint.tracking.sampler import SAMPLER
from wattprint.tracking.track_source import track_source
from wattprint_sensors.usage import cpu_limits
from wattprint_sensors.usage.cgroups.lookup import by_path
from wattprint_sensors.usage.cpu_time import process_clock_s, tree_cpu_s
from wattprint_sensors.usage.source import open_source

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
PUPPET = """
import ctypes, os, signal, sys, time

def burn(cpu_s):
    until_s = time.process_time() + cpu_s
    while time.process_time() < until_s:
        pass

def child(cpu_s, then_wait=True):
    done, tell = os.pipe()
    if not (pid := os.fork()):
        burn(cpu_s)
        os.write(tell, b".")
        time.sleep(120 if then_wait else 0)
        os._exit(0)
    os.read(done, 1)
    return pid

def orphan(cpu_s):
    read, tell = os.pipe()
    if not (parent := os.fork()):
        os.write(tell, b"%d" % child(cpu_s))
        time.sleep(120)
    return parent, int(os.read(read, 20))

def family(cpu_s):
    # A child waits for a grandchild, which has a worker.
    read, tell = os.pipe()
    if not os.fork():
        parent, worker = orphan(cpu_s)
        os.write(tell, b"%d %d" % (parent, worker))
        os.wait()
        time.sleep(120)
    return tuple(map(int, os.read(read, 40).split()))

for line in sys.stdin:
    print(repr(eval(line)), flush=True)
"""


@contextmanager
def puppet():
    """A process that evaluates what it is told."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-Sc", PUPPET], text=True, **pipes) as process:

        def tell(line):
            print(line, file=process.stdin, flush=True)
            return eval(process.stdout.readline() or "None")

        process.tell = tell
        try:
            tell("0")
            yield process
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def job():
    with puppet() as process:
        yield process


@pytest.fixture
def meanwhile(monkeypatch):
    """Do one of these things in each of the watch's pauses. None may be left over."""
    actions = []

    class Clock:
        monotonic, thread_time = watch.time.monotonic, watch.time.thread_time
        # Guarded, so that the sampler's thread reads no half-written tree.
        sleep = staticmethod(lambda seconds: SAMPLER.guarded(actions.pop(0)))

    monkeypatch.setattr(watch, "time", Clock)
    yield lambda *more: actions.extend(more)
    assert actions == []


def end(process, last_words="0"):
    """Let it end, and leave it a zombie."""
    print(f"{last_words}, os._exit(0)", file=process.stdin, flush=True)
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)


def test_a_process_counts_from_the_start_of_the_watch_to_its_end(job, meanwhile, own_profile):
    job.tell("burn(0.1)")
    before_s = process_clock_s(job.pid)
    meanwhile(lambda: end(job, "burn(0.1)"))
    output = own_profile.with_name("result.json")
    line = f"watch --pid {job.pid} --json --tag team=nlp --intensity 360 -o {output}"
    result = cli("estimate", *line.split()).json()
    assert result["inputs"]["cpu_s"] == pytest.approx(process_clock_s(job.pid) - before_s, abs=0.01)
    assert result["dynamic_j"] == pytest.approx(12 * result["inputs"]["cpu_s"])
    assert result["co2e_g"] == pytest.approx(result["energy_j"] * 1e-4)
    (entry,) = logged()
    assert (entry["origin"], entry["status"], entry["pid"]) == ("watched", "completed", job.pid)
    assert (entry["label"], entry["tags"]) == (psutil.Process(job.pid).name(), {"team": "nlp"})
    assert (entry["id"] in output.read_text(), entry["counting"]) == (True, None)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_only_the_watch(job, meanwhile, number):
    handler = signal.getsignal(number)
    meanwhile(lambda: signal.raise_signal(number))
    done = cli("estimate", "watch", "--pid", job.pid, "--quiet", "--label", "db")
    assert (done.status, done.out.count("\n"), done.err) == (0, 1, "")
    assert endings() == [("db", "completed")]
    assert (job.tell("1"), signal.getsignal(number)) == (1, handler)


def test_a_duration_ends_the_watch(job):
    line = f"watch --pid {job.pid} --duration 100ms --json --no-log"
    assert cli("estimate", *line.split()).json()["wall_s"] >= 0.1
    assert not default_path().exists()


@pytest.mark.heavy
def test_the_result_goes_to_the_sinks_that_are_set(job, tmp_path):
    code = (
        "import pathlib, wattprint\nclass Id(wattprint.Sink):\n"
        "    def finish(self, result): pathlib.Path(self.argument).write_text(result.id)"
    )
    site = trackers.install_sinks(tmp_path / "site", code, id="Id")
    env = os.environ | {"PYTHONPATH": str(site), "WATTPRINT_REPORT_TO": f"id:{tmp_path}/sent"}
    command = [executable("estimate"), "watch", "--pid", str(job.pid), "--duration", "1ms"]
    subprocess.run(command, env=env, capture_output=True, check=True)
    assert (tmp_path / "sent").read_text() == logged()[0]["id"]


def test_a_watch_within_its_own_target_says_so(tmp_path):
    tree = MadeUpTree(tmp_path / "cgroup")
    for pid in (os.getpid(), os.getppid()):
        folder = tree.use("a", pids=[pid])
        done = cli("estimate", "watch", "--cgroup", folder, "--duration", "1ms")
        assert (done.status, "runs in it too" in done.err) == (0, pid == os.getpid())


def test_readings_come_often_at_first_and_then_keep_to_their_budget():
    periods_s = [watch.period_s(age_s, cost_s=0.001) for age_s in (0, 5, 3600)]
    assert periods_s == pytest.approx([0.02, 0.05, 0.1])
    assert [watch.period_s(age_s, cost_s=0.05) for age_s in (0, 3600)] == [0.5, 1]


def test_each_descendant_counts_once_however_it_ends(job):
    old = job.tell("child(0.1)")
    source = open_source("pid", job.pid)
    start_s, own_s = source.cpu_s(True), process_clock_s(job.pid)

    def counted(children_s):
        expected_s = children_s + process_clock_s(job.pid) - own_s
        # The time of a child that was waited for is in ticks.
        return source.cpu_s(True) - start_s == pytest.approx(expected_s, abs=0.03)

    def waited(pid):
        usage = job.tell(f"os.wait4({pid}, 0)[2][:2]")
        return sum(usage)

    children_s = waited(job.tell("child(0.1, then_wait=False)"))  # it was never seen
    assert counted(children_s)
    children_s -= process_clock_s(old)
    os.kill(old, signal.SIGKILL)
    children_s += waited(old)
    assert counted(children_s)
    parent, orphan = job.tell("orphan(0.1)")
    assert counted(children_s + process_clock_s(parent) + process_clock_s(orphan))
    os.kill(parent, signal.SIGKILL)
    children_s += waited(parent) + process_clock_s(orphan)
    assert (counted(children_s), orphan in source.pids()) == (True, True)
    os.kill(orphan, signal.SIGKILL)
    assert source.notices() == ()
    job.tell("bool(signal.signal(signal.SIGCHLD, signal.SIG_IGN))")
    ignored = job.tell("child(0.1)")
    children_s += process_clock_s(ignored)
    assert source.cpu_s(True) - start_s > children_s - 0.03
    last_s = source.cpu_s(True)
    os.kill(ignored, signal.SIGKILL)
    wait_until(lambda: not psutil.pid_exists(ignored))
    job.tell("burn(0.1)")
    assert source.cpu_s(True) - last_s > 0.099
    assert "ignores SIGCHLD" in source.notices()[0].text


def test_an_orphan_that_an_ancestor_adopts_and_waits_for_counts_once(job):
    assert job.tell("ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)") == 0  # PR_SET_CHILD_SUBREAPER
    parent, worker = job.tell("family(0.2)")
    source = open_source("pid", job.pid)
    start_s = source.cpu_s(True)
    os.kill(parent, signal.SIGKILL)
    wait_until(lambda: not psutil.pid_exists(parent))
    os.kill(worker, signal.SIGKILL)
    job.tell(f"os.waitpid({worker}, 0)")
    counted_s = source.cpu_s(True)
    assert counted_s == pytest.approx(max(tree_cpu_s(job.pid), start_s), abs=0.05)


def test_the_last_reading_and_limits_stand_once_a_process_has_gone(job):
    cpu = min(os.sched_getaffinity(0))
    os.sched_setaffinity(job.pid, {cpu})
    source = open_source("pid", job.pid)
    child = job.tell("child(0.05)")
    last_s = source.cpu_s(True)
    end(job)
    job.wait()
    try:
        assert (source.has_ended(), source.cpu_s(True)) == (True, pytest.approx(last_s, abs=0.02))
    finally:
        os.kill(child, signal.SIGKILL)
    assert set(source.cpu_ids()) == {cpu}
    assert "ended before some of its descendants" in source.notices()[0].text


def test_another_process_with_the_same_id_is_not_taken_for_it(job, monkeypatch):
    source = open_source("pid", job.pid)
    last_s = source.cpu_s(True)
    job.tell("burn(0.05)")
    real = psutil._psplatform.Process.create_time
    later = lambda self, *more, **named: real(self, *more, **named) + 5  # noqa: E731
    monkeypatch.setattr(psutil._psplatform.Process, "create_time", later)
    assert (source.has_ended(), source.cpu_s(True)) == (True, last_s)


def test_a_process_outside_the_watchers_container_has_not_the_watchers_quota(tmp_path):
    MadeUpTree(tmp_path / "cgroup").use("").joinpath("cpu.max").write_text("50000 100000")
    for name, text in {
        "self/mountinfo": "30 25 0:26 / /cgroup rw - cgroup2 cgroup2 rw",
        "self/cgroup": "0::/",
        "7/cgroup": "0::/",
        "8/cgroup": "0::/../other",
    }.items():
        (tmp_path / "proc" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "proc" / name).write_text(text)
    assert cpu_limits.cgroup_quota(tmp_path, 7).cpus == 0.5
    assert cpu_limits.cgroup_quota(tmp_path, 8) is None


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("ending", ["emptied", "removed", "made again"])
def test_a_cgroup_is_followed_until_it_ends(tmp_path, meanwhile, version, ending):
    root, path = tmp_path / "sys/fs/cgroup", f"system.slice/docker-{ID}.scope"
    tree = MadeUpTree(root / "cpuacct" if version == 1 else root, version)
    folder = tree.use(path, 500, pids=[])
    if version == 2:
        (folder.parent / "cpu.max").write_text("25000 100000\n")
    else:
        (root / "cpu" / path).mkdir(parents=True)
        (root / "cpu" / path / "cpu.cfs_quota_us").write_text("25000\n")
        (root / "cpu" / path / "cpu.cfs_period_us").write_text("100000\n")
    name_in_docker(tmp_path, ID, '{"Name": "/db"}')
    ways = {
        "emptied": lambda: tree.use(path, pids=[]),
        "removed": lambda: tree.remove(path),
        "made again": lambda: (tree.remove(path), tree.use(path, 900, pids=[1])),
    }
    meanwhile(lambda: None, lambda: tree.use(path, 2**-9, pids=[1]), ways[ending])
    done = cli("estimate", "watch", "--container", "abab", "--host-root", tmp_path, "--json")
    result = done.json()
    assert result["inputs"]["cpu_s"] == pytest.approx(2**-9, abs=1e-6)
    assert (result["label"], result["status"], result["quota_cpus"]) == ("db", "completed", 0.25)
    assert result["share"] == pytest.approx(0.25 / result["host_cpus"])
    assert "waits for one" in done.err


def test_work_that_comes_and_goes_between_readings_ends_the_watch(tmp_path, meanwhile):
    MadeUpTree(tmp_path / "cpuacct", 1).use("a.service", 7)  # as a hybrid's other half
    tree = MadeUpTree(tmp_path / "unified")
    tree.use("a.service", pids=[]).joinpath("cpuset.cpus.effective").write_text("0\n")
    source = open_source("cgroup", by_path(str(tree.top / "a.service"), tmp_path))
    both = open_source("cgroup", by_path("/a.service", tmp_path))
    meanwhile(lambda: tree.use("a.service", 0.5), lambda: None)
    watch.wait_for_end(source, None, lambda: False)
    assert (source.cpu_s(True), source.allowed_cpus(), source.has_ended()) == (0.5, 1, True)
    assert both.cpu_s(True) == 0.5


def test_a_report_counts_once_what_overlapping_watches_hold(tmp_path, job):
    tree, options = MadeUpTree(tmp_path / "cgroup"), WindowOptions(log=default_path())
    child = job.tell("child(0)")
    for path, pids in {"a/job": [job.pid, child], "a/empty": [], "b": []}.items():
        tree.use(path, pids=pids)
    with puppet() as other:
        tree.use("a/other", pids=[other.pid])

        def reported(outer, inner):
            """Give the part of the inner result that a report finds in the outer."""
            default_path().unlink(missing_ok=True)
            first, second = (
                open_source("cgroup", by_path(each, tree.top))
                if isinstance(each, str)
                else each and open_source("pid", each)
                for each in (outer, inner)
            )
            with track_source(first, options):
                time.sleep(3 * JITTER_S)
                with track_source(second, options) as within:
                    pass
                time.sleep(3 * JITTER_S)
            return data()["counted_elsewhere_j"] / within.final.energy_j

        nested = [(job.pid, job.pid), (job.pid, child), (None, job.pid), ("/a/job", child)]
        nested += [("/a", "/a/job"), ("/a", "/a/empty"), ("/b", "/b"), (job.pid, "/a/job")]
        for pair in nested:
            assert reported(*pair) == pytest.approx(1, abs=0.01), pair
        for pair in [(job.pid, other.pid), ("/b", "/a/empty"), ("/a/job", "/a/other")]:
            assert reported(*pair) == 0, pair


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "Give one of --pid, --cgroup, --unit and --container"),
        ("--pid 1 --unit cron", "Start a watch for each"),
        ("--pid 1 --pid 2", "Start a watch for each"),
        ("--pid 99999999999999999999", "No such process"),
        ("--pid {self}", "That is the watch itself"),
        ("--pid {zombie}", "has ended already"),
        ("--pid 1 --duration 0", "--duration is '0'"),
        ("--pid 1 --report-to nowhere", "--report-to names 'nowhere'"),
        ("--pid 1 -o {root}", "Choose another --output"),
        ("--unit cron --cgroup-root {root}", "--unit is 'cron'. No running unit"),
    ],
)
def test_a_bad_target_is_refused_and_nothing_is_logged(tmp_path, job, line, message):
    end(job)
    line = line.format(self=os.getpid(), zombie=job.pid, root=MadeUpTree(tmp_path / "c").top)
    done = cli("estimate", "watch", *line.split())
    assert (done.status, message in done.err) == (2, True), done.err
    assert not default_path().exists()
