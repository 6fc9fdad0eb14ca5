"""Energy and power, each with the bounds of its interval."""

import math
from collections.abc import Iterable, Mapping
from typing import TypeVar

from wattprint_core.record import record

J_PER_WH, J_PER_KWH = 3600.0, 3.6e6
E = TypeVar("E", bound="Energy")
K = TypeVar("K")


@record
class Energy:
    """An amount of energy in joules, with the bounds of its interval.

    A record that is written out extends this class, which gives it the flat keys `energy_j`,
    `low_j` and `high_j`. Any other record holds one. Arithmetic always gives a plain `Energy`.
    """

    energy_j: float
    low_j: float
    high_j: float

    @staticmethod
    def exact(energy_j: float) -> "Energy":
        """Return an energy whose interval has no width, such as a meter's reading."""
        return Energy(energy_j, energy_j, energy_j)

    @staticmethod
    def sum(parts: Iterable["Energy"]) -> "Energy":
        """Add any number of energies, without rounding errors building up."""
        listed = list(parts)
        return Energy(
            math.fsum([part.energy_j for part in listed]),
            math.fsum([part.low_j for part in listed]),
            math.fsum([part.high_j for part in listed]),
        )

    @property
    def joules(self) -> tuple[float, float, float]:
        """The figure and its two bounds, which are the first arguments of a subclass."""
        return self.energy_j, self.low_j, self.high_j

    @property
    def has_interval(self) -> bool:
        return self.high_j > self.low_j

    def __add__(self, other: "Energy") -> "Energy":
        """Add two energies. The bounds add too, since figures of one model share its error."""
        return Energy(
            self.energy_j + other.energy_j, self.low_j + other.low_j, self.high_j + other.high_j
        )

    def __mul__(self, factor: float) -> "Energy":
        return Energy(self.energy_j * factor, self.low_j * factor, self.high_j * factor)

    def with_fields(self: E, changes: Mapping[str, object]) -> E:
        """Return a changed copy of the same class. This is much quicker than `replace`."""
        copy = object.__new__(type(self))
        object.__setattr__(copy, "__dict__", {**self.__dict__, **changes})
        return copy

    def widened(self, factor: float) -> "Energy":
        """Divide the lower bound by `factor`, and multiply the upper bound by it."""
        return Energy(self.energy_j, self.low_j / factor, self.high_j * factor)


NO_ENERGY = Energy(0.0, 0.0, 0.0)


@record
class Power:
    """A power in watts, with the bounds of its interval."""

    power_w: float
    low_w: float
    high_w: float

    @property
    def watts(self) -> tuple[float, float, float]:
        """The figure and its two bounds."""
        return self.power_w, self.low_w, self.high_w

    def over(self, seconds: float) -> Energy:
        """Return the energy of drawing this power for so long."""
        return Energy(*self.watts) * seconds


def added(first: Mapping[K, float], second: Mapping[K, float]) -> dict[K, float]:
    """Add two sets of amounts by key, such as joules by domain."""
    return {**first, **{key: first.get(key, 0.0) + value for key, value in second.items()}}
