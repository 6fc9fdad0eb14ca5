"""The bundle, which holds one machine's calibration runs. `envelope` signs and verifies it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from wattprint_core.machine import Counting, Machine
from wattprint_core.run import Run


@dataclass(frozen=True)
class Sensors:
    """The meter and counters that a bundle's runs were measured with."""

    meter: str | None = None
    counters: str | None = None
    counting: Counting | None = None
    counters_at_once: int | None = None
    """How many events the PMU counts without multiplexing, instructions and cycles included."""
    covers: Mapping[str, str] = field(default_factory=dict)
    """What the meter of each domain covers, in words."""


@dataclass(frozen=True)
class Bundle:
    """One machine's runs, and how they were made."""

    machine: Machine
    origin: Literal["collected", "imported"]
    runs: tuple[Run, ...]
    sensors: Sensors = field(default_factory=Sensors)
    plan: Mapping[str, Any] = field(default_factory=dict)
    """The calibration's seed and settings, the kernel's version, and what was left out."""
    source: str | None = None
    credit: str | None = None
