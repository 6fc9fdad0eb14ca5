"""Building a profile that needs only wall time and CPU time, as both priors do."""

from wattprint_core.machine import Machine
from wattprint_core.notice import Notice
from wattprint_core.record import record
from wattprint_models.profiles.linear import LinearModel
from wattprint_models.profiles.profile import Domain, Profile

NAME = "prior"


@record
class Prior:
    """A profile made without calibrating the CPU, and what it assumes about the host."""

    profile: Profile
    host_cpus: int
    host_widening: float
    """The widening for a guessed `host_cpus`, which is not yet in the profile's interval."""
    error_measured: bool
    notices: tuple[Notice, ...]


def time_profile(
    machine: Machine, domain: str, model: LinearModel, *, covers: str, credit: str
) -> Profile:
    return Profile(NAME, machine, {domain: Domain({"time": model}, covers)}, credit=credit)
