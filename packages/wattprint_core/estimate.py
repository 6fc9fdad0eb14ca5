"""An estimate: joules with an interval, a basis and a boundary, and their carbon."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from wattprint_core.domains import boundary
from wattprint_core.formats import serialization

FORMAT_MAJOR = 1
J_PER_KWH = 3.6e6

Basis = Literal["measured", "calibrated", "prior"]
_STRONGEST_FIRST: tuple[Basis, ...] = ("measured", "calibrated", "prior")
Scope = Literal["life-cycle", "direct", "mixed", "unstated"]


@dataclass(frozen=True)
class MixPart:
    share: float
    factor_g_per_kwh: float


@dataclass(frozen=True)
class Intensity:
    g_per_kwh: float
    region: str
    year: int | None
    source: str
    name: str | None = None
    """The region, in words."""
    scope: Scope = "unstated"
    """Direct is what leaves the power stations; life-cycle adds their fuel and construction."""
    marginal: bool = False
    method: Literal["annual", "mix", "given", "series", "live"] = "annual"
    credit: str | None = None
    mix: Mapping[str, MixPart] | None = None
    start: str | None = None
    """With `end`, in UTC: the time over which a series or a live grid was averaged, by energy."""
    end: str | None = None
    coverage: float | None = None
    """The part of the energy that the series or live grid had figures for."""
    forecast_share: float | None = None


@dataclass(frozen=True)
class Footprint:
    """`co2e_g` is the sum of computing, overhead and embodied."""

    computing_g: float
    pue: float | None = None
    overhead_g: float | None = None
    embodied_g: float | None = None
    functional_unit: str | None = None
    per_unit_g: float | None = None
    sci_g_per_unit: float | None = None
    """`per_unit_g` where it includes embodied carbon, as an SCI score must."""
    assumptions: Mapping[str, str] = field(default_factory=dict)
    """In words, for each of `overhead`, `embodied` and `per_unit` that is given."""


@dataclass(frozen=True)
class DomainEstimate:
    energy_j: float
    low_j: float
    high_j: float
    basis: Basis
    model: str | None = None
    held_out_error: float | None = None
    static_j: float | None = None
    """What the job's share of the machine would have drawn idle. None if the model cannot tell."""
    dynamic_j: float | None = None
    parts_j: Mapping[str, float] = field(default_factory=dict)
    """By feature. `wall_s` is the static part."""


@dataclass(frozen=True)
class Estimate:
    energy_j: float
    low_j: float
    high_j: float
    basis: Basis
    boundary: tuple[str, ...]
    share: float
    static_j: float | None
    dynamic_j: float | None
    profile: str | None
    inputs: Mapping[str, float]
    domains: Mapping[str, DomainEstimate]
    co2e_g: float | None = None
    intensity: Intensity | None = None
    warnings: tuple[str, ...] = ()
    footprint: Footprint | None = None

    def to_dict(self) -> dict[str, Any]:
        """The result as `--json` prints it."""
        return {
            **serialization.dump(self, keep_none=True),
            **serialization.versioned("estimate", FORMAT_MAJOR),
        }


def weakest(bases: Iterable[Basis]) -> Basis:
    return max(bases, key=_STRONGEST_FIRST.index)


def total(
    domains: Mapping[str, DomainEstimate],
    *,
    inputs: Mapping[str, float],
    share: float = 1.0,
    profile: str | None = None,
    warnings: Iterable[str] = (),
) -> Estimate:
    """Sum the domains that do not overlap.

    Bounds add too: a job that surprises one domain's model tends to surprise the others'.
    """
    summed = boundary(domains)
    energy_j = low_j = high_j = 0.0
    static_j: float | None = 0.0
    bases = set()
    for name in summed:
        part = domains[name]
        energy_j += part.energy_j
        low_j += part.low_j
        high_j += part.high_j
        static_j = None if static_j is None or part.static_j is None else static_j + part.static_j
        bases.add(part.basis)
    return serialization.assembled(
        Estimate,
        {
            "energy_j": energy_j,
            "low_j": low_j,
            "high_j": high_j,
            "basis": bases.pop() if len(bases) == 1 else weakest(bases),
            "boundary": summed,
            "share": share,
            "static_j": static_j,
            "dynamic_j": None if static_j is None else max(energy_j - static_j, 0.0),
            "profile": profile,
            "inputs": inputs,
            "domains": domains,
            "co2e_g": None,
            "intensity": None,
            "warnings": tuple(dict.fromkeys(warnings)) if warnings else (),
            "footprint": None,
        },
    )
