"""A sweep's answer in words, for the terminal and the page alike."""

from collections.abc import Sequence

from wattprint.sweeps.analysis import Configuration, MeanDifference
from wattprint.sweeps.result import SweepResult
from wattprint.sweeps.space import describe
from wattprint.text.carbon import intensity_text
from wattprint_report import units

_BASES = {
    "measured": "read from a meter",
    "calibrated": "a profile of this CPU, so the joules hold within their interval",
    "prior": "no meter or profile, so trust the ranking more than the joules",
    "given": "the table's own figures",
}


def summary(result: SweepResult) -> list[str]:
    lines = [f"Recommended: {describe(result.recommendation.params)}"]
    lines.append(f"  {figures(result, result.recommendation)}")
    against = result.saving.against
    if against is not result.recommendation:
        lines.append(f"{result.compared_with.capitalize()}: {describe(against.params)}")
        lines.append(f"  {figures(result, against)}")
    return [*lines, verdict(result), *(f"  {line}" for line in noise(result))]


def figures(result: SweepResult, config: Configuration) -> str:
    parts = [" ".join(filter(None, (energy(config), interval(config) and f"({interval(config)})")))]
    if config.co2e_g is not None:
        parts.append(f"{units.grams(config.co2e_g)} CO2e")
    if config.metric is not None:
        parts.append(f"{result.goal.metric} {score(config.metric)}")
    return "   ".join(parts)


def verdict(result: SweepResult) -> str:
    saving = result.saving
    if len(result.configurations) == 1:
        return "Only one configuration completed, so there is nothing to compare."
    if saving.against is result.recommendation:
        if result.goal.metric is None:
            return "Nothing is saved: no other configuration that always completed is cheaper."
        return f"Nothing is saved: no cheaper configuration is within {tolerance(result)}."
    saved_j = saving.energy_j.value
    text = f"{units.joules(abs(saved_j), _digits(saving.against))} "
    text += f"({units.percent(abs(saving.fraction))})"
    if saving.co2e_g is not None and saving.co2e_g * saved_j >= 0:
        text += f" and {units.grams(abs(saving.co2e_g))} CO2e"
    against = f"against the {result.compared_with}"
    return f"Saves {text} a run, {against}." if saved_j >= 0 else f"Costs {text} more, {against}."


def noise(result: SweepResult) -> list[str]:
    saving = result.saving
    if saving.against is result.recommendation:
        return []
    saved, change = saving.energy_j, saving.metric_change
    if saved.low is None or saved.high is None:
        return ["The noise is unknown: it takes two runs or more of each (--repeats)."]
    bounds = f"{units.joules(saved.low, 2)} to {units.joules(saved.high, 2)}"
    lines = [f"energy saved: {bounds} at 95%, {_judged(saved)}"]
    if change and change.low is not None and change.high is not None:
        bounds = f"{_signed(change.low)} to {_signed(change.high)} at 95%"
        lines.append(f"{result.goal.metric}: {_signed(change.value)} ({bounds}), {_judged(change)}")
        if change.low == change.high:
            lines[-1] = f"{result.goal.metric}: {_signed(change.value)}, the same in every repeat"
    return lines


def tolerance(result: SweepResult) -> str:
    goal = result.goal
    amount = f"{100 * goal.tolerance:g}%" if goal.relative else f"{goal.tolerance:g}"
    return f"{amount} of the {'lowest' if goal.minimize else 'highest'} {goal.metric}"


def facts(result: SweepResult) -> list[str]:
    spent = result.spent
    digits = units.supported_digits(spent.energy_j, spent.low_j, spent.high_j)
    cost = units.joules(spent.energy_j, digits)
    if spent.co2e_g is not None:
        cost += f", {units.grams(spent.co2e_g)} CO2e"
    counts = ((spent.failed, "failed"), (spent.unfinished, "cut short or run again"))
    others = "".join(f", {count:,} {word}" for count, word in counts if count)
    grid = intensity_text(result.intensity) if result.intensity else "differs between trials"
    return [
        f"spent: {cost} in {units.counted(spent.trials, 'trial')}{others}",
        f"{result.basis}: {_BASES[result.basis]}",
        f"boundary: {', '.join(result.boundaries)}",
        f"grid: {grid}",
    ]


def table(result: SweepResult, rows: Sequence[Configuration]) -> tuple[list[str], list[list[str]]]:
    names = list(dict.fromkeys(name for config in rows for name in config.params))
    metric = result.goal.metric
    repeated = any(config.runs > 1 or config.failed for config in rows)
    headers = ["", *names, "energy", *([metric] if metric else []), *(["runs"] * repeated)]
    body = []
    for config in rows:
        cells = [role(result, config), *(str(config.params.get(name, "")) for name in names)]
        cells.append(units.joules(config.energy_j))
        cells += [] if config.metric is None else [score(config.metric)]
        cells += [
            f"{config.runs}/{config.runs + config.failed}" if config.failed else f"{config.runs}"
        ] * (repeated)
        body.append(cells)
    return headers, body


def role(result: SweepResult, config: Configuration) -> str:
    if config is result.recommendation:
        return "pick"
    if config is result.best:
        return "best"
    return result.compared_with if config is result.saving.against else ""


def energy(config: Configuration) -> str:
    return units.joules(config.energy_j, _digits(config))


def interval(config: Configuration) -> str:
    wide = config.high_j > config.low_j
    return units.joules_interval(config.energy_j, config.low_j, config.high_j) if wide else ""


def score(value: float) -> str:
    return units.significant(value, 4)


def _digits(config: Configuration) -> int:
    return units.supported_digits(config.energy_j, config.low_j, config.high_j)


def _signed(value: float) -> str:
    return "+" * (value > 0) + units.significant(value, 2)


def _judged(difference: MeanDifference) -> str:
    return "larger than the noise" if difference.beyond_noise else "within the noise"
