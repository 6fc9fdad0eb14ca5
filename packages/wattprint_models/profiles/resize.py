"""A profile for more or fewer sockets than it was calibrated on."""

from dataclasses import replace

from wattprint_models.profiles.profile import LinearModel, Profile


def resized(profile: Profile, ratio: float) -> Profile:
    """The profile of `ratio` copies of the machine: ratio × model(wall time, the rest / ratio)."""
    if ratio == 1:
        return profile
    domains = {
        name: replace(domain, models={r: _resized(m, ratio) for r, m in domain.models.items()})
        for name, domain in profile.domains.items()
    }
    return replace(profile, domains=domains)


def _resized(model: LinearModel, ratio: float) -> LinearModel:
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
