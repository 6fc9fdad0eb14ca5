"""The K-NN model of a kernel's power, which scales a GPU's mean by the most similar kernels."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import add
from statistics import fmean

from wattprint_core.errors import InputError
from wattprint_models.ptx.features import MEMORY_CLOCK, coordinate

MAX_K = 20
TIE = 1e-9
"""A kernel whose squared distance is this close to the k-th's is a neighbour too."""


@dataclass(frozen=True)
class ClockLevel:
    """The mean power at one pair of clocks. A clock that was not recorded is 0."""

    mem_clock_mhz: float
    core_clock_mhz: float
    by_workload_w: float
    """The mean in which each workload, and not each run, has the same weight."""
    by_run_w: float

    def __post_init__(self) -> None:
        if not (self.by_workload_w > 0 and self.by_run_w > 0):
            raise InputError("a level's watts must be above 0")


@dataclass(frozen=True)
class GpuDevice:
    """A measured GPU, with its mean power at each pair of clocks."""

    levels: tuple[ClockLevel, ...]
    default_clocks_mhz: tuple[float, float]
    """The memory clock, then the core clock."""
    specifications: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.levels or min(self.specifications.values(), default=0) < 0:
            raise InputError("a device needs levels, and no negative specification")

    def level(self, mem_clock_mhz: float, core_clock_mhz: float) -> ClockLevel:
        """Return the mean power at the nearest memory clock. A clock of 0 means the default.

        Between core clocks it is interpolated, and beyond them flat.
        """
        mem_clock_mhz = mem_clock_mhz or self.default_clocks_mhz[0]
        core_clock_mhz = core_clock_mhz or self.default_clocks_mhz[1]
        memory = min((x.mem_clock_mhz for x in self.levels), key=lambda x: abs(x - mem_clock_mhz))
        levels = [level for level in self.levels if level.mem_clock_mhz == memory]
        levels.sort(key=lambda level: level.core_clock_mhz)
        index = bisect_left(levels, core_clock_mhz, key=lambda level: level.core_clock_mhz)
        if index in (0, len(levels)):
            return levels[min(index, len(levels) - 1)]
        low, high = levels[index - 1 : index + 1]
        part = (core_clock_mhz - low.core_clock_mhz) / (high.core_clock_mhz - low.core_clock_mhz)
        return ClockLevel(
            memory,
            core_clock_mhz,
            low.by_workload_w + part * (high.by_workload_w - low.by_workload_w),
            low.by_run_w + part * (high.by_run_w - low.by_run_w),
        )


@dataclass(frozen=True)
class KnnSettings:
    """The settings of one member of a K-NN ensemble."""

    k: int
    blend: float
    """How far to go from the level towards the neighbours: 0 is the mean, 1 is plain K-NN."""
    features: tuple[str, ...]

    def __post_init__(self) -> None:
        if not (1 <= self.k <= MAX_K and 0 <= self.blend <= 1):
            raise InputError(f"a member needs a k of 1 to {MAX_K}, and a blend of 0 to 1")


@dataclass(frozen=True)
class KnnModel:
    """An ensemble of K-NN regressions over one set of measured kernels."""

    members: tuple[KnnSettings, ...]
    """The regressions, whose predictions are averaged. The first did best in the search."""
    features: tuple[str, ...]
    """The features that any member uses."""
    ranges: Mapping[str, tuple[float, float]]
    """The lowest and highest value that calibration saw, of unused features too."""
    devices: Mapping[str, GpuDevice]
    points: tuple[tuple[float, ...], ...]
    """The measured kernels: a coordinate for each feature, log(watts / level), and a weight."""

    def __post_init__(self) -> None:
        if not (0 < len(self.members) <= 100 and self.devices and self.points):
            raise InputError("a model needs 1 to 100 members, devices and points")
        if any(set(member.features) - set(self.features) for member in self.members):
            raise InputError("features must hold those of every member")
        if any(not 0 <= low <= high for low, high in self.ranges.values()):
            raise InputError("a range must be [lowest, highest], and not negative")
        if not self.ranges.keys() >= set(self.features):
            raise InputError("each feature needs a range")
        for point in self.points:
            if len(point) != len(self.features) + 2 or point[-1] <= 0 or max(map(abs, point)) > 50:
                raise InputError("a point needs its coordinates, a log ratio and a weight above 0")

    def place(
        self, kernel: Mapping[str, float], device: str, level: ClockLevel
    ) -> tuple[float, ...]:
        """Return the coordinates of a kernel's features on a device."""
        known = {**self.devices[device].specifications, MEMORY_CLOCK: level.mem_clock_mhz, **kernel}
        if missing := [name for name in self.features if name not in known]:
            raise InputError(f"The model needs {', '.join(missing)}, which is not given.")
        return tuple(coordinate(name, known[name], self.ranges[name]) for name in self.features)

    def factor(self, place: Sequence[float]) -> float:
        """Return the ratio of a kernel's power to the GPU's mean, given its coordinates."""
        along = {
            name: [(point[axis] - place[axis]) ** 2 for point in self.points]
            for axis, name in enumerate(self.features)
        }
        return math.exp(fmean(m.blend * self._near(m, along) for m in self.members))

    def _near(self, member: KnnSettings, along: Mapping[str, Sequence[float]]) -> float:
        """Average the log ratios of a member's neighbours, given squared distances by feature."""
        squares = [0.0] * len(self.points)
        for name in member.features:
            squares = list(map(add, squares, along[name]))
        reach = sorted(squares)[: member.k][-1] + TIE
        near = [p for p, square in zip(self.points, squares, strict=True) if square <= reach]
        return sum(point[-2] * point[-1] for point in near) / sum(point[-1] for point in near)
