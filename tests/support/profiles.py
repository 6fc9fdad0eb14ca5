"""Small profiles with round numbers, for checking arithmetic."""

import tomli_w

from wattprint_core.machine import Machine
from wattprint_models.profiles.linear import LinearModel
from wattprint_models.profiles.profile import Domain, Profile, profile_data


def model(coefficients, error=0.05, factor=1.2, ranges=None):
    return LinearModel(
        held_out_error=error,
        interval_factor=factor,
        max_error=0.15,
        coefficients=coefficients,
        ranges=ranges or {},
    )


def write_profile(path, models, *, machine=None, domain="package", **fields):
    machine = machine or Machine(path.stem)
    profile = Profile(path.stem, machine, {domain: Domain(models)}, **fields)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(tomli_w.dumps(profile_data(profile)))
    return path
