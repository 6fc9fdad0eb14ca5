"""A report's headline, notes and table as text, for the terminal and the HTML page."""

from datetime import datetime

from wattprint.export.figures import digits, endings_text, energy, interval
from wattprint.runlog.summary import Groups, Summary
from wattprint.runlog.totals import RunTotals
from wattprint_core.caveats import interval_name
from wattprint_report import units


def carbon(total: RunTotals) -> str:
    return "-" if total.co2e_g is None else units.grams(total.co2e_g, digits(total))


def period(summary: Summary) -> str:
    moments = (summary.runs[0][0].started_unix_s, summary.runs[-1][0].started_unix_s)
    days = (str(datetime.fromtimestamp(moment, summary.zone).date()) for moment in moments)
    return " to ".join(dict.fromkeys(days))


def headline(summary: Summary) -> tuple[str, str]:
    """Return the line of the total's energy and carbon, and the line of its runs and time."""
    total = summary.total
    figures = [energy(total)]
    if total.has_interval:
        figures.append(f"({interval(total)}{', assumed' if total.interval_assumed else ''})")
    if total.co2e_g is not None:
        figures.append(f"{carbon(total)} CO2e")
    time = units.duration(total.wall_s)
    runs = f"{units.counted(total.runs, 'run')}, {time}, {period(summary)}"
    return "   ".join(figures), f"{units.watt_hours(total.energy_j, digits(total))} in {runs}"


def facts(summary: Summary) -> list[str]:
    """Return the lines that say what the total rests on, beginning with its basis."""
    total, entries = summary.total, [entry for entry, _ in summary.runs]
    lines = [f"{total.basis}: {'; '.join(total.boundaries)}"]
    if regions := sorted({entry.region for entry in entries if entry.region}):
        named = ["world average" if code == "WORLD" else code for code in regions]
        added = ["building overhead"] if any(entry.pue for entry in entries) else []
        if any(entry.embodied_g for entry in entries):
            added.append("embodied carbon")
        sources = "; ".join(sorted({entry.source for entry in entries if entry.source}))
        plus = f", plus {' and '.join(added)}" if added else ""
        lines.append(f"grid: {', '.join(named)} ({sources}){plus}")
    if summary.per_unit:
        lines.append(f"{units.grams(summary.per_unit[1])} CO2e per {summary.per_unit[0]}")
    if total.counted_elsewhere_j:
        nested = units.joules(total.counted_elsewhere_j, digits(total))
        lines.append(f"nested: {nested} was inside other runs, and is counted there only")
    if merged := [(entry.host, entry.merged.alone_j) for entry in entries if entry.merged]:
        runs = units.counted(len(merged), "run")
        hosts = units.counted(len({host for host, _ in merged}), "host")
        alone = units.joules(sum(alone_j for _, alone_j in merged), digits(total))
        lines.append(f"merged: {runs} shared {hosts}, counted once; apart, they logged {alone}")
    if total.overlap_j:
        overlap = units.joules(total.overlap_j, digits(total))
        lines.append(f"side by side: {overlap} was logged by several runs, and is taken off")
    if endings := total.other_endings:
        lines.append(f"not completed: {endings_text(endings)}")
    if warned := sum(entry.warned for entry in entries):
        lines.append(f"the log holds other warnings about {units.counted(warned, 'run')}")
    return lines


def table(summary: Summary, groups: Groups) -> tuple[list[str], list[list[str]]]:
    """Return the headers and rows. A column that would say the same in every row is left out."""
    totals = [total for _, total in summary.groups]
    # Where only some intervals are assumed, the header promises nothing and each cell says which.
    kinds = {total.interval_assumed for total in totals if total.has_interval}
    bounds = interval_name(summary.total.interval_assumed) if len(kinds) < 2 else "interval"
    shown = {
        "id": False,
        "runs": "id" not in summary.columns,
        bounds: summary.total.has_interval,
        "nested": summary.total.counted_elsewhere_j > 0,
        "basis": len({total.basis for total in totals}) > 1,
        "boundary": len({total.boundaries for total in totals}) > 1,
    } | {column: True for column in summary.columns if column != "id"}
    rows = []
    for key, total in groups:
        cells = {name: text or "(none)" for name, text in zip(summary.columns, key, strict=True)}
        if (endings := total.other_endings) and "status" not in cells:
            which = endings_text(endings) if total.runs > 1 else next(iter(endings))
            cells["label" if "label" in cells else summary.columns[0]] += f" ({which})"
        nested_j = total.counted_elsewhere_j
        cells |= {
            "runs": f"{total.runs:,}",
            "time": units.duration(total.wall_s),
            "energy": energy(total),
            bounds: interval(total) or "-",
            "nested": units.joules(nested_j, 2) if nested_j else "-",
            "CO2e": carbon(total),
            "basis": total.basis,
            "boundary": total.boundaries[0] if len(total.boundaries) == 1 else "mixed",
        }
        if len(kinds) > 1 and total.has_interval and total.interval_assumed:
            cells[bounds] += ", assumed"
        if nested_j and not total.energy_j:
            cells |= dict.fromkeys(("time", "energy", "CO2e"), "-")
        rows.append({name: text for name, text in cells.items() if shown.get(name, True)})
    return list(rows[0]), [list(row.values()) for row in rows]
