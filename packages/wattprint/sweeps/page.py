"""A sweep's HTML page: the recommendation, the Pareto front, and each parameter's effect.

The example scripts of release 1.0 import `front_charts` and `effect_charts`, so those must stay.
"""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean

from wattprint.export.figures import energy, interval
from wattprint.sweeps import wording
from wattprint.sweeps.analysis import Configuration, SweepFindings
from wattprint.sweeps.space import describe
from wattprint_report import page, units
from wattprint_report.charts import Axis, Bar, Colour, Series, bar_chart, xy_chart
from wattprint_report.page import Block, Callout, Chart, Section, SideBySide, Text, Tile

MAX_BARS = 12
MAX_ROWS = 300
MAX_PARAMETERS = 16
_EFFECTS = (
    "Means over the configurations that have each value. On a full grid that is the parameter's "
    "own effect; otherwise it includes that of whatever varied with it. Green marks the "
    "recommended value."
)


def sweep_page(result: SweepFindings) -> str:
    metric, listed = result.goal.metric, result.configurations[:MAX_ROWS]
    part = "All" if len(listed) == len(result.configurations) else "The cheapest"
    everything = page.Details(f"{part} {len(listed):,} configurations", [_table(result, listed)])
    front: list[Block] = [SideBySide(front_charts(result)), _table(result, result.front[:MAX_ROWS])]
    headline = f"Recommended: {describe(result.recommendation.params)}"
    saves = result.saving.energy_j.beyond_noise and result.saving.fraction > 0
    warnings = [Callout("Warning", text) for text in result.warnings]
    blocks: list[Block] = [
        Callout(headline, wording.verdict(result), "good" if saves else "plain"),
        page.Tiles(_tiles(result)),
        *map(Text, wording.noise(result)),
        Section("Pareto front", [*front, everything]) if metric else everything,
        Section("Each parameter's effect", _effects(result)),
        Section("What the figures rest on", [*map(Text, wording.facts(result)), *warnings]),
    ]
    title = f"Energy against {metric}" if metric else "Energy by configuration"
    rule = f"The cheapest within {wording.tolerance(result)}" if metric else "The cheapest"
    among = f"of {len(result.configurations):,} that completed"
    return page.render_page(title, blocks, subtitle=f"{rule}, {among}. Basis: {result.basis}.")


def front_charts(result: SweepFindings) -> list[Chart]:
    """Plot every configuration, and add a closer look if poor ones squeeze the front."""
    every, goal = result.configurations, result.goal
    charts = [_front_chart("Every configuration", result)]
    losses = sorted(map(goal.loss, every))
    limit = max(losses[len(losses) // 3], goal.loss(result.recommendation))
    if len(every) >= 10 and limit - losses[0] < 0.5 * (losses[-1] - losses[0]):
        charts.append(_front_chart("Near the best", result, limit))
    return charts


def effect_charts(result: SweepFindings, name: str) -> list[Chart]:
    """Plot energy and the metric against a parameter, unless it has many values in no order."""
    levels, metric = result.effects[name], result.goal.metric
    energies_j, scores = [v.energy_j for v in levels], [v.metric or 0.0 for v in levels]

    def bars(lengths: Sequence[float], texts: Iterable[str]) -> list[Bar]:
        chosen = result.recommendation.params.get(name)
        return [
            Bar(str(level.value), length, text, "green" if level.value == chosen else "blue")
            for level, length, text in zip(levels, lengths, texts, strict=True)
        ]

    if len(levels) <= MAX_BARS:
        shown = bars(energies_j, map(units.joules, energies_j))
        charts = [bar_chart(f"Energy by {name}", shown, Axis("mean energy (J)"))]
        if metric:  # from zero, scores of 0.96 and 0.97 would look alike
            shown = bars([score - fmean(scores) for score in scores], map(wording.score, scores))
            charts.append(bar_chart(f"{metric} by {name}", shown, Axis(f"{metric} less its mean")))
        return charts
    numbers = [float(v.value or 0) for v in levels if type(v.value) in (int, float)]
    if len(numbers) < len(levels):
        return []
    x = Axis(name, log=_spans_decades(numbers))
    plots = [("Energy", energies_j, "mean energy (J)")]
    plots += [(metric, scores, f"mean {metric}")] if metric else []
    return [
        xy_chart(f"{what} by {name}", [Series(numbers, y)], x, Axis(label))
        for what, y, label in plots
    ]


def _effects(result: SweepFindings) -> list[Block]:
    charts = {name: effect_charts(result, name) for name in list(result.effects)[:MAX_PARAMETERS]}
    blocks: list[Block] = [SideBySide([chart for pair in charts.values() for chart in pair])]
    if any(charts.values()):
        blocks.insert(0, Text(_EFFECTS, muted=True))
    if left_out := [name for name in result.effects if not charts.get(name)]:
        blocks.append(Text(f"Too many to plot: the values of {', '.join(left_out)}.", muted=True))
    return blocks if result.effects else []


def _front_chart(title: str, result: SweepFindings, worst_loss: float = math.inf) -> Chart:
    def points(members: Sequence[Configuration]) -> tuple[list[float], list[float]]:
        return [c.energy_j for c in members], [c.metric or 0.0 for c in members]

    def marked(config: Configuration, colour: Colour) -> Series:
        (x,), (y,) = points([config])
        error, role = (config.metric_sd or 0) / math.sqrt(config.runs), wording.role(result, config)
        return Series([x], [y], role, "points", colour, [(y - error, y + error)], names=[role])

    shown = [c for c in result.configurations if result.goal.loss(c) <= worst_loss]
    front = [c for c in result.front if result.goal.loss(c) <= worst_loss]
    special = {id(result.best), id(result.recommendation)}
    drawn_later = special | set(map(id, front))
    series = [
        Series(*points([c for c in shown if id(c) not in drawn_later]), colour="grey"),
        Series(*points(front), "front", "steps"),
        Series(*points([c for c in front if id(c) not in special])),
        marked(result.recommendation, "green"),
    ]
    if result.best is not result.recommendation:
        series.append(marked(result.best, "orange"))
    x = Axis("energy a run (J)", log=_spans_decades(points(shown)[0]))
    caption = "Each point is a mean. A bar is one standard error." if result.best.runs > 1 else ""
    return xy_chart(title, series, x, Axis(result.goal.metric or ""), caption)


def _tiles(result: SweepFindings) -> list[Tile]:
    chosen, against, role = result.recommendation, result.saving.against, result.compared_with
    tiles = [Tile("Energy a run", energy(chosen), interval(chosen))]
    if against is not chosen:
        tiles.append(Tile(f"Energy of the {role}", energy(against), interval(against)))
    for label, write, value, other in (
        (result.goal.metric or "", wording.score, chosen.metric, against.metric),
        ("CO2e a run", units.grams, chosen.co2e_g, against.co2e_g),
    ):
        if value is not None and other is not None:
            note = "" if against is chosen else f"{role}: {write(other)}"
            tiles.append(Tile(label, write(value), note))
    return tiles


def _table(result: SweepFindings, rows: Sequence[Configuration]) -> page.Table:
    headers, body = wording.table(result, rows)
    cells = [
        [page.Cell(text, "good" if row is result.recommendation else "plain") for text in texts]
        for row, texts in zip(rows, body, strict=True)
    ]
    return page.Table(headers, cells)


def _spans_decades(values: Sequence[float]) -> bool:
    return 0 < 8 * min(values) < max(values)
