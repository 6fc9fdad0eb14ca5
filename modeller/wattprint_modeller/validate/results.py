"""What `building.build` returns: a profile, and the evidence behind it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from wattprint_core.run import Run
from wattprint_modeller.arrays import Floats, Integers
from wattprint_modeller.prepare.implausible_runs import Exclusion
from wattprint_models.profiles.profile import LinearModel, Profile
from wattprint_models.profiles.terms import Term


@dataclass(frozen=True, eq=False)
class Fit:
    """One model of one domain. Every array has a row for each of `runs`."""

    model: LinearModel
    terms: tuple[Term, ...]
    """Those in `model`, in its order. They are the columns of `design`."""
    runs: tuple[Run, ...]
    """After cleaning, with short runs pooled. Idle runs and outliers are among them."""
    numbers: Integers
    """As `Exclusion.number` counts them, rising."""
    design: Floats
    measured_j: Floats
    weights: Floats
    """Of each squared residual, as statsmodels' WLS takes them. An outlier's is 0."""
    fitted_j: Floats
    held_out_j: Floats
    """Predicted by a model that never saw the run's workload. NaN for idle runs."""
    workload_errors: Mapping[str, float]
    """Held out. Their mean is the model's held-out error."""
    coverage: float
    """The share of runs inside a 90% interval made without their workload, by workload."""
    outliers: tuple[Exclusion, ...] = ()
    """Out of the fit, but in the score."""
    unused: tuple[str, ...] = ()
    """The rung's own features that got no weight."""

    @cached_property
    def workloads(self) -> tuple[str, ...]:
        return tuple(run.workload for run in self.runs)


Fits = Mapping[str, Mapping[str, Fit]]


@dataclass(frozen=True)
class TotalFit:
    """One rung, summed over the boundary."""

    held_out_error: float
    coverage: float
    low: float
    high: float
    """A typical run's 90% interval, as multiples of its estimate."""


@dataclass(frozen=True)
class Baselines:
    """Held-out errors of the simple alternatives. None where the runs lack their inputs."""

    constant_power: float | None
    ols: float | None
    """Plain least squares on instructions and cycles, with an intercept."""


@dataclass(frozen=True)
class Build:
    profile: Profile
    fits: Fits
    totals: Mapping[str, TotalFit]
    baselines: Mapping[str, Baselines]
    """By domain, and for the boundary's sum under "total" if it has several."""
    dropped: tuple[Exclusion, ...]
    """Physically impossible, so in neither the fit nor the score."""
    left_out: Mapping[str, str]
    """Features that no model may use, with the reason."""
    untested: frozenset[str]
    """Counters in the profile whose additivity no run tested."""
    notes: tuple[str, ...]

    def best_model(self, domain: str) -> str:
        fits = self.fits[domain]
        return min(fits, key=lambda model_name: fits[model_name].model.held_out_error)

    @cached_property
    def outliers(self) -> tuple[Exclusion, ...]:
        """Those of each domain's best model."""
        return tuple(
            outlier
            for domain, fits in self.fits.items()
            for outlier in fits[self.best_model(domain)].outliers
        )
