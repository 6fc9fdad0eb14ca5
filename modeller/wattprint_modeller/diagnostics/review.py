"""Reviewing a finished build: the diagnosis of every model, and the findings to warn of."""

from dataclasses import dataclass

from wattprint_core.domains import boundary
from wattprint_modeller.additivity.verdicts import Additivity, examine
from wattprint_modeller.diagnostics.diagnosis import Diagnoses, diagnose
from wattprint_modeller.diagnostics.findings import Finding, check_fit, check_meter
from wattprint_modeller.prepare.load_bundles import Calibration
from wattprint_modeller.validate.results import Build


@dataclass(frozen=True)
class Review:
    """A build's diagnoses, its additivity test, and the checks that failed."""

    diagnoses: Diagnoses
    additivity: Additivity
    findings: tuple[Finding, ...]


def review(calibration: Calibration, built: Build) -> Review:
    """Diagnose every model, and collect findings on the best one of each domain in the total."""
    diagnoses = {
        domain: {name: diagnose(fit) for name, fit in fits.items()}
        for domain, fits in built.fits.items()
    }
    additivity, findings = examine(calibration.runs), []
    for domain in boundary(built.fits):
        best = built.best_model(domain)
        found = check_fit(built.fits[domain][best], diagnoses[domain][best])
        found += check_meter(domain, additivity)
        findings += [finding.about(domain) for finding in found]
    return Review(diagnoses, additivity, tuple(findings))
