"""The sink for Weights & Biases. It never advances the step of the job's run."""

import atexit
import os
import sys
import time
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from wattprint.tracking.options import WindowOptions
from wattprint.tracking.sinks.dispatch import WORKERS
from wattprint.tracking.sinks.experiment import ExperimentSink
from wattprint.tracking.sinks.run_writer import RunWriter, SeriesPoint
from wattprint.tracking.sinks.worker import MAX_BACKLOG, STALL_S
from wattprint_core import job_errors
from wattprint_core.formats.tracked_result import Step, TrackedResult
from wattprint_core.notice import Notice

_MISSED_SHARE = 0.05
"""A run that ends before its window gives a warning if it lacks more of the energy than this."""
_VARIABLES = {
    "project": "WANDB_PROJECT",
    "entity": "WANDB_ENTITY",
    "group": "WANDB_RUN_GROUP",
    "dir": "WANDB_DIR",
    "mode": "WANDB_MODE",
}
_OF_ANOTHER_RUN = ("RUN_ID", "RESUME", "RESUME_FROM", "FORK_FROM", "SWEEP_ID", "SERVICE", "LAUNCH")
"""These variables, after `WANDB_`, would make wattprint's run take the place of the job's."""
_PRIVATE_SETTINGS = {
    "host": "",
    "console": "off",
    "silent": True,
    "disable_git": True,
    "disable_code": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_disable_machine_info": True,
    "x_save_requirements": False,
}
"""With these, W&B records nothing about the machine, its user or the code."""

_job_runs: dict[int, "JobWandbRun"] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_job_runs.clear)


class WandbSink(ExperimentSink):
    """One window's history and summary in a W&B run."""

    library = "wandb"
    own_writer = f"{__name__}:OwnWandbRun"

    def __init__(self, options: WindowOptions) -> None:
        super().__init__(options)
        self.is_run_ending = False
        self._steps_sent: Counter[str] = Counter()
        self._cut_short: tuple[float, int] | None = None
        """The joules and the number of steps that the job's run had got when it ended."""

    def find_job_run(self) -> RunWriter | None:
        run = getattr(sys.modules.get("wandb"), "run", None)
        if run is None or getattr(run, "_is_finished", False):
            return None
        found = _job_runs.get(id(run)) or _job_runs.setdefault(id(run), JobWandbRun(run))
        if found.has_ended:
            return None
        found.sinks.add(self)
        return found

    def own_place(self) -> dict[str, str]:
        return {name: os.environ.get(variable, "") for name, variable in _VARIABLES.items()}

    def steps(self, steps: Sequence[Step]) -> None:
        self._steps_sent.update(map(self.series.series_of, steps))
        super().steps(steps)

    def checkpoint(self, result: TrackedResult) -> None:
        """Give a run that is ending the figures so far as its total, and the open steps too."""
        if not self.is_run_ending:
            super().checkpoint(result)
        elif self._cut_short is None:
            seen, open_steps = Counter[str](), []
            for step in (step for step in result.steps if step.count == 1):
                seen[series := self.series.series_of(step)] += 1
                if seen[series] > self._steps_sent[series]:
                    open_steps.append(step)
            self.steps(open_steps)
            self._cut_short = result.energy_j, self._steps_sent.total()
            super().finish(result)

    def finish(self, result: TrackedResult) -> Notice | None:
        if isinstance(self.job_run, JobWandbRun):
            self.job_run.sinks.discard(self)
        super().finish(result)
        if self._cut_short is None:
            return None
        sent_j, steps = self._cut_short
        if sent_j >= result.energy_j * (1 - _MISSED_SHARE) and steps >= self._steps_sent.total():
            return None
        return Notice(
            "sink_incomplete",
            "The W&B run finished before tracking did, so it has only the figures up to then. "
            "Stop tracking before the run finishes.",
        )


