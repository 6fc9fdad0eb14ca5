"""Telling the job's own exceptions from faults in tracking, which are hidden from it."""


def reraise_if_the_jobs(error: Exception) -> None:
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
