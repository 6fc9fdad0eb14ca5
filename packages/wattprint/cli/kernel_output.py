"""The text and JSON that `estimate kernel` prints, and the facts of a kernel profile."""

import csv
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from wattprint.text.carbon import carbon_lines
from wattprint.text.energy import result_lines
from wattprint_core import serialization
from wattprint_core.estimate import Estimate
from wattprint_core.notice import Notice, warning_fields
from wattprint_models.profiles.profile import ROUGH_ERROR, Profile
from wattprint_models.ptx.features import CLASSES, kernel_features
from wattprint_models.ptx.parser import InstructionCounts
from wattprint_models.ptx.power import KernelPower, kernel_model
from wattprint_report import units
from wattprint_report.terminal import print_json, print_table, say, warn


def kernel_json(
    profile: Profile,
    counts: InstructionCounts,
    inputs: Mapping[str, float],
    powers: Sequence[KernelPower],
    result: Estimate | None,
    notices: Sequence[Notice],
) -> dict[str, Any]:
    """Return the result on the device that draws least. Without a duration, joules are null."""
    return {
        **serialization.dump(powers[0], keep_none=True),
        **(result.to_dict() if result else dict.fromkeys(Estimate.__dataclass_fields__)),
        "basis": "calibrated",
        "boundary": ["gpu"],
        "profile": profile.name,
        "inputs": inputs,
        "held_out_error": kernel_model(profile).held_out_error,
        "mean_error": kernel_model(profile).mean_error,
        "kernels": counts.kernels,
        "devices": serialization.dump(powers, keep_none=True),
        **warning_fields(notices),
        **serialization.versioned("estimate", 1),
    }


def show_kernel(
    profile: Profile,
    counts: InstructionCounts,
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
    mean = f"mean of the measured kernels: {_watts(best.mean_power_w, best)} W"
    say(f"{mean} ({at})" if at else mean)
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


def errors_text(profile: Profile) -> str:
    model = kernel_model(profile)
    label = "rough: off by" if model.held_out_error > ROUGH_ERROR else "held-out error"
    return f"{label} {model.held_out_error:.1%} (the mean's: {model.mean_error:.1%})"


def kernel_facts(profile: Profile) -> dict[str, str]:
    """Return what `estimate profiles NAME` says of a kernel profile and of no other."""
    model = kernel_model(profile)
    return {
        "for": "`estimate kernel`",
        "devices": ", ".join(model.model.devices),
        "K-NN models averaged": str(len(model.model.members)),
        f"{model.workloads} workloads": errors_text(profile),
    }


def print_counts(counts: InstructionCounts, as_json: bool) -> None:
    classes = dict.fromkeys((*CLASSES, "ret"), 0) | counts.classes
    if as_json:
        opcodes = dict(counts.instructions.most_common())
        print_json({"classes": classes, "kernels": counts.kernels, "instructions": opcodes})
    else:
        csv.writer(sys.stdout, lineterminator="\n").writerows((classes, classes.values()))
    for notice in counts.notices:
        warn(notice)


def _watts(value_w: float, power: KernelPower) -> str:
    digits = units.supported_digits(power.power_w, power.low_w, power.high_w)
    return units.significant(value_w, digits)


def _bounds(power: KernelPower) -> str:
    return f"{_watts(power.low_w, power)} to {_watts(power.high_w, power)}"
