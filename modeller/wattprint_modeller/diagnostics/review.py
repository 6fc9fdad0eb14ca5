"""Everything that is checked after a build."""

from dataclasses import dataclass

from wattprint_modeller.additivity.verdicts import Additivity, examine
from wattprint_modeller.diagnostics.diagnosis import Diagnoses, diagnose_build
from wattprint_modeller.diagnostics.findings import Finding, findings
from wattprint_modeller.prepare.load_bundles import Calibration
from wattprint_modeller.validate.results import Build


@dataclass(frozen=True)
class Review:
    diagnoses: Diagnoses
    additivity: Additivity
    findings: tuple[Finding, ...]


def review(calibration: Calibration, built: Build) -> Review:
    diagnoses, additivity = diagnose_build(built), examine(calibration.runs)
    return Review(diagnoses, additivity, tuple(findings(built, diagnoses, additivity)))
