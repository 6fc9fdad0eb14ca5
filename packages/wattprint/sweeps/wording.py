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


def summary(answer: SweepResult) -> list[str]:
    lines = [f"Recommended: {describe(answer.recommendation.params)}"]
    lines.append(f"  {figures(answer, answer.recommendation)}")
    against = answer.saving.against
    if against is not answer.recommendation:
        lines.append(f"{answer.compared_with.capitalize()}: {describe(against.params)}")
        lines.append(f"  {figures(answer, against)}")
    return [*lines, verdict(answer), *(f"  {line}" for line in noise(answer))]


def figures(answer: SweepResult, each: Configuration) -> str:
    parts = [" ".join(filter(None, (energy(each), interval(each) and f"({interval(each)})")))]
    if each.co2e_g is not None:
        parts.append(f"{units.grams(each.co2e_g)} CO2e")
    if each.metric is not None:
        parts.append(f"{answer.goal.metric} {score(each.metric)}")
    return "   ".join(parts)


def verdict(answer: SweepResult) -> str:
    saving = answer.saving
    if len(answer.configurations) == 1:
        return "Only one configuration completed, so there is nothing to compare."
    if saving.against is answer.recommendation:
        if answer.goal.metric is None:
            return "Nothing is saved: no other configuration that always completed is cheaper."
        return f"Nothing is saved: no cheaper configuration is within {tolerance(answer)}."
    saved_j = saving.energy_j.value
    text = f"{units.joules(abs(saved_j), _digits(saving.against))} "
    text += f"({units.percent(abs(saving.fraction))})"
    if saving.co2e_g is not None and saving.co2e_g * saved_j >= 0:
        text += f" and {units.grams(abs(saving.co2e_g))} CO2e"
    against = f"against the {answer.compared_with}"
    return f"Saves {text} a run, {against}." if saved_j >= 0 else f"Costs {text} more, {against}."


def noise(answer: SweepResult) -> list[str]:
    saving = answer.saving
    if saving.against is answer.recommendation:
        return []
    saved, change = saving.energy_j, saving.metric_change
    if saved.low is None or saved.high is None:
        return ["The noise is unknown: it takes two runs or more of each (--repeats)."]
    bounds = f"{units.joules(saved.low, 2)} to {units.joules(saved.high, 2)}"
    lines = [f"energy saved: {bounds} at 95%, {_judged(saved)}"]
    if change and change.low is not None and change.high is not None:
        bounds = f"{_signed(change.low)} to {_signed(change.high)} at 95%"
        lines.append(f"{answer.goal.metric}: {_signed(change.value)} ({bounds}), {_judged(change)}")
        if change.low == change.high:
            lines[-1] = f"{answer.goal.metric}: {_signed(change.value)}, the same in every repeat"
    return lines


def tolerance(answer: SweepResult) -> str:
    goal = answer.goal
    amount = f"{100 * goal.tolerance:g}%" if goal.relative else f"{goal.tolerance:g}"
    return f"{amount} of the {'lowest' if goal.minimize else 'highest'} {goal.metric}"


def facts(answer: SweepResult) -> list[str]:
    spent = answer.spent
    digits = units.supported_digits(spent.energy_j, spent.low_j, spent.high_j)
    cost = units.joules(spent.energy_j, digits)
    if spent.co2e_g is not None:
        cost += f", {units.grams(spent.co2e_g)} CO2e"
    counts = ((spent.failed, "failed"), (spent.unfinished, "cut short or run again"))
    others = "".join(f", {count:,} {word}" for count, word in counts if count)
    grid = intensity_text(answer.intensity) if answer.intensity else "differs between trials"
    return [
        f"spent: {cost} in {units.counted(spent.trials, 'trial')}{others}",
        f"{answer.basis}: {_BASES[answer.basis]}",
        f"boundary: {', '.join(answer.boundaries)}",
        f"grid: {grid}",
    ]


def table(answer: SweepResult, rows: Sequence[Configuration]) -> tuple[list[str], list[list[str]]]:
    names = list(dict.fromkeys(name for each in rows for name in each.params))
    metric = answer.goal.metric
    repeated = any(each.runs > 1 or each.failed for each in rows)
    headers = ["", *names, "energy", *([metric] if metric else []), *(["runs"] * repeated)]
    body = []
    for each in rows:
        cells = [role(answer, each), *(str(each.params.get(name, "")) for name in names)]
        cells.append(units.joules(each.energy_j))
        cells += [] if each.metric is None else [score(each.metric)]
        cells += [f"{each.runs}/{each.runs + each.failed}" if each.failed else f"{each.runs}"] * (
            repeated
        )
        body.append(cells)
    return headers, body


def role(answer: SweepResult, each: Configuration) -> str:
    if each is answer.recommendation:
        return "pick"
    if each is answer.best:
        return "best"
    return answer.compared_with if each is answer.saving.against else ""


def energy(each: Configuration) -> str:
    return units.joules(each.energy_j, _digits(each))


def interval(each: Configuration) -> str:
    wide = each.high_j > each.low_j
    return units.joules_interval(each.energy_j, each.low_j, each.high_j) if wide else ""


def score(value: float) -> str:
    return units.significant(value, 4)


def _digits(each: Configuration) -> int:
    return units.supported_digits(each.energy_j, each.low_j, each.high_j)


def _signed(value: float) -> str:
    return "+" * (value > 0) + units.significant(value, 2)


def _judged(difference: MeanDifference) -> str:
    return "larger than the noise" if difference.beyond_noise else "within the noise"
