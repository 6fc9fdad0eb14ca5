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
from wattprint_core.option_names import option


class TrialPool(Protocol):
    """A place where trials run."""

    def width(self) -> int:
        """Return how many trials can run at once."""

    def run(self, tasks: Iterator[TrialTask], trials_file: TrialsFile) -> Iterator[Trial]:
        """Yield each attempt as it ends. A task is taken only when there is room for it."""


class ThisMachine:
    """The pool that runs trials here, one at a time, so that none disturbs another."""

    def __init__(self, spec: TrialSpec, calculator: CarbonCalculator) -> None:
        program = spec.job.argv[0] if isinstance(spec.job, CommandTarget) else None
        if program is not None and "{" not in program and not shutil.which(program):
            advice = "Give a program and then its arguments. For a script, name its interpreter."
            raise InputError(f"Cannot run {program!r}. {advice}", fields=("job",))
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
    """Run the plan, and return whether its budget, which counts earlier trials, cut it short."""
    _check_resumable(spec, trials_file)
    cut_short = False

    def affordable(task: TrialTask) -> bool:
        nonlocal cut_short
        if budget := plan.budget:
            spent = trials_file.spent_g if budget.is_carbon else trials_file.spent_j
            cut_short = spent >= budget.limit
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
                f"parameters. Delete it to start again, or choose another {option('output')}.",
                fields=("output",),
            )
        if spec.metric and spec.metric not in trial.metrics:
            raise InputError(
                f"Earlier trials in the file have no {spec.metric}, only: "
                f"{', '.join(trial.metrics) or 'nothing'}. "
                f"Correct {option('metric')}, or change {option('output')}.",
                fields=("metric", "output"),
            )
