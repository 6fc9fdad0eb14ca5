import multiprocessing
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.support.logged import logged, result, write_log
from tests.support.notices import codes
from wattprint.runlog import writer
from wattprint_core.formats import jsonl
from wattprint_core.formats.run_log import read_checkpoints, read_log
from wattprint_core.formats.tracked_result import Step, TrackedResult

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and flock")
WRITERS, LINES = 50, 8
STEPS = tuple(Step(2.0, 1.0, 4.0, f"epoch {n}", 1, 1.0) for n in range(150))
"""They make a line longer than a page, and than what a pipe writes atomically."""


def test_a_line_is_the_result_as_json_prints_it(tmp_path):
    one = result("naïve\n\u2028\udcff", steps=STEPS[:2], shared_j={"x": 1.0})
    log = write_log(tmp_path / "new" / "folder" / "runs.jsonl", one)
    assert logged(log) == [one.to_dict()]


def write_many(log, number, barrier):
    barrier.wait()
    for line in range(LINES):
        writer.append(result(f"{number}/{line}", steps=STEPS), log)


def assert_all_written(log):
    expected = {f"{number}/{line}" for number in range(WRITERS) for line in range(LINES)}
    assert sorted(line["label"] for line in logged(log)) == sorted(expected)


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fifty_processes_lose_no_line(tmp_path):
    log, context = tmp_path / "runs.jsonl", multiprocessing.get_context("fork")
    barrier = context.Barrier(WRITERS)
    processes = [context.Process(target=write_many, args=(log, n, barrier)) for n in range(WRITERS)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert_all_written(log)


@posix
def test_the_lock_protects_a_file_system_whose_append_is_a_seek_and_a_write(tmp_path, monkeypatch):
    real_write = os.write

    def write_as_nfs_does(descriptor, data):
        os.lseek(descriptor, 0, os.SEEK_END)
        time.sleep(1e-4)
        return real_write(descriptor, data)

    monkeypatch.setattr(jsonl, "_FLAGS", jsonl._FLAGS & ~os.O_APPEND)
    monkeypatch.setattr(jsonl, "LOCK_PATIENCE_S", 120)
    monkeypatch.setattr(os, "write", write_as_nfs_does)
    log, barrier = tmp_path / "runs.jsonl", multiprocessing.Barrier(WRITERS)
    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(lambda number: write_many(log, number, barrier), range(WRITERS)))
    assert_all_written(log)


@posix
def test_a_lock_that_is_never_released_does_not_hold_up_a_job(tmp_path, monkeypatch):
    import fcntl

    monkeypatch.setattr(jsonl, "LOCK_PATIENCE_S", 0.05)
    log = write_log(tmp_path / "runs.jsonl", result("first"))
    with log.open("a") as suspended:
        fcntl.flock(suspended, fcntl.LOCK_EX)
        writer.append(result("second"), log)
    assert [line["label"] for line in logged(log)] == ["first", "second"]


@posix
def test_a_file_system_without_locks_is_still_written(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(38, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", refuse)
    assert len(logged(write_log(tmp_path / "runs.jsonl", result()))) == 1


@pytest.mark.parametrize("kept", [1, 200, -2])
def test_a_torn_last_line_costs_only_itself(tmp_path, kept):
    log = write_log(tmp_path / "runs.jsonl", result("before"))
    log.write_bytes(log.read_bytes() + log.read_bytes()[:kept])
    writer.append(result("after"), log)
    warnings = []
    assert [r.label for r in read_log(log, TrackedResult, warnings.append)] == ["before", "after"]
    assert codes(warnings) == ["log_lines_skipped"]
    assert "line 2" in warnings[0].text


def test_a_checkpoint_is_replaced_and_discarded_beside_its_own_log(tmp_path):
    log, running = tmp_path / "runs[1].jsonl", result(status="running")
    writer.checkpoint(result("another log's"), tmp_path / "runs[1].jsonl.old")
    writer.checkpoint(running, log)
    writer.checkpoint(replace(running, label="later"), log)
    assert [r.label for r in read_checkpoints(log, TrackedResult, pytest.fail)] == ["later"]
    assert not log.exists()
    for _ in range(2):
        writer.discard_checkpoint(running.id, log)
    assert not list(read_checkpoints(log, TrackedResult, pytest.fail))
