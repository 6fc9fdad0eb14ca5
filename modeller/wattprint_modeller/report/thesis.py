"""The HTML report of a profile that was built by the thesis method."""

from wattprint_modeller.additivity.verdicts import examine
from wattprint_modeller.methods.thesis import NOT_HELD_OUT, Thesis
from wattprint_modeller.prepare.load_bundles import Calibration
from wattprint_modeller.report import evidence
from wattprint_modeller.report.page import profile_page
from wattprint_modeller.report.plots import agreement
from wattprint_modeller.report.thesis_tables import coefficient_table, split_table
from wattprint_report.page import Block, Callout, Section, SideBySide, Table


def thesis_report(calibration: Calibration, thesis: Thesis) -> str:
    charts = []
    for domain, fit in thesis.fits.items():
        test = fit.scores["test"]
        charts.append(agreement(f"{domain}, test runs", "J", test.measured_j, test.predicted_j))
    scaling = "Raw counts go into the rows in joules. The scaled rows relate min-max scaled values."
    errors = (
        "By energy: Σ|predicted − measured| / Σ measured. "
        "Per run: the mean of |predicted − measured| / measured."
    )
    blocks: list[Block] = [
        Callout("The error on unseen workloads is unknown.", NOT_HELD_OUT.text),
        *(Callout("", notice.text) for notice in thesis.notices if notice is not NOT_HELD_OUT),
        Section("Coefficients", [Table(*coefficient_table(thesis), scaling)]),
        Section("Random split", [Table(*split_table(thesis), errors), SideBySide(charts)]),
        Section("Ranking", evidence.ranking(calibration, thesis.profile)),
        Section("Additivity", evidence.additivity(examine(calibration.real_runs))),
        Section("Runs set aside", evidence.exclusions("Removed before the split", thesis.removed)),
    ]
    method = "the method of Pankhuri Verma's thesis"
    return profile_page(thesis.profile.name, calibration, blocks, method)
