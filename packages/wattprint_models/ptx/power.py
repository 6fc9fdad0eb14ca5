"""The model of a kernel profile: the power of PTX kernels on each of its GPUs."""

import math
from dataclasses import dataclass, replace
from typing import cast

from wattprint_core.energy import Power
from wattprint_core.errors import InputError
from wattprint_core.estimate import DomainEstimate, Estimate
from wattprint_core.notice import Notice
from wattprint_core.option_names import option
from wattprint_models.profiles.apply import apply_profile
from wattprint_models.profiles.linear import RANGE_SLACK
from wattprint_models.profiles.model import Inputs
from wattprint_models.profiles.profile import ROUGH_ERROR, Domain, Profile
from wattprint_models.ptx import features
from wattprint_models.ptx.features import CLASSES, CORE_CLOCK, MEMORY_CLOCK, THREAD_INSTRUCTIONS
from wattprint_models.ptx.knn import ClockLevel, KnnModel

SHARE_SLACK = 0.01
WIDENING = 1.5
"""The interval's exponent for a kernel unlike those measured. A caution, not a measurement."""
_LAUNCH_SIZES = {"threads": "threads", THREAD_INSTRUCTIONS: "threads", "parameters": "parameters"}
"""The features that PTX does not give, and the input that each is made from."""


@dataclass(frozen=True)
class KernelPower(Power):
    """The predicted power of some kernels on one GPU, at one pair of clocks."""

    device: str
    mean_power_w: float
    """What the measured kernels drew at these clocks, on average."""
    mem_clock_mhz: float | None
    core_clock_mhz: float | None


