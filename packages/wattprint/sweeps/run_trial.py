"""Running one trial under the tracker, on whichever machine this is."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from wattprint import settings
from wattprint.sweeps import metrics
from wattprint.sweeps.space import REPEAT, Space
from wattprint.sweeps.targets import CommandTarget, TrialOutcome, TrialTarget
from wattprint.sweeps.trial import Trial, TrialTask
from wattprint.tracking.options import WindowOptions
from wattprint.tracking.sampler import SAMPLER
from wattprint.tracking.track_source import track_source
from wattprint.tracking.window import Window
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_core.errors import SensorError
from wattprint_core.formats.tracked_result import DistributedJob, TrackedResult
from wattprint_sensors.usage.source import open_source

REPORT_S = (1.0, 60.0)
REPORT_PART = 0.02
"""A trial reports whenever it has grown older by this part, within those two periods."""


@dataclass(frozen=True)
class TrialSpec:
    """The settings that every trial of a sweep shares. They travel to a cluster's workers."""

    job: TrialTarget
    space: Space
    metric: str | None
    label: str
    profile: str | None
    host_cpus: int | None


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
            outcome = spec.job.run(arguments | {REPEAT: task.repeat}, spec.metric, self._tracking())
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
        source = open_source("command") if isinstance(spec.job, CommandTarget) else None
        options = WindowOptions(
            spec.label,
            spec.profile or settings.default_profile(),
            spec.host_cpus,
            calculator=self._calculator,
            job=DistributedJob(f"sweep-{spec.job.digest[:8]}"),
            reserved_cpus=self._reserved_cpus,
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
            sweep=self._spec.job.digest,
            params=dict(self._task.params),
            repeat=self._task.repeat,
            metrics=metrics.finite(outcome.metrics),
            error=outcome.error,
        )
