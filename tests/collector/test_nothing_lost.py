"""Interruptions, full disks, and workloads that crash or hang."""

import json
import os
import resource
import signal
import subprocess
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from tests.collector.calibrations import NAP, QUICK, is_alive, schedule, wait_until
from tests.support.commands import cli, executable
from wattprint_collector.meters import open_meters
from wattprint_collector.plan.prepare import check_can_resume
from wattprint_collector.plan.schedule import JournalEntry
from wattprint_collector.run.journal import CalibrationJournal
from wattprint_collector.run.measure import RunMeasurer
from wattprint_collector.run.worker_pool import WorkloadError
from wattprint_collector.workloads.catalogue import IDLE_VARIANT
from wattprint_collector.workloads.variant import Variant, WorkloadTask
from wattprint_core.errors import InputError, SensorError
from wattprint_core.formats.bundle import Sensors
from wattprint_core.formats.envelope import read_bundle
from wattprint_core.machine import Machine
from wattprint_sensors import sysfs
from wattprint_sensors.identity import this_machine
from wattprint_sensors.meters import channels

# A daemon: in a session of its own, and with a parent that has gone.
DAEMON = "(setsid sh -c 'echo $$ >> pids; exec sleep 600' &); sleep 0.1"
COMMAND = (executable("collector"), "calibrate", *QUICK, "--out", "b")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def daemons():
    return [int(pid) for pid in Path("pids").read_text().split()] if Path("pids").exists() else []


def journalled():
    *lines, _ = Path("b.journal").read_text().split("\n")
    return [json.loads(line)["run"] for line in lines[1:]]


def assert_resumes():
    kept = journalled()
    assert kept
    assert "--resume" in cli("collector", "calibrate", "--out", "b").err
    cli("collector", "calibrate", "--resume", "--json").json()
    runs = read_bundle(Path("b")).bundle.runs
    assert [run.energy_j for run in runs[: len(kept)]] == [run["energy_j"] for run in kept]
    assert sorted(Counter(run.workload for run in runs).values()) == [3, 3]
    assert not Path("b.journal").exists()


