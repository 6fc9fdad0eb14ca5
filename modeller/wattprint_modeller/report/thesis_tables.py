"""The thesis method's figures as headers and rows, for the terminal and for the report."""

from dataclasses import astuple

from wattprint_modeller.diagnostics.correlation import rho_text
from wattprint_modeller.methods.thesis import FEATURES, Thesis
from wattprint_report.units import percent

Tabular = tuple[tuple[str, ...], list[list[str]]]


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
        for name, part in (("validation", fit.validation), ("test", fit.test)):
            errors = percent(part.error), percent(part.error_per_run)
            rows.append(["", name, f"{len(part.measured_j):,}", f"{part.r2:.4f}", *errors])
    return ("domain", "part", "runs", "R²", "error by energy", "error per run"), rows
