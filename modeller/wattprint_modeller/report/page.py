"""The report of a build: the verdict first, then the evidence."""

from wattprint_modeller.diagnostics.review import Review
from wattprint_modeller.prepare.load_bundles import Calibration
from wattprint_modeller.report import evidence, models, plots, verdict
from wattprint_modeller.validate.results import Build
from wattprint_report.page import Section, render_page


def build_report(calibration: Calibration, built: Build, review: Review) -> str:
    blocks = [
        *evidence.caveats(calibration),
        *verdict.verdict(built, review.findings),
        Section("Predicted against measured", plots.predictions(built)),
        Section("Error per workload", plots.workloads(built)),
        Section("Residuals", plots.residuals(built)),
        Section("Ranking", evidence.ranking(calibration, built.profile)),
        Section("Additivity", evidence.additivity(review.additivity)),
        Section("Models", models.models(built, review.diagnoses)),
        Section("Runs set aside", evidence.set_aside(built.dropped, built.outliers)),
        Section("Source", evidence.source(calibration)),
    ]
    return render_page(
        f"Energy profile of {built.profile.name}", blocks, subtitle=evidence.subtitle(calibration)
    )
