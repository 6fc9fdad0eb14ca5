"""The text and the JSON that `modeller build` prints for the default method."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from wattprint_core import serialization
from wattprint_core.domains import boundary
from wattprint_core.notice import Notice
from wattprint_modeller.prepare.implausible_runs import Exclusion
from wattprint_modeller.report.figures import bounds, factor_bounds, remark
from wattprint_modeller.validate.results import Baselines, Build
from wattprint_models.profiles.profile import ROUGH_ERROR
from wattprint_report.terminal import note, print_table, say, warn
from wattprint_report.units import percent


def build_json(built: Build, out: Path, installed: Path | None) -> dict[str, Any]:
    return {
        "profile": str(out),
        "name": built.profile.name,
        "installed": installed and str(installed),
        "boundary": boundary(built.fits),
        "domains": {
            domain: {
                "best": built.best_model(domain),
                "models": {
                    model_name: {
                        **serialization.dump(fit.model),
                        "inputs": sorted(fit.model.inputs),
                        "coverage": fit.coverage,
                        "runs": len(fit.data.runs),
                        "workload_errors": fit.workload_errors,
                    }
                    for model_name, fit in fits.items()
                },
            }
            for domain, fits in built.fits.items()
        },
        "totals": {
            name: {**serialization.dump(total), **serialization.dump(built.profile.totals[name])}
            for name, total in built.totals.items()
        },
        "baselines": serialization.dump(built.baselines, keep_none=True),
        "dropped": [exclusion_json(exclusion) for exclusion in built.dropped],
        "outliers": [exclusion_json(exclusion) for exclusion in built.outliers],
        "left_out": built.left_out,
        "untested": list(built.profile.untested),
        "notes": [notice.text for notice in built.notes],
    }


def print_build(built: Build, out: Path, installed: Path | None) -> None:
    list_exclusions("Impossible, so neither fitted nor scored", built.dropped)
    list_exclusions("Outliers, scored but not fitted", built.outliers)
    for name, reason in built.left_out.items():
        warn(Notice("feature_left_out", f"Left out {name}: {reason}"))
    for notice in built.notes:
        note(notice.text)
    say(_verdict(built), style="bold")
    say()
    print_table(("domain", "model", "held-out error", "90% interval", ""), _rows(built))
    say()
    for domain, fits in built.fits.items():
        if "counters" in fits:
            say(f"{domain} counters: {', '.join(sorted(fits['counters'].model.inputs))}")
    for domain, fits in built.fits.items():  # A model's name promises inputs that it may not use.
        if unused := fits[best := built.best_model(domain)].unused:
            say(f"{domain} {best}: the fit gave no weight to {', '.join(unused)}")
    if untested := built.profile.untested:
        say(f"Additivity untested: {', '.join(untested)}")
    say(f"Wrote {out}")
    if installed:
        say(f"Installed: estimate --profile {shlex.quote(built.profile.name)} ...")


def _verdict(built: Build) -> str:
    profile, best = built.profile, built.best_total
    if best is None:
        return f"{profile.name}: too few runs have every domain, so their total has no known error"
    summed, error = " + ".join(boundary(built.fits)), profile.totals[best].held_out_error
    text = f"{profile.name}: {summed} is off by {percent(error)} on unseen workloads ({best})"
    return f"{text}, which is rough" if error > ROUGH_ERROR else text


def _rows(built: Build) -> Iterator[tuple[str, ...]]:
    for domain, fits in built.fits.items():
        for index, (name, fit) in enumerate(fits.items()):
            error = percent(fit.model.held_out_error)
            span = factor_bounds(fit.model.interval_factor)
            yield "" if index else domain, name, error, span, remark(built, domain, name)
        yield from _baseline_rows(built.baselines[domain])
    if "total" in built.baselines and built.totals:
        for index, (name, total) in enumerate(built.totals.items()):
            error, span = percent(total.held_out_error), bounds(total.low, total.high)
            label = "rough" if total.held_out_error > ROUGH_ERROR else ""
            yield "" if index else "total", name, error, span, label
        yield from _baseline_rows(built.baselines["total"])


def _baseline_rows(baselines: Baselines) -> Iterator[tuple[str, ...]]:
    for name, error in (("constant power", baselines.constant_power), ("plain OLS", baselines.ols)):
        if error is not None:
            yield "", name, percent(error), "", "baseline"


def list_exclusions(title: str, exclusions: Sequence[Exclusion]) -> None:
    if exclusions:
        note(f"{title} ({len(exclusions):,}):")
    for exclusion in exclusions:
        domain = f", {exclusion.domain}" if exclusion.domain else ""
        note(f"  run {exclusion.number} ({exclusion.run.workload}{domain}): {exclusion.reason}")


def exclusion_json(exclusion: Exclusion) -> dict[str, Any]:
    return {
        "run": exclusion.number,
        "workload": exclusion.run.workload,
        "domain": exclusion.domain,
        "reason": exclusion.reason,
    }
