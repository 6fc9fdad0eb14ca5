"""The result of every model and meter: joules with an interval, a basis and their carbon."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeVar

from wattprint_core import serialization
from wattprint_core.caveats import assumes_interval
from wattprint_core.domains import boundary
from wattprint_core.energy import Energy, added
from wattprint_core.imports import import_named
from wattprint_core.metrics import flat_metrics
from wattprint_core.notice import Notice, notices_of, warning_fields
from wattprint_core.record import derived, field, record, replace

FORMAT_MAJOR = 1

E = TypeVar("E", bound="Estimate")
Basis = Literal["measured", "calibrated", "prior"]
_STRONGEST_FIRST: tuple[Basis, ...] = ("measured", "calibrated", "prior")
Scope = Literal["life-cycle", "direct", "mixed", "unstated"]


@record
class MixPart:
    """One source of electricity in a grid's mix, with its emission factor."""

    share: float
    factor_g_per_kwh: float


@record
class Intensity:
    """The carbon intensity that a result was worked out with, and where it comes from."""

    g_per_kwh: float
    region: str
    year: int | None
    source: str
    name: str | None = None
    """The region's name in words."""
    scope: Scope = "unstated"
    """What is counted. Direct is power stations' output, and life-cycle adds fuel and building."""
    marginal: bool = False
    method: Literal["annual", "mix", "given", "series", "live"] = "annual"
    credit: str | None = None
    mix: Mapping[str, MixPart] | None = None
    start: str | None = None
    """The start, in UTC, of the time over which a series or live grid was averaged by energy."""
    end: str | None = None
    coverage: float | None = None
    """The part of the energy that the series or live grid had figures for."""
    forecast_share: float | None = None


@record
class Footprint:
    """The parts of a result's `co2e_g`: computing, the building's overhead and embodied carbon."""

    computing_g: float
    pue: float | None = None
    overhead_g: float | None = None
    embodied_g: float | None = None
    functional_unit: str | None = None
    per_unit_g: float | None = None
    sci_g_per_unit: float | None = None
    """The same as `per_unit_g` if that includes embodied carbon, as an SCI score must."""
    assumptions: Mapping[str, str] = field(default_factory=dict)
    """What was assumed, in words, for each of `overhead`, `embodied` and `per_unit`."""


@record
class DomainEstimate(Energy):
    """The energy of one domain, such as the CPU package, and the model or meter behind it."""

    basis: Basis
    model: str | None = None
    held_out_error: float | None = None
    static_j: float | None = None
    """What the job's share of the machine would have drawn idle, if the model can tell."""
    dynamic_j: float | None = None
    parts_j: Mapping[str, float] = field(default_factory=dict)
    """The energy by feature, in which `wall_s` is the static part."""

    @property
    def interval_assumed(self) -> bool:
        """Whether its bounds are untested: those of a meter's reading, or of an untried prior."""
        if self.basis == "measured":
            return self.has_interval
        return self.basis == "prior" and self.held_out_error is None

    def with_energy(self, energy: Energy) -> "DomainEstimate":
        """Return a copy with another figure and bounds, and everything else as it is."""
        return replace(self, energy_j=energy.energy_j, low_j=energy.low_j, high_j=energy.high_j)

    def plus(self, other: "DomainEstimate") -> "DomainEstimate":
        """Add another figure. The sum has the basis, model and error of the larger."""
        major = other if other.energy_j >= self.energy_j else self
        energy, static_j = self + other, None
        if self.static_j is not None and other.static_j is not None:
            static_j = self.static_j + other.static_j
        dynamic_j = None if static_j is None else max(energy.energy_j - static_j, 0.0)
        parts_j = added(self.parts_j, other.parts_j)
        origin = major.basis, major.model, major.held_out_error
        return DomainEstimate(*energy.joules, *origin, static_j, dynamic_j, parts_j)

    def scaled(self, factor: float, widening: float = 1.0) -> "DomainEstimate":
        """Return a copy with all its joules multiplied by `factor`, and its interval widened."""
        return DomainEstimate(
            *(self * factor).widened(widening).joules,
            self.basis,
            self.model,
            self.held_out_error,
            None if self.static_j is None else self.static_j * factor,
            None if self.dynamic_j is None else self.dynamic_j * factor,
            {feature: energy_j * factor for feature, energy_j in self.parts_j.items()},
        )