class WandbRun(RunWriter):
    """A W&B run, in which each series has an x axis of its own, `SERIES/step`."""

    def __init__(self, run: Any) -> None:
        super().__init__()
        self._run = run
        self._defined: set[str] = set()

    def _row(self, point: SeriesPoint) -> dict[str, object]:
        axis, values = f"{point.series}/step", point.named_values()
        if axis not in self._defined:
            self._run.define_metric(axis, hidden=True)
        for name in values.keys() - self._defined:
            self._run.define_metric(name, step_metric=axis, step_sync=False)
        self._defined |= {axis, *values}
        return {axis: point.step, **values}


class JobWandbRun(WandbRun):
    """The job's run. Points join the row of its current step, which only the job may advance.

    A row holds one point of a series. If a series has had more in one row, all its points are
    also given as a table when the run ends.
    """

    def __init__(self, run: Any) -> None:
        super().__init__(run)
        self.sinks: WeakSet[WandbSink] = WeakSet()
        self.has_ended, self._pid = False, os.getpid()
        self._points: dict[str, deque[SeriesPoint]] = defaultdict(lambda: deque(maxlen=MAX_BACKLOG))
        self._latest_rows: dict[str, int] = {}
        self._overwritten: set[str] = set()
        # A run that has finished takes no values, and W&B has no public hook for its end.
        hooks = sys.modules["wandb.sdk.wandb_run"]
        with suppress(AttributeError):
            run._teardown_hooks.append(hooks.TeardownHook(self._end, hooks.TeardownStage.EARLY))
        atexit.register(self._end)  # it runs before W&B's own handler, which was registered earlier

    def _store(self, points: Sequence[SeriesPoint], texts: Mapping[str, str]) -> None:
        if self.has_ended or self._run.disabled:
            return
        row, first_step = dict[str, object](), self._run.step
        for point in points:
            self._points[point.series].append(point)
            if self._latest_rows.get(point.series, -1) >= first_step:
                self._overwritten.add(point.series)
            self._latest_rows[point.series] = first_step
        latest = {point.series: point for point in points}
        for point in latest.values():
            row |= self._row(point)
        if row:
            self._run.log(row, commit=False)
        # The job may have moved on meanwhile, and then the row is a later one.
        self._latest_rows |= dict.fromkeys(latest, self._run.step)
        self._run.summary.update({**row, **texts})

    def _end(self) -> None:
        """Store what is left. This runs on the job's thread, just before the run finishes."""
        if self.has_ended or os.getpid() != self._pid:
            return
        with job_errors.suppress(Exception):
            for sink in list(self.sinks):
                sink.is_run_ending = True
                sink.ask_for_checkpoint()
        with job_errors.suppress(Exception):
            WORKERS["wandb"].caught_up()(time.monotonic() + STALL_S)
            for series in sorted(self._overwritten):
                self._run.log({f"{series}/table": _table(self._points[series])}, commit=False)
        self.has_ended = True
        self._points.clear()


class OwnWandbRun(WandbRun):
    """A new run that is named after the window, with a row for each point."""

    def __init__(self, label: str, **place: str) -> None:
        for name in _OF_ANOTHER_RUN:
            os.environ.pop(f"WANDB_{name}", None)
        os.environ["WANDB_ERROR_REPORTING"] = "false"
        import wandb

        given: dict[str, Any] = {name: value for name, value in place.items() if value}
        settings = wandb.Settings(**_PRIVATE_SETTINGS)
        name = label or "wattprint"
        super().__init__(wandb.init(name=name, reinit="create_new", settings=settings, **given))
        self._exit_code = 0

    def set_status(self, status: str) -> None:
        self._exit_code = int(status in ("failed", "terminated"))

    def close(self) -> None:
        self._run.finish(self._exit_code)

    def _store(self, points: Sequence[SeriesPoint], texts: Mapping[str, str]) -> None:
        for point in points:
            self._run.log(self._row(point))
        self._run.summary.update(dict(texts))


def _table(points: Sequence[SeriesPoint]) -> Any:
    import wandb

    names = list(dict.fromkeys(name for point in points for name in point.values))
    rows = [[point.step, *map(point.values.get, names)] for point in points]
    return wandb.Table(columns=["step", *names], data=rows)
