"""Running a command with its signals, streams and exit status passed through."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from wattprint_core.errors import InputError
from wattprint_core.processes import adopt_orphans
from wattprint_sensors.usage.launched_command import LaunchedCommand

_SI_KERNEL = 0x80
_FORWARDED = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGALRM")


def _forwarded() -> set[int]:
    """Return the signals to pass on. One that is ignored, as under `nohup`, stays ignored."""
    numbers = {getattr(signal, name) for name in _FORWARDED if hasattr(signal, name)}
    return {number for number in numbers if signal.getsignal(number) is not signal.SIG_IGN}


class ChildProcess:
    """A command that gets this process's streams and signals."""

    def __init__(self, argv: Sequence[str], *, quiet: bool) -> None:
        self._argv, self._quiet = list(argv), quiet
        self.usage = LaunchedCommand()

    def run(self, before: Callable[[], None]) -> int:
        """Run the command, and return its exit status, which is negative for a signal.

        `before` is called just ahead of the start. Threads that it starts take no signal.
        """
        try:
            if sys.platform == "linux":
                with _signals_blocked() as (blocked, mask):
                    adopt_orphans()  # so that a grandchild whose parent dies is still counted
                    before()
                    self.usage.pid = self._spawn(mask)
                    return self._wait(self.usage.pid, blocked)
            before()
            return self._run_portably()
        except OSError as error:
            raise InputError(
                f"Cannot run {self._argv[0]!r}: {error.strerror}. Give a program and its arguments "
                "after --. For a script, name its interpreter; for a pipeline, use sh -c '...'."
            ) from None

    def _spawn(self, mask: set[int]) -> int:
        silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)] if self._quiet else []
        if not self._argv[0]:
            raise FileNotFoundError(2, "No such file or directory")
        return os.posix_spawnp(
            self._argv[0],
            self._argv,
            os.environ,
            file_actions=silence,
            setsigmask=mask,
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores these two
        )

    def _wait(self, pid: int, blocked: set[int]) -> int:
        status = None
        while True:
            with suppress(ChildProcessError):
                while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                    self.usage.cpu_ids()  # the last chance to read them
                    code = os.waitpid(ended.si_pid, 0)[1]
                    if ended.si_pid == pid:
                        status, self.usage.pid = os.waitstatus_to_exitcode(code), None
            if status is not None:
                return status
            # An older thread, which blocks no signal, may have taken SIGCHLD.
            received = signal.sigtimedwait(blocked, 1.0)
            if received and received.si_signo != signal.SIGCHLD:
                # The terminal sends its keys to the command too.
                keyed = received.si_signo in (signal.SIGINT, signal.SIGQUIT)
                if not (keyed and received.si_code == _SI_KERNEL):
                    with suppress(PermissionError):
                        os.kill(pid, received.si_signo)

    def _run_portably(self) -> int:
        stdout = subprocess.DEVNULL if self._quiet else None
        with subprocess.Popen(self._argv, stdout=stdout, close_fds=False) as process:

            def forward(number: int, frame: object) -> None:
                if signal.Signals(number).name not in ("SIGINT", "SIGQUIT"):
                    process.send_signal(number)

            previous = {number: signal.signal(number, forward) for number in _forwarded()}
            try:
                return process.wait()
            finally:
                for number, handler in previous.items():
                    signal.signal(number, handler)


@contextmanager
def _signals_blocked() -> Iterator[tuple[set[int], set[int]]]:
    blocked = _forwarded() | {signal.SIGCHLD}
    on_child = signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if ignored, no status is kept
    mask = set(signal.pthread_sigmask(signal.SIG_BLOCK, blocked))
    try:
        yield blocked, mask
    finally:
        while signal.sigtimedwait(blocked, 0):  # meant for the command, which has gone
            pass
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGCHLD, on_child)


def exit_like(status: int) -> None:
    """End this process as the command ended: by the same signal, or with the same status."""
    if status < 0 and sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # the command's core is the one to keep
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status if status >= 0 else 128 - status)
