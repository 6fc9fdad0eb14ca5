"""The cost of a counted unit, such as a token, over several runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from wattprint.runlog.nesting import NOTHING, Amount, Nesting, nested_fraction
from wattprint.runlog.overlap import exclusive_parts
from wattprint_core.metrics import UnitCost, unit_costs


class UnitSum(NamedTuple):
    """A number of units, and what the work that counted them used."""

    amount: Amount = NOTHING
    units: float = 0.0

    def plus(self, other: "UnitSum") -> "UnitSum":
        return UnitSum(self.amount + other.amount, self.units + other.units)


def unit_sums(nesting: Nesting, members: Iterable[int]) -> dict[str, UnitSum]:
    """Add up, for each unit, the runs that counted it. A joule that several hold counts once."""
    counting: dict[str, list[int]] = defaultdict(list)
    counts: dict[str, float] = defaultdict(float)
    for index in members:
        entry = nesting.entries[index]
        for unit, count in zip(entry.details.units, entry.counts, strict=True):
            counting[unit].append(index)
            counts[unit] += count
    return {
        unit: UnitSum(Amount.sum(_once(nesting, runs)), counts[unit])
        for unit, runs in counting.items()
    }


def add_units(sums: dict[str, UnitSum], more: Mapping[str, UnitSum]) -> None:
    """Add the units of other runs to some sums."""
    for unit, counted in more.items():
        sums[unit] = sums[unit].plus(counted) if unit in sums else counted


def _once(nesting: Nesting, runs: Sequence[int]) -> Iterator[Amount]:
    """Yield what each run used in its window, less what an older one of these runs holds."""
    if not any(nested_fraction(nesting.counted[index]) for index in runs):
        return map(nesting.window, runs)
    parts = exclusive_parts([nesting.entries[index] for index in runs])
    fractions = zip(runs, (part.energy for part in parts), strict=True)
    return (nesting.window(index).part(fraction, fraction) for index, fraction in fractions)


def costs(sums: Mapping[str, UnitSum]) -> dict[str, UnitCost]:
    """Divide each sum by its count, which gives the `per_unit` of a result."""
    per_unit: dict[str, UnitCost] = {}
    for unit, (amount, count) in sums.items():
        per_unit |= unit_costs(amount.energy, amount.co2e_g, {unit: count})
    return per_unit
