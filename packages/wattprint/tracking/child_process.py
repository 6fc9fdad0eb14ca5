"""Running a command with its signals, streams, environment and exit status passed through."""

import errno
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from wattprint_core.errors import InputError
from wattprint_core.processes import adopt_orphans, callers_environment
from wattprint_sensors.usage.launched_command import LaunchedCommand

_WINDOWS_POLL_S = 0.05
_LIMIT_ERRORS = (errno.EAGAIN, errno.EMFILE, errno.ENFILE, errno.ENOMEM)
_AT_A_LIMIT = "Raise the limit on processes, open files or memory; `ulimit -a` lists them."
_NO_PROGRAM = (
    "Give a program and its arguments after --. For a script, name its interpreter; for a "
    "pipeline, use sh -c '...'."
)


class ChildProcess:
    """A command that runs as if its caller had started it.

    Until it is closed, no signal that can be caught ends this process. If the command is
    `one_of_many`, its output is discarded, and closing it raises again any signal that asked for
    an end, so that no more commands start. `folder` and `environment` default to the caller's.
    """

    def __init__(
        self,
        argv: Sequence[str],
        *,
        one_of_many: bool,
        folder: Path | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._argv, self._one_of_many = list(argv), one_of_many
        self._folder = folder
        self._environment = callers_environment() if environment is None else environment
        self.usage = LaunchedCommand()
        self._relay = None
        if sys.platform != "win32":
            from wattprint.tracking.signal_relay import SignalRelay

            self._relay = SignalRelay(argv)
            if witness := self._relay.witness:
                self.usage.descendants.left_out = witness.pid
            adopt_orphans()  # so that a grandchild whose parent dies is still counted

    def prepare(self) -> None:
        """Finish what would otherwise be counted as the command's time."""
        if self._relay:
            self._relay.before_command()

    def run(self, *, hand_over: bool = False) -> int:
        """Run the command, and return its exit status, which is negative for a signal.

        With `hand_over`, this process lets go of the caller's descriptors but standard error. The
        other end of a pipe then sees the command close it.
        """
        try:
            if not self._argv[0]:
                raise FileNotFoundError(2, "No such file or directory")
            # Unlike posix_spawn, a fork can leave SIGCHLD ignored, and ignores nothing else.
            process = subprocess.Popen(
                self._argv,
                cwd=self._folder,
                env=self._environment,
                stdout=subprocess.DEVNULL if self._one_of_many else None,
                close_fds=False,
                preexec_fn=self._relay.in_command if self._relay else None,
            )
        except OSError as error:
            fix = _AT_A_LIMIT if error.errno in _LIMIT_ERRORS else _NO_PROGRAM
            raise InputError(f"Cannot run {self._argv[0]!r}: {error.strerror}. {fix}") from None
        self.usage.pid = process.pid
        if hand_over and self._relay:
            _release_inherited_descriptors()
        process.returncode = self._wait(process)
        self.usage.pid = None
        return process.returncode

    def close(self) -> None:
        if self._relay:
            self._relay.close()
            for number in self._relay.asked_to_end if self._one_of_many else ():
                signal.raise_signal(number)

    def _wait(self, process: "subprocess.Popen[bytes]") -> int:
        if self._relay is None:
            return self._wait_on_windows(process)
        status = None
        while status is None:
            self._relay.relay_until_child_changes(process.pid)
            self.usage.look_at_command()
            with suppress(ChildProcessError):
                while (changed := os.waitpid(-1, os.WNOHANG | os.WUNTRACED))[0]:
                    if changed[0] == process.pid and os.WIFSTOPPED(changed[1]):
                        self._relay.stop_like_command(os.WSTOPSIG(changed[1]))
                    elif changed[0] == process.pid:
                        status = os.waitstatus_to_exitcode(changed[1])
        return status

    def _wait_on_windows(self, process: "subprocess.Popen[bytes]") -> int:
        """Read the command's CPU time often, since it is lost when the command ends."""
        # The console sends these to the command too.
        keys = [getattr(signal, name) for name in ("SIGINT", "SIGBREAK") if hasattr(signal, name)]
        earlier = {key: signal.signal(key, signal.SIG_IGN) for key in keys}
        try:
            while True:
                self.usage.cpu_s(thorough=True)
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(_WINDOWS_POLL_S)
        finally:
            for key, handler in earlier.items():
                signal.signal(key, handler)


def _release_inherited_descriptors() -> None:
    with suppress(OSError), open(os.devnull, "r+b") as null:  # noqa: PTH123
        for descriptor in map(int, os.listdir("/dev/fd")):  # noqa: PTH208
            with suppress(OSError):
                if descriptor != 2 and os.get_inheritable(descriptor):
                    os.dup2(null.fileno(), descriptor)


def exit_like(status: int) -> NoReturn:
    """End this process as the command ended: by the same signal, or with the same status."""
    if status < 0 and sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # the command's core is the one to keep
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {-status})
        os.kill(os.getpid(), -status)
    sys.exit(status if status >= 0 else 128 - status)
