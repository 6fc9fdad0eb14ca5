"""What `modeller build --method thesis` prints."""

import shlex
from pathlib import Path
from typing import Any

from wattprint_core import serialization
from wattprint_modeller.cli.build_output import exclusion_json, list_exclusions
from wattprint_modeller.methods.thesis import SplitScore, Thesis
from wattprint_modeller.report.thesis_tables import coefficient_table, split_table
from wattprint_report.terminal import print_table, say


def thesis_json(thesis: Thesis, out: Path, installed: Path | None) -> dict[str, Any]:
    return {
        "profile": str(out),
        "name": thesis.profile.name,
        "installed": installed and str(installed),
        "domains": {
            domain: {
                "scaled": serialization.dump(fit.scaled),
                "joules": serialization.dump(fit.joules),
                "spearman": fit.spearman,
                "random_split": {
                    "training": {"runs": fit.training_runs},
                    "validation": _part_json(fit.validation),
                    "test": _part_json(fit.test),
                },
            }
            for domain, fit in thesis.fits.items()
        },
        "dropped": [exclusion_json(exclusion) for exclusion in thesis.removed],
    }


def print_thesis(thesis: Thesis, out: Path, installed: Path | None) -> None:
    list_exclusions("Removed before the split", thesis.removed)
    say(f"{thesis.profile.name}: its error on unseen workloads is unknown\n", style="bold")
    print_table(*coefficient_table(thesis))
    say("\nRaw counts go into the rows in joules. On a random split of the runs:\n")
    print_table(*split_table(thesis))
    say(f"\nWrote {out}")
    if installed:
        say(f"Installed: estimate --profile {shlex.quote(thesis.profile.name)} ...")


def _part_json(part: SplitScore) -> dict[str, float]:
    return {
        "runs": len(part.measured_j),
        "r2": part.r2,
        "error": part.error,
        "error_per_run": part.error_per_run,
    }
