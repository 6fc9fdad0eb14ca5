"""The page of `modeller ops --report`: each operation's joules, and the line that gave them."""

import math
from collections.abc import Sequence
from itertools import groupby

from wattprint_modeller.ops import figures
from wattprint_modeller.ops.slopes import Slope, Slopes
from wattprint_modeller.ops.tiling import SizeScan
from wattprint_report.charts import Axis, Colour, Series, xy_chart
from wattprint_report.page import Callout, Chart, Section, SideBySide, Table, Text, render_page

_COLOURS: tuple[Colour, ...] = ("blue", "orange", "green", "purple", "grey")


def ops_page(machine: str, slopes: Slopes, scans: Sequence[SizeScan]) -> str:
    tables = [
        Table(figures.HEADERS, [figures.cells(slope) for slope in members], runtime)
        for runtime, members in groupby(slopes.operations, key=lambda slope: slope.runtime)
    ]
    lines = [
        _lines(list(members))
        for _, members in groupby(slopes.operations, key=lambda s: (s.runtime, s.operation))
    ]
    warnings = [Callout("Warning", notice.text) for notice in slopes.notices]
    sections = [
        Section("Sweeps", [SideBySide(list(map(_scan_chart, scans)))] if scans else []),
        Section("Joules per operation", [*tables, Text(figures.LEGEND, muted=True)]),
        Section("Energy against length", [SideBySide(lines)]),
    ]
    title = f"Energy per operation on {machine}"
    return render_page(title, [*warnings, *sections], subtitle=figures.basis(slopes))


def _scan_chart(scan: SizeScan) -> Chart:
    sizes, fits = [s.size for s in scan.slopes], [s.with_idle for s in scan.slopes]
    energy_mj = [1e3 * fit.energy_j for fit in fits]
    errors_mj = [1e3 * fit.standard_error_j for fit in fits]
    bars = [(mj - error, mj + error) for mj, error in zip(energy_mj, errors_mj, strict=True)]
    return xy_chart(
        scan.title,
        [Series(sizes, energy_mj, style="line"), Series(sizes, energy_mj, y_intervals=bars)],
        Axis("size"),
        Axis("mJ per operation, with idle"),
        " ".join([*scan.findings(), "Bars are standard errors."]),
    )


def _lines(slopes: Sequence[Slope]) -> Chart:
    shown = slopes[:: math.ceil(len(slopes) / len(_COLOURS))]
    series = []
    for slope, colour in zip(shown, _COLOURS, strict=False):
        ends = (0, max(slope.nodes))
        line_j = [slope.intercept_j + slope.with_idle.energy_j * nodes for nodes in ends]
        series += [
            Series(slope.nodes, slope.pass_j, f"size {slope.size}", colour=colour),
            Series(ends, line_j, style="line", colour=colour),
        ]
    caption = f"{slopes[0].runtime}."
    if len(shown) < len(slopes):
        caption += f" {len(shown)} of {len(slopes)} sizes are drawn."
    return xy_chart(slopes[0].operation, series, Axis("nodes"), Axis("J per pass"), caption)
