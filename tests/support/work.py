"""Work of a known CPU time."""

import time


def burn(cpu_s):
    end_s = time.thread_time() + cpu_s
    while time.thread_time() < end_s:
        pass


def burning(cpu_s):
    """Return a program that takes this CPU time from start to end, however slow the machine is."""
    return f"import os, time\nwhile time.process_time() < {cpu_s}: pass\nos._exit(0)"
