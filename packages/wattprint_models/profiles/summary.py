"""A profile's facts and held-out errors, as the command and the service give them."""

from typing import Any

from wattprint_core import serialization
from wattprint_core.domains import boundary
from wattprint_models.profiles.profile import Profile


def summary(profile: Profile) -> dict[str, Any]:
    return {
        "name": profile.name,
        "machine": serialization.dump(profile.machine, keep_none=True),
        "boundary": boundary(profile.domains),
        "held_out_error": total_errors(profile),
        "source": profile.source,
        "credit": profile.credit,
        "domains": {
            name: {
                "covers": domain.covers,
                "models": {
                    rung: {
                        "held_out_error": model.held_out_error,
                        "interval_factor": model.interval_factor,
                        "inputs": sorted(model.inputs),
                    }
                    for rung, model in domain.models.items()
                },
            }
            for name, domain in profile.domains.items()
        },
    }


def total_errors(profile: Profile) -> dict[str, float]:
    """Of the total, by model."""
    rungs = profile.totals or profile.domains[boundary(profile.domains)[0]].models
    return {name: rung.held_out_error for name, rung in rungs.items()}
