"""The values of the service's counters: energy and carbon, by domain and basis."""

from collections.abc import Mapping

from wattprint_core.energy import Energy
from wattprint_core.record import record


@record
class DomainTotal(Energy):
    """The energy and carbon of one domain, on one basis."""

    co2e_g: float

    @property
    def figures(self) -> tuple[float, float, float, float]:
        return self.energy_j, self.low_j, self.high_j, self.co2e_g

    def plus(self, other: "DomainTotal", part: float) -> "DomainTotal":
        """Add a part of another total."""
        return DomainTotal(
            self.energy_j + other.energy_j * part,
            self.low_j + other.low_j * part,
            self.high_j + other.high_j * part,
            self.co2e_g + other.co2e_g * part,
        )


Amounts = Mapping[tuple[str, str], DomainTotal]
"""Totals by domain and basis. No joule is in two of them."""
_NOTHING = DomainTotal(0.0, 0.0, 0.0, 0.0)


def summed(first: Amounts, second: Amounts, parts: Mapping[str, float] | None = None) -> Amounts:
    """Add two sets of totals. With `parts`, add only that part of each domain which it names."""
    sums = dict(first)
    for key, amount in second.items():
        if (part := 1.0 if parts is None else parts.get(key[0])) is not None:
            sums[key] = sums.get(key, _NOTHING).plus(amount, part)
    return sums
