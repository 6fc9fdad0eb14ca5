"""A program that runs beside a tracked command, and reports the signals that it receives.

A signal to the process group, the terminal or the cgroup reaches the command, its wrapper and this
witness. One to the wrapper alone does not reach the witness, so the wrapper knows to pass it on.
The witness also passes on the two signals that the wrapper cannot catch, SIGKILL and SIGSTOP.

It reads the wrapper's messages from standard input, and writes each signal's number as one byte.
It imports only the standard library, so that it starts in a few milliseconds.
"""

import _signal as signal  # type: ignore[import-not-found]
import os
import select

PING, STOPPING, RUNNING = 0, -1, -2
"""The wrapper's messages. Any positive number is the command's process id."""
MESSAGE_BYTES = 4
_POLL_S = 0.25


def main() -> None:
    wrapper, command, is_mirroring = os.getppid(), 0, False
    os.set_blocking(1, False)
    signal.set_wakeup_fd(1, warn_on_full_buffer=False)
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    while True:
        if not _has_message(_POLL_S):
            if command:
                _follow(wrapper, command, is_mirroring)
        elif not (data := os.read(0, MESSAGE_BYTES)):
            break
        elif (message := int.from_bytes(data, "little", signed=True)) > 0:
            command = message
        elif message == PING:
            _report(PING)
        else:
            is_mirroring = message == STOPPING
    if command:  # The wrapper was killed, and its caller takes the job to be dead.
        os.kill(command, signal.SIGKILL)


def _follow(wrapper: int, command: int, is_mirroring: bool) -> None:
    """Keep the wrapper and the command both stopped, or both running."""
    try:
        # A command that leaves the group which it would have led misses that group's signals.
        if os.getpgrp() == wrapper != os.getpgid(command):
            os.setsid()
        if _state(wrapper) != b"T" or _state(command) in b"Tt" or _has_message(0):
            return
        if is_mirroring:  # The command alone was continued or killed.
            _report(signal.SIGCONT)
            os.kill(wrapper, signal.SIGCONT)
        else:
            os.kill(command, signal.SIGSTOP)
            if _state(wrapper) != b"T" or _has_message(0):  # It was continued meanwhile.
                os.kill(command, signal.SIGCONT)
    except OSError:  # The command has ended, or this system has no /proc.
        pass


def _state(pid: int) -> bytes:
    with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:  # noqa: PTH123
        return file.read().rpartition(b") ")[2][:1]


def _has_message(timeout_s: float) -> bool:
    return bool(select.select([0], [], [], timeout_s)[0])


def _report(number: int) -> None:
    try:  # noqa: SIM105
        os.write(1, bytes([number]))
    except OSError:  # The wrapper has gone, which standard input is about to show.
        pass


if __name__ == "__main__":
    main()
