"""A temporary folder that is removed even if a signal ends this process."""

import signal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

_REQUESTS_TO_END = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")


class _Terminated(BaseException):
    """What leaves the block when a signal other than Ctrl-C asks this process to end."""


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """Give a folder, and remove it afterwards. A signal takes its usual effect only after that."""
    postponed: list[int] = []
    in_block = False

    def on_signal(number: int, frame: object) -> None:
        if in_block and number == signal.SIGINT:
            raise KeyboardInterrupt
        postponed.append(number)
        if in_block:
            raise _Terminated

    try:
        with ExitStack() as stack:
            for number in (getattr(signal, name, None) for name in _REQUESTS_TO_END):
                # A signal that the caller ignores, as under nohup, stays ignored for the commands.
                if number and signal.getsignal(number) not in (signal.SIG_IGN, None):
                    stack.callback(signal.signal, number, signal.signal(number, on_signal))
            folder = tempfile.TemporaryDirectory(prefix="wattprint-", ignore_cleanup_errors=True)
            path = Path(stack.enter_context(folder)).resolve()
            try:
                in_block = True
                if postponed:
                    raise _Terminated
                yield path
            finally:
                in_block = False
    finally:
        for number in postponed:
            signal.raise_signal(number)
