"""A job closes one of our descriptors at the worst moment, and gets its number for a file."""

import os
import socket
import sys
from contextlib import nullcontext

import pytest

from wattprint_core import descriptors
from wattprint_core.errors import InputError
from wattprint_core.files import write_atomic
from wattprint_sensors.counters.perf import syscall

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def take_over_after(function, jobs, monkeypatch):
    """Once `os.<function>` has returned, the lowest free number is a copy of `jobs`."""
    number, real = os.dup(jobs), getattr(os, function)
    os.close(number)

    def call(*arguments):
        monkeypatch.setattr(os, function, real)
        value = real(*arguments)
        os.dup2(jobs, number)
        return value

    monkeypatch.setattr(os, function, call)
    return number


def assert_untouched(number, path):
    assert (os.read(number, 100), path.read_bytes()) == (b"the job's", b"the job's")
    os.close(number)


@pytest.fixture
def jobs_file(tmp_path):
    (tmp_path / "jobs").write_bytes(b"the job's")
    with (tmp_path / "jobs").open("r+b") as file:
        yield file.fileno()


@pytest.mark.parametrize("after", ["open", "pread"])
def test_a_reading_neither_reads_nor_closes_the_jobs_file(after, jobs_file, tmp_path, monkeypatch):
    number = take_over_after(after, jobs_file, monkeypatch)
    try:
        page = descriptors.read_page("/proc/sys/kernel/ostype")
    except OSError:
        page = None
    assert page == (None if after == "open" else b"Linux\n")
    assert_untouched(number, tmp_path / "jobs")


def test_a_file_longer_than_a_page_is_read_whole(tmp_path):
    (tmp_path / "long").write_bytes(data := os.urandom(10_000))
    assert descriptors.read_all(tmp_path / "long") == data


def test_a_reading_takes_nothing_from_the_jobs_socket(monkeypatch):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.setblocking(False)
        theirs.send(b"data")
        number = take_over_after("open", ours.fileno(), monkeypatch)
        with pytest.raises(OSError, match="seek"):
            descriptors.read_page("/proc/stat")
        assert os.read(number, 10) == b"data"
        os.close(number)


@pytest.mark.parametrize(("after", "is_written"), [("open", False), ("fstat", True)])
def test_a_checkpoint_is_not_written_to_the_jobs_file(
    after, is_written, jobs_file, tmp_path, monkeypatch
):
    number = take_over_after(after, jobs_file, monkeypatch)
    with nullcontext() if is_written else pytest.raises(InputError):
        write_atomic(tmp_path / "checkpoint", "ours")
    assert (tmp_path / "checkpoint").exists() == is_written
    assert_untouched(number, tmp_path / "jobs")


def test_a_counter_has_a_high_number_and_lets_go_of_it_once_the_job_has_it(jobs_file, tmp_path):
    task_clock = syscall.Event(syscall.SOFTWARE, 1)
    try:
        event = syscall.open_event(task_clock, flags=syscall.EXCLUDE_KERNEL)
    except OSError as error:
        pytest.skip(f"needs perf events: {error}")
    assert syscall.read_count(event).enabled_ns > 0
    number = event._descriptor
    assert number >= 128
    os.dup2(jobs_file, number)
    with pytest.raises(OSError, match="closed"):
        syscall.read_count(event)
    event.close()
    assert_untouched(number, tmp_path / "jobs")
