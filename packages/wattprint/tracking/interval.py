"""A job's energy over one interval or a sum of them, and a step's part of an interval."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from wattprint.tracking.probe import Usage, added
from wattprint_core.domains import boundary
from wattprint_core.energy import NO_ENERGY, Energy
from wattprint_core.estimate import DomainEstimate, weakest
from wattprint_core.notice import Notice
from wattprint_models.choose_profile import ProfileMatch

Domains = Mapping[str, DomainEstimate]
MIN_INTERVAL_S = 1.0
NEGLIGIBLE = 0.01
"""A part this small, such as a window's last instant, does not set its basis or warn."""


class IntervalEnergy(NamedTuple):
    """The usage of a stretch of time, and the energy that is attributed to it."""

    usage: Usage
    domains: Domains
    """The best figure for each domain."""
    modelled: Domains
    """The profile's or the prior's figure, also where there is a meter."""
    match: ProfileMatch
    share: float
    notices: Mapping[tuple[str, str], Notice]
    """The warnings by code and subject, so that a million intervals leave one of each."""

    @property
    def energy_j(self) -> float:
        return sum(self.domains[name].energy_j for name in boundary(self.domains))

    def plus(self, later: "IntervalEnergy") -> "IntervalEnergy":
        usage = self.usage.plus(later.usage)
        weight = later.usage.inputs["wall_s"] / usage.inputs["wall_s"]
        matters = later.energy_j > NEGLIGIBLE * self.energy_j
        return IntervalEnergy(
            usage,
            _summed(self.domains, later.domains),
            _summed(self.modelled, later.modelled),
            self.match,
            self.share + (later.share - self.share) * weight,
            {**self.notices, **later.notices} if matters else self.notices,
        )

    def part(self, usage: Usage, *, by_meter: bool) -> Energy:
        """Return the energy of some of this interval's usage, at the interval's joules per unit."""
        energy, whole = NO_ENERGY, self.usage
        for name in boundary(self.domains):
            domain = self.domains[name]
            if by_meter and domain.energy_j == domain.high_j == whole.meter_j.get(name):
                energy += domain * (usage.meter_j.get(name, 0.0) / whole.meter_j[name])
            elif not domain.parts_j:  # a GPU's figure rests on no feature
                energy += domain * _fraction("wall_s", usage, whole)
            elif domain.energy_j:
                parts = domain.parts_j.items()
                part_j = sum(joules * _fraction(feature, usage, whole) for feature, joules in parts)
                energy += domain * (part_j / domain.energy_j)
        return energy


def keyed(notices: Iterable[Notice]) -> dict[tuple[str, str], Notice]:
    return {(notice.code, notice.subject): notice for notice in notices}


def _fraction(feature: str, part: Usage, whole: Usage) -> float:
    feature = feature if whole.inputs.get(feature) else "wall_s"
    return part.inputs.get(feature, 0.0) / whole.inputs[feature]


def _summed(first: Domains, second: Domains) -> Domains:
    return {**first, **{name: _sum(first.get(name), part) for name, part in second.items()}}


def _sum(first: DomainEstimate | None, second: DomainEstimate) -> DomainEstimate:
    if first is None:
        return second
    minor, major = sorted((first, second), key=lambda part: part.energy_j)
    energy = first + second
    matters = minor.energy_j > NEGLIGIBLE * energy.energy_j
    static_j = None
    if first.static_j is not None and second.static_j is not None:
        static_j = first.static_j + second.static_j
    return DomainEstimate(
        *energy.joules,
        basis=weakest((major.basis, minor.basis)) if matters else major.basis,
        model=major.model,
        held_out_error=major.held_out_error,
        static_j=static_j,
        dynamic_j=None if static_j is None else max(energy.energy_j - static_j, 0.0),
        parts_j=added(first.parts_j, second.parts_j),
    )
