"""Running trials under the tracker, here or in another pool, until the plan or budget ends."""

import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import TYPE_CHECKING, Protocol

from wattprint import settings
from wattprint.sweeps import metrics
from wattprint.sweeps.space import REPEAT, Space
from wattprint.sweeps.targets import CommandTarget, TrialOutcome, TrialTarget
from wattprint.sweeps.trial import Trial, TrialTask
from wattprint.sweeps.trials_file import TrialsFile
from wattprint.tracking.launchers import gpu_grant
from wattprint.tracking.options import WindowOptions
from wattprint.tracking.sampler import SAMPLER
from wattprint.tracking.track_source import track_source
from wattprint.tracking.window import Window
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_core.errors import InputError, SensorError
from wattprint_core.formats.tracked_result import DistributedJob, TrackedResult
from wattprint_core.notice import Notice
from wattprint_core.option_names import option
from wattprint_models.host_options import HostOptions
from wattprint_sensors.usage.source import open_source

if TYPE_CHECKING:  # it needs Optuna, which a cluster's workers may lack
    from wattprint.sweeps.plan import SweepPlan

REPORT_S = (1.0, 60.0)
REPORT_PART = 0.02
"""A trial reports whenever it has grown older by this part, within those two periods."""


@dataclass(frozen=True)
class TrialSpec:
    """The settings that every trial of a sweep shares. They travel to a cluster's workers."""

    target: TrialTarget
    space: Space
    metric: str | None
    label: str
    profile: str | None
    host: HostOptions
    tags: dict[str, str] = field(default_factory=dict)


class TrialRun:
    """One attempt at a trial, which gives `report` its figures so far while it runs."""

    def __init__(
        self,
        spec: TrialSpec,
        task: TrialTask,
        report: Callable[[Trial], None],
        calculator: CarbonCalculator | None = None,
        cpus: float | None = None,
    ) -> None:
        self._spec, self._task, self._report = spec, task, report
        self._calculator, self._reserved_cpus = calculator, cpus
        self._window: Window | None = None

    def run(self) -> Trial:
        """Run the trial. If it is interrupted, its last report says what it had spent."""
        spec, task = self._spec, self._task
        arguments = {name: spec.space[name].argument(value) for name, value in task.params.items()}
        try:
            outcome = spec.target.run(
                arguments | {REPEAT: task.repeat}, spec.metric, self._tracking()
            )
        except BaseException:
            if self._window and (result := self._window.final):
                self._report(self._trial(result, "terminated", TrialOutcome(error="interrupted")))
            raise
        if self._window is None or self._window.final is None:
            raise SensorError("A trial ran, but its window was lost. Run the sweep again.")
        error = outcome.error or metrics.problem(outcome.metrics, spec.metric)
        status = "failed" if error else "completed"
        return self._trial(self._window.final, status, replace(outcome, error=error))

    @contextmanager
    def _tracking(self) -> Iterator[None]:
        spec, ended = self._spec, threading.Event()
        source = open_source("command") if isinstance(spec.target, CommandTarget) else None
        has_gpus, notices = gpu_grant()
        options = WindowOptions(
            spec.label,
            spec.profile or settings.default_profile(),
            spec.host,
            calculator=self._calculator,
            job=DistributedJob(f"sweep-{spec.target.digest[:8]}"),
            reserved_cpus=self._reserved_cpus,
            notices=notices,
            has_gpus=has_gpus,
            tags=spec.tags,
        )
        reporter = threading.Thread(target=self._keep_reporting, args=(ended,))
        try:
            with track_source(source, options) as self._window:
                reporter.start()
                yield
        finally:
            ended.set()
            if reporter.is_alive():
                reporter.join()

    def _keep_reporting(self, ended: threading.Event) -> None:
        """Report until the trial ends. A sink's checkpoints would come too seldom for that."""
        started_s = time.monotonic()
        shortest_s, longest_s = REPORT_S
        while not ended.wait(
            min(max(REPORT_PART * (time.monotonic() - started_s), shortest_s), longest_s)
        ):
            with suppress(Exception):  # the next report, or the end, makes up for this one
                if self._window and (result := SAMPLER.so_far(self._window)):
                    self._report(self._trial(result, "running", TrialOutcome()))

    def _trial(self, result: TrackedResult, status: str, outcome: TrialOutcome) -> Trial:
        return Trial(
            **{**vars(result), "status": status, "exit_status": outcome.exit_status},
            sweep=self._spec.target.digest,
            params=dict(self._task.params),
            repeat=self._task.repeat,
            metrics=metrics.finite(outcome.metrics),
            error=outcome.error,
            host_options=self._spec.host,
        )


