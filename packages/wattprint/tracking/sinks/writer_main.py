"""The program that writes wattprint's own runs to an experiment tracker, apart from the job."""

import os
import shutil
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from wattprint.tracking.sinks.run_writer import RunWriter
from wattprint.tracking.sinks.writer_process import is_running
from wattprint.tracking.sinks.writer_spool import END, ERROR, Message, message_path, read_message
from wattprint_core.files import as_utf8, write_atomic
from wattprint_core.imports import import_named

MAX_OPEN_RUNS = 16
"""Beyond this, the run whose window ended longest ago is closed."""
IDLE_S = 300.0
"""A run is closed once it has had no window for this long, as in a notebook."""
AFTER_JOB_S = 300.0
"""This process ends this long after the job at the latest, whatever its tracker does."""
_SHORTEST_POLL_S, _LONGEST_POLL_S = 0.002, 0.1


class OwnRuns:
    """The runs that are open, and when each one's latest window ended."""

    def __init__(self, writer: str, spool: Path) -> None:
        self._writer, self._spool = writer, spool
        self._runs: dict[str, RunWriter] = {}
        self._ended_s: dict[str, float] = {}

    def store(self, message: Message) -> None:
        with self._faults_reported():
            os.chdir(message.folder)
            if (key := message.run_key) not in self._runs:
                self._runs[key] = import_named(self._writer)(message.label, **message.place)
            self._ended_s.pop(key, None)
            if message.status != "running":
                self._ended_s[key] = time.monotonic()
            try:
                self._runs[key].write(message.points, message.texts)
            finally:
                self._runs[key].set_status(message.status)

    def close_idle(self) -> None:
        for key, ended_s in self._ended_s.copy().items():
            if len(self._runs) > MAX_OPEN_RUNS or time.monotonic() - ended_s > IDLE_S:
                self._close(key)

    def close_all(self) -> None:
        for key in self._runs.copy():
            self._close(key)

    def _close(self, key: str) -> None:
        run = self._runs.pop(key)
        with self._faults_reported():
            if self._ended_s.pop(key, None) is None:  # the job was killed
                run.set_status("terminated")
            run.close()

    @contextmanager
    def _faults_reported(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            text = as_utf8(f"{type(error).__name__}: {error}")
            write_atomic(self._spool / ERROR, text, sync=False)


def main(writer: str, spool_path: str, job_pid: str) -> None:
    """Store the spool's messages in order until the job is done, and then delete the spool."""
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
    spool, job_ended = Path(spool_path), threading.Event()
    threading.Thread(target=_watch, args=(int(job_pid), job_ended, spool), daemon=True).start()
    runs, number, poll_s = OwnRuns(writer, spool), 1, _SHORTEST_POLL_S
    try:
        while spool.exists():
            is_last = job_ended.is_set() or (spool / END).exists()
            while (path := message_path(spool, number)).exists():
                runs.store(read_message(path))
                path.unlink()
                runs.close_idle()
                number, poll_s = number + 1, _SHORTEST_POLL_S
            if is_last:
                break
            runs.close_idle()
            time.sleep(poll_s := min(poll_s * 1.2, _LONGEST_POLL_S))
        runs.close_all()
    finally:
        shutil.rmtree(spool, ignore_errors=True)


def _watch(job_pid: int, job_ended: threading.Event, spool: Path) -> None:
    with suppress(psutil.Error):
        job = psutil.Process(job_pid)
        while is_running(job):
            time.sleep(0.5)
    job_ended.set()
    time.sleep(AFTER_JOB_S)
    shutil.rmtree(spool, ignore_errors=True)
    os._exit(1)
