"""A report as an HTML page with charts."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import accumulate

from wattprint.export import figures, table
from wattprint.runlog.summary import Summary
from wattprint.runlog.totals import add_up_by
from wattprint.text import terms
from wattprint_core.caveats import interval_name
from wattprint_core.energy import NO_ENERGY
from wattprint_core.notice import Notice
from wattprint_report import page, units
from wattprint_report.charts import Axis, Bar, Series, bar_chart, xy_chart

MAX_BARS = 12
MAX_ROWS = 500
_MAX_POINTS = 400
_JOULES = Axis(tick=lambda value: _tick(units.joules(value)))
_GRAMS = Axis(tick=lambda value: _tick(units.grams(value, 3)))


def report_page(summary: Summary) -> str:
    total = summary.total
    by = "run" if "id" in summary.columns else " and ".join(summary.columns)
    bounds = interval_name(total.interval_assumed)
    interval = f"{bounds}: {figures.interval(total)}" if total.has_interval else ""
    weakest = (entry for entry, _ in summary.runs if entry.basis == total.basis)
    bases = {terms.basis_text(entry.basis, entry.profile) for entry in weakest}
    basis = bases.pop() if len(bases) == 1 else "estimated with no calibration of these CPUs"
    tiles = [
        page.Tile("Energy", figures.energy(total), interval),
        page.Tile(
            "Electricity",
            units.watt_hours(total.energy_j, figures.digits(total)),
            "; ".join(total.boundaries),
        ),
        page.Tile("Carbon", table.carbon(total), "CO2e"),
        page.Tile("Tracked time", units.duration(total.wall_s), units.counted(total.runs, "run")),
        page.Tile("Weakest basis", total.basis, basis),
    ]
    charts = [*_bar_charts(summary, by), *(_time_charts(summary) if total.runs > 1 else ())]
    blocks: list[page.Block] = [
        page.Tiles(tiles),
        *(page.Text(line, muted=True) for line in table.facts(summary)[1:]),
        *([page.Callout("Caveats", " ".join(summary.caveats))] if summary.caveats else []),
        *(_callout(notice) for notice in summary.notices),
        page.Section("Where it went", [page.SideBySide(charts)]),
        page.Section(f"By {by}", [_table(summary)]),
    ]
    return page.render_page("Energy and carbon report", blocks, subtitle=table.period(summary))


def _callout(notice: Notice) -> page.Callout:
    """Lay a warning out with its first sentence as the title."""
    first, stop, rest = notice.text.partition(". ")
    return page.Callout(first + stop.strip(), rest)


def _bar_charts(summary: Summary, by: str) -> Iterator[page.Chart]:
    energy_bars, carbon_bars = [], []
    for key, total in sorted(summary.groups, key=lambda group: -group[1].energy_j)[:MAX_BARS]:
        if total.energy_j:  # a wholly nested run would look free
            cells = zip(summary.columns, key, strict=True)
            name = ", ".join(cell or "(none)" for column, cell in cells if column != "id")
            bounds = (total.low_j, total.high_j)
            energy_bars.append(Bar(name, total.energy_j, figures.energy(total), interval=bounds))
            carbon_bars.append(Bar(name, total.co2e_g or 0, table.carbon(total), "green"))
    groups = len(summary.groups)
    note = f"The largest {MAX_BARS} of {groups:,}. " if groups > MAX_BARS else ""
    lines = "intervals, some or all assumed" if summary.total.interval_assumed else "90% intervals"
    yield bar_chart(f"Energy by {by}", energy_bars, _JOULES, f"{note}Lines are {lines}.")
    if summary.total.co2e_g:
        yield bar_chart(f"Carbon by {by}", carbon_bars, _GRAMS, f"{note}In CO2e.")


def _time_charts(summary: Summary) -> Iterator[page.Chart]:
    runs, zone = summary.runs, summary.zone
    days = add_up_by(runs, lambda e: datetime.fromtimestamp(e.started_unix_s, zone).toordinal())
    if len(days) > 1:
        first = min(days)
        daily = Series(
            [day - first for day in days],
            [total.energy_j for total in days.values()],
            y_intervals=[(total.low_j, total.high_j) for total in days.values()],
        )
        start, style = date.fromordinal(first), "%b %Y" if max(days) - first > 300 else "%d %b"
        axis = Axis(tick=lambda n: "" if n % 1 else (start + timedelta(n)).strftime(style))
        yield xy_chart("Energy a day", [daily], axis, _JOULES, "Each run on the day that it began.")
    stride = -(-len(runs) // _MAX_POINTS)
    counts = [*range(0, len(runs), stride), len(runs)]
    sums = [NO_ENERGY, *accumulate(entry.energy * part.energy for entry, part in runs)]
    bounds = interval_name(summary.total.interval_assumed)
    lines = [
        Series(counts, [sums[n].energy_j for n in counts], "estimate", "line"),
        Series(counts, [sums[n].low_j for n in counts], bounds, "dashes", "grey"),
        Series(counts, [sums[n].high_j for n in counts], "", "dashes", "grey"),
    ]
    axis = Axis("runs, in order of their start", tick=lambda n: "" if n % 1 else f"{n:,.0f}")
    yield xy_chart("Running total", lines, axis, _JOULES)


def _tick(text: str) -> str:
    """Drop the trailing zeros of a figure such as "2.00 kJ"."""
    number, unit = text.split(" ")
    return f"{float(number.replace(',', '')):g} {unit}"


def _table(summary: Summary) -> page.Table:
    groups, left_out = summary.shown(MAX_ROWS)
    headers, rows = table.table(summary, groups)
    most_j, column = max(total.energy_j for _, total in groups) or 1, headers.index("energy")
    cells: list[list[str | page.Cell]] = [
        [*row[:column], page.Cell(row[column], bar=total.energy_j / most_j), *row[column + 1 :]]
        for row, (_, total) in zip(rows, groups, strict=True)
    ]
    return page.Table(headers, cells, left_out)
