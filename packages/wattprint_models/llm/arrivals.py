"""A server that is not full: how many requests it holds, and how much of the time it is idle."""

import math
from collections.abc import Callable
from typing import NamedTuple


class Load(NamedTuple):
    """The state of a server whose requests arrive at random."""

    batch: float
    """The mean of the requests in flight while there are any."""
    busy: float
    """The part of the time in which there are any."""


def load_at(
    requests_per_s: float, most_batch: float, latency_s: Callable[[float], float]
) -> Load | None:
    """Solve Little's law, given a request's time at each batch. None if the server falls behind."""

    def batch_with(in_flight: float) -> float:
        busy = -math.expm1(-in_flight)  # as the number in flight follows Poisson's distribution
        return min(in_flight / busy, most_batch)

    if requests_per_s * latency_s(most_batch) >= most_batch:
        return None
    low, high = 1e-15, most_batch
    for _ in range(40):
        middle = math.sqrt(low * high)
        is_more = requests_per_s * latency_s(batch_with(middle)) > middle
        low, high = (middle, high) if is_more else (low, middle)
    batch = batch_with(low)
    return Load(batch, min(requests_per_s * latency_s(batch) / batch, 1.0))
