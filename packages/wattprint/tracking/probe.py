"""One snapshot of every sensor that tracking uses, and the usage between two of them."""

import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from wattprint_sensors.counters.backends import Counters
from wattprint_sensors.meters.meter import Meter
from wattprint_sensors.usage.cpu_time import machine_busy_s


class Snapshot(NamedTuple):
    monotonic_s: float
    cpu_s: float
    counts: Any
    meter_j: Mapping[str, float]
    busy_s: float


class Usage(NamedTuple):
    inputs: dict[str, float]
    """The job's: `wall_s`, `cpu_s` and counters."""
    meter_j: dict[str, float]
    """The whole machine's. A domain whose meter did not advance is absent."""
    busy_s: float
    """The whole machine's CPU time. Read only beside a meter."""

    def plus(self, other: "Usage") -> "Usage":
        return Usage(
            added(self.inputs, other.inputs),
            added(self.meter_j, other.meter_j),
            self.busy_s + other.busy_s,
        )


def added(first: Mapping[str, float], second: Mapping[str, float]) -> dict[str, float]:
    return {**first, **{key: first.get(key, 0.0) + value for key, value in second.items()}}


class Probe:
    def __init__(
        self, cpu_s: Callable[[bool], float], counters: Counters | None, meter: Meter | None
    ) -> None:
        self._cpu_s, self.counters, self.meter = cpu_s, counters, meter

    def snapshot(self, *, thorough: bool = True) -> Snapshot:
        """Steps may come thousands a second, so they settle for less than a thorough one."""
        return Snapshot(
            time.perf_counter(),
            self._cpu_s(thorough),
            self.counters.read() if self.counters else None,
            self.meter.read_j() if self.meter else {},
            machine_busy_s() if self.meter and thorough else 0.0,
        )

    def usage(self, start: Snapshot, end: Snapshot) -> Usage:
        inputs = {
            "wall_s": max(end.monotonic_s - start.monotonic_s, 1e-9),
            "cpu_s": max(end.cpu_s - start.cpu_s, 0.0),
        }
        if self.counters:
            inputs.update(self.counters.between(start.counts, end.counts))
        meter_j = {
            domain: energy_j - start.meter_j[domain]
            for domain, energy_j in end.meter_j.items()
            if energy_j > start.meter_j.get(domain, energy_j)
        }
        return Usage(inputs, meter_j, max(end.busy_s - start.busy_s, 0.0))

    def close(self) -> None:
        for sensor in (self.counters, self.meter):
            if sensor:
                sensor.close()
