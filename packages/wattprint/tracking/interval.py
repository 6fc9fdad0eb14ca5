"""What a job was charged over one interval or many, and how a step's part is cut from it."""

from collections.abc import Mapping
from typing import NamedTuple

from wattprint.tracking.probe import Usage, added
from wattprint_core.domains import boundary
from wattprint_core.estimate import DomainEstimate, weakest
from wattprint_core.notice import Notice
from wattprint_models.choose_profile import ProfileMatch

Domains = Mapping[str, DomainEstimate]
NEGLIGIBLE = 0.01
"""A part this small, such as a window's last instant, does not set its basis or warn."""


class IntervalEnergy(NamedTuple):
    usage: Usage
    domains: Domains
    """The best figure for each."""
    modelled: Domains
    """The profile's or the prior's figure, also where there is a meter."""
    choice: ProfileMatch
    share: float
    notices: Mapping[tuple[str, str], Notice]
    """By code and subject, so that a million intervals leave one of each."""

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
            self.choice,
            self.share + (later.share - self.share) * weight,
            {**self.notices, **later.notices} if matters else self.notices,
        )

    def cut(self, part: Usage, *, by_meter: bool) -> tuple[float, float, float]:
        """The joules, low and high of a part of this interval, at the interval's own prices."""
        energy_j = low_j = high_j = 0.0
        whole = self.usage
        for name in boundary(self.domains):
            domain = self.domains[name]
            is_reading = domain.energy_j == domain.high_j == whole.meter_j.get(name)
            if by_meter and is_reading:
                fraction = part.meter_j.get(name, 0.0) / whole.meter_j[name]
            elif not domain.parts_j:  # a GPU's figure rests on no feature
                fraction = _fraction("wall_s", part, whole)
            elif domain.energy_j:
                fraction = (
                    sum(
                        joules * _fraction(feature, part, whole)
                        for feature, joules in domain.parts_j.items()
                    )
                    / domain.energy_j
                )
            else:
                continue
            energy_j += fraction * domain.energy_j
            low_j += fraction * domain.low_j
            high_j += fraction * domain.high_j
        return energy_j, low_j, high_j


def _fraction(feature: str, part: Usage, whole: Usage) -> float:
    feature = feature if whole.inputs.get(feature) else "wall_s"
    return part.inputs.get(feature, 0.0) / whole.inputs[feature]


def _summed(first: Domains, second: Domains) -> Domains:
    return {**first, **{name: _sum(first.get(name), part) for name, part in second.items()}}


def _sum(first: DomainEstimate | None, second: DomainEstimate) -> DomainEstimate:
    if first is None:
        return second
    minor, major = sorted((first, second), key=lambda part: part.energy_j)
    energy_j = first.energy_j + second.energy_j
    matters = minor.energy_j > NEGLIGIBLE * energy_j
    static_j = None
    if first.static_j is not None and second.static_j is not None:
        static_j = first.static_j + second.static_j
    return DomainEstimate(
        energy_j=energy_j,
        low_j=first.low_j + second.low_j,
        high_j=first.high_j + second.high_j,
        basis=weakest((major.basis, minor.basis)) if matters else major.basis,
        model=major.model,
        held_out_error=major.held_out_error,
        static_j=static_j,
        dynamic_j=None if static_j is None else max(energy_j - static_j, 0.0),
        parts_j=added(first.parts_j, second.parts_j),
    )
