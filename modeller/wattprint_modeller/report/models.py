"""The report's section on each model's coefficients and diagnostics."""

from wattprint_modeller.diagnostics.diagnosis import Diagnoses, FitDiagnosis
from wattprint_modeller.diagnostics.findings import check_fit
from wattprint_modeller.validate.build_result import Build, Fit
from wattprint_report.page import Block, Callout, Cell, Details, Section, Table, Text
from wattprint_report.units import percent, significant


def models(built: Build, diagnoses: Diagnoses) -> list[Block]:
    blocks: list[Block] = [
        Text(
            "Joules are the sum of coefficient × term, in SI units, and `wall_s` carries the "
            "static power. Standard errors are clustered by workload. The terms of one feature "
            "overlap by design, so judge a feature's part before a single coefficient."
        )
    ]
    untested = frozenset(built.profile.untested)
    for domain, fits in built.fits.items():
        best = built.best_model(domain)
        inner = _model(fits[best], diagnoses[domain][best], untested)
        for model_name, fit in fits.items():
            if model_name != best:
                other = _model(fit, diagnoses[domain][model_name], untested)
                inner.append(Details(f"{domain}, {model_name} model", other))
        blocks.append(Section(f"{domain}, {best} model", inner))
    return blocks


def _model(fit: Fit, diagnosis: FitDiagnosis, untested: frozenset[str]) -> list[Block]:
    parts: list[list[str | Cell]] = [
        [
            f"{part.feature} *" if part.feature in untested else part.feature,
            Cell(percent(part.share), bar=part.share),
            "-" if part.margin is None else f"±{percent(part.margin)}",
            _large(part.vif),
        ]
        for part in diagnosis.parts
    ]
    terms = [
        [
            coefficient.term,
            f"{coefficient.value:.4g}",
            "-" if coefficient.standard_error is None else f"{coefficient.standard_error:.2g}",
            _large(coefficient.vif),
        ]
        for coefficient in diagnosis.coefficients
    ]
    marked = "* Its additivity is untested." if untested & fit.model.inputs else ""
    return [
        Table(("Feature", "Part of the energy", "90% margin", "VIF"), parts, marked),
        Table(("Term", "Coefficient", "Std. error", "VIF"), terms),
        Table(("Check", "Result"), list(_checks(diagnosis).items())),
        *(Callout(found.problem.text, found.advice) for found in check_fit(fit, diagnosis)),
    ]


def _checks(diagnosis: FitDiagnosis) -> dict[str, str]:
    results = {"Collinearity": f"Condition number {_large(diagnosis.condition_number)}"}
    for name in ("Even scatter", "Normality", "Influence"):
        results[name] = "Not tested: there are too few runs, or they do not vary"
    results["Drift"] = "Not tested: that takes repeated runs with their started_s"
    if spread := diagnosis.heteroscedasticity:
        results["Even scatter"] = (
            f"Small runs are off by {percent(spread.small_runs_error)} and large ones by "
            f"{percent(spread.large_runs_error)} (Breusch–Pagan {_p(spread.p_value)})"
        )
    if shape := diagnosis.normality:
        moments = f"Skew {shape.skew:.1f}, kurtosis {shape.kurtosis:.1f}"
        results["Normality"] = f"{moments} (Jarque–Bera {_p(shape.p_value)})"
    if influence := diagnosis.influence:
        results["Influence"] = (
            f"Leaving out {influence.workload} moves the other estimates most, by "
            f"{percent(influence.shift)}. The largest Cook's distance is "
            f"{significant(influence.cooks_distance, 2)}"
        )
    if drift := diagnosis.drift:
        change = f"The same work took {drift.change:+.1%} by the end"
        results["Drift"] = f"{change} ({_p(drift.p_value)})"
    return results


def _large(value: float) -> str:
    return f"{value:.1f}" if value < 10 else f"{value:,.0f}"


def _p(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
