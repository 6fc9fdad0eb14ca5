"""What `modeller build --method knn` prints."""

from pathlib import Path
from typing import Any

from wattprint_core import serialization
from wattprint_modeller.methods.knn.build_profile import KernelBuild
from wattprint_models.ptx.power import kernel_model
from wattprint_report.terminal import say


def knn_json(built: KernelBuild, out: Path, installed: Path | None) -> dict[str, Any]:
    model = kernel_model(built.profile)
    figures = ("workloads", "held_out_error", "mean_error", "interval_factor")
    return {
        "profile": str(out),
        "installed": installed and str(installed),
        "name": built.profile.name,
        **{figure: getattr(model, figure) for figure in figures},
        "coverage": built.coverage,
        "members": serialization.dump(model.model.members),
        "features": model.model.features,
        "devices": list(model.model.devices),
    }


def print_knn(built: KernelBuild, out: Path, installed: Path | None) -> None:
    model = kernel_model(built.profile)
    knn, best = model.model, model.model.members[0]
    errors = f"{model.held_out_error:.1%}, against {model.mean_error:.1%} for the mean"
    say(f"{built.profile.name}: held-out error {errors}", style="bold")
    say(f"workloads: {model.workloads}, on {', '.join(knn.devices)}")
    say(f"K-NN models averaged: {len(knn.members)}")
    say(f"the best: k = {best.k}, blend {best.blend:g}, on {', '.join(best.features) or 'nothing'}")
    say(f"90% interval: ÷× {model.interval_factor:.2f}, which held {built.coverage:.0%} of runs")
    say(f"Wrote {out} and {installed}" if installed else f"Wrote {out}")
