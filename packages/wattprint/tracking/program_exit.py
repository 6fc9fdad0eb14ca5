"""How the program ended, for the windows that it left open.

Python tells an exit handler nothing of the exit status. The program's outermost frame shows whether
it ran to its end, and a wrapper around `sys.exit` sees the status that is passed through it.
"""

import functools
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, NoReturn


def status_of(error: BaseException | None) -> str:
    """Return the status of work that this exception ended, or that ended without one."""
    if isinstance(error, SystemExit):
        return "completed" if error.code in (None, 0) else "failed"
    return "completed" if error is None or isinstance(error, GeneratorExit) else "failed"


class ProgramExit:
    """What has been seen of the main thread's end."""

    def __init__(self) -> None:
        self._frame: FrameType | None = None
        self._asked: str | None = None
        self._exits: tuple[Callable[..., NoReturn], Callable[..., NoReturn]] | None = None

    def find_program(self) -> None:
        """Keep the main thread's outermost frame, which cannot be found once it has ended."""
        if self._frame is None:
            frame = sys._current_frames().get(threading.main_thread().ident or 0)
            while frame and frame.f_back:
                frame = frame.f_back
            self._frame = frame

    def wrap_exit(self) -> None:
        """Watch `sys.exit`, for a window that no `with` block will tell of its exception."""
        if self._exits:
            return
        original = sys.exit

        @functools.wraps(original)
        def wrapper(*status: Any) -> NoReturn:
            if threading.get_ident() == threading.main_thread().ident:
                self._asked = status_of(SystemExit(*status))
            original(*status)

        self._exits, self._asked = (original, wrapper), None
        sys.exit = wrapper

    def unwrap_exit(self) -> None:
        if self._exits and sys.exit is self._exits[1]:
            sys.exit = self._exits[0]
        self._exits = self._asked = None

    def take_status(self) -> str:
        """Return the program's status, at its exit. It is `exited` if the code was not seen."""
        from opcode import opname

        frame, self._frame = self._frame, None
        if hasattr(sys, "last_value"):  # an exception was not caught
            return "failed"
        if frame is None:  # as under gevent
            return self._asked or "completed"
        if opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN_"):
            return "completed"
        return self._asked or "exited"
