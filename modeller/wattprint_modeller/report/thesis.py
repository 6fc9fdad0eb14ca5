"""The HTML report of a profile that was built by the thesis method."""

import numpy as np

from wattprint_modeller.additivity.verdicts import examine
from wattprint_modeller.methods.thesis import NOT_HELD_OUT, Thesis
from wattprint_modeller.prepare.load_bundles import Calibration
from wattprint_modeller.report import evidence
from wattprint_modeller.report.plots import agreement
from wattprint_modeller.report.thesis_tables import coefficient_table, split_table
from wattprint_report.page import Block, Callout, Section, SideBySide, Table, render_page


def thesis_report(calibration: Calibration, thesis: Thesis) -> str:
    charts = []
    for domain, fit in thesis.fits.items():
        measured_j, predicted_j = fit.test.measured_j, fit.test.predicted_j
        every_run = np.ones(len(measured_j), dtype=bool)
        charts.append(agreement(f"{domain}, test runs", "J", measured_j, predicted_j, every_run))
    scaling = "Raw counts go into the rows in joules. The scaled rows relate min-max scaled values."
    errors = (
        "By energy: Σ|predicted − measured| / Σ measured. "
        "Per run: the mean of |predicted − measured| / measured."
    )
    blocks: list[Block] = [
        *evidence.caveats(calibration),
        Callout("The error on unseen workloads is unknown.", NOT_HELD_OUT.text),
        *(Callout("", notice.text) for notice in thesis.notices if notice is not NOT_HELD_OUT),
        Section("Coefficients", [Table(*coefficient_table(thesis), scaling)]),
        Section("Random split", [Table(*split_table(thesis), errors), SideBySide(charts)]),
        Section("Ranking", evidence.ranking(calibration, thesis.profile)),
        Section("Additivity", evidence.additivity(examine(calibration.runs))),
        Section("Runs set aside", evidence.exclusions("Removed before the split", thesis.removed)),
        Section("Source", evidence.source(calibration)),
    ]
    subtitle = f"{evidence.subtitle(calibration)} · the method of Pankhuri Verma's thesis"
    return render_page(f"Energy profile of {thesis.profile.name}", blocks, subtitle=subtitle)
