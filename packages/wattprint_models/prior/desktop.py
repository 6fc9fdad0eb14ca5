"""A laptop's or desktop's package power by load, from its TDP.

No measurements stand behind these constants, so the result never claims a measured error.
"""

import math
import re
from itertools import pairwise

from wattprint_core.machine import Machine
from wattprint_core.notice import Notice
from wattprint_models.catalogue.cpu_names import cores_in_name, model_key, names_a_model
from wattprint_models.catalogue.generations import generation_of
from wattprint_models.prior.time_profile import Prior, time_profile
from wattprint_models.profiles.linear import LinearModel

IDLE_OF_TDP = 0.1
RATED_INTERVAL, UNRATED_INTERVAL, GUEST_WIDENING = 2.5, 3.5, 1.5
NOMINAL_ERROR = 1.0
"""A stand-in for the held-out error, which ranks the prior below any calibration."""
USUAL_CPUS = 8
FEWEST_SERVER_CPUS = 32
UNKNOWN_W_PER_CPU = 4.0

_WORKSTATION = r"xeonw(?:\d{4}[a-z]*|\d{5}[a-z]+)$|xeone2\d{3}m|e315\d\dm"
_SERVER = r"xeon|epyc|opteron|itanium"
_PERSONAL = r"i[3579]\d|ultra|ryzen|celeron|pentium|athlon|atom"
_ARM_LAPTOP = r"apple|snapdragon|qualcomm|oryon"
_RECENT_CORTEX = r"cortex(?:x|a\d{3})"  # clouds have rented out older Cortex cores, but not these
# A key's pattern, the kind of part that it marks, and that kind's usual watts. The first counts.
_KINDS = (
    (r"apple.*ultra", "an Apple Ultra chip", 80.0),
    (r"apple.*(?:pro|max)", "an Apple Pro or Max chip", 40.0),
    (_ARM_LAPTOP, "an Arm laptop chip", 20.0),
    (r"cortexa\d\d?(?!\d)|^armv|bcm2|raspberry", "a single-board computer", 6.0),
    (r"threadripper|^xeonw", "a workstation part", 280.0),
    (r"atom|^n\d|celeronn", "a low-power part", 10.0),
    (r"\d(?:[uvy]|g\d)$", "a thin laptop's part", 15.0),
    (r"\dp$|ryzenai", "a laptop part", 28.0),
    (r"\dhx(?:3d)?$", "a fast laptop's part", 55.0),
    (r"\dh[kqs]?$", "a fast laptop's part", 45.0),
    (r"\d(?:t|ge)$", "a small desktop's part", 35.0),
    (r"\d(?:k[fs]?|x(?:t|3d)?)$", "a fast desktop part", 125.0),
    (r"^(?:i[3579]\d|ultra|ryzen)", "a desktop part", 65.0),
)


def is_desktop(machine: Machine, *, rated: bool) -> bool:
    """Tell whether the CPU is a laptop's, a desktop's or a board's, and not a server's."""
    name = machine.cpu_model or ""
    key = model_key(name)
    if re.match(_WORKSTATION, key) or re.search(f"{_ARM_LAPTOP}|{_RECENT_CORTEX}", key):
        return True
    if re.search(_SERVER, name.lower()) or generation_of(Machine(name, name)):
        return False
    # Desktop parts may share a server generation's family and model numbers.
    if rated or (names_a_model(name) and re.match(_PERSONAL, key)):
        return True
    if generation_of(machine):
        return False
    return not machine.virtual and (machine.logical_cpus or 0) < FEWEST_SERVER_CPUS


def desktop_prior(machine: Machine, host_cpus: int | None, tdp_w: float | None) -> Prior:
    """Build the prior of a laptop, desktop or board. `tdp_w` is None if the CPU is unlisted."""
    # WSL and Docker Desktop give a guest every CPU unless told otherwise.
    threads_in_name = 2 * (cores_in_name(machine.cpu_model or "") or 0)
    cpus = host_cpus or max(machine.logical_cpus or 0, threads_in_name) or USUAL_CPUS
    text = "The figure is for the CPU package, from its TDP, and its error is not measured."
    notices = [Notice("error_not_measured", text)]
    power_w = tdp_w
    if power_w is None:
        kind, power_w = _kind(machine, cpus)
        name = machine.cpu_model or "this CPU"
        text = f"No TDP is listed for {name!r}. {power_w:.0f} W is assumed, as for {kind}."
        notices.append(Notice("tdp_assumed", text))
    sockets = 1 if machine.virtual else machine.sockets or 1
    factor = RATED_INTERVAL if tdp_w else UNRATED_INTERVAL
    model = LinearModel(
        NOMINAL_ERROR, factor, NOMINAL_ERROR, _coefficients(power_w * sockets, cpus)
    )
    credit = "TDP from CodeCarbon's table (MIT)."
    profile = time_profile(machine, "package", model, covers="the CPU package", credit=credit)
    return Prior(profile, cpus, 1.0 if host_cpus else GUEST_WIDENING, False, tuple(notices))


def _kind(machine: Machine, cpus: int) -> tuple[str, float]:
    key = model_key(machine.cpu_model or "")
    for pattern, kind, power_w in _KINDS:
        if re.search(pattern, key):
            return kind, power_w
    return f"an unknown CPU with {cpus} threads", UNKNOWN_W_PER_CPU * cpus


def _coefficients(tdp_w: float, cpus: int) -> dict[str, float]:
    """Make power rise to the TDP with the root of the load: the first busy cores boost most."""
    knots = [0, *(1 << power for power in range((cpus - 1).bit_length())), cpus]
    dynamic_w = (1 - IDLE_OF_TDP) * tdp_w
    slopes = [
        dynamic_w * (math.sqrt(high / cpus) - math.sqrt(low / cpus)) / (high - low)
        for low, high in pairwise(knots)
    ]
    steps = (before - after for before, after in pairwise([*slopes, 0.0]))
    terms = {f"min(cpu_s, {k}*wall_s)": step for k, step in zip(knots[1:], steps, strict=True)}
    return {"wall_s": IDLE_OF_TDP * tdp_w, **terms}
