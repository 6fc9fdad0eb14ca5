"""Warnings in plain words, each with what to recalibrate.

With thousands of runs every test is significant, so a warning also takes an effect large enough
to matter.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wattprint_core.domains import boundary
from wattprint_modeller.additivity.verdicts import TOLERANCE, Additivity
from wattprint_modeller.diagnostics.diagnosis import Diagnoses, FitDiagnosis
from wattprint_modeller.validate.results import Build, Fit
from wattprint_models.profiles.profile import ROUGH_ERROR
from wattprint_report.units import percent

SIGNIFICANT = 0.01
MAX_VIF = 100
MAX_CONDITION_NUMBER = 1000
MAX_MARGIN = 0.2
MAX_SCATTER_RATIO = 2
MAX_KURTOSIS = 10
MAX_SKEW = 2
MAX_DRIFT = 0.03
MIN_COVERAGE = 0.8
NOTICEABLE = 0.05
"""A part, a scatter or a shift below this is not worth a new calibration."""
LARGE = 0.15
"""Nor is the error of one workload, or of one run in a hundred, below this."""

_Findings = Iterator[tuple[str, str, str]]


@dataclass(frozen=True)
class Finding:
    domain: str
    check: str
    problem: str
    advice: str

    def __str__(self) -> str:
        return f"{self.domain}: {self.problem} {self.advice}"


def findings(built: Build, diagnoses: Diagnoses, additivity: Additivity) -> list[Finding]:
    """About the best model of each domain in the total."""
    found = []
    for domain in boundary(built.fits):
        model_name = built.best_model(domain)
        warnings = check_fit(built.fits[domain][model_name], diagnoses[domain][model_name])
        found += [Finding(domain, *each) for each in (*warnings, *_meter(domain, additivity))]
    return found


def check_fit(fit: Fit, diagnosis: FitDiagnosis) -> Sequence[tuple[str, str, str]]:
    """Each failed check's name, problem and advice. A rough model needs no finer checks."""
    if fit.model.held_out_error > ROUGH_ERROR:
        timed = "wall_s" in fit.model.inputs
        problem = f"The model is rough: off by {percent(fit.model.held_out_error)}."
        lacking = "more counters and more kinds of program" if timed else "wall_s and cpu_s"
        return [("rough", problem, f"Calibrate and estimate with {lacking}.")]
    return [*_held_out(fit), *_terms(diagnosis), *_scatter(diagnosis), *_stability(diagnosis)]


def _held_out(fit: Fit) -> _Findings:
    errors = fit.workload_errors
    limit = max(LARGE, 3 * fit.model.held_out_error)
    if hard := sorted((n for n in errors if errors[n] > limit), key=errors.__getitem__)[::-1]:
        named = ", ".join(f"{name} ({percent(errors[name])})" for name in hard[:3])
        yield (
            "workloads",
            f"The error is far above the mean on {named}{' and others' * (len(hard) > 3)}.",
            "If your jobs are like that, recalibrate with more such programs, or more counters.",
        )
    if fit.coverage < MIN_COVERAGE:
        yield (
            "coverage",
            f"The 90% interval held only {percent(fit.coverage)} of the unseen runs.",
            "Recalibrate with more kinds of program, so that no single one is a surprise.",
        )


def _terms(diagnosis: FitDiagnosis) -> _Findings:
    parts = [part for part in diagnosis.parts if part.share > NOTICEABLE and part.closest]
    tangled = max(parts, key=lambda part: part.vif, default=None)
    loose = max(parts, key=lambda part: part.margin or 0, default=None)
    if tangled and tangled.vif > MAX_VIF:
        pair = (tangled.feature, tangled.closest)
        yield (
            "collinearity",
            f"{pair[0]} and {pair[1]} rise and fall together (VIF {tangled.vif:,.0f}), so the "
            "energy cannot be split between them.",
            "Recalibrate with idle, light and full load."
            if "wall_s" in pair
            else "Recalibrate with programs that have much of one and little of the other.",
        )
    elif loose and loose.margin and loose.margin > MAX_MARGIN:
        low, high = max(loose.share - loose.margin, 0), min(loose.share + loose.margin, 1)
        yield (
            "coefficients",
            f"The part of {loose.feature} in the energy is uncertain: anywhere from "
            f"{low:.0%} to {high:.0%}.",
            "Recalibrate with idle runs, and with more programs at light and at full load."
            if loose.feature == "wall_s"
            else f"Recalibrate with idle runs, and more programs that differ in {loose.feature}.",
        )
    elif diagnosis.condition_number > MAX_CONDITION_NUMBER:
        yield (
            "condition",
            "Some terms nearly repeat each other, so their coefficients are unstable "
            f"(condition number {diagnosis.condition_number:,.0f}).",
            "Recalibrate at more levels of load, from one busy CPU to all of them.",
        )


def _scatter(diagnosis: FitDiagnosis) -> _Findings:
    if (test := diagnosis.heteroscedasticity) and test.p_value < SIGNIFICANT:
        small, large = test.small_runs_error, test.large_runs_error
        if max(small, large) > max(NOTICEABLE, MAX_SCATTER_RATIO * min(small, large)):
            yield (
                "heteroscedasticity",
                f"Runs of little energy are off by {percent(small)} and runs of much by "
                f"{percent(large)}, so one interval does not suit both.",
                "Recalibrate with longer runs, of some seconds each."
                if small > large
                else "Recalibrate with more runs at high load, and check the machine's cooling.",
            )
    tails = diagnosis.normality
    if (
        tails
        and tails.p_value < SIGNIFICANT
        and tails.tail_error > LARGE
        and (tails.kurtosis > MAX_KURTOSIS or abs(tails.skew) > MAX_SKEW)
    ):
        yield (
            "normality",
            f"Errors have a long tail: one run in a hundred is off by {percent(tails.tail_error)} "
            f"or more, most often in {tails.tail_workload}.",
            f"Measure {tails.tail_workload} again with nothing else running.",
        )


def _stability(diagnosis: FitDiagnosis) -> _Findings:
    if (influence := diagnosis.influence) and influence.shift > NOTICEABLE:
        yield (
            "influence",
            f"The fit leans on {influence.workload}: without it, estimates for the other "
            f"workloads move by {percent(influence.shift)}.",
            f"Measure {influence.workload} again, and add programs like it.",
        )
    elif influence and influence.cooks_distance > 1:
        yield (
            "influence",
            f"One run of {influence.run_workload} is unlike all others and pulls on the "
            f"coefficients (Cook's distance {influence.cooks_distance:.3g}).",
            f"Recalibrate with more runs of {influence.run_workload}.",
        )
    drift = diagnosis.drift
    if drift and drift.p_value < SIGNIFICANT and abs(drift.change) > MAX_DRIFT:
        yield (
            "drift",
            f"The same work took {percent(abs(drift.change))} "
            f"{'more' if drift.change > 0 else 'less'} energy at the end of the calibration than "
            "at its start.",
            "Let the machine warm up, stop background jobs, and recalibrate.",
        )


def _meter(domain: str, additivity: Additivity) -> _Findings:
    for item in additivity.evidence:
        if item.name == f"{domain}_j" and (failure := item.failure(TOLERANCE)):
            yield (
                "additivity",
                f"The measured energy is {failure}.",
                "Recalibrate on a quiet machine, with longer runs.",
            )
