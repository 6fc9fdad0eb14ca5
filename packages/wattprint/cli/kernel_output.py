"""A kernel's power, and the profiles that predict it, for people and as JSON."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from wattprint.text.carbon import carbon_lines
from wattprint.text.energy import result_lines
from wattprint_core import serialization
from wattprint_core.errors import InputError
from wattprint_core.estimate import Estimate
from wattprint_core.machine import Machine
from wattprint_core.notice import Notice, warning_fields
from wattprint_models.profiles import registry
from wattprint_models.profiles.profile import ROUGH_ERROR
from wattprint_models.ptx.features import CLASSES, kernel_features
from wattprint_models.ptx.kernel_profile import KernelProfile, read_kernel_profile
from wattprint_models.ptx.power import KernelPower
from wattprint_report import units
from wattprint_report.terminal import print_json, print_table, say, warn

if TYPE_CHECKING:
    from wattprint_models.ptx.parser import InstructionCounts


def kernel_json(
    profile: KernelProfile,
    counts: "InstructionCounts",
    inputs: Mapping[str, float],
    powers: Sequence[KernelPower],
    result: Estimate | None,
    notices: Sequence[Notice],
) -> dict[str, Any]:
    """A result, of the device that draws least. Without a duration its joules are null."""
    return {
        **serialization.dump(powers[0], keep_none=True),
        **(result.to_dict() if result else dict.fromkeys(Estimate.__dataclass_fields__)),
        "basis": "calibrated",
        "boundary": ["gpu"],
        "profile": profile.name,
        "inputs": inputs,
        "held_out_error": profile.held_out_error,
        "mean_error": profile.mean_error,
        "kernels": counts.kernels,
        "devices": serialization.dump(powers, keep_none=True),
        **warning_fields(notices),
        **serialization.versioned("estimate", 1),
    }


def show_kernel(
    profile: KernelProfile,
    counts: "InstructionCounts",
    powers: Sequence[KernelPower],
    result: Estimate | None,
    notices: Sequence[Notice],
) -> None:
    best, classes = powers[0], counts.classes
    shares = kernel_features(classes)
    say(f"{_watts(best.power_w, best)} W   ({_bounds(best)} W)   on {best.device}", style="bold")
    if result:
        say(f"{result_lines(result)[0]}   in {result.inputs['wall_s']:g} s", style="bold")
    say(f"calibrated: {profile.name} gpu, K-NN, {errors_text(profile)}")
    clocks = {"core": best.core_clock_mhz, "memory": best.mem_clock_mhz}
    at = ", ".join(f"{name} {mhz:g} MHz" for name, mhz in clocks.items() if mhz)
    say(
        f"mean of the measured kernels: {_watts(best.mean_power_w, best)} W" + f" ({at})" * bool(at)
    )
    for line in carbon_lines(result) if result else ():
        say(line)
    if len(powers) > 1:
        say()
        print_table(
            ("device", "watts", "90% interval", "mean of its kernels"),
            (
                (p.device, _watts(p.power_w, p), _bounds(p), _watts(p.mean_power_w, p))
                for p in powers
            ),
        )
    kernels = units.counted(len(counts.kernels), "kernel")
    say()
    print_table(
        (f"class, in {kernels}", "instructions", "share"),
        (
            (name, f"{count:,}", f"{shares[name]:.1%}" if name in CLASSES else "-")
            for name, count in classes.items()
        ),
    )
    for notice in notices:
        warn(notice)


def errors_text(profile: KernelProfile) -> str:
    label = "rough: off by" if profile.held_out_error > ROUGH_ERROR else "held-out error"
    return f"{label} {profile.held_out_error:.1%} (the mean's: {profile.mean_error:.1%})"


def known_profiles() -> list[tuple[KernelProfile, bool]]:
    """Each kernel profile, and whether it ships with wattprint."""
    found = []
    for path in registry.profile_paths(registry.KERNELS).values():
        try:
            found.append((read_kernel_profile(path), registry.shipped_folder() in path.parents))
        except InputError as error:
            warn(str(error))
    return found


def print_profiles() -> None:
    for index, (profile, shipped) in enumerate(known_profiles()):
        if index == 0:
            say("\nFor `estimate kernel`:")
        say(f"{profile.name}{'' if shipped else ' (yours)'}: gpu, {errors_text(profile)}")


def show_profile(profile: KernelProfile, as_json: bool) -> None:
    if as_json:
        print_json(profile_summary(profile))
        return
    model = profile.model
    say(f"{profile.name}, for `estimate kernel`", style="bold")
    facts = {
        "source": profile.source,
        "credit": profile.credit,
        "gpu": profile.covers,
        "devices": ", ".join(model.devices),
        "K-NN models averaged": str(len(model.members)),
        "features": ", ".join(model.features),
        f"{profile.workloads} workloads": errors_text(profile),
        "90% interval": f"÷× {profile.interval_factor:.2f}",
    }
    say("\n".join(f"{subject}: {text}" for subject, text in facts.items() if text))


def profile_summary(profile: KernelProfile) -> dict[str, Any]:
    """With the keys that any other profile's summary has."""
    model = {
        "held_out_error": profile.held_out_error,
        "mean_error": profile.mean_error,
        "interval_factor": profile.interval_factor,
        "inputs": sorted(profile.model.features),
    }
    return {
        "name": profile.name,
        "machine": serialization.dump(Machine(profile.name), keep_none=True),
        "boundary": ["gpu"],
        "held_out_error": {"knn": profile.held_out_error},
        "source": profile.source,
        "credit": profile.credit,
        "domains": {"gpu": {"covers": profile.covers, "models": {"knn": model}}},
    }


def _watts(value_w: float, power: KernelPower) -> str:
    digits = units.supported_digits(power.power_w, power.low_w, power.high_w)
    return units.significant(value_w, digits)


def _bounds(power: KernelPower) -> str:
    return f"{_watts(power.low_w, power)} to {_watts(power.high_w, power)}"
