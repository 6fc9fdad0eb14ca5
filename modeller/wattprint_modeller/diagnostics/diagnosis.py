"""Running every statistical check on one fit."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from wattprint_modeller.diagnostics import residuals, terms
from wattprint_modeller.diagnostics.sample import sample_of
from wattprint_modeller.validate.build_result import Fit


@dataclass(frozen=True)
class FitDiagnosis:
    """The figures of every check of one fit. A check that the runs cannot support is None."""

    coefficients: tuple[terms.Coefficient, ...]
    parts: tuple[terms.FeatureShare, ...]
    condition_number: float
    """The condition number of the terms, scaled so that their units do not count."""
    heteroscedasticity: residuals.Heteroscedasticity | None
    normality: residuals.Normality | None
    influence: residuals.Influence | None
    drift: residuals.Drift | None


Diagnoses = Mapping[str, Mapping[str, FitDiagnosis]]
"""The diagnoses by domain, then by the model's name."""


def diagnose(fit: Fit) -> FitDiagnosis:
    sample = sample_of(fit)
    # Terms that repeat each other show in the figures, so the libraries need not say it too.
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "The design matrix is rank-deficient")
        covariances = terms.clustered_covariances(sample)
        return FitDiagnosis(
            coefficients=terms.coefficients(sample, covariances),
            parts=terms.parts(sample, covariances),
            condition_number=float(np.fmin(sample.regress().condition_number, terms.LIMIT)),
            heteroscedasticity=residuals.heteroscedasticity(sample),
            normality=residuals.normality(sample),
            influence=residuals.influence(sample),
            drift=residuals.drift(sample),
        )
