"""`modeller build --method knn`."""

from collections.abc import Sequence
from pathlib import Path

from wattprint_core import serialization
from wattprint_modeller.methods.knn.build_profile import build
from wattprint_modeller.methods.knn.write_profile import write_kernel_profile
from wattprint_modeller.prepare.load_bundles import load_bundles
from wattprint_models.ptx.kernel_profile import install_kernel_profile
from wattprint_report.terminal import print_json, say, warn


def build_kernels(
    bundles: Sequence[Path],
    out: Path,
    name: str | None,
    max_error: float | None,
    install: bool,
    as_json: bool,
) -> None:
    # By digest, so that a bundle counts once, and the arguments' order cannot change a profile.
    loaded = {(each := load_bundles([path])).bundles[0].sha256: each for path in bundles}
    calibrations = [loaded[digest] for digest in sorted(loaded)]
    built = build(calibrations, name=name and name.strip(), max_error=max_error)
    profile, model = built.profile, built.profile.model
    write_kernel_profile(profile, out)
    installed = install_kernel_profile(out) if install else None
    notes = list(built.notes)
    if profile.held_out_error >= profile.mean_error:
        notes.append("K-NN does no better than the mean here. Measure more kinds of kernel.")
    for note in notes:
        warn(note)
    if as_json:
        figures = ("name", "workloads", "held_out_error", "mean_error", "interval_factor")
        print_json(
            {
                "profile": str(out),
                "installed": installed and str(installed),
                "method": "knn",
                **{figure: getattr(profile, figure) for figure in figures},
                "coverage": built.coverage,
                "members": serialization.dump(model.members),
                "features": model.features,
                "devices": list(model.devices),
                "warnings": [*(text for each in calibrations for text in each.warnings), *notes],
            }
        )
        return
    errors = f"{profile.held_out_error:.1%}, against {profile.mean_error:.1%} for the mean"
    say(f"{profile.name}: held-out error {errors}", style="bold")
    say(f"workloads: {profile.workloads}, on {', '.join(model.devices)}")
    best = model.members[0]
    say(f"K-NN models averaged: {len(model.members)}")
    say(f"the best: k = {best.k}, blend {best.blend:g}, on {', '.join(best.features) or 'nothing'}")
    say(f"90% interval: ÷× {profile.interval_factor:.2f}, which held {built.coverage:.0%} of runs")
    say(f"Wrote {out}" + f" and {installed}" * bool(installed))
