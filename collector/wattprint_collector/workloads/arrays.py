"""Microbenchmarks over numpy arrays: vector units, caches, memory and branches."""

import zlib
from itertools import repeat

import numpy as np

from wattprint_collector.workloads.variant import StepFunction

_LINE_WORDS = 8
"""The number of 64-bit words in a cache line."""


def compress() -> StepFunction:
    data = np.random.default_rng(0).geometric(0.2, 1 << 17).astype(np.uint8).tobytes()
    return lambda: zlib.compress(data)


def matmul() -> StepFunction:
    matrix = np.random.default_rng(0).random((512, 512))
    product = np.empty_like(matrix)
    return lambda: np.matmul(matrix, matrix, out=product)


def stream(size_bytes: int) -> StepFunction:
    """Read a working set again and again, so that it lives in the first level that holds it."""
    values = np.full(size_bytes // 8, 1.5)  # untouched zeros would all be one page
    passes = max(1, (128 << 20) // size_bytes)
    # Every row is the same memory. One call for all passes keeps the interpreter out of L1's way.
    rows = np.broadcast_to(values, (passes, 1, values.size))
    return lambda: rows @ values[:, None]


def chase(size_bytes: int) -> StepFunction:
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


def branch_misses() -> StepFunction:
    values = np.random.default_rng(0).random(100_000)
    return lambda: np.sort(values, kind="stable")  # the default sort has next to no branches
