"""What the two studies share: their options, and writing their figures as Markdown and SVG."""

import argparse
import os
import platform
from importlib.metadata import version
from pathlib import Path

from wattprint.sweeps import wording

_SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
    'width="420" style="background:#fff" '
)


def options(description, folder):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="a few seconds' worth, as a check")
    parser.add_argument("--out", type=Path, help=f"default: docs/examples/{folder}")
    chosen = parser.parse_args()
    if chosen.quick and not chosen.out:
        parser.error("--quick needs --out, so that it does not replace the full study's figures")
    chosen.out = chosen.out or Path(__file__).with_name(folder)
    chosen.out.mkdir(parents=True, exist_ok=True)
    return chosen


def image(chart, path):
    """Save a chart, and return the Markdown that shows it."""
    path.write_text(chart.svg.replace("<svg ", _SVG, 1), encoding="utf-8")
    return f"![{chart.title}]({path.name})"


def table(headers, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (headers, ["---"] * len(headers), *rows))


def block(lines):
    return "\n".join(("```text", *lines, "```"))


def conditions(answers, library):
    """The machine, the basis and how busy it was, from the trials themselves."""
    trials = [trial for answer in answers for trial in answer.trials]
    cpu_s, wall_s = (sum(trial.inputs[name] for trial in trials) for name in ("cpu_s", "wall_s"))
    static = sum(trial.static_j or 0 for trial in trials) / sum(t.energy_j for t in trials)
    facts = wording.facts(answers[0])[1:]
    warnings = dict.fromkeys(warning for answer in answers for warning in answer.warnings)
    return (
        f"{len(trials):,} trials on {os.cpu_count()} logical CPUs ({trials[0].machine.cpu_model}), "
        f"with Python {platform.python_version()} and {library} {version(library)}. They had "
        f"{cpu_s:.0f} s of CPU time in {wall_s:.0f} s; on a quiet machine the two are equal. "
        f"Idle power, which is charged by the clock, is {static:.0%} of their energy.\n\n"
        + block([*facts, *(f"warning: {warning}" for warning in warnings)])
    )


def write(path, *parts):
    path.write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    print(f"Wrote {path}")
