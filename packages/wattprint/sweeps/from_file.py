"""Analysing trials that have already run: a trials file, or another tool's CSV."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from wattprint import settings
from wattprint.runlog.recompute_carbon import CarbonRecomputer
from wattprint.sweeps.analysis import Goal
from wattprint.sweeps.csv_trials import TrialColumns, odd_value_warnings, read_table
from wattprint.sweeps.observations import observe
from wattprint.sweeps.result import SweepResult, analyse
from wattprint.sweeps.space import matches
from wattprint.sweeps.trials_file import read_trials, with_recomputed_carbon
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_core.errors import InputError
from wattprint_core.files import open_text
from wattprint_core.formats.run_log import LIMIT_BYTES
from wattprint_core.notice import Notice
from wattprint_core.option_names import option
from wattprint_core.parsing.numbers import DecimalMark


def analyse_file(
    path: Path,
    columns: TrialColumns,
    goal: Goal,
    baseline: Mapping[str, object],
    carbon: Mapping[str, object],
    decimal: DecimalMark | None,
) -> SweepResult:
    """Return the result of a file's trials. The options in `carbon` replace a trial's own."""
    options = settings.carbon_options(**carbon)
    if not _is_json_lines(path):
        rows = read_table(path, columns, CarbonCalculator(options), decimal)
        return analyse(rows, goal, baseline, odd_value_warnings(rows))
    if columns.params or columns.energies:
        advice = f"Drop {option('params')} and {option('energy')}."
        raise InputError(f"{path} names its own parameters and energy. {advice}")
    notices, recomputer = list[Notice](), CarbonRecomputer(options, carbon)
    selected = [t for t in read_trials(path, notices.append) if matches(t.params, columns.where)]
    if not (trials := with_recomputed_carbon(selected, recomputer)) and columns.where:
        raise InputError(f"No trial of {path} fits {option('where')}. Check the names and values.")
    if len({trial.sweep for trial in trials if trial.status == "completed"}) > 1:
        text = f"{path} mixes the trials of different commands or functions."
        notices.append(Notice("mixed_sweeps", text))
    if goal.metric is None and (names := {name for trial in trials for name in trial.metrics}):
        text = f"Only energy is compared. Add {option('metric')}: {', '.join(sorted(names)[:8])}."
        notices.append(Notice("metric_not_given", text))
    result = analyse(observe(trials, goal.metric), goal, baseline, (*notices, *recomputer.notices))
    return replace(result, trials=tuple(trials))


def _is_json_lines(path: Path) -> bool:
    named_so = path.suffix.lower() in (".jsonl", ".ndjson")
    if named_so or not path.is_file():  # a pipe can be read only once
        return named_so
    with open_text(path, "a trials table", LIMIT_BYTES) as file:
        return file.read(200).lstrip().startswith("{")
