"""When checkpoints are written, and when a report takes one for a job that has been killed."""

import json
import os
import time

import pytest

from tests.support.logged import result
from wattprint.runlog import checkpoints, writer
from wattprint.tracking import save_schedule
from wattprint.tracking.save_schedule import SaveSchedule
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_sensors.usage.process_identity import this_process, uptime_s


def read_back(tmp_path, next_s, age_s, **changes):
    """Write the checkpoint of a 10 s run, `age_s` ago, and return it as a report sees it."""
    now_s, up_s = time.time() - age_s, uptime_s() - age_s
    times = {"started_unix_s": now_s - 10, "ended_unix_s": now_s, "uptime_s": (up_s - 10, up_s)}
    writer.checkpoint(result(status="running", **times), tmp_path / "runs.jsonl", next_s)
    (path,) = tmp_path.glob("*.running")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    (read,) = checkpoints.read_unfinished(tmp_path / "runs.jsonl", TrackedResult, pytest.fail)
    return read


@pytest.mark.parametrize(
    ("next_s", "age_s", "status"),
    [(2, 100, "running"), (2, 130, "terminated"), (60, 130, "running"), (None, 1e6, "running")],
)
def test_a_job_elsewhere_has_ended_once_its_checkpoint_is_overdue(tmp_path, next_s, age_s, status):
    assert read_back(tmp_path, next_s, age_s).status == status


@pytest.mark.parametrize(
    ("age_s", "changes", "status"),
    [
        (0, {}, "running"),
        (0, {"ended_unix_s": 1e9}, "running"),
        (1e6, {}, "terminated"),
        (0, {"writer_pid": 2**22 + 1}, "terminated"),
        (0, {"writer_pid": 10**30}, "terminated"),
    ],
    ids=["alive", "clock-was-set", "id-was-reused", "gone", "absurd"],
)
def test_a_job_here_has_ended_once_its_process_has(tmp_path, age_s, changes, status):
    here = this_process(os.getpid()).node
    assert read_back(tmp_path, 2, age_s, node=here, **changes).status == status


def test_the_upper_bound_of_a_killed_job_reaches_its_next_checkpoint(tmp_path):
    read = read_back(tmp_path, 2, 1000)
    assert read.joules == read.domains["package"].joules == (100, 50, 240)


def test_a_killed_job_loses_a_fifth_at_most_and_a_long_one_a_hundredth():
    ages_s = (0, 5, 60, 1000, 1e6)
    assert [save_schedule.period_s(age_s) for age_s in ages_s] == [0.2, 1, 3, 10, 60]


def test_costly_saves_are_spaced_out_and_say_so(monkeypatch):
    now_s = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now_s[0])
    schedule = SaveSchedule()
    schedule.add("window")
    now_s[0] = 0.2
    assert schedule.take_due() == [("window", 0.2)]
    schedule.note_cost(0.05)
    now_s[0] = 0.5
    assert schedule.take_due() == [("window", 5)]
    assert schedule.next_due_s() == 5.5


def test_each_of_many_windows_is_saved_again_when_it_was_told(monkeypatch):
    now_s = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now_s[0])
    schedule = SaveSchedule()
    for window in range(1000):
        now_s[0] = window / 1000
        schedule.add(window)
    saves = schedule.take_due()
    schedule.note_cost(0.001)
    assert saves == [(window, 50) for window in range(1000)]
    assert schedule.next_due_s() == now_s[0] + 50
