"""The thesis method's figures as JSON, and as tables for the terminal and the page."""

from dataclasses import astuple

from wattprint_core import serialization
from wattprint_modeller.diagnostics.correlation import rho_text
from wattprint_modeller.methods.thesis import FEATURES, Thesis, ThesisFit
from wattprint_report.units import percent

Tabular = tuple[tuple[str, ...], list[list[str]]]


def fit_json(fit: ThesisFit) -> dict[str, object]:
    figures = ("r2", "error", "error_per_run")
    scores = {
        name: {"runs": len(score.measured_j), **{key: getattr(score, key) for key in figures}}
        for name, score in fit.scores.items()
    }
    return {
        "scaled": serialization.dump(fit.scaled),
        "joules": serialization.dump(fit.joules),
        "spearman": fit.spearman,
        "random_split": {"training": {"runs": fit.training_runs}, **scores},
    }


def coefficient_table(thesis: Thesis) -> Tabular:
    rows = []
    for domain, fit in thesis.fits.items():
        rows += [
            [domain, "joules", *(f"{value:.6g}" for value in astuple(fit.joules))],
            ["", "scaled", *(f"{value:.8f}" for value in astuple(fit.scaled))],
            ["", "Spearman's ρ", "-", *(rho_text(fit.spearman[name]) for name in FEATURES)],
        ]
    return ("domain", "", "intercept", *FEATURES), rows


def split_table(thesis: Thesis) -> Tabular:
    rows = []
    for domain, fit in thesis.fits.items():
        rows.append([domain, "training", f"{fit.training_runs:,}", "-", "-", "-"])
        for name, part in fit.scores.items():
            errors = percent(part.error), percent(part.error_per_run)
            rows.append(["", name, f"{len(part.measured_j):,}", f"{part.r2:.4f}", *errors])
    return ("domain", "part", "runs", "R²", "error by energy", "error per run"), rows
