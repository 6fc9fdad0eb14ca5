"""Running one trial under the tracker, on whichever machine this is."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace

from wattprint import settings
from wattprint.sweeps import metrics
from wattprint.sweeps.space import REPEAT, Space
from wattprint.sweeps.targets import CommandTarget, TrialOutcome, TrialTarget
from wattprint.sweeps.trial import Trial, TrialTask
from wattprint.tracking.context import open_context
from wattprint.tracking.host_use import RankRecorder
from wattprint.tracking.sampler import SAMPLER
from wattprint.tracking.window import Window
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_core.errors import SensorError
from wattprint_core.formats.tracked_result import DistributedJob, TrackedResult
from wattprint_sensors.usage.cpu_limits import allowed_cpus

REPORT_S = (1.0, 60.0)
REPORT_PART = 0.02
"""A trial reports whenever it has grown older by this part, within those two periods."""

Report = Callable[[Trial], None]


@dataclass(frozen=True)
class TrialSpec:
    """What every trial of a sweep shares. It travels to a cluster's workers."""

    job: TrialTarget
    space: Space
    metric: str | None
    label: str
    profile: str | None
    host_cpus: int | None


class TrialRun:
    def __init__(
        self,
        work: TrialSpec,
        task: TrialTask,
        report: Report,
        calculator: CarbonCalculator | None = None,
        cpus: float | None = None,
    ) -> None:
        """`report` gets the figures so far. `cpus` is what a scheduler has set aside."""
        self._work, self._task, self._report = work, task, report
        self._calculator, self._reserved_cpus = calculator, cpus
        self._result: TrackedResult | None = None

    def run(self) -> Trial:
        """If it is interrupted, its last report says what it had spent."""
        work, task = self._work, self._task
        arguments = {name: work.space[name].argument(value) for name, value in task.params.items()}
        try:
            outcome = work.job.run(arguments | {REPEAT: task.repeat}, work.metric, self._tracking())
        except BaseException:
            if self._result:
                self._report(
                    self._trial(self._result, "terminated", TrialOutcome(error="interrupted"))
                )
            raise
        if self._result is None:
            raise SensorError("A trial ran, but its window was lost. Run the sweep again.")
        error = outcome.error or metrics.problem(outcome.metrics, work.metric)
        status = "failed" if error else "completed"
        return self._trial(self._result, status, replace(outcome, error=error))

    @contextmanager
    def _tracking(self) -> Iterator[None]:
        work = self._work
        profile = work.profile or settings.default_profile()
        if self._calculator:
            self._calculator.prefetch()
        with ExitStack() as stack:
            own = None
            if isinstance(work.job, CommandTarget):
                own = open_context(profile, work.host_cpus, launched=True)
                stack.callback(own.probe.close)

            def open_window() -> Window:
                setup = own or SAMPLER.setup(profile, work.host_cpus)
                job = DistributedJob(f"sweep-{work.job.digest[:8]}")
                rank = RankRecorder(job, reserved_cpus=self._reserved_cpus)
                window = Window(setup, work.label, self._calculator, None, self._cpus, rank)
                return SAMPLER.add(window, catch_sigterm=False)

            window, ended = SAMPLER.guarded(open_window), threading.Event()
            reporter = threading.Thread(target=self._keep_reporting, args=(window, ended))
            try:
                reporter.start()
                yield
            finally:
                ended.set()
                self._result = SAMPLER.stop(window, "completed", wait=True)
                if reporter.is_alive():
                    reporter.join()

    def _keep_reporting(self, window: Window, ended: threading.Event) -> None:
        started_s = time.monotonic()
        shortest_s, longest_s = REPORT_S
        while not ended.wait(
            min(max(REPORT_PART * (time.monotonic() - started_s), shortest_s), longest_s)
        ):
            with suppress(Exception):  # the next report, or the end, makes up for this one
                result = SAMPLER.guarded(
                    lambda: SAMPLER.peek(window) if SAMPLER.is_open(window) else None
                )
                if result:
                    result = window.with_carbon(result, wait=False)
                    self._report(self._trial(result, "running", TrialOutcome()))

    def _cpus(self) -> float:
        allowed = allowed_cpus().cpus
        return min(allowed, self._reserved_cpus or allowed)

    def _trial(self, result: TrackedResult, status: str, outcome: TrialOutcome) -> Trial:
        return Trial(
            **{**vars(result), "status": status, "exit_status": outcome.exit_status},
            sweep=self._work.job.digest,
            params=dict(self._task.params),
            repeat=self._task.repeat,
            metrics=metrics.finite(outcome.metrics),
            error=outcome.error,
        )
