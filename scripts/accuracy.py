"""Print the held-out errors and the intervals' coverage on real machines, as a Markdown table.

Exits 1 if the intervals do not cover what they promise.
"""

import argparse
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from scripts.build_profiles import import_and_build
from scripts.machines import MACHINES
from scripts.sources import markdown_table
from wattprint_modeller.report.figures import bounds, factor_bounds

ROWS = (
    ("i7-8565U", "package"),
    ("i7-8565U", "total"),
    ("obelix96", "package"),
    ("obelix96", "dram"),
    ("osmium", "package"),
    ("osmium-no-turbo", "package"),
    ("Cortex-A15", "system"),
    ("Xeon-X5650", "system"),
    ("Opteron-6234", "system"),
    ("Opteron-6140", "system"),
)
MODELS = ("ins-cyc", "time", "basic", "counters")
MEAN_COVERAGE = (0.85, 0.95)
MIN_COVERAGE = 0.8


@dataclass(frozen=True)
class Row:
    """The errors of one domain of one machine, and the interval and coverage of its best model."""

    machine: str
    domain: str
    baselines: Mapping[str, float | None]
    errors: Mapping[str, float]
    interval: str
    coverage: float

    @property
    def best(self) -> float:
        return min(self.errors.values())


def rows(builds: Mapping[str, Any]) -> list[Row]:
    """Make the table's rows from what `modeller build --json` printed for each machine."""
    return [_row(machine, domain, builds[machine]) for machine, domain in ROWS]


def table(found: Sequence[Row]) -> str:
    header = ["machine, domain", "constant power", "plain OLS", *(f"`{r}`" for r in MODELS)]
    header += ["best", "90% interval", "covers"]
    lines = []
    for row in found:
        domain = {"total": "package + DRAM", "dram": "DRAM"}.get(row.domain, row.domain)
        lines.append(
            [
                f"{row.machine}, {domain}",
                *(_points(row.baselines[name]) for name in ("constant_power", "ols")),
                *(_model_cell(row.errors, model_name) for model_name in MODELS),
                f"**{_points(row.best)}**",
                row.interval,
                f"{row.coverage:.0%}",
            ]
        )
    best, coverage = fmean(row.best for row in found), fmean(row.coverage for row in found)
    lines.append(["mean", *[""] * 6, f"**{_points(best)}**", "", f"{coverage:.0%}"])
    return markdown_table(header, lines, rule="--:")


def misses(found: Sequence[Row]) -> list[str]:
    missed = [
        f"{row.machine}, {row.domain}: the interval covers only {row.coverage:.0%}."
        for row in found
        if row.coverage < MIN_COVERAGE
    ]
    if not MEAN_COVERAGE[0] <= (mean := fmean(row.coverage for row in found)) <= MEAN_COVERAGE[1]:
        missed.append(f"Over all machines the 90% intervals cover {mean:.0%}.")
    return missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds cpu/")
    data, builds = parser.parse_args().data, {}
    with tempfile.TemporaryDirectory() as folder:
        for machine in (candidate for candidate in MACHINES if candidate.name in dict(ROWS)):
            print(f"Building {machine.name}", file=sys.stderr)
            builds[machine.name] = import_and_build(machine, data, Path(folder, "profile.toml"))
    found = rows(builds)
    print("Held-out error in percent. In brackets: without the frequency as an input.\n")
    print(table(found))
    sys.exit("\n".join(misses(found)) or 0)


def _row(machine: str, domain: str, built: Any) -> Row:
    models = built["totals"] if domain == "total" else built["domains"][domain]["models"]
    errors = {model_name: model["held_out_error"] for model_name, model in models.items()}
    best = models[min(errors, key=errors.__getitem__)]
    if domain == "total":
        interval = bounds(best["low"], best["high"])
    else:
        interval = factor_bounds(best["interval_factor"])
    return Row(machine, domain, built["baselines"][domain], errors, interval, best["coverage"])


def _model_cell(errors: Mapping[str, float], model_name: str) -> str:
    if (known := errors.get(f"{model_name}+frequency")) is not None:
        return f"{_points(known)} ({_points(errors.get(model_name))})"
    return _points(errors.get(model_name))


def _points(fraction: float | None) -> str:
    return "" if fraction is None else f"{100 * fraction:.1f}"


if __name__ == "__main__":
    main()
