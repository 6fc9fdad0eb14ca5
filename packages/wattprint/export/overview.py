"""The lines that give a report's total and what it rests on, for the terminal and the page."""

import shlex
from collections.abc import Iterator
from datetime import datetime

from wattprint.export.figures import digits, endings_text
from wattprint.runlog.selected_runs import listed
from wattprint.runlog.selection import TAG
from wattprint.runlog.summary import Summary
from wattprint.text import terms
from wattprint.text.energy import figures_line
from wattprint.text.work import unit_text
from wattprint_core.option_names import option
from wattprint_report import units

_MAX_UNITS = 5
_MAX_KEYS = 3


def period(summary: Summary) -> str:
    moments = (summary.facts.first_unix_s, summary.facts.last_start_unix_s)
    days = (str(datetime.fromtimestamp(moment, summary.zone).date()) for moment in moments)
    return " to ".join(dict.fromkeys(days))


def headline(summary: Summary) -> tuple[str, str]:
    """Return the line of the total's energy and carbon, and the line of its runs and time."""
    total = summary.total
    time, watt_hours = units.duration(total.wall_s), units.watt_hours(total.energy_j, digits(total))
    runs = f"{units.counted(total.runs, 'run')}, {time}, {period(summary)}"
    return figures_line(total, total.interval_assumed, total.co2e_g), f"{watt_hours} in {runs}"


def basis_text(summary: Summary) -> str:
    """Say in plain words how the least certain part of the total was arrived at."""
    basis, sources = summary.total.basis, summary.facts.sources
    texts = {terms.basis_text(basis, s.profile) for s in sources if s.basis == basis}
    text = texts.pop() if len(texts) == 1 else "estimated with no calibration of these CPUs"
    return text if all(source.basis == basis for source in sources) else f"partly {text}"


def boundary_text(summary: Summary) -> str:
    boundaries = summary.total.boundaries
    return "; ".join(terms.boundary_text(boundary.split("+")) for boundary in boundaries)


def method_lines(summary: Summary) -> Iterator[str]:
    """Yield the lines that say how the total was arrived at, and what it covers."""
    yield f"{summary.total.basis}: {basis_text(summary)}"
    yield f"covers: {boundary_text(summary)}"
    if summary.total.has_interval:
        yield f"interval: {terms.interval_text(summary.total.interval_assumed)}"


def unit_lines(summary: Summary) -> Iterator[str]:
    """Yield the cost of each unit that the runs counted."""
    per_unit = list(summary.total.per_unit.items())
    for unit, cost in per_unit[:_MAX_UNITS]:
        yield f"per {unit}: {unit_text(cost)}"
    if others := [unit for unit, _ in per_unit[_MAX_UNITS:]]:
        yield f"also counted: {listed(others)}"


def facts(summary: Summary) -> list[str]:
    """Return the lines about the total's carbon, what was taken off it, and its runs' endings."""
    total, known, lines = summary.total, summary.facts, []
    grids = [source.grid for source in known.sources if source.grid]
    if regions := sorted({grid.region for grid in grids}):
        named = ["world average" if code == "WORLD" else code for code in regions]
        added = ["building overhead"] if any(source.pue for source in known.sources) else []
        if any(part.embodied_g for part in known.sources.values()):
            added.append("embodied carbon (making the hardware)")
        sources = "; ".join(sorted({grid.source for grid in grids}))
        plus = f", plus {' and '.join(added)}" if added else ""
        lines.append(f"grid: {', '.join(named)} ({sources}){plus}")
    if score := summary.functional_unit:
        figure = f"{units.grams(score.per_unit_g)} CO2e per {score.name}"
        if score.is_sci:
            lines.append(f"Software Carbon Intensity (SCI): {figure}")
        else:
            lines.append(f"{figure}; an SCI score also needs `{option('embodied')}`")
    if total.counted_elsewhere_j:
        nested = units.joules(total.counted_elsewhere_j, digits(total))
        where = "once" if summary.by.credits_inner_runs else "there only"
        lines.append(f"nested: {nested} was inside other runs, and is counted {where}")
    if known.merged_runs:
        runs = units.counted(known.merged_runs, "run")
        hosts = units.counted(len(known.merged_hosts), "host")
        alone = units.joules(known.merged_alone_j, digits(total))
        lines.append(f"merged: {runs} shared {hosts}, counted once; apart, they logged {alone}")
    if total.overlap_j:
        overlap = units.joules(total.overlap_j, digits(total))
        lines.append(f"side by side: {overlap} was logged by several runs, and is taken off")
    if endings := total.other_endings:
        lines.append(f"not completed: {endings_text(endings)}")
    if warned := known.warned_runs:
        lines.append(f"the log holds other warnings about {units.counted(warned, 'run')}")
    return lines


def hint(summary: Summary) -> str:
    """Return the line that names the steps, tags and units that can be asked for, if any can."""
    offers = []
    if not summary.by.steps and summary.facts.has_steps:
        offers.append(option("by", "step"))
    if keys := sorted(summary.facts.tag_keys.difference(summary.by.tag_keys)):
        offers.append(option("by", shlex.quote(",".join(TAG + key for key in keys[:_MAX_KEYS]))))
    if summary.total.per_unit and not summary.functional_unit:
        offers.append(option("functional_unit", shlex.quote(next(iter(summary.total.per_unit)))))
    return f"more with: {' or '.join(offers)}" if offers else ""