@pytest.mark.parametrize(
    "stop", [pytest.param(signal.SIGINT, marks=pytest.mark.heavy), signal.SIGKILL]
)
def test_a_killed_calibration_leaves_no_process_and_goes_on(meter, stop):
    line = f"w=test -e go && exec sleep 0.1; {DAEMON}; sleep 600"
    with subprocess.Popen(
        [*COMMAND, "--only", "w", "--workload", line],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            wait_until(daemons)
            assert "Another calibration" in cli("collector", "calibrate", "--resume").err
            family = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
        finally:
            process.send_signal(stop)
        said = process.communicate()[1]
    if stop == signal.SIGINT:
        assert process.returncode == 130
        assert said.endswith("collector calibrate --resume --out b\n")
    wait_until(lambda: not any(map(is_alive, family + daemons())))
    Path("go").touch()
    assert_resumes()


@pytest.mark.heavy
def test_a_full_disk_loses_no_finished_run(meter):
    cli("collector", "key")
    room = 2000 + len(str(Path.cwd()))
    done = subprocess.run(
        [*COMMAND, *NAP, "--counters", "none"],
        capture_output=True,
        text=True,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert done.returncode == 2
    assert "Cannot write b.journal" in done.stderr
    assert "--resume --out b" in done.stderr
    assert_resumes()


@pytest.mark.heavy
def test_workloads_that_crash_or_hang_are_skipped_and_leave_no_process(meter):
    options = ("--only", "good", "--workload", f"good={DAEMON}", "--timeout", "5", "--out", "b")
    options += ("--workload", f"crash={DAEMON}; echo no GPU >&2; exit 7")
    options += ("--workload", f"hang=trap '' TERM; {DAEMON}; sleep 600")
    done = cli("collector", "calibrate", *QUICK, *options, "--json")
    assert done.json()["failed"] == {"crash": "crashed", "hang": "hung"}
    assert "crash exited with status 7.\n  no GPU" in done.err
    assert "hang did not finish in 5 s" in done.err
    assert {run.workload for run in read_bundle(Path("b")).bundle.runs} == {"idle", "good"}
    assert daemons()
    assert not any(map(is_alive, daemons()))


@pytest.mark.heavy
def test_idle_runs_alone_make_no_bundle(meter):
    options = ("--only", "w", "--workload", "w=no-such-program", "--out", "b")
    done = cli("collector", "calibrate", *QUICK, *options)
    assert done.status == 2
    assert "no-such-program" in done.err
    assert not list(Path().glob("b*"))


@pytest.mark.parametrize(
    ("factory", "message"),
    [("os:abort", "killed by signal 6"), ("absent:step", "raised ModuleNotFoundError")],
)
def test_a_worker_that_dies_is_named_with_the_cause(factory, message):
    measurer = RunMeasurer(schedule().settings, None, sorted(os.sched_getaffinity(0)))
    before = psutil.Process().children()
    with pytest.raises(WorkloadError, match=message):
        measurer.measure(Variant("w", "w", (WorkloadTask("w", factory),), processes=2), (), {})
    assert psutil.Process().children() == before


def test_a_meter_that_freezes_midway_gives_no_zero():
    class Frozen:
        name, poll_s = "powercap", 1.0

        def read_j(self):
            return {"package": 5.0}

    with pytest.raises(SensorError, match="stood still"):
        RunMeasurer(schedule(run_s=0.1).settings, Frozen(), []).measure(IDLE_VARIANT, (), {})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"machine": Machine("pi", "Cortex-A72")}, "another machine"),
        ({"sysfs_replaced": False}, "not the one that the journal began with"),
    ],
)
def test_a_journal_goes_on_only_with_its_own_machine_and_meter(meter, changes, message):
    sensors = Sensors("powercap", covers={"package": ""})
    same = {"machine": this_machine(), "sensors": sensors, "sysfs_replaced": True}
    journal = CalibrationJournal(Path("b.journal"))
    journal.start(schedule(**{**same, **changes}).settings)
    journal.close()
    assert message in cli("collector", "calibrate", "--resume").err


@pytest.mark.parametrize("was_marked", [False, True])
def test_a_real_sysfs_elsewhere_is_not_marked_and_takes_any_journal(meter, monkeypatch, was_marked):
    monkeypatch.setattr(sysfs, "is_real", lambda _: True)
    monkeypatch.setattr(channels, "RAPL_PATIENCE_S", 5)
    sensors = Sensors("powercap", covers={"package": ""})
    began = schedule(machine=this_machine(), sensors=sensors, sysfs_replaced=was_marked)
    with ExitStack() as stack:
        meters = open_meters("powercap", stack, one_gpu=False)
        assert not meters.whole.may_be_simulated
        check_can_resume(began.settings, meters)


def test_a_journal_cut_anywhere_keeps_its_whole_lines_and_takes_more():
    settings, path = schedule().settings, Path("j")
    entries = [JournalEntry("w", f"w x{count}", 1.5) for count in (1, 2)]
    journal = CalibrationJournal(path)
    journal.start(settings)
    for entry in entries:
        journal.append(entry)
    assert path.stat().st_mode & 0o777 == 0o600
    whole = path.read_bytes()
    for size in range(whole.index(b"\n") + 1, len(whole), 17):
        path.write_bytes(whole[:size])
        kept = entries[: whole[:size].count(b"\n") - 1]
        assert journal.read() == (settings, kept)
        journal.append(entries[0])
        assert journal.read() == (settings, [*kept, entries[0]])
    journal.close()


@pytest.mark.parametrize(
    "text", ["my diary", "{broken}\n", '{"format": "wattprint-journal", "format_version": "2.0"}\n']
)
def test_what_is_not_a_journal_is_refused_untouched(text):
    Path("j").write_text(text)
    journal = CalibrationJournal(Path("j"))
    with pytest.raises(InputError, match="as a journal"):
        journal.read()
    journal.close()
    assert Path("j").read_text() == text
