"""The power of PTX kernels on each GPU of a profile, before anything runs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from wattprint_core.energy import Power
from wattprint_core.errors import InputError
from wattprint_core.estimate import DomainEstimate, Estimate, total
from wattprint_core.notice import Notice
from wattprint_models.profiles.apply import RANGE_SLACK
from wattprint_models.ptx.features import CLASSES, SHARES, WORK, kernel_features
from wattprint_models.ptx.kernel_profile import KernelProfile
from wattprint_models.ptx.knn import ClockLevel

SHARE_SLACK = 0.01
WIDENING = 1.5
"""Of the interval's logarithm, for a kernel unlike those measured. A caution, not a measurement."""
_FLAGS = {"threads": "--threads", WORK: "--threads", "parameters": "--parameters"}


@dataclass(frozen=True)
class KernelPower(Power):
    device: str
    mean_power_w: float
    """What the measured kernels drew at these clocks, on average."""
    mem_clock_mhz: float | None
    core_clock_mhz: float | None


def predict(
    profile: KernelProfile,
    counts: Mapping[str, float],
    *,
    device: str | None = None,
    mem_clock_mhz: float | None = None,
    core_clock_mhz: float | None = None,
) -> tuple[list[KernelPower], list[Notice]]:
    """The power on each device, the lowest first, and warnings.

    `counts` holds instructions by class, and any of `threads` and `parameters`.
    """
    model = profile.model
    if not any(counts.get(name) for name in CLASSES):
        raise InputError("These kernels only return, so there is no work to predict the power of.")
    kernel = kernel_features({"ret": 0, **counts})
    needed = {_FLAGS[name] for name in model.features if name in _FLAGS and name not in kernel}
    if needed:
        raise InputError(f"The model of {profile.name} needs {' and '.join(sorted(needed))}.")
    notices = _outside(profile, kernel)
    spread = profile.interval_factor ** (WIDENING if notices else 1)
    powers = []
    for name in _devices(profile, device):
        level = _level(profile, name, mem_clock_mhz, core_clock_mhz)
        power_w = level.by_workload_w * model.factor(model.place(kernel, name, level))
        bounds_w = power_w / spread, power_w * spread
        clocks = level.mem_clock_mhz or None, level.core_clock_mhz or None
        powers.append(KernelPower(power_w, *bounds_w, name, level.by_workload_w, *clocks))
    used = {_FLAGS.get(name) for name in model.features}
    notices += [
        Notice("input_unused", f"The model of {profile.name} has no use for {_FLAGS[name]}.")
        for name in ("threads", "parameters")
        if name in counts and _FLAGS[name] not in used
    ]
    if profile.held_out_error >= profile.mean_error:
        notices.append(
            Notice(
                "no_better_than_mean",
                "This model does no better than the mean power of the measured kernels.",
            )
        )
    return sorted(powers, key=lambda power: power.power_w), notices


def energy(profile: KernelProfile, power: KernelPower, inputs: Mapping[str, float]) -> Estimate:
    """Of holding that power for `wall_s`."""
    energy_j, low_j, high_j = (
        watts * inputs["wall_s"] for watts in (power.power_w, power.low_w, power.high_w)
    )
    if not math.isfinite(high_j):
        raise InputError(f"{profile.name} gives no finite energy. Check the profile's numbers.")
    part = DomainEstimate(energy_j, low_j, high_j, "calibrated", "knn", profile.held_out_error)
    return total({"gpu": part}, inputs=inputs, profile=profile.name)


def _devices(profile: KernelProfile, wanted: str | None) -> list[str]:
    known = list(profile.model.devices)
    if found := [name for name in known if wanted is None or name.casefold() == wanted.casefold()]:
        return found
    raise InputError(f"{profile.name} has no device {wanted!r}. It has: {', '.join(known)}.")


def _level(
    profile: KernelProfile, name: str, memory: float | None, core: float | None
) -> ClockLevel:
    """Clocks that were not measured are refused: power goes with a voltage that is not known."""
    device = profile.model.devices[name]
    usual_memory, usual_core = device.default_clocks_mhz
    level = device.level(memory or usual_memory, core or usual_core)
    cores = [x.core_clock_mhz for x in device.levels if x.mem_clock_mhz == level.mem_clock_mhz]
    memories = ", ".join(f"{mhz:g}" for mhz in sorted({x.mem_clock_mhz for x in device.levels}))
    for flag, asked, taken, measured in (
        ("--memory-clock", memory, level.mem_clock_mhz, memories),
        ("--core-clock", core, level.core_clock_mhz, f"{min(cores):g} to {max(cores):g}"),
    ):
        if asked and not taken:
            raise InputError(f"That clock of {name} was not recorded. Drop {flag}.")
        if asked and not taken / RANGE_SLACK <= asked <= taken * RANGE_SLACK:
            raise InputError(
                f"{flag} is {asked:g} MHz, but {name} was measured at {measured} MHz. "
                "Give a clock within that."
            )
    return level


def _outside(profile: KernelProfile, kernel: Mapping[str, float]) -> list[Notice]:
    found = []
    for name, value in kernel.items():
        low, high = profile.model.ranges.get(name, (0, math.inf))
        if name in CLASSES and value > high + SHARE_SLACK:
            found.append(f"{name} is {value:.1%} (they reach {high:.1%})")
        elif (
            name not in SHARES
            and name in profile.model.features
            and not low / RANGE_SLACK <= value <= high * RANGE_SLACK
        ):
            found.append(f"{name} is {value:.3g} (they have {low:.3g} to {high:.3g})")
    text = Notice(
        "outside_calibration",
        f"Unlike the measured kernels, so the interval is wider: {', '.join(found)}.",
    )
    return [text] if found else []
