"""A report as an HTML page with charts."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import accumulate

from wattprint.export import figures, overview, table
from wattprint.export.step_outline import outline
from wattprint.runlog.groups import Group
from wattprint.runlog.step_totals import StepSums
from wattprint.runlog.summary import Summary
from wattprint.text import terms
from wattprint_core.caveats import interval_name
from wattprint_core.energy import NO_ENERGY
from wattprint_core.notice import Notice
from wattprint_report import page, units
from wattprint_report.charts import (
    Axis,
    Bar,
    Colour,
    NestedBar,
    Series,
    bar_chart,
    nested_bar_chart,
    xy_chart,
)

MAX_BARS = 12
MAX_ROWS = 500
_MAX_STEP_BARS = 12
_MAX_UNIT_TILES = 4
_MAX_POINTS = 400
_JOULES = Axis(tick=lambda value: _tick(units.joules(value)))
_GRAMS = Axis(tick=lambda value: _tick(units.grams(value, 3)))


def report_page(summary: Summary) -> str:
    total, by = summary.total, summary.by
    charts = [*(_bar_charts(summary) if by.columns else ())]
    if summary.steps:
        charts.append(_step_chart(summary, summary.steps))
    charts += _time_charts(summary) if total.runs > 1 else ()
    tables = table.tables(summary, MAX_ROWS)
    if summary.steps and not by.steps:
        tables += table.step_tables(summary, [Group((), total, summary.steps)], table.MAX_STEPS)
    lines = overview.facts(summary)
    if len(total.per_unit) > _MAX_UNIT_TILES:
        lines += list(overview.unit_lines(summary))[_MAX_UNIT_TILES:]
    blocks: list[page.Block] = [
        page.Tiles(list(_tiles(summary))),
        *([page.Tiles(list(_unit_tiles(summary)))] if total.per_unit else []),
        *(page.Text(line, muted=True) for line in lines),
        *([page.Callout("Caveats", " ".join(summary.caveats))] if summary.caveats else []),
        *(_callout(notice) for notice in summary.notices),
        page.Section("Where it went", [page.SideBySide(charts)] if charts else []),
        *(page.Section(text.title, [_table(text)]) for text in tables),
    ]
    return page.render_page("Energy and carbon report", blocks, subtitle=overview.period(summary))


def _tiles(summary: Summary) -> Iterator[page.Tile]:
    total = summary.total
    interval = f"{figures.interval(total)}: {terms.interval_text(total.interval_assumed)}"
    watt_hours = units.watt_hours(total.energy_j, figures.digits(total))
    yield page.Tile("Energy", figures.energy(total), interval if total.has_interval else "")
    yield page.Tile("Electricity", watt_hours, f"covers {overview.boundary_text(summary)}")
    yield page.Tile("Carbon", figures.carbon(total, total.co2e_g), "CO2e")
    yield page.Tile("Tracked time", units.duration(total.wall_s), units.counted(total.runs, "run"))
    yield page.Tile("How it is known", total.basis, overview.basis_text(summary))


def _unit_tiles(summary: Summary) -> Iterator[page.Tile]:
    for unit, cost in list(summary.total.per_unit.items())[:_MAX_UNIT_TILES]:
        grams = "" if cost.co2e_g is None else f"{figures.carbon(cost, cost.co2e_g)} CO2e"
        notes = (figures.interval(cost), grams, f"{figures.count_text(cost.count)} counted")
        yield page.Tile(f"Per {unit}", figures.energy(cost), ", ".join(filter(None, notes)))


def _callout(notice: Notice) -> page.Callout:
    """Lay a warning out with its first sentence as the title."""
    first, stop, rest = notice.text.partition(". ")
    return page.Callout(first + stop.strip(), rest)


def _step_chart(summary: Summary, steps: StepSums) -> page.Chart:
    total_j, bars = summary.total.energy_j or 1.0, []
    for line in outline(steps, _MAX_STEP_BARS)[0]:
        used = line.amount.energy
        text = f"{figures.energy(used)}, {table.share(summary, used)}"
        span = line.start_j / total_j, (line.start_j + used.energy_j) / total_j
        colour: Colour = "grey" if line.is_rest else "blue"
        bars.append(NestedBar(line.name, len(line.path) - 1, span, text, colour))
    caption = "The full width is the total. A step's bar spans those of the steps inside it."
    return nested_bar_chart("Energy by step", bars, caption)


def _bar_charts(summary: Summary) -> Iterator[page.Chart]:
    energy_bars, carbon_bars, by = [], [], table.grouping_name(summary)
    for group in sorted(summary.groups, key=lambda group: -group.total.energy_j)[:MAX_BARS]:
        if (total := group.total).energy_j:  # a wholly nested run would look free
            name, bounds = table.group_name(summary, group), (total.low_j, total.high_j)
            grams = figures.carbon(total, total.co2e_g)
            energy_bars.append(Bar(name, total.energy_j, figures.energy(total), interval=bounds))
            carbon_bars.append(Bar(name, total.co2e_g or 0, grams, "green"))
    groups = len(summary.groups)
    note = f"The largest {MAX_BARS} of {groups:,}. " if groups > MAX_BARS else ""
    lines = "intervals, some or all assumed" if summary.total.interval_assumed else "90% intervals"
    yield bar_chart(f"Energy by {by}", energy_bars, _JOULES, f"{note}Lines are {lines}.")
    if summary.total.co2e_g:
        yield bar_chart(f"Carbon by {by}", carbon_bars, _GRAMS, f"{note}In CO2e.")


def _time_charts(summary: Summary) -> Iterator[page.Chart]:
    days = {day.toordinal(): part for day, part in sorted(summary.facts.days.items())}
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
    if summary.total.runs > 2000:
        return
    runs = list(summary.runs)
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


def _table(text: table.TextTable) -> page.Table:
    most_j, rows = max(row.energy_j for row in text.rows), []
    for row in text.rows:
        cells = {header: page.Cell(cell) for header, cell in row.cells.items()}
        if text.is_outline:
            cells[text.headers[0]] = page.Cell(row.cells[text.headers[0]], depth=row.depth)
        if most_j:
            cells["energy"] = page.Cell(row.cells["energy"], bar=row.energy_j / most_j)
        rows.append(list(cells.values()))
    return page.Table(text.headers, rows, text.note)