Domains = Mapping[str, DomainEstimate]


def boundary_j(domains: Domains) -> float:
    """Return the joules of the domains that make up a total."""
    return sum(domains[name].energy_j for name in boundary(domains))


@record
class Estimate(Energy):
    """A job's energy with its interval, what that figure rests on and covers, and its carbon."""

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
    warning_codes: tuple[str, ...] = ()
    """A code for each of `warnings`. The codes stay the same when the texts are reworded."""
    unused_inputs: Mapping[str, str] = field(default_factory=dict)
    """Why each of the `inputs` that has no weight in the energy has none, for given counts."""

    WRITE_LINES = "wattprint.text.energy:result_lines"
    """The function that writes this kind of result for people. It is loaded on first use."""

    @derived
    def wall_s(self) -> float | None:
        """The job's duration, if it is known."""
        return self.inputs.get("wall_s")

    @derived
    def power_w(self) -> float | None:
        """The job's mean power, if its duration is known."""
        return self.energy_j / self.wall_s if self.wall_s else None

    @property
    def interval_assumed(self) -> bool:
        """Whether any part of the bounds is assumed. If none is, they are a 90% interval."""
        for name, domain in self.domains.items():
            if domain.interval_assumed and name in self.boundary:
                return True
        codes = self.warning_codes
        # Only the prior has been tested with a guess at the host's size.
        is_guessed = "host_size_guessed" in codes and self.basis == "calibrated"
        return is_guessed or assumes_interval(codes)

    @property
    def notices(self) -> tuple[Notice, ...]:
        return notices_of(self.warnings, self.warning_codes)

    def with_notices(self: E, *notices: Notice) -> E:
        """Return a copy with these warnings added."""
        return self.with_fields(warning_fields((*self.notices, *notices)))

    def metrics(self) -> dict[str, float]:
        """Return the figures as a flat dict of floats, for a logger or an experiment tracker."""
        figures = {"co2e_g": self.co2e_g, "wall_s": self.wall_s, "power_w": self.power_w}
        figures |= {f"{name}_energy_j": part.energy_j for name, part in self.domains.items()}
        return flat_metrics(self, figures, getattr(self, "per_unit", {}))

    def derived_fields(self) -> dict[str, Any]:
        """Return the keys of the JSON that are worked out from the fields."""
        return {"interval_assumed": self.interval_assumed}

    def to_dict(self) -> dict[str, Any]:
        """Return the result as `--json` prints it."""
        return {
            **serialization.dump(self, keep_none=True),
            **self.derived_fields(),
            **serialization.versioned("estimate", FORMAT_MAJOR),
        }

    def __str__(self) -> str:
        return str(import_named("wattprint.text.result:result_text")(self))

    def _repr_html_(self) -> str:
        return str(import_named("wattprint.text.notebook:result_html")(self))

    def _repr_mimebundle_(self, **wanted: object) -> dict[str, str]:
        """Give IPython's terminal the lines, in place of a `repr` of every field."""
        return {"text/plain": str(self)}


def weakest(bases: Iterable[Basis]) -> Basis:
    return max(bases, key=_STRONGEST_FIRST.index)


def total(
    domains: Mapping[str, DomainEstimate],
    *,
    inputs: Mapping[str, float],
    share: float = 1.0,
    profile: str | None = None,
    notices: Iterable[Notice] = (),
) -> Estimate:
    """Sum the domains that do not overlap.

    Bounds add too: a job that surprises one domain's model tends to surprise the others'.
    """
    summed = boundary(domains)
    first = domains[summed[0]]
    energy: Energy = first
    basis, static_j = first.basis, first.static_j
    for name in summed[1:]:
        part = domains[name]
        energy += part
        basis = basis if part.basis == basis else weakest((basis, part.basis))
        static_j = None if static_j is None or part.static_j is None else static_j + part.static_j
    dynamic_j = None if static_j is None else max(energy.energy_j - static_j, 0.0)
    figures = *energy.joules, basis, summed, share, static_j, dynamic_j, profile, inputs, domains
    return Estimate(*figures, **warning_fields(notices)) if notices else Estimate(*figures)
