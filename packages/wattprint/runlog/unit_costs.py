"""The cost of a counted unit, such as a token, over several runs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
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
    counting: dict[str, dict[int, float]] = defaultdict(dict)
    for index in members:
        for unit, count in nesting.entries[index].details.counts:
            counting[unit][index] = count
    sums = {}
    for unit, counts in counting.items():
        amounts = map(nesting.window, counts)
        if len(counts) > 1 and any(nested_fraction(nesting.counted[index]) for index in counts):
            parts = exclusive_parts([nesting.entries[index] for index in counts])
            amounts = map(lambda whole, p: whole.part(p.energy, p.energy), amounts, parts)
        sums[unit] = UnitSum(sum(amounts, NOTHING), sum(counts.values()))
    return sums


def costs(sums: Mapping[str, UnitSum]) -> dict[str, UnitCost]:
    """Divide each sum by its count, which gives the `per_unit` of a result."""
    per_unit: dict[str, UnitCost] = {}
    for unit, (amount, count) in sums.items():
        per_unit |= unit_costs(amount.energy, amount.co2e_g, {unit: count})
    return per_unit
