"""The joules per operation as text, for the terminal and the page alike."""

from collections.abc import Sequence

from wattprint_modeller.ops.slopes import Fitted, Slope, Slopes
from wattprint_modeller.ops.tiling import unit_j
from wattprint_report.units import joules, percent, significant

HEADERS = ("operation", "size", "with idle", "error", "without idle", "error", "pJ/MAC", "runs")
LEGEND = "Each error is the slope's standard error, which leaves out the meter's own."


def basis(slopes: Slopes) -> str:
    idle = "" if slopes.idle_w is None else f", idle power {significant(slopes.idle_w, 3)} W"
    return f"measured: {' + '.join(slopes.boundary)}{idle}"


def picojoules(slope: Slope) -> str:
    return significant(unit_j(slope) * 1e12, 3)


def cells(slope: Slope) -> Sequence[str]:
    return (
        slope.operation,
        str(slope.size),
        *_fitted_cells(slope.with_idle),
        *_fitted_cells(slope.without_idle),
        picojoules(slope) if slope.macs else "-",
        str(len(slope.nodes)),
    )


def _fitted_cells(fitted: Fitted | None) -> tuple[str, str]:
    if fitted is None:
        return "-", "-"
    error = fitted.relative_error
    if error > 1:
        return joules(fitted.energy_j, 2), ">100%"
    return joules(fitted.energy_j, 3 if error < 0.1 else 2), f"±{percent(error)}"
