"""Running a plan's trials, here or on a cluster, until it or its budget ends."""

import shutil
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import Protocol

from wattprint.sweeps.plan import SweepPlan
from wattprint.sweeps.run_trial import TrialRun, TrialSpec
from wattprint.sweeps.targets import CommandTarget
from wattprint.sweeps.trial import Trial, TrialTask
from wattprint.sweeps.trials_file import TrialsFile
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_core.errors import InputError


class TrialPool(Protocol):
    def width(self) -> int:
        """How many trials can run at once."""

    def run(self, tasks: Iterator[TrialTask], trials_file: TrialsFile) -> Iterator[Trial]:
        """Each attempt as it ends. A task is taken only when there is room for it."""


class ThisMachine:
    """One trial at a time, so that none disturbs another."""

    def __init__(self, spec: TrialSpec, calculator: CarbonCalculator) -> None:
        program = spec.job.argv[0] if isinstance(spec.job, CommandTarget) else None
        if program is not None and "{" not in program and not shutil.which(program):
            raise InputError(
                f"Cannot run {program!r}. Give a program and its arguments after --. "
                "For a script, name its interpreter."
            )
        self._spec, self._calculator = spec, calculator

    def width(self) -> int:
        return 1

    def run(self, tasks: Iterator[TrialTask], trials_file: TrialsFile) -> Iterator[Trial]:
        for task in tasks:
            yield TrialRun(self._spec, task, trials_file.report, self._calculator).run()


def run_plan(
    plan: SweepPlan,
    spec: TrialSpec,
    pool: TrialPool,
    trials_file: TrialsFile,
    progress: Callable[[Trial], None],
) -> bool:
    """Whether the budget cut the plan short. Earlier trials in the trials_file count towards it."""
    _check_resumable(spec, trials_file)
    cut_short = False

    def affordable(task: TrialTask) -> bool:
        nonlocal cut_short
        if budget := plan.budget:
            cut_short = (
                trials_file.spent_g if budget.is_carbon else trials_file.spent_j
            ) >= budget.limit
        return not cut_short

    for batch in plan.batches(trials_file.trials, pool.width()):
        for trial in pool.run(takewhile(affordable, batch), trials_file):
            trials_file.add(trial)
            progress(trial)
        if cut_short:
            break
    return cut_short


def _check_resumable(spec: TrialSpec, trials_file: TrialsFile) -> None:
    for trial in trials_file.trials:
        if trial.status != "completed":
            continue
        if trial.sweep != spec.job.digest or trial.params.keys() != spec.space.keys():
            raise InputError(
                "The trials file belongs to a sweep of another command, function or set of "
                "parameters. Choose another --output, or delete the file to start again."
            )
        if spec.metric and spec.metric not in trial.metrics:
            raise InputError(
                f"Earlier trials in the file have no {spec.metric}, only: "
                f"{', '.join(trial.metrics) or 'nothing'}. Correct --metric, or change --output."
            )
