"""Finding the steps and dips in energy over a fine scan of sizes.

A kernel works in tiles, and a part-filled tile takes as much as a full one. So the energy for each
unit of work rises just past a multiple of the tile, and dips where rows are aligned.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean, median

from wattprint_modeller.ops.slopes import Slope

_SIDE = 4
"""How many sizes are compared on each side. In steps of 2, they cover an alignment to 8."""
_CLOSE = 1.05
"""The factor within which a size continues the scan of the one before."""
_SMALLEST_STEP = 0.03
_STANDARD_ERRORS = 4
ALIGNMENTS = (4, 8)


@dataclass(frozen=True)
class EnergyJump:
    """A rise in the energy for each unit of work just past a size, as a fraction."""

    after_size: int
    rise: float


@dataclass(frozen=True)
class Dip:
    """A fall in the energy at multiples of a size, as a fraction of that on either side."""

    multiple_of: int
    fall: float


@dataclass(frozen=True)
class SizeScan:
    """One operation's slopes at closely spaced sizes, with the steps and dips among them."""

    slopes: tuple[Slope, ...]
    steps: tuple[EnergyJump, ...]
    dips: tuple[Dip, ...]
    resolution: float
    """The smallest step that would not be taken for noise."""

    @property
    def title(self) -> str:
        return f"{self.slopes[0].label} to {self.slopes[-1].size}"

    @property
    def unit(self) -> str:
        return "MAC" if self.slopes[0].macs else "element"

    def findings(self) -> list[str]:
        steps = [f"A step of {step.rise:+.0%} above {step.after_size}." for step in self.steps]
        dips = [f"A dip of {dip.fall:.0%} at multiples of {dip.multiple_of}." for dip in self.dips]
        return [*(steps or [f"No step above {self.resolution:.0%}, the least that shows."]), *dips]


def unit_j(slope: Slope) -> float:
    """Return the joules for each MAC, or for each element where there is no product."""
    return slope.with_idle.energy_j / (slope.macs or slope.elements)


def find_size_scans(slopes: Sequence[Slope]) -> list[SizeScan]:
    """Find the scans in `slopes`, which has each operation's together, by rising size."""
    usable = [s for s in slopes if s.with_idle.energy_j > 0 and (s.macs or s.elements)]
    return [
        _scan(neighbours)
        for _, members in groupby(usable, key=lambda slope: (slope.runtime, slope.operation))
        for neighbours in _stretches(list(members))
        if len(neighbours) >= 2 * _SIDE
    ]


def _stretches(slopes: Sequence[Slope]) -> Iterator[Sequence[Slope]]:
    start = 0
    for end in range(1, len(slopes) + 1):
        last = slopes[end - 1].size
        if end == len(slopes) or slopes[end].size > max(_CLOSE * last, last + 2):
            yield slopes[start:end]
            start = end


def _scan(slopes: Sequence[Slope]) -> SizeScan:
    sizes, logs = [slope.size for slope in slopes], [math.log(unit_j(slope)) for slope in slopes]
    # A slope's own error rests on a few runs, so those of the whole sweep are pooled.
    noise = math.sqrt(fmean(min(slope.with_idle.relative_error, 1) ** 2 for slope in slopes))
    least = max(_STANDARD_ERRORS * noise * math.sqrt(2 / _SIDE), _SMALLEST_STEP)
    rises = {}
    for index in range(_SIDE, len(logs) - _SIDE + 1):
        before, after = logs[index - _SIDE : index], logs[index : index + _SIDE]
        rise = fmean(after) - fmean(before)
        if rise > least and median(after) - median(before) > rise / 2:  # not one stray size
            rises[index] = rise
    steps = [
        EnergyJump(sizes[index - 1], math.expm1(rise))
        for index, rise in rises.items()
        if all(rise >= other for at, other in rises.items() if abs(at - index) < _SIDE)
    ]
    dips = tuple(_dips(sizes, logs, noise))
    return SizeScan(tuple(slopes), tuple(steps), dips, math.expm1(least))


def _dips(sizes: Sequence[int], logs: Sequence[float], noise: float) -> Iterator[Dip]:
    for multiple in ALIGNMENTS:
        # Multiples of 8 are judged apart, so that their dip is not credited to those of 4.
        falls = [
            (logs[index - 1] + logs[index + 1]) / 2 - logs[index]
            for index in range(1, len(sizes) - 1)
            if math.gcd(sizes[index], ALIGNMENTS[-1]) == multiple
        ]
        if len(falls) >= 3:
            least = _STANDARD_ERRORS * noise * math.sqrt(1.5 / len(falls))
            if (fall := median(falls)) > max(least, _SMALLEST_STEP / 2):
                yield Dip(multiple, -math.expm1(-fall))
