"""Microbenchmarks that need only the interpreter: idle, partial load, integers, system calls."""

import os
import time
from itertools import repeat

from wattprint_collector.workloads.variant import StepFunction

_DUTY_PERIOD_S = 0.08
"""A duty cycle's period, a quarter of which is whole ticks at 100, 250, 300 and 1000 Hz.

The kernel samples the machine's busy time at its ticks. It would count any other burst as too long
or too short, on all CPUs alike, and an excess would look like another process's load.
"""


def idle() -> StepFunction:
    return lambda: time.sleep(0.1)


def duty_cycle(percent: int) -> StepFunction:
    def step() -> None:
        busy_until_s = time.perf_counter() + _DUTY_PERIOD_S * percent / 100
        while time.perf_counter() < busy_until_s:
            sum(range(1000))
        time.sleep(_DUTY_PERIOD_S * (1 - percent / 100))

    return step


def integer() -> StepFunction:
    def step() -> int:
        state = 1
        for _ in repeat(None, 100_000):
            state = (state * 75 + 74) % 65537
        return state

    return step


def system_calls() -> StepFunction:
    zeros, buffers = os.open("/dev/zero", os.O_RDONLY), [bytearray(1 << 16)]

    def step() -> None:
        for _ in repeat(None, 5000):
            os.readv(zeros, buffers)

    return step
