"""A profile: for each energy domain, a ladder of models with their measured errors."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import tomli

from wattprint_core import serialization
from wattprint_core.errors import InputError
from wattprint_core.files import MIB, read_text
from wattprint_core.formats.bundle import Counting
from wattprint_core.machine import Machine
from wattprint_models.profiles.terms import Term, parse_term
from wattprint_models.profiles.thesis import ThesisModel

FORMAT_MAJOR = 1
LIMIT_BYTES = 4 * MIB
ROUGH_ERROR = 0.5
"""A model with a held-out error above this is called rough wherever it is shown."""


@dataclass(frozen=True)
class LinearModel:
    held_out_error: float
    """A fraction: 0.05 is 5%."""
    interval_factor: float
    """The 90% interval is the estimate divided, and multiplied, by this."""
    max_error: float
    """The gate's threshold."""
    coefficients: Mapping[str, float]
    """Joules per unit of each term."""
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The lowest and highest rate that calibration saw: "cpu_s/wall_s", or "frequency_hz"."""

    def __post_init__(self) -> None:
        values = [value for _, value in self.terms]
        if not values or min(values) < 0 or max(values) == 0:
            raise InputError("a model needs coefficients, none negative and not all zero")
        if self.interval_factor < 1 or self.held_out_error < 0:
            raise InputError("interval_factor must be at least 1, and held_out_error at least 0")
        if any(not 0 <= low <= high for low, high in self.ranges.values()):
            raise InputError("a range must be [lowest, highest], and not negative")

    @cached_property
    def terms(self) -> tuple[tuple[Term, float], ...]:
        return tuple((parse_term(text), value) for text, value in self.coefficients.items())

    @cached_property
    def inputs(self) -> frozenset[str]:
        return frozenset().union(*(term.inputs for term, _ in self.terms))

    @cached_property
    def rates(self) -> tuple[tuple[str, str, str, float, float], ...]:
        """Each range's name, what it divides, by what (if anything), and its low and high."""
        return tuple((name, *name.partition("/")[::2], *ends) for name, ends in self.ranges.items())


@dataclass(frozen=True)
class Domain:
    models: Mapping[str, LinearModel]
    covers: str | None = None
    thesis: ThesisModel | None = None
    """In place of `models`, in a profile of the thesis method."""

    @property
    def linear_models(self) -> Mapping[str, LinearModel]:
        """The models that have coefficients, for code that needs more than an estimate."""
        return {name: m for name, m in self.models.items() if isinstance(m, LinearModel)}


@dataclass(frozen=True)
class TotalError:
    """One rung of the ladder, summed over the profile's boundary."""

    held_out_error: float
    max_error: float


@dataclass(frozen=True)
class BundleRecord:
    sha256: str
    signer: str
    origin: str
    runs: int
    sysfs_replaced: bool | None = None
    """True if it was measured under WATTPRINT_SYSFS, where the meter may be simulated."""


@dataclass(frozen=True)
class Profile:
    name: str
    machine: Machine
    domains: Mapping[str, Domain]
    source: str | None = None
    credit: str | None = None
    counting: Counting | None = None
    voltages: tuple[tuple[float, float], ...] = ()
    """[hertz, volts] for each calibrated frequency, rising."""
    totals: Mapping[str, TotalError] = field(default_factory=dict)
    bundles: tuple[BundleRecord, ...] = ()
    untested: tuple[str, ...] = ()
    """Counters that a model uses, but whose additivity no run tested."""
    holds_for: Mapping[str, tuple[str, ...]] | None = None
    """The precisions, runtimes and clocks that its runs were tagged with."""

    def __post_init__(self) -> None:
        if not self.domains or not all(d.models or d.thesis for d in self.domains.values()):
            raise InputError("a profile needs a domain, and each domain a model")
        models = [model for domain in self.domains.values() for model in domain.models.values()]
        if not self.voltages and any(t.voltage_power for m in models for t, _ in m.terms):
            raise InputError("a model uses the voltage, but voltages is empty")
        if any(min(point) <= 0 for point in self.voltages):
            raise InputError("voltages must hold positive [hertz, volts] pairs")


def read_profile(path: Path) -> Profile:
    text = read_text(path, "a profile", LIMIT_BYTES)
    try:
        data = tomli.loads(text)
        if data.get("format") == "wattprint-kernel-profile":
            raise InputError("it predicts power from PTX, so only `estimate kernel` takes it")
        serialization.check_version(data, "profile", FORMAT_MAJOR)
        return serialization.load(Profile, data)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"Cannot use {path} as a profile: {error}. `modeller build` makes one from a bundle."
        ) from None


def profile_data(profile: Profile) -> dict[str, Any]:
    """What a profile's TOML file holds."""
    return {**serialization.versioned("profile", FORMAT_MAJOR), **serialization.dump(profile)}