@dataclass(frozen=True, kw_only=True)
class KernelPowerModel:
    """A `Model` of a GPU from counts of PTX instructions: K-NN, with its measured errors."""

    workloads: int
    held_out_error: float
    mean_error: float
    """The held-out error of predicting the mean power at the same clocks, whatever the kernel."""
    interval_factor: float
    max_error: float
    model: KnnModel

    def __post_init__(self) -> None:
        if self.interval_factor > 1e6 or self.mean_error < 0:
            raise InputError("interval_factor must be at most 1e6, and mean_error at least 0")

    @property
    def inputs(self) -> frozenset[str]:
        return frozenset(("wall_s", *CLASSES, *self._launch_sizes))

    @property
    def summary(self) -> dict[str, object]:
        return {"mean_error": self.mean_error, "inputs": sorted(self.model.features)}

    @property
    def errors_text(self) -> str:
        label = "rough: off by" if self.held_out_error > ROUGH_ERROR else "held-out error"
        return f"{label} {self.held_out_error:.1%} (the mean's: {self.mean_error:.1%})"

    @property
    def _launch_sizes(self) -> set[str]:
        return {_LAUNCH_SIZES[name] for name in self.model.features if name in _LAUNCH_SIZES}

    def estimate(self, inputs: Inputs, share: float) -> tuple[DomainEstimate, list[Notice]]:
        """Return the energy of running for `wall_s` on the GPU that draws least."""
        powers, notices = self.powers(inputs)
        energy = powers[0].over(inputs["wall_s"] * share)
        return DomainEstimate(*energy.joules, "calibrated", None, self.held_out_error), notices

    def powers(self, inputs: Inputs) -> tuple[list[KernelPower], list[Notice]]:
        """Predict the power on each GPU, the lowest first, at any clocks that `inputs` gives."""
        if not any(inputs.get(name) for name in CLASSES):
            raise InputError(
                "These kernels only return, so there is no work to predict the power of.",
                fields=CLASSES,
            )
        if missing := sorted(self._launch_sizes - inputs.keys()):
            raise InputError(f"The profile's model needs {' and '.join(map(option, missing))}.")
        kernel = features.kernel_features({"ret": 0, **inputs})
        notices = self._outside(kernel)
        spread = self.interval_factor**WIDENING if notices else self.interval_factor
        powers = []
        for device in self.model.devices:
            level = self._level(device, inputs.get(MEMORY_CLOCK, 0), inputs.get(CORE_CLOCK, 0))
            mean_w = level.by_workload_w
            power_w = mean_w * self.model.factor(self.model.place(kernel, device, level))
            bounds_w = power_w / spread, power_w * spread
            clocks = level.mem_clock_mhz or None, level.core_clock_mhz or None
            powers.append(KernelPower(power_w, *bounds_w, device, mean_w, *clocks))
        notices += [
            Notice("input_unused", f"The profile's model has no use for {option(name)}.", name)
            for name in ("threads", "parameters")
            if name in inputs and name not in self._launch_sizes
        ]
        if self.held_out_error >= self.mean_error:
            text = "This model does no better than the mean power of the measured kernels."
            notices.append(Notice("no_better_than_mean", text))
        return sorted(powers, key=lambda power: power.power_w), notices

    def _level(self, name: str, memory_mhz: float, core_mhz: float) -> ClockLevel:
        """Return a GPU's mean power. Unmeasured clocks are refused: their voltage is unknown."""
        device = self.model.devices[name]
        level = device.level(memory_mhz, core_mhz)
        cores = [x.core_clock_mhz for x in device.levels if x.mem_clock_mhz == level.mem_clock_mhz]
        memories = ", ".join(f"{mhz:g}" for mhz in sorted({x.mem_clock_mhz for x in device.levels}))
        for keyword, asked, taken, measured in (
            ("memory_clock", memory_mhz, level.mem_clock_mhz, memories),
            ("core_clock", core_mhz, level.core_clock_mhz, f"{min(cores):g} to {max(cores):g}"),
        ):
            if asked and not taken:
                message = f"That clock of {name} was not recorded. Drop {option(keyword)}."
                raise InputError(message, fields=(keyword,))
            if asked and not taken / RANGE_SLACK <= asked <= taken * RANGE_SLACK:
                raise InputError(
                    f"{option(keyword)} is {asked:g} MHz, but {name} was measured at {measured} "
                    "MHz. Give a clock within that.",
                    fields=(keyword,),
                )
        return level

    def _outside(self, kernel: Inputs) -> list[Notice]:
        """Warn if the kernel's features lie outside those of the measured kernels."""
        found = []
        for name, value in kernel.items():
            low, high = self.model.ranges.get(name, (0, math.inf))
            is_used_size = name not in features.SHARES and name in self.model.features
            if name in CLASSES and value > high + SHARE_SLACK:
                found.append(f"{name} is {value:.1%} (they reach {high:.1%})")
            elif is_used_size and not low / RANGE_SLACK <= value <= high * RANGE_SLACK:
                found.append(f"{name} is {value:.3g} (they have {low:.3g} to {high:.3g})")
        text = f"Unlike the measured kernels, so the interval is wider: {', '.join(found)}."
        return [Notice("outside_calibration", text)] if found else []


def kernel_model(profile: Profile) -> KernelPowerModel:
    """Return the one model of a profile that `is_for_kernels`."""
    return cast(KernelPowerModel, profile.domains["gpu"].models["knn"])


def on_device(profile: Profile, device: str) -> Profile:
    """Narrow a kernel profile to one of its GPUs."""
    model = kernel_model(profile)
    known = model.model.devices
    devices = {name: known[name] for name in known if name.casefold() == device.casefold()}
    if not devices:
        message = f"{profile.name} has no device {device!r}. It has: {', '.join(known)}."
        raise InputError(message, fields=("device",))
    narrowed = replace(model, model=replace(model.model, devices=devices))
    return replace(profile, domains={"gpu": Domain({"knn": narrowed})})


def kernel_energy(profile: Profile, inputs: Inputs, clocks_mhz: Inputs) -> Estimate:
    """Apply a kernel profile to inputs that leave out the classes with no instructions."""
    result = apply_profile(profile, {**dict.fromkeys(CLASSES, 0), **inputs, **clocks_mhz})
    return replace(result, inputs=inputs)