class TrialPool(Protocol):
    """A place where trials run."""

    def width(self) -> int:
        """Return how many trials can run at once."""

    def run(self, tasks: Iterator[TrialTask], trials_file: TrialsFile) -> Iterator[Trial]:
        """Yield each attempt as it ends. A task is taken only when there is room for it."""


class ThisMachine:
    """The pool that runs trials here, one at a time, so that none disturbs another."""

    def __init__(self, spec: TrialSpec, calculator: CarbonCalculator) -> None:
        program = spec.target.argv[0] if isinstance(spec.target, CommandTarget) else None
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
    plan: "SweepPlan",
    spec: TrialSpec,
    pool: TrialPool,
    trials_file: TrialsFile,
    progress: Callable[[Trial], None] | None,
) -> list[Notice]:
    """Run the plan within its budget, which counts earlier trials, and return any warning."""
    _check_resumable(spec, trials_file)
    earlier, cut_short = len(trials_file.trials), False

    def affordable(task: TrialTask) -> bool:
        nonlocal cut_short
        if budget := plan.budget:
            spent = trials_file.spent_g if budget.is_carbon else trials_file.spent_j
            cut_short = spent >= budget.limit
        return not cut_short

    for batch in plan.batches(trials_file.trials, pool.width()):
        for trial in pool.run(takewhile(affordable, batch), trials_file):
            trials_file.add(trial)
            if progress:
                progress(trial)
        if cut_short:
            advice = "Raise it, and the same sweep goes on."
            return [Notice("budget_reached", f"The budget ended the sweep early. {advice}")]
    if earlier == len(trials_file.trials) > 0:
        text = "Nothing ran: the trials file already held every trial. If the code or its data"
        text += f" have changed since, choose another {option('output')}."
        return [Notice("nothing_ran", text)]
    return []


def _check_resumable(spec: TrialSpec, trials_file: TrialsFile) -> None:
    for trial in trials_file.trials:
        if trial.status != "completed":
            continue
        if trial.sweep != spec.target.digest or trial.params.keys() != spec.space.keys():
            raise InputError(
                "The trials file belongs to a sweep of another command, function or set of "
                f"parameters. Delete it to start again, or choose another {option('output')}.",
                fields=("output",),
            )
        if _wall_options(trial.host_options) != _wall_options(spec.host):
            raise InputError(
                f"Earlier trials were tracked with {_wall_options(trial.host_options)}, and new "
                f"ones with {_wall_options(spec.host)} would not compare with them. "
                f"Give the same, or choose another {option('output')}.",
                fields=("output",),
            )
        if spec.metric and spec.metric not in trial.metrics:
            raise InputError(
                f"Earlier trials in the file have no {spec.metric}, only: "
                f"{', '.join(trial.metrics) or 'nothing'}. "
                f"Correct {option('metric')}, or change {option('output')}.",
                fields=("metric", "output"),
            )


def _wall_options(host: HostOptions) -> str:
    if host.idle_w and host.full_w:
        return f"{option('idle_watts', host.idle_w)} and {option('full_watts', host.full_w)}"
    return option("boundary", "wall" if host.wall else "default")
