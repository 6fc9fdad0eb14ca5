"""A sweep's page: the recommendation, the front, and each parameter's effect."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean

from wattprint.sweeps import wording
from wattprint.sweeps.analysis import Configuration
from wattprint.sweeps.result import SweepResult
from wattprint.sweeps.space import describe
from wattprint_report import units
from wattprint_report.charts import Axis, Bar, Colour, Series, bar_chart, xy_chart
from wattprint_report.page import (
    Block,
    Callout,
    Cell,
    Chart,
    Details,
    Section,
    SideBySide,
    Table,
    Text,
    Tile,
    Tiles,
    render_page,
)

MAX_BARS = 12
MAX_ROWS = 300
MAX_PARAMETERS = 16
_EFFECTS = (
    "Means over the configurations that have each value. On a full grid that is the parameter's "
    "own effect; otherwise it includes that of whatever varied with it."
)


def sweep_page(result: SweepResult) -> str:
    metric = result.goal.metric
    listed = result.configurations[:MAX_ROWS]
    part = "All" if len(listed) == len(result.configurations) else "The cheapest"
    everything = Details(f"{part} {len(listed):,} configurations", [_table(result, listed)])
    front: list[Block] = [SideBySide(front_charts(result)), _table(result, result.front[:MAX_ROWS])]
    blocks: list[Block] = [
        Callout(
            f"Recommended: {describe(result.recommendation.params)}",
            wording.verdict(result),
            "good"
            if result.saving.energy_j.beyond_noise and result.saving.fraction > 0
            else "plain",
        ),
        Tiles(_tiles(result)),
        *(Text(line) for line in wording.noise(result)),
        Section("Pareto front", [*front, everything]) if metric else everything,
        Section("Each parameter's effect", _effects(result)),
        Section(
            "What the figures rest on",
            [*map(Text, wording.facts(result)), *(Callout("Warning", w) for w in result.warnings)],
        ),
    ]
    rule = f"The cheapest within {wording.tolerance(result)}" if metric else "The cheapest"
    among = f"of {len(result.configurations):,} that completed"
    return render_page(
        f"Energy against {metric}" if metric else "Energy by configuration",
        blocks,
        subtitle=f"{rule}, {among}. Basis: {result.basis}.",
    )


def front_charts(result: SweepResult) -> list[Chart]:
    """The whole, and a closer look if poor configurations squeeze the front."""
    every, goal = result.configurations, result.goal
    charts = [_front_chart("Every configuration", result, every, result.front)]
    losses = sorted(map(goal.loss, every))
    limit = max(losses[len(losses) // 3], goal.loss(result.recommendation))
    if len(every) >= 10 and limit - losses[0] < 0.5 * (losses[-1] - losses[0]):
        near, front = ([c for c in part if goal.loss(c) <= limit] for part in (every, result.front))
        charts.append(_front_chart("Near the best", result, near, front))
    return charts


def effect_charts(result: SweepResult, name: str) -> list[Chart]:
    """Of energy and of the metric. None for a parameter of many values that have no order."""
    levels, metric = result.effects[name], result.goal.metric
    energies_j, scores = [v.energy_j for v in levels], [v.metric or 0.0 for v in levels]
    numbers = [
        float(v.value) for v in levels if type(v.value) in (int, float) and v.value is not None
    ]
    if len(levels) <= MAX_BARS:
        bars = _bars(result, name, energies_j, map(units.joules, energies_j))
        charts = [bar_chart(f"Energy by {name}", bars, Axis("mean energy (J)"))]
        if metric:  # from zero, scores of 0.96 and 0.97 would look alike
            gaps = [score - fmean(scores) for score in scores]
            bars = _bars(result, name, gaps, map(wording.score, scores))
            charts.append(bar_chart(f"{metric} by {name}", bars, Axis(f"{metric} less its mean")))
        return charts
    if len(numbers) < len(levels):
        return []
    x = Axis(name, log=_spans_decades(numbers))
    shown = [("Energy", energies_j, "mean energy (J)")]
    shown += [(metric, scores, f"mean {metric}")] if metric else []
    return [
        xy_chart(f"{what} by {name}", [Series(numbers, values)], x, Axis(label))
        for what, values, label in shown
    ]


def _bars(
    result: SweepResult, name: str, lengths: Sequence[float], texts: Iterable[str]
) -> list[Bar]:
    chosen = result.recommendation.params.get(name)
    return [
        Bar(str(level.value), length, text, "green" if level.value == chosen else "blue")
        for level, length, text in zip(result.effects[name], lengths, texts, strict=True)
    ]


def _effects(result: SweepResult) -> list[Block]:
    charts = {name: effect_charts(result, name) for name in list(result.effects)[:MAX_PARAMETERS]}
    blocks: list[Block] = [SideBySide([chart for pair in charts.values() for chart in pair])]
    if any(charts.values()):
        blocks.insert(0, Text(f"{_EFFECTS} Green marks the recommended value.", muted=True))
    if left_out := [name for name in result.effects if not charts.get(name)]:
        blocks.append(Text(f"Too many to plot: the values of {', '.join(left_out)}.", muted=True))
    return blocks if result.effects else []


def _front_chart(
    title: str, result: SweepResult, shown: Sequence[Configuration], front: Sequence[Configuration]
) -> Chart:
    def points(members: Sequence[Configuration]) -> tuple[list[float], list[float]]:
        return [c.energy_j for c in members], [c.metric or 0.0 for c in members]

    def marked(config: Configuration, label: str, colour: Colour) -> Series:
        (x,), (y,) = points([config])
        error = (config.metric_sd or 0) / math.sqrt(config.runs)
        bar = [(y - error, y + error)]
        return Series(
            [x], [y], label, colour=colour, y_intervals=bar, names=[wording.role(result, config)]
        )

    special = {id(result.best), id(result.recommendation)}
    drawn_later = special | set(map(id, front))
    series = [
        Series(*points([c for c in shown if id(c) not in drawn_later]), colour="grey"),
        Series(*points(front), "front", "steps"),
        Series(*points([c for c in front if id(c) not in special])),
        marked(result.recommendation, "pick", "green"),
    ]
    if result.best is not result.recommendation:
        series.append(marked(result.best, "best", "orange"))
    x = Axis("energy a run (J)", log=_spans_decades(points(shown)[0]))
    caption = "Each point is a mean. A bar is one standard error." * (result.best.runs > 1)
    return xy_chart(title, series, x, Axis(result.goal.metric or ""), caption)


def _tiles(result: SweepResult) -> list[Tile]:
    chosen, against = result.recommendation, result.saving.against
    other = against is not chosen
    versus = f"{result.compared_with}: "
    tiles = [Tile("Energy a run", wording.energy(chosen), wording.interval(chosen))]
    if other:
        label = f"Energy of the {result.compared_with}"
        tiles.append(Tile(label, wording.energy(against), wording.interval(against)))
    if chosen.metric is not None and against.metric is not None:
        note = (versus + wording.score(against.metric)) * other
        tiles.append(Tile(result.goal.metric or "", wording.score(chosen.metric), note))
    if chosen.co2e_g is not None and against.co2e_g is not None:
        note = (versus + units.grams(against.co2e_g)) * other
        tiles.append(Tile("CO2e a run", units.grams(chosen.co2e_g), note))
    return tiles


def _table(result: SweepResult, rows: Sequence[Configuration]) -> Table:
    headers, body = wording.table(result, rows)
    return Table(
        headers,
        [
            [Cell(text, "good" if config is result.recommendation else "plain") for text in cells]
            for config, cells in zip(rows, body, strict=True)
        ],
    )


def _spans_decades(values: Sequence[float]) -> bool:
    return 0 < 8 * min(values) < max(values)
