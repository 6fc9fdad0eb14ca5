"""Apply a profile to a job's inputs. Pure arithmetic."""

import math
from bisect import bisect_left
from collections.abc import Mapping

from wattprint_core.domains import boundary
from wattprint_core.energy import Energy
from wattprint_core.errors import InputError
from wattprint_core.estimate import DomainEstimate, Estimate, total
from wattprint_core.notice import Notice
from wattprint_core.plausibility import check_possible
from wattprint_models.profiles import thesis
from wattprint_models.profiles.profile import LinearModel, Profile

RANGE_SLACK = 1.05
"""A rate this close to the calibrated range is within it."""
MAX_WIDENING = 4.0
NEGLIGIBLE_SHARE = 0.02


def apply_profile(profile: Profile, inputs: Mapping[str, float], share: float = 1.0) -> Estimate:
    """Estimate a job's energy from its inputs, and the share of the machine that it held."""
    domains, notices = apply_models(profile, inputs, share)
    return total(domains, inputs=inputs, share=share, profile=profile.name, notices=notices)


def apply_models(
    profile: Profile, inputs: Mapping[str, float], share: float
) -> tuple[dict[str, DomainEstimate], list[Notice]]:
    """Estimate each domain with its most accurate model that has its inputs."""
    check_possible(inputs)
    if not 0 < share <= 1:
        raise InputError(
            f"A share is above 0 and at most 1, not {share:g}. Half a machine is 0.5.",
            fields=("share",),
        )
    charged = charged_inputs(profile, inputs, share)
    domains, notices = {}, []
    for name, domain in profile.domains.items():
        if rung := best_model(domain.models, inputs):
            domains[name], outside = _apply_model(rung, domain.models[rung], charged)
            notices += outside
        elif domain.thesis:
            domains[name] = domain.thesis.estimate(inputs, share)
            notices.append(thesis.WARNING)
    if not domains:
        raise _missing_inputs(profile, inputs)
    if len(domains) < len(profile.domains):
        notices += [
            Notice(
                "domain_left_out",
                f"The total leaves out {name}, whose models need more inputs.",
                name,
            )
            for name in boundary(profile.domains)
            if name not in domains
        ]
    return domains, notices


def best_model(models: Mapping[str, LinearModel], inputs: Mapping[str, float]) -> str | None:
    best, least, given = None, math.inf, frozenset(inputs)
    for name, model in models.items():
        if model.inputs <= given and (best is None or model.held_out_error < least):
            best, least = name, model.held_out_error
    return best


def charged_inputs(
    profile: Profile, inputs: Mapping[str, float], share: float = 1.0
) -> dict[str, float]:
    """The inputs that a model's terms take.

    A job is charged share × model(wall time, the other inputs / share). Every term doubles
    when its inputs do, so that is the same as model(share × wall time, the other inputs).
    """
    charged = dict(inputs)
    if "wall_s" in charged:
        charged["wall_s"] *= share
    if profile.voltages and "frequency_hz" in charged:
        charged["voltage_v"] = _voltage_v(profile.voltages, charged["frequency_hz"])
    return charged


def model_parts_j(model: LinearModel, charged: Mapping[str, float]) -> dict[str, float]:
    """Joules by feature. Their sum is the model's estimate."""
    parts: dict[str, float] = {}
    for term, coefficient in model.terms:
        name, other = term.feature, term.mean_with
        energy_j = coefficient * float(term.evaluate(charged, min))
        if other:  # half each
            parts[name] = parts.get(name, 0.0) + energy_j / 2
            parts[other] = parts.get(other, 0.0) + energy_j / 2
        else:
            parts[name] = parts.get(name, 0.0) + energy_j
    return parts


def widening(model: LinearModel, charged: Mapping[str, float]) -> tuple[float, list[Notice]]:
    """The factor by which rates outside the calibrated range widen the interval, and warnings.

    A rate that is x times outside widens it by √x, up to `MAX_WIDENING`. The worst rate counts.
    On the shipped machines' held-out runs above a range, that lifts coverage from 74% to 88%.
    """
    worst, notices = 1.0, []
    for rate_name, top, bottom, low, high in model.rates:
        per = charged.get(bottom) if bottom else 1.0
        if not per or top not in charged:
            continue
        rate = charged[top] / per
        if low / RANGE_SLACK <= rate <= high * RANGE_SLACK:
            continue
        if _immaterial(rate_name, model_parts_j(model, charged)):
            continue
        above, below = (rate, high) if rate > high else (low, rate)
        worst = max(worst, above / below if below else math.inf)
        notices.append(
            Notice(
                "outside_calibration",
                f"{rate_name.replace('/wall_s', ' per second').replace('/cycles', ' per cycle')} "
                f"is {rate:.3g}, outside the calibrated {low:.3g} to {high:.3g}, so the interval "
                "is wider. Calibrate on work like this to narrow it.",
                rate_name,
            )
        )
    return min(math.sqrt(worst), MAX_WIDENING) if notices else 1.0, notices


def _apply_model(
    rung: str, model: LinearModel, charged: Mapping[str, float]
) -> tuple[DomainEstimate, list[Notice]]:
    parts_j = model_parts_j(model, charged)
    energy_j, static_j = sum(parts_j.values()), parts_j.get("wall_s")
    wider, notices = widening(model, charged)
    factor = model.interval_factor * wider
    if not math.isfinite(energy_j * factor):
        raise InputError(f"The {rung} model gives no finite energy. Check the profile's numbers.")
    part = DomainEstimate(
        *Energy.exact(energy_j).widened(factor).joules,
        basis="calibrated",
        model=rung,
        held_out_error=model.held_out_error,
        static_j=static_j,
        dynamic_j=None if static_j is None else energy_j - static_j,
        parts_j=parts_j,
    )
    return part, notices


def _immaterial(rate_name: str, parts_j: Mapping[str, float]) -> bool:
    """Whether too little energy hangs on a rate for it to matter, as in a sleeping job."""
    feature, _, per = rate_name.partition("/")
    energy_j = sum(parts_j.values())
    if per == "wall_s" and feature not in ("cpu_s", "instructions", "cycles"):
        return parts_j.get(feature, 0.0) <= NEGLIGIBLE_SHARE * energy_j
    return per == "cycles" and parts_j.get("wall_s", 0.0) >= (1 - NEGLIGIBLE_SHARE) * energy_j


def _voltage_v(voltages: tuple[tuple[float, float], ...], frequency_hz: float) -> float:
    """Interpolated between calibrated frequencies, and flat beyond them."""
    index = bisect_left(voltages, frequency_hz, key=lambda point: point[0])
    if index in (0, len(voltages)):
        return voltages[min(index, len(voltages) - 1)][1]
    (low_hz, low_v), (high_hz, high_v) = voltages[index - 1 : index + 1]
    return low_v + (high_v - low_v) * (frequency_hz - low_hz) / (high_hz - low_hz)


def _missing_inputs(profile: Profile, inputs: Mapping[str, float]) -> InputError:
    models = profile.domains[boundary(profile.domains)[0]].models
    needs = "; or ".join(dict.fromkeys(" + ".join(sorted(m.inputs)) for m in models.values()))
    given = ", ".join(inputs) or "nothing"
    return InputError(f"Profile {profile.name} was given {given}. It needs {needs}.")
