"""The worker: a process that runs one copy of a workload.

It exchanges lines of JSON on its standard input:

a WorkerSpec    ->    set up, warm up     ->    each task's seconds a step
the step counts ->    the measured work   ->    its features

Another WorkerSpec may then follow.
"""

import json
import os
import signal
import socket
import sys
import time
import traceback
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any, TextIO

from wattprint_collector.workloads.variant import StepFunction, WorkloadTask
from wattprint_core import processes, serialization
from wattprint_core.imports import import_named
from wattprint_core.machine import Counting
from wattprint_sensors.counters.backends import Counters, open_counters
from wattprint_sensors.usage.cpu_time import own_cpu_s

_LONG_STEP = 4
"""A step is long if it lasts this many warm-ups, which is about the length of a run."""


@dataclass(frozen=True)
class WorkerSpec:
    """What one worker is to run, on which CPUs, and what it is to count."""

    tasks: tuple[WorkloadTask, ...]
    warm_up: tuple[bool, ...]
    """Whether each task needs a warm-up, which lasts `warm_s`."""
    warm_s: float
    cpus: tuple[int, ...]
    events: tuple[str, ...]
    counter_backend: str
    counting: Counting | None
    parent_pid: int

    @property
    def starts_programs(self) -> bool:
        return any(task.external for task in self.tasks)


def _end_with_parent(has_children: bool) -> None:
    """End when the parent does, even if that gets `kill -9`, and take all descendants along."""

    def leave(*_: object) -> None:
        processes.kill_own_descendants()
        os._exit(1)

    signal.signal(signal.SIGTERM, leave)
    processes.adopt_orphans()  # daemons too, so that they can be found
    # A handler cannot run while a library hangs, so rely on one only where it has work to do.
    if arm := processes.signal_on_parent_death(signal.SIGTERM if has_children else signal.SIGKILL):
        arm()


def _warm_up(step: StepFunction, warm_s: float, task: WorkloadTask) -> float:
    """Run steps for a while, and return the seconds of one. A library's slow first is not timed."""
    began_s = time.perf_counter()
    if not task.external:
        step()
    timed_s, steps = time.perf_counter(), 0
    if task.long_steps and timed_s - began_s > _LONG_STEP * warm_s:
        return timed_s - began_s
    while not steps or time.perf_counter() - began_s < warm_s:
        step()
        steps += 1
    return (time.perf_counter() - timed_s) / steps


def _measure(
    steps: Sequence[StepFunction], counts: Sequence[int], counters: Counters | None
) -> dict[str, float]:
    start, start_cpu_s = counters.read() if counters else (), own_cpu_s()
    for step, count in zip(steps, counts, strict=True):
        for _ in range(count):
            step()
    cpu_s = own_cpu_s() - start_cpu_s
    return {"cpu_s": cpu_s, **(counters.between(start, counters.read()) if counters else {})}


def _serve(channel: TextIO) -> None:
    spec = serialization.load(WorkerSpec, json.loads(channel.readline()))
    _end_with_parent(spec.starts_programs)
    if os.getppid() != spec.parent_pid:  # it ended before the signal was asked for
        return
    while line := _run(spec, channel):
        spec = serialization.load(WorkerSpec, json.loads(line))


def _run(spec: WorkerSpec, channel: TextIO) -> str:
    """Set up and make one run. Return the parent's next line, which is empty if it has gone."""
    if spec.cpus:
        os.sched_setaffinity(0, spec.cpus)
    with ExitStack() as stack:
        counters = None
        if spec.events:  # opened before any thread starts, so that all inherit them
            opened = open_counters(
                spec.events, backend=spec.counter_backend, counting=spec.counting
            )
            counters = stack.enter_context(closing(opened))
        steps, step_s = [], []
        for task, warm_up in zip(spec.tasks, spec.warm_up, strict=True):
            steps.append(import_named(task.factory)(**task.arguments))
            step_s.append(_warm_up(steps[-1], spec.warm_s, task) if warm_up else 0)
        _send(channel, {"step_s": step_s})
        counts = json.loads(channel.readline())["steps"]
        _send(channel, {"features": _measure(steps, counts, counters)})
        return channel.readline()  # ending takes energy too, so wait until the window has closed


def _send(channel: TextIO, message: dict[str, Any]) -> None:
    print(json.dumps(message), file=channel, flush=True)


def main() -> None:
    with socket.socket(fileno=sys.stdin.fileno()).makefile("rw") as channel:
        try:
            _serve(channel)
        except ChildProcessError as error:
            _send(channel, {"error": str(error)})
        except MemoryError:
            _send(channel, {"error": "ran out of memory", "out_of_memory": True})
        except Exception as error:
            problem = traceback.format_exception_only(error)[-1].strip()
            _send(channel, {"error": f"raised {problem}"})
        channel.readline()  # stay, so that the parent can still find every descendant


if __name__ == "__main__":
    main()
