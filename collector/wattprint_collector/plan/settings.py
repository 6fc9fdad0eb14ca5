"""All that is decided before the first run. The journal keeps it, for `--resume`."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from wattprint_core.formats.bundle import Sensors
from wattprint_core.machine import Machine
from wattprint_core.parsing.numbers import DecimalMark

CPU_PROVIDER, CUDA_PROVIDER = "CPUExecutionProvider", "CUDAExecutionProvider"
Device = Literal["cpu", "gpu"]


@dataclass(frozen=True)
class Gpus:
    """The boards that the meter sums."""

    names: tuple[str, ...]
    driver: str


@dataclass(frozen=True)
class Runtime:
    """How ONNX Runtime runs a chain."""

    provider: str
    threads: int
    tf32: bool

    def __str__(self) -> str:
        if self.provider == CPU_PROVIDER:
            return f"ONNX Runtime on {self.threads} CPU thread{'s' * (self.threads > 1)}"
        return f"ONNX Runtime on CUDA with TF32 {'allowed' if self.tf32 else 'off'}"


@dataclass(frozen=True)
class ChainSeries:
    """The chains of one operation at one size, which give one slope."""

    operation: str
    size: int
    most_nodes: int
    node_features: Mapping[str, float]


@dataclass(frozen=True)
class OpsSettings:
    runtime: Runtime
    series: tuple[ChainSeries, ...]
    versions: Mapping[str, str]
    trial_s: float
    """What sizing the chains took of the budget."""


@dataclass(frozen=True)
class OpsRequest:
    device: Device | None = None
    sizes: Sequence[int] = ()
    sweep: bool = False
    threads: int | None = None
    tf32: bool = True


@dataclass(frozen=True)
class PreviousRuns:
    """What the bundles that this one adds to have done."""

    sha256: tuple[str, ...] = ()
    repeats: Mapping[str, int] = field(default_factory=dict)
    """By variant."""
    steps: Mapping[str, int] = field(default_factory=dict)
    """By task, so that a repeat does the same work in every bundle."""
    tight: tuple[str, ...] = ()
    """The compounds that need no more repeats."""
    series: tuple[ChainSeries, ...] = ()


@dataclass(frozen=True)
class MeterLog:
    path: str
    offset_s: float = 0.0
    """How far the log's clock is ahead of this machine's."""
    decimal: DecimalMark | None = None
    column: str | None = None


@dataclass(frozen=True)
class CalibrationRequest:
    """The options. None, or nothing, leaves the choice to the machine or to the journal."""

    minutes: float | None = None
    run_s: float | None = None
    timeout_s: float | None = None
    max_other_load: float | None = None
    seed: int | None = None
    machine: str | None = None
    only: Sequence[str] = ()
    skip: Sequence[str] = ()
    commands: Mapping[str, str] = field(default_factory=dict)
    meter: str | None = None
    meter_log: MeterLog | None = None
    counters: str | None = None
    events: Sequence[str] = ()
    user_only: bool = False
    after: Sequence[Path] = ()
    ops: OpsRequest | None = None


@dataclass(frozen=True)
class Settings:
    machine: Machine
    sensors: Sensors
    budget_s: float
    run_s: float
    timeout_s: float
    max_other_load: float
    """In CPUs."""
    seed: int
    workloads: tuple[str, ...]
    commands: Mapping[str, str] = field(default_factory=dict)
    """The user's own, by name. Like the folder and the log's path, never put in a bundle."""
    folder: str = "/"
    event_groups: tuple[tuple[str, ...], ...] = ((),)
    meter_log: MeterLog | None = None
    sysfs_replaced: bool = False
    earlier: PreviousRuns = field(default_factory=PreviousRuns)
    gpus: Gpus | None = None
    ops: OpsSettings | None = None

    @property
    def warm_s(self) -> float:
        return min(self.run_s / 4, 1.0)

    def window_s(self, task: str) -> float:
        """Tasks differ in length, or else time alone would explain all the energy."""
        return self.run_s * (0.75 + 0.5 * zlib.crc32(task.encode()) / 2**32)
