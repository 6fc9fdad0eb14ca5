"""The words for an energy and its interval, which reports and sweeps share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from wattprint.text.energy import figures_line
from wattprint_core.energy import J_PER_KWH, J_PER_WH, Energy
from wattprint_report import units


class EnergyScale(NamedTuple):
    """The unit in which a report writes its energies, with any prefix: joules or watt-hours."""

    unit_j: float
    write: Callable[[float, int], str]
    write_bounds: Callable[[float, float, float], str]

    def energy(self, amount: Energy) -> str:
        """Write the central figure, to the digits that its interval supports."""
        return self.write(amount.energy_j, digits(amount))

    def interval(self, amount: Energy) -> str:
        """Write the bounds, such as "0.88 to 3.0 kJ", or nothing for an exact figure."""
        return self.write_bounds(*amount.joules) if amount.has_interval else ""

    def headline(self, total: Energy, is_assumed: bool, co2e_g: float | None) -> str:
        return figures_line(total, is_assumed, co2e_g, self.write, self.write_bounds)


JOULES = EnergyScale(1.0, units.joules, units.joules_interval)
WATT_HOURS = EnergyScale(J_PER_WH, units.watt_hours, units.watt_hours_interval)
energy, interval = JOULES.energy, JOULES.interval


def scale_for(total: Energy) -> EnergyScale:
    """Return watt-hours, as a bill has them, for a total of a kilowatt-hour or more."""
    return WATT_HOURS if total.energy_j >= J_PER_KWH else JOULES


def others(count: int) -> str:
    """Name the row that sums what a list was too long for."""
    return f"({units.counted(count, 'other')})"


def endings_text(endings: Mapping[str, int]) -> str:
    """Write counts of runs by how they ended, such as "2 failed, 1 terminated"."""
    return ", ".join(f"{count:,} {ending}" for ending, count in endings.items())


def digits(amount: Energy) -> int:
    return units.supported_digits(*amount.joules)


def carbon(amount: Energy, co2e_g: float | None) -> str:
    """Write the carbon of some energy, to the digits that its interval supports."""
    return "-" if co2e_g is None else units.grams(co2e_g, digits(amount))


def count_text(count: float) -> str:
    """Write a number of units, which need not be whole."""
    is_whole = count.is_integer() or count >= 100
    return f"{count:,.0f}" if is_whole and count < 1e12 else units.significant(count, 3)


def distinct(texts: Iterable[str | None]) -> list[str]:
    return [text for text in dict.fromkeys(texts) if text]


def first_few(items: Sequence[str], limit: int) -> str:
    """List some items, with the number of those that are too many to show."""
    more = len(items) - limit
    return "; ".join(items[:limit]) + (f"; and {more:,} more" if more > 0 else "")


def in_words(items: Sequence[str]) -> str:
    """Join items as a sentence does: "a, b and c"."""
    separator = "; " if any(", " in item for item in items) else ", "
    return " and ".join(filter(None, (separator.join(items[:-1]), *items[-1:])))
