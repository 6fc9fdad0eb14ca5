"""Telling the job's own exceptions from faults in tracking, which are hidden from it."""

import contextlib
from types import TracebackType


class suppress(contextlib.suppress):
    """`contextlib.suppress` for code on a job's thread. A TimeoutError is an OSError too."""

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> bool:
        if error is None or not super().__exit__(kind, error, trace):
            return False
        reraise_if_the_jobs(error)
        return True


def reraise_if_the_jobs(error: BaseException) -> None:
    """Raise an exception again if it came from a signal handler, such as that of a time limit.

    Python runs a handler inside whatever code is running, and passes it that code's frame.
    """
    trace = error.__traceback__
    while trace:
        frame = trace.tb_frame
        for value in tuple(frame.f_locals.values()) if frame.f_back else ():
            last = value[-1] if type(value) is tuple and value else value  # a handler's *args
            if last is frame.f_back:
                raise error
        trace = trace.tb_next
