"""Microbenchmarks that pull the counters apart. Each returns a step of some milliseconds."""

import os
import time
import zlib
from itertools import repeat

import numpy as np

from wattprint_collector.workloads.variant import Step

_DUTY_PERIOD_S = 0.1
_LINE_WORDS = 8
"""64-bit words in a cache line."""


def idle() -> Step:
    return lambda: time.sleep(_DUTY_PERIOD_S)


def duty_cycle(percent: int) -> Step:
    def step() -> None:
        busy_until_s = time.perf_counter() + _DUTY_PERIOD_S * percent / 100
        while time.perf_counter() < busy_until_s:
            sum(range(1000))
        time.sleep(_DUTY_PERIOD_S * (1 - percent / 100))

    return step


def integer() -> Step:
    def step() -> int:
        state = 1
        for _ in repeat(None, 100_000):
            state = (state * 75 + 74) % 65537
        return state

    return step


def compress() -> Step:
    data = np.random.default_rng(0).geometric(0.2, 1 << 17).astype(np.uint8).tobytes()
    return lambda: zlib.compress(data)


def matmul() -> Step:
    matrix = np.random.default_rng(0).random((512, 512))
    product = np.empty_like(matrix)
    return lambda: np.matmul(matrix, matrix, out=product)


def stream(size_bytes: int) -> Step:
    """Read a working set again and again, so that it lives in the first level that holds it."""
    values = np.full(size_bytes // 8, 1.5)  # untouched zeros would all be one page
    passes = max(1, (128 << 20) // size_bytes)
    # Every row is the same memory. One call for all passes keeps the interpreter out of L1's way.
    rows = np.broadcast_to(values, (passes, 1, values.size))
    return lambda: rows @ values[:, None]


def chase(size_bytes: int) -> Step:
    """Follow one random cycle of cache lines: each load waits for the one before."""
    order = np.random.default_rng(0).permutation(size_bytes // (8 * _LINE_WORDS)) * _LINE_WORDS
    links = np.zeros(size_bytes // 8, dtype=np.int64)
    links[order] = np.roll(order, -1)
    following, position = links.data, 0

    def step() -> int:
        nonlocal position
        at = position
        for _ in repeat(None, 50_000):
            at = following[at]
        position = at
        return at

    return step


def branch_misses() -> Step:
    values = np.random.default_rng(0).random(100_000)
    return lambda: np.sort(values, kind="stable")  # the default sort has next to no branches


def system_calls() -> Step:
    zeros, buffers = os.open("/dev/zero", os.O_RDONLY), [bytearray(1 << 16)]

    def step() -> None:
        for _ in repeat(None, 5000):
            os.readv(zeros, buffers)

    return step
