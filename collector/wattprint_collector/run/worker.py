"""The fresh process in which a run happens. It exchanges lines of JSON on its standard input:

the order       ->    set up, warm up     ->    each task's seconds a step
the step counts ->    the measured work   ->    its features
"""

import json
import os
import socket
import sys
import time
import traceback
from collections.abc import Sequence
from contextlib import ExitStack, closing
from importlib import import_module
from typing import Any, TextIO

from wattprint_collector.run.processes import tie_to_parent
from wattprint_collector.workloads.variant import StepFunction
from wattprint_sensors.counters.backends import Counters, open_counters
from wattprint_sensors.usage.cpu_time import own_cpu_s


def _warm_up(step: StepFunction, warm_s: float, external: bool) -> float:
    """Seconds a step. The first of a library's is slow, so it is not timed."""
    began_s = time.perf_counter()
    if not external:
        step()
    timed_s, steps = time.perf_counter(), 0
    while not steps or time.perf_counter() - began_s < warm_s:
        step()
        steps += 1
    return (time.perf_counter() - timed_s) / steps


def _work(
    steps: Sequence[StepFunction], counts: Sequence[int], counters: Counters | None
) -> dict[str, float]:
    start, start_cpu_s = counters.read() if counters else (), own_cpu_s()
    for step, count in zip(steps, counts, strict=True):
        for _ in range(count):
            step()
    cpu_s = own_cpu_s() - start_cpu_s
    return {"cpu_s": cpu_s, **(counters.between(start, counters.read()) if counters else {})}


def _serve(channel: TextIO) -> None:
    order = json.loads(channel.readline())
    tie_to_parent(has_children=any(task["external"] for task in order["tasks"]))
    if os.getppid() != order["parent"]:  # it ended before the tie was made
        return
    if order["cpus"]:
        os.sched_setaffinity(0, order["cpus"])
    with ExitStack() as stack:
        counters = None
        if order["events"]:  # opened before any thread starts, so that all inherit them
            opened = open_counters(
                order["events"], backend=order["counters"], counting=order["counting"]
            )
            counters = stack.enter_context(closing(opened))
        steps, step_s = [], []
        for task, warm in zip(order["tasks"], order["warm"], strict=True):
            module, _, function = task["factory"].partition(":")
            steps.append(getattr(import_module(module), function)(**task["arguments"]))
            step_s.append(_warm_up(steps[-1], order["warm_s"], task["external"]) if warm else 0)
        _send(channel, {"step_s": step_s})
        counts = json.loads(channel.readline())["steps"]
        _send(channel, {"features": _work(steps, counts, counters)})
        channel.readline()  # exiting takes energy too, so wait until the window has closed


def _send(channel: TextIO, message: dict[str, Any]) -> None:
    print(json.dumps(message), file=channel, flush=True)


def main() -> None:
    with socket.socket(fileno=sys.stdin.fileno()).makefile("rw") as channel:
        try:
            _serve(channel)
        except ChildProcessError as error:
            _send(channel, {"error": str(error)})
        except Exception as error:
            problem = traceback.format_exception_only(error)[-1].strip()
            _send(channel, {"error": f"raised {problem}"})
        channel.readline()  # stay, so that the parent can still find every descendant


if __name__ == "__main__":
    main()
