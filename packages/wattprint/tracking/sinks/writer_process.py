"""Starting, feeding and awaiting the process that writes wattprint's own runs to a tracker."""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from wattprint.tracking.sinks.writer_spool import END, ERROR, Message, message_path, write_message
from wattprint_core.errors import WattprintError
from wattprint_core.job_errors import suppress

MAX_WAITING = 10_000
"""A process that is this many messages behind gets no more, so that the disk does not fill."""
_START_S = 10.0
_PR_SET_CHILD_SUBREAPER, _PR_GET_CHILD_SUBREAPER = 36, 37
_LAUNCHER = (
    "import subprocess as s, sys; "
    "print(s.Popen(sys.argv[1:], stdout=s.DEVNULL, start_new_session=True).pid)"
)
_MAIN = (
    "import sys; sys.path[:] = sys.argv[4:]; "
    "from wattprint.tracking.sinks.writer_main import main; main(*sys.argv[1:4])"
)

_processes: dict[str, "WriterProcess"] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_processes.clear)


class WriterProcess:
    """A process that stores messages with one kind of `RunWriter`, until the job has ended.

    A launcher starts it and exits, so it is not the job's child. The job cannot wait for it by
    mistake, and its CPU time is not counted as the job's.
    """

    def __init__(self, writer: str) -> None:
        if getattr(sys, "frozen", False) or not sys.executable:
            raise WattprintError("this program has no Python interpreter to write the figures.")
        self._spool, self._sent = Path(tempfile.mkdtemp(prefix="wattprint-")), 0
        paths = [str(Path(path).absolute()) for path in sys.path]
        command = [sys.executable, "-c", _MAIN, writer, str(self._spool), str(os.getpid()), *paths]
        try:
            with _orphans_not_adopted():
                pid = subprocess.check_output(
                    [sys.executable, "-I", "-S", "-c", _LAUNCHER, *command],
                    stdin=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    timeout=_START_S,
                )
            self._process = psutil.Process(int(pid))
        except BaseException:
            shutil.rmtree(self._spool, ignore_errors=True)
            raise

    def is_alive(self) -> bool:
        return is_running(self._process)

    def send(self, message: Message) -> None:
        if not self.is_alive():
            raise WattprintError("the process that writes its figures has ended.")
        if message_path(self._spool, self._sent - MAX_WAITING).exists():
            raise WattprintError("it fell behind, and missed some figures.")
        write_message(message_path(self._spool, self._sent + 1), message)
        self._sent += 1

    def wait(self, deadline_s: float) -> bool:
        """Wait until all that was sent is stored, and say whether it is. Raise any fault, once."""
        is_stored = self._wait_until_gone(message_path(self._spool, self._sent), deadline_s)
        with suppress(FileNotFoundError):
            reason = (self._spool / ERROR).read_text(encoding="utf-8")
            (self._spool / ERROR).unlink()
            raise WattprintError(reason)
        if not (is_stored or self.is_alive()):
            raise WattprintError("the process that writes its figures has ended.")
        return is_stored

    def end(self, deadline_s: float) -> None:
        """Have it close its runs. If that takes longer, it goes on after the job has ended."""
        try:
            self.wait(deadline_s)
        finally:
            if self._sent and self.is_alive():
                (self._spool / END).touch()
                self._wait_until_gone(self._spool, deadline_s)
            else:  # a process that finds no folder ends
                shutil.rmtree(self._spool, ignore_errors=True)

    def _wait_until_gone(self, path: Path, deadline_s: float) -> bool:
        while path.exists() and time.monotonic() < deadline_s and self.is_alive():
            time.sleep(0.005)
        return not path.exists()


def running_process(writer: str) -> WriterProcess:
    """Return this job's process for a kind of writer, which is started if there is none."""
    if writer not in _processes or not _processes[writer].is_alive():
        with suppress(WattprintError):
            end_process(writer, 0.0)
        _processes[writer] = WriterProcess(writer)
    return _processes[writer]


def end_process(writer: str, deadline_s: float) -> None:
    if process := _processes.pop(writer, None):
        process.end(deadline_s)


def is_running(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def _orphans_not_adopted() -> Iterator[None]:
    """Keep `estimate run`, which adopts and counts its command's orphans, from adopting this."""
    if sys.platform != "linux":
        yield
        return
    prctl, adopts = ctypes.CDLL(None).prctl, ctypes.c_int()
    prctl(_PR_GET_CHILD_SUBREAPER, ctypes.byref(adopts), 0, 0, 0)
    prctl(_PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
    try:
        yield
    finally:
        prctl(_PR_SET_CHILD_SUBREAPER, adopts.value, 0, 0, 0)
