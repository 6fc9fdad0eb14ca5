"""What `estimate compare` prints: a table, Markdown for a pull request, or JSON."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wattprint.comparison import CONFIDENCE, Comparison, PairedDifference, compare
from wattprint.gate import Gate, GateVerdict
from wattprint.text.carbon import intensity_text
from wattprint.text.terms import basis_text, boundary_text
from wattprint_core.estimate import Estimate
from wattprint_core.notice import Notice, notices_of, warning_fields
from wattprint_report import markdown, units
from wattprint_report.terminal import print_json, print_table, say, warn

if TYPE_CHECKING:
    from wattprint.baseline.checkout import Checkout

_HEADERS = ("a run", "A", "B", "change", f"{CONFIDENCE:.0%} interval", "B is")


@dataclass(frozen=True)
class ComparedRuns:
    """The runs of `estimate compare`, with all that is printed about them."""

    commands: Sequence[str]
    pairs: Sequence[tuple[Estimate, Estimate]]
    checkout: "Checkout | None"
    gate: Gate | None
    elapsed_s: float
    is_interrupted: bool

    def comparison(self) -> Comparison:
        """Compare the pairs. The checkout's warnings come first, since they may void the rest."""
        confidence = self.gate.confidence(len(self.pairs)) if self.gate else CONFIDENCE
        found = compare(self.pairs, confidence)
        notices = (*(self.checkout.notices if self.checkout else ()), *notices_in(found))
        return replace(found, **warning_fields(notices))

    def verdict(self, comparison: Comparison) -> GateVerdict | None:
        return self.gate.verdict(comparison.energy_j) if self.gate else None


def notices_in(comparison: Comparison) -> tuple[Notice, ...]:
    return notices_of(comparison.warnings, comparison.warning_codes)


def show_table(runs: ComparedRuns, comparison: Comparison) -> None:
    if runs.gate:
        color = {"above": "red", "below": "green"}.get(runs.verdict(comparison) or "", "yellow")
        say(_gate_line(runs, runs.gate, comparison), style=f"bold {color}")
    say(_headline(runs, comparison.energy_j), style="bold")
    say(_sides(runs) + "\n")
    print_table(_HEADERS, _rows(comparison))
    say("\n" + "\n".join(_method_lines(runs, comparison)))


def show_json(runs: ComparedRuns, comparison: Comparison) -> None:
    data: dict[str, Any] = comparison.to_dict() | {"against": None, "gate": None}
    if runs.checkout:
        data["against"] = {"ref": runs.checkout.ref, "commit": runs.checkout.commit}
    if runs.gate:
        data["gate"] = {
            "verdict": runs.verdict(comparison),
            "limit": runs.gate.limit,
            "elapsed_s": runs.elapsed_s,
            "max_time_s": runs.gate.max_time_s,
        }
    for side, name in enumerate("ab"):
        results = [pair[side].to_dict() for pair in runs.pairs]
        data[name] = {"command": runs.commands[side], "results": results}
    print_json(data)


def show_markdown(runs: ComparedRuns, comparison: Comparison) -> None:
    lines = [_gate_line(runs, runs.gate, comparison)] if runs.gate else []
    title, *rest = map(markdown.escaped, (*lines, _headline(runs, comparison.energy_j)))
    facts = _method_lines(runs, comparison)
    parts = [f"### {title}", *rest, markdown.code_block(_sides(runs))]
    parts.append(markdown.table(_HEADERS, _rows(comparison)))
    parts.append("\n".join(f"- {markdown.escaped(line)}" for line in facts))
    parts += [f"> **Warning:** {markdown.escaped(text)}" for text in comparison.warnings]
    text = "\n\n".join(parts)
    _add_to_step_summary(text)
    say(text)


FORMATS = {"table": show_table, "markdown": show_markdown, "json": show_json}


def _add_to_step_summary(text: str) -> None:
    """Append to GitHub's summary of the step. A failure must not change the gate's status."""
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(path).open("a", encoding="utf-8", errors="replace") as file:
                file.write(f"\n{text}\n\n")
        except OSError as error:
            problem = f"Cannot add to the step summary at {path}: {error.strerror}."
            warn(Notice("summary_not_written", f"{problem} Correct GITHUB_STEP_SUMMARY."))


def _gate_line(runs: ComparedRuns, gate: Gate, comparison: Comparison) -> str:
    limit = f"the limit of +{gate.limit * 100:g}%"
    verdict = gate.verdict(comparison.energy_j)
    if verdict != "undecided":
        outcome = "Failed" if verdict == "above" else "Passed"
        return f"{outcome}: the change in energy is {verdict} {limit}."
    if runs.is_interrupted:
        return f"Undecided when interrupted: the change in energy may be either side of {limit}."
    return f"Undecided, which does not fail: the change in energy may be either side of {limit}."


def _headline(runs: ComparedRuns, energy: PairedDifference) -> str:
    if energy.verdict == "unclear":
        advice = "" if runs.gate else " More --runs narrow it."
        return f"No clear difference in energy ({_interval(energy)}).{advice}"
    low, high = (units.percent(x) for x in sorted((abs(energy.low), abs(energy.high))))
    size = units.percent(abs(energy.change))
    return f"B uses {size} {energy.verdict} energy than A   ({low} to {high})"


def _sides(runs: ComparedRuns) -> str:
    if not (checkout := runs.checkout):
        return f"A: {runs.commands[0]}\nB: {runs.commands[1]}"
    commit = "" if checkout.commit.startswith(checkout.ref) else f" ({checkout.commit[:7]})"
    return f"A: {checkout.ref}{commit}\nB: the working tree\nboth run: {runs.commands[1]}"


def _rows(comparison: Comparison) -> list[tuple[str, ...]]:
    figures: list[tuple[str, PairedDifference | None, Callable[[float], str]]] = [
        ("energy", comparison.energy_j, units.joules),
        ("time", comparison.wall_s, units.duration),
        ("energy × time", comparison.energy_delay_js, lambda js: f"{units.joules(js)}s"),
        ("CO2e", comparison.co2e_g, lambda g: units.grams(g, 3)),
    ]
    return [
        (name, text(d.a), text(d.b), _signed(d.change), _interval(d), d.verdict)
        for name, d, text in figures
        if d
    ]


def _method_lines(runs: ComparedRuns, comparison: Comparison) -> list[str]:
    sample, count = runs.pairs[0][0], f"{comparison.pairs} runs of each"
    if runs.gate:
        allowed = units.duration(runs.gate.max_time_s)
        count += f", in {units.duration(runs.elapsed_s)} of the {allowed} allowed"
    basis = basis_text(comparison.basis, sample.profile)
    if sample.profile and comparison.basis == "calibrated":
        basis += f", {sample.profile}"
    covered = (boundary_text(domains.split("+")) for domains in comparison.boundaries)
    lines = [
        f"{count}; the interval is from their variation alone",
        f"{comparison.basis}: {basis}",
        f"covers: {'; '.join(covered)}",
    ]
    if sample.intensity:
        lines.append(f"grid: {intensity_text(sample.intensity)}")
    if runs.verdict(comparison) == "undecided" and not runs.is_interrupted:
        lines.append("The time ran out before the verdict was clear. Give a longer --max-time.")
    return lines


def _signed(change: float) -> str:
    return ("+" if change >= 0 else "") + units.percent(change)


def _interval(difference: PairedDifference) -> str:
    return f"{_signed(difference.low)} to {_signed(difference.high)}"
