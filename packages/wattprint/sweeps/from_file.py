"""The answer for trials that have already run: a trials file, or another tool's CSV."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from wattprint import settings
from wattprint.runlog.recompute_carbon import CarbonRecomputer
from wattprint.sweeps.analysis import Goal, matches
from wattprint.sweeps.csv_trials import TrialColumns, doubts, read_table
from wattprint.sweeps.observations import observe
from wattprint.sweeps.result import SweepResult, analyse
from wattprint.sweeps.trials_file import read_trials, with_recomputed_carbon
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_core.errors import InputError
from wattprint_core.files import open_text
from wattprint_core.formats.run_log import LIMIT_BYTES
from wattprint_core.notice import Notice
from wattprint_core.parsing.numbers import DecimalMark


def analyse_file(
    path: Path,
    columns: TrialColumns,
    goal: Goal,
    baseline: Mapping[str, object],
    carbon: Mapping[str, object],
    decimal: DecimalMark | None,
) -> SweepResult:
    """`carbon` holds the options that were typed. They replace a tracked trial's own."""
    options = settings.carbon_options(**carbon)
    if not _is_json_lines(path):
        rows = read_table(path, columns, CarbonCalculator(options), decimal)
        return analyse(rows, goal, baseline, doubts(rows))
    if columns.params or columns.energies:
        raise InputError(f"{path} names its own parameters and energy. Drop --param and --energy.")
    notices: list[Notice] = []
    recomputer = CarbonRecomputer(options, carbon)
    found_trials = read_trials(path, notices.append)
    trials = with_recomputed_carbon(
        [t for t in found_trials if matches(t.params, columns.where)], recomputer
    )
    if not trials and columns.where:
        raise InputError(f"No trial of {path} fits --where. Check the names and values.")
    if len({trial.sweep for trial in trials if trial.status == "completed"}) > 1:
        notices.append(
            Notice("mixed_sweeps", f"{path} mixes the trials of different commands or functions.")
        )
    if goal.metric is None and (names := {name for trial in trials for name in trial.metrics}):
        notices.append(
            Notice(
                "metric_not_given",
                f"Only energy is compared. Add --metric: {', '.join(sorted(names)[:8])}.",
            )
        )
    found = analyse(observe(trials, goal.metric), goal, baseline, (*notices, *recomputer.notices))
    return replace(found, trials=tuple(trials))


def _is_json_lines(path: Path) -> bool:
    if path.suffix.lower() in (".jsonl", ".ndjson") or not path.is_file():  # a pipe is read once
        return path.suffix.lower() in (".jsonl", ".ndjson")
    with open_text(path, "a trials table", LIMIT_BYTES) as file:
        return file.read(200).lstrip().startswith("{")
