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


def sweep_page(answer: SweepResult) -> str:
    metric = answer.goal.metric
    listed = answer.configurations[:MAX_ROWS]
    part = "All" if len(listed) == len(answer.configurations) else "The cheapest"
    everything = Details(f"{part} {len(listed):,} configurations", [_table(answer, listed)])
    front: list[Block] = [SideBySide(front_charts(answer)), _table(answer, answer.front[:MAX_ROWS])]
    blocks: list[Block] = [
        Callout(
            f"Recommended: {describe(answer.recommendation.params)}",
            wording.verdict(answer),
            "good"
            if answer.saving.energy_j.beyond_noise and answer.saving.fraction > 0
            else "plain",
        ),
        Tiles(_tiles(answer)),
        *(Text(line) for line in wording.noise(answer)),
        Section("Pareto front", [*front, everything]) if metric else everything,
        Section("Each parameter's effect", _effects(answer)),
        Section(
            "What the figures rest on",
            [*map(Text, wording.facts(answer)), *(Callout("Warning", w) for w in answer.warnings)],
        ),
    ]
    rule = f"The cheapest within {wording.tolerance(answer)}" if metric else "The cheapest"
    among = f"of {len(answer.configurations):,} that completed"
    return render_page(
        f"Energy against {metric}" if metric else "Energy by configuration",
        blocks,
        subtitle=f"{rule}, {among}. Basis: {answer.basis}.",
    )


def front_charts(answer: SweepResult) -> list[Chart]:
    """The whole, and a closer look if poor configurations squeeze the front."""
    every, goal = answer.configurations, answer.goal
    charts = [_front_chart("Every configuration", answer, every, answer.front)]
    losses = sorted(map(goal.loss, every))
    limit = max(losses[len(losses) // 3], goal.loss(answer.recommendation))
    if len(every) >= 10 and limit - losses[0] < 0.5 * (losses[-1] - losses[0]):
        near, front = ([c for c in part if goal.loss(c) <= limit] for part in (every, answer.front))
        charts.append(_front_chart("Near the best", answer, near, front))
    return charts


def effect_charts(answer: SweepResult, name: str) -> list[Chart]:
    """Of energy and of the metric. None for a parameter of many values that have no order."""
    levels, metric = answer.effects[name], answer.goal.metric
    energies_j, scores = [v.energy_j for v in levels], [v.metric or 0.0 for v in levels]
    numbers = [
        float(v.value) for v in levels if type(v.value) in (int, float) and v.value is not None
    ]
    if len(levels) <= MAX_BARS:
        bars = _bars(answer, name, energies_j, map(units.joules, energies_j))
        charts = [bar_chart(f"Energy by {name}", bars, Axis("mean energy (J)"))]
        if metric:  # from zero, scores of 0.96 and 0.97 would look alike
            gaps = [score - fmean(scores) for score in scores]
            bars = _bars(answer, name, gaps, map(wording.score, scores))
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
    answer: SweepResult, name: str, lengths: Sequence[float], texts: Iterable[str]
) -> list[Bar]:
    chosen = answer.recommendation.params.get(name)
    return [
        Bar(str(level.value), length, text, "green" if level.value == chosen else "blue")
        for level, length, text in zip(answer.effects[name], lengths, texts, strict=True)
    ]


def _effects(answer: SweepResult) -> list[Block]:
    charts = {name: effect_charts(answer, name) for name in list(answer.effects)[:MAX_PARAMETERS]}
    blocks: list[Block] = [SideBySide([chart for pair in charts.values() for chart in pair])]
    if any(charts.values()):
        blocks.insert(0, Text(f"{_EFFECTS} Green marks the recommended value.", muted=True))
    if left_out := [name for name in answer.effects if not charts.get(name)]:
        blocks.append(Text(f"Too many to plot: the values of {', '.join(left_out)}.", muted=True))
    return blocks if answer.effects else []


def _front_chart(
    title: str, answer: SweepResult, shown: Sequence[Configuration], front: Sequence[Configuration]
) -> Chart:
    def points(members: Sequence[Configuration]) -> tuple[list[float], list[float]]:
        return [c.energy_j for c in members], [c.metric or 0.0 for c in members]

    def marked(each: Configuration, label: str, colour: Colour) -> Series:
        (x,), (y,) = points([each])
        error = (each.metric_sd or 0) / math.sqrt(each.runs)
        bar = [(y - error, y + error)]
        return Series(
            [x], [y], label, colour=colour, y_intervals=bar, names=[wording.role(answer, each)]
        )

    special = {id(answer.best), id(answer.recommendation)}
    drawn_later = special | set(map(id, front))
    series = [
        Series(*points([c for c in shown if id(c) not in drawn_later]), colour="grey"),
        Series(*points(front), "front", "steps"),
        Series(*points([c for c in front if id(c) not in special])),
        marked(answer.recommendation, "pick", "green"),
    ]
    if answer.best is not answer.recommendation:
        series.append(marked(answer.best, "best", "orange"))
    x = Axis("energy a run (J)", log=_spans_decades(points(shown)[0]))
    caption = "Each point is a mean. A bar is one standard error." * (answer.best.runs > 1)
    return xy_chart(title, series, x, Axis(answer.goal.metric or ""), caption)


def _tiles(answer: SweepResult) -> list[Tile]:
    chosen, against = answer.recommendation, answer.saving.against
    other = against is not chosen
    versus = f"{answer.compared_with}: "
    tiles = [Tile("Energy a run", wording.energy(chosen), wording.interval(chosen))]
    if other:
        label = f"Energy of the {answer.compared_with}"
        tiles.append(Tile(label, wording.energy(against), wording.interval(against)))
    if chosen.metric is not None and against.metric is not None:
        note = (versus + wording.score(against.metric)) * other
        tiles.append(Tile(answer.goal.metric or "", wording.score(chosen.metric), note))
    if chosen.co2e_g is not None and against.co2e_g is not None:
        note = (versus + units.grams(against.co2e_g)) * other
        tiles.append(Tile("CO2e a run", units.grams(chosen.co2e_g), note))
    return tiles


def _table(answer: SweepResult, rows: Sequence[Configuration]) -> Table:
    headers, body = wording.table(answer, rows)
    return Table(
        headers,
        [
            [Cell(text, "good" if each is answer.recommendation else "plain") for text in cells]
            for each, cells in zip(rows, body, strict=True)
        ],
    )


def _spans_decades(values: Sequence[float]) -> bool:
    return 0 < 8 * min(values) < max(values)
