"""Reading every meter side by side for one phase of a test, during which the load is steady."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from wattprint_sensors.meters.meter import GpuMeter, Meter
from wattprint_sensors.usage.cpu_time import machine_busy_s

_POLL_S = 0.1
_LEAST_ANSWERED = 0.8
"""A sensor that answers a smaller part of its polls has no figure for the phase."""


@dataclass(frozen=True)
class Phase:
    """The mean power that each sensor gave. One that did not answer is absent."""

    seconds: float
    busy_cpus: float
    """The whole machine's load."""
    power_w: Mapping[str, Mapping[str, float]]
    """By meter and domain."""
    boards_w: Mapping[tuple[str, int], tuple[float, float]]
    """By meter and board, for those that have both: from the energy counter, and as sampled."""


def read_phase(meters: Sequence[Meter], seconds: float) -> Phase:
    counts_j: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    board_counts_j: dict[tuple[str, int], list[tuple[float, float]]] = defaultdict(list)
    sampled_w: dict[tuple[str, int], list[float]] = defaultdict(list)
    start_s, start_busy_s, polls = time.monotonic(), machine_busy_s(), 0
    while True:
        is_last, polls = time.monotonic() - start_s >= seconds, polls + 1
        for meter in meters:
            for domain, joules in meter.read_j().items():
                counts_j[meter.name, domain].append((time.monotonic(), joules))
            boards = meter.raw_readings() if isinstance(meter, GpuMeter) else []
            for board, (counter_j, board_w) in enumerate(boards):
                if counter_j is not None and board_w is not None:
                    board_counts_j[meter.name, board].append((time.monotonic(), counter_j))
                    sampled_w[meter.name, board].append(board_w)
        if is_last:
            break
        time.sleep(min(_POLL_S, *(meter.poll_s for meter in meters)))
    elapsed_s, enough = time.monotonic() - start_s, max(_LEAST_ANSWERED * polls, 2)
    power_w: dict[str, dict[str, float]] = {meter.name: {} for meter in meters}
    for (name, domain), counts in counts_j.items():
        if len(counts) >= enough:
            power_w[name][domain] = _rate_w(counts)
    boards_w = {
        key: (_rate_w(counts), fmean(sampled_w[key]))
        for key, counts in board_counts_j.items()
        if len(counts) >= enough
    }
    return Phase(elapsed_s, (machine_busy_s() - start_busy_s) / elapsed_s, power_w, boards_w)


def _rate_w(counts: Sequence[tuple[float, float]]) -> float:
    (first_s, first_j), (last_s, last_j) = counts[0], counts[-1]
    return (last_j - first_j) / (last_s - first_s)
