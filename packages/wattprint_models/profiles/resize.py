"""Scale a profile to a host with more or fewer sockets than it was calibrated on."""

from collections.abc import Sequence
from dataclasses import replace

from wattprint_core.estimate import DomainEstimate
from wattprint_core.notice import Notice
from wattprint_models.profiles.linear import LinearModel
from wattprint_models.profiles.model import Inputs, Model
from wattprint_models.profiles.profile import Profile


class ResizedModel:
    """Any `Model` on a host of `ratio` machines, where a share is `ratio` times as large."""

    def __init__(self, model: Model, ratio: float) -> None:
        self._model, self._ratio, self.inputs = model, ratio, model.inputs
        self.held_out_error, self.interval_factor = model.held_out_error, model.interval_factor

    def estimate(self, inputs: Inputs, share: float) -> tuple[DomainEstimate, Sequence[Notice]]:
        return self._model.estimate(inputs, share * self._ratio)


def resized(profile: Profile, ratio: float) -> Profile:
    """Return the profile of `ratio` copies of the machine, which share the work evenly."""
    domains = {
        name: replace(domain, models={n: _resized(m, ratio) for n, m in domain.models.items()})
        for name, domain in profile.domains.items()
    }
    return replace(profile, domains=domains)


def _resized(model: Model, ratio: float) -> Model:
    """Resize one model. A linear one stays linear, since tracking reads its terms."""
    if not isinstance(model, LinearModel):
        return ResizedModel(model, ratio)
    coefficients = {}
    for term, coefficient in model.terms:
        cap_per_s = None if term.cap_per_s is None else term.cap_per_s * ratio
        scale = ratio if term.feature == "wall_s" else 1
        coefficients[str(replace(term, cap_per_s=cap_per_s))] = coefficient * scale
    ranges = {
        rate: (low * ratio, high * ratio) if rate.endswith("/wall_s") else (low, high)
        for rate, (low, high) in model.ranges.items()
    }
    return replace(model, coefficients=coefficients, ranges=ranges)
