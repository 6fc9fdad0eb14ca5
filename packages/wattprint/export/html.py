"""A report as an HTML page."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import accumulate

from wattprint.export import table
from wattprint.runlog.summary import Summary, runs_text
from wattprint.runlog.totals import add_up_by
from wattprint_core.notice import Notice
from wattprint_report import units
from wattprint_report.charts import Axis, Bar, Series, bar_chart, xy_chart
from wattprint_report.page import (
    Block,
    Callout,
    Cell,
    Chart,
    Section,
    SideBySide,
    Table,
    Text,
    Tile,
    Tiles,
    render_page,
)

MAX_BARS = 12
MAX_ROWS = 500
_MAX_POINTS = 400
_BASES = {
    "measured": "read from a meter",
    "calibrated": "from a profile of the CPU",
    "prior": "from similar CPUs",
}


def report_page(summary: Summary) -> str:
    total, by = summary.total, " and ".join(_named_columns(summary))
    exact = total.high_j <= total.low_j
    tiles = [
        Tile("Energy", table.energy(total), "" if exact else f"90%: {table.interval(total)}"),
        Tile("Electricity", table.kilowatt_hours(total), "; ".join(total.boundaries)),
        Tile("Carbon", table.carbon(total), "CO2e"),
        Tile("Tracked time", table.duration(total.wall_s), runs_text(total.runs)),
        Tile("Weakest basis", total.basis, _BASES[total.basis]),
    ]
    blocks: list[Block] = [
        Tiles(tiles),
        *(Text(line, muted=True) for line in table.facts(summary)[1:]),
        *(_callout(notice) for notice in summary.notices),
        Section("Where it went", [SideBySide(list(_charts(summary, by)))]),
        Section(f"By {by}", [_table(summary)]),
    ]
    return render_page("Energy and carbon report", blocks, subtitle=table.period(summary))


def _callout(notice: Notice) -> Callout:
    first, stop, rest = notice.text.partition(". ")
    return Callout(first + stop.strip(), rest)


def _named_columns(summary: Summary) -> tuple[str, ...]:
    return ("run",) if "id" in summary.columns else summary.columns


def _charts(summary: Summary, by: str) -> Iterator[Chart]:
    largest = sorted(summary.groups, key=lambda group: -group[1].energy_j)[:MAX_BARS]
    named = [
        (
            ", ".join(
                k or "(none)" for c, k in zip(summary.columns, key, strict=True) if c != "id"
            ),
            t,
        )
        for key, t in largest
        if t.energy_j  # a wholly nested run would look free
    ]
    cut = f"The largest {MAX_BARS} of {len(summary.groups):,}. " * (len(summary.groups) > MAX_BARS)
    joules = Axis(tick=lambda value: _tick(units.joules(value)))
    bars = [Bar(n, t.energy_j, table.energy(t), interval=(t.low_j, t.high_j)) for n, t in named]
    yield bar_chart(f"Energy by {by}", bars, joules, f"{cut}Lines are 90% intervals.")
    if summary.total.co2e_g:
        bars = [Bar(name, t.co2e_g or 0, table.carbon(t), "green") for name, t in named]
        grams = Axis(tick=lambda value: _tick(units.grams(value, 3)))
        yield bar_chart(f"Carbon by {by}", bars, grams, f"{cut}In CO2e.")
    if summary.total.runs > 1:
        yield from _over_time(summary, joules)


def _over_time(summary: Summary, joules: Axis) -> Iterator[Chart]:
    counted, zone = summary.counted, summary.zone
    days = add_up_by(counted, lambda e: datetime.fromtimestamp(e.started_unix_s, zone).toordinal())
    if len(days) > 1:
        first = min(days)
        daily = Series(
            [day - first for day in days],
            [total.energy_j for total in days.values()],
            y_intervals=[(total.low_j, total.high_j) for total in days.values()],
        )
        start, style = date.fromordinal(first), "%b %Y" if max(days) - first > 300 else "%d %b"
        axis = Axis(tick=lambda n: "" if n % 1 else (start + timedelta(n)).strftime(style))
        yield xy_chart("Energy a day", [daily], axis, joules, "Each run on the day that it began.")
    stride = -(-len(counted) // _MAX_POINTS)
    runs = [*range(0, len(counted), stride), len(counted)]
    lines = []
    for name, label in (("energy_j", "estimate"), ("low_j", "90% interval"), ("high_j", "")):
        sums = [0.0, *accumulate(getattr(entry, name) * own.energy for entry, own in counted)]
        y = [sums[run] for run in runs]
        main = name == "energy_j"
        lines.append(
            Series(runs, y, label, "line" if main else "dashes", "blue" if main else "grey")
        )
    axis = Axis("runs, in order of their start", tick=lambda n: "" if n % 1 else f"{n:,.0f}")
    yield xy_chart("Running total", lines, axis, joules)


def _tick(text: str) -> str:
    number, unit = text.split(" ")
    return f"{float(number.replace(',', '')):g} {unit}"


def _table(summary: Summary) -> Table:
    groups = summary.shown(MAX_ROWS)
    headers, rows = table.table(summary, groups)
    most_j, column = max(total.energy_j for _, total in groups) or 1, headers.index("energy")
    cells: list[list[str | Cell]] = [
        [*row[:column], Cell(row[column], bar=total.energy_j / most_j), *row[column + 1 :]]
        for row, (_, total) in zip(rows, groups, strict=True)
    ]
    return Table(headers, cells, summary.left_out(MAX_ROWS))
