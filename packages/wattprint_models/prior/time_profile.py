"""A prior: a profile with a `time` model, made without calibrating the CPU."""

from collections.abc import Mapping
from dataclasses import dataclass

from wattprint_core.machine import Machine
from wattprint_core.notice import Notice
from wattprint_models.profiles.profile import Domain, LinearModel, Profile

NAME = "prior"


@dataclass(frozen=True)
class Prior:
    profile: Profile
    host_cpus: int
    host_widening: float
    """For a guessed `host_cpus`. It is not yet in the profile's interval."""
    error_measured: bool
    notices: tuple[Notice, ...]


def time_profile(
    machine: Machine,
    domain: str,
    *,
    covers: str,
    coefficients: Mapping[str, float],
    held_out_error: float,
    interval_factor: float,
    credit: str,
) -> Profile:
    model = LinearModel(held_out_error, interval_factor, held_out_error, coefficients)
    return Profile(NAME, machine, {domain: Domain({"time": model}, covers)}, credit=credit)
