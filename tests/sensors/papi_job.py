"""Counts with the real python-papi, under valgrind, and reports for test_libraries.py."""

import json
import mmap
import os
import threading
from pathlib import Path

from wattprint_sensors.counters.backends import available_events, open_counters, probe_counters

PAGES = 4000


def fresh_pages():
    memory = mmap.mmap(-1, PAGES * mmap.PAGESIZE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    return memory


def touch():
    fresh_pages()[:: mmap.PAGESIZE] = bytes(PAGES)


def touch_in_kernel():
    with Path("/dev/zero").open("rb", buffering=0) as zeros:
        zeros.readinto(fresh_pages())


def faults(work, counting="user", **options):
    """Page faults stand in for instructions: they need no PMU, and their number is known."""
    opened = open_counters(["page_faults"], backend="papi", counting=counting, **options)
    start = opened.read()
    work()
    counts = opened.between(start, opened.read())
    opened.close()
    return counts["page_faults"] / PAGES if counts else None


def new_thread():
    thread = threading.Thread(target=touch)
    thread.start()
    thread.join()


def existing_thread():
    go = threading.Event()
    thread = threading.Thread(target=lambda: go.wait() and touch())
    thread.start()
    return faults(lambda: (go.set(), thread.join()))


def child():
    if (pid := os.fork()) == 0:
        touch()
        os._exit(0)
    os.waitpid(pid, 0)


def main():
    best = open_counters(["task_clock", "PAPI_NO_SUCH", "naïve", "page-faults"], backend="papi")
    start = best.read()
    best.close()
    results = {
        "events": best.events,
        "closed": best.between(start, best.read()),
        "own": faults(touch),
        "new_thread": faults(new_thread),
        "existing_thread": existing_thread(),
        "child": faults(child, scope="launched"),
        "kernel_unseen": faults(touch_in_kernel),
        "best": [best.counting, faults(touch_in_kernel, best.counting)],
        "available": available_events("papi"),
        "finding": probe_counters()[1].available,
    }
    print(json.dumps(results))


if __name__ == "__main__":
    main()
