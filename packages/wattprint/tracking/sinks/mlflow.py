"""The sink for MLflow. It never starts, ends or changes the job's active run."""

import os
import sys
import threading
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from wattprint.tracking.options import WindowOptions
from wattprint.tracking.sinks.experiment import ExperimentSink
from wattprint.tracking.sinks.run_writer import RunWriter, SeriesPoint

_STATUSES = {"running": "RUNNING", "failed": "FAILED", "terminated": "KILLED"}
_VARIABLES = {
    "uri": "MLFLOW_TRACKING_URI",
    "experiment_id": "MLFLOW_EXPERIMENT_ID",
    "experiment_name": "MLFLOW_EXPERIMENT_NAME",
}
"""MLflow's `set_tracking_uri` and `set_experiment` set these too."""


class MlflowSink(ExperimentSink):
    """One window's metrics and tags in an MLflow run."""

    library = "mlflow"
    own_writer = f"{__name__}:OwnMlflowRun"

    def __init__(self, options: WindowOptions) -> None:
        super().__init__(options)
        self._thread = threading.get_ident()
        self._ended_before = _of_thread("_last_active_run_id", self._thread)
        self._given_run_id = os.environ.get("MLFLOW_RUN_ID", "")

    def find_job_run(self) -> RunWriter | None:
        """Return the calling thread's run, or one that the window's thread has had meanwhile."""
        mlflow = sys.modules.get("mlflow")
        if mlflow is None or not hasattr(mlflow, "active_run"):  # it may still be loading
            return None
        run = mlflow.active_run() or _active_run_of(self._thread)
        ended = _of_thread("_last_active_run_id", self._thread)
        run_id = run.info.run_id if run else ended if ended != self._ended_before else None
        return _job_run(mlflow.get_tracking_uri(), run_id) if run_id else None

    def may_write_elsewhere(self) -> bool:
        return bool(self._given_run_id) or super().may_write_elsewhere()

    def own_place(self) -> dict[str, str]:
        place = {name: os.environ.get(variable, "") for name, variable in _VARIABLES.items()}
        # A window on a worker thread, which has no run itself, belongs to the main thread's.
        main_run = _active_run_of(threading.main_thread().ident)
        return place | {"run_id": main_run.info.run_id if main_run else self._given_run_id}


class MlflowRun(RunWriter):
    """A run that exists. MLflow takes values for it also after it has ended."""

    def __init__(self, uri: str, run_id: str) -> None:
        super().__init__()
        self._uri, self._run_id = uri, run_id

    def _client(self) -> Any:
        from mlflow import MlflowClient

        return MlflowClient(self._uri)

    def _store(self, points: Sequence[SeriesPoint], texts: Mapping[str, str]) -> None:
        from mlflow.entities import Metric, RunTag

        metrics = [
            Metric(name, value, int(point.unix_s * 1000), point.step)
            for point in points
            for name, value in point.named_values().items()
        ]
        tags = [RunTag(name, text) for name, text in texts.items()]
        self._client().log_batch(self._run_id, metrics=metrics, tags=tags, synchronous=True)


class OwnMlflowRun(MlflowRun):
    """A new run that is named after the window, or else the one that `run_id` names."""

    def __init__(
        self, label: str, uri: str, experiment_id: str, experiment_name: str, run_id: str
    ) -> None:
        os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
        os.environ[_VARIABLES["uri"]] = uri  # in place of that of the job's first window
        from mlflow import get_tracking_uri

        from wattprint.tracking.sinks.mlflow_database import prepare_database

        super().__init__(get_tracking_uri(), run_id)
        prepare_database(self._uri)
        self._is_new, self._status = not run_id, "RUNNING"
        if self._is_new:
            client = self._client()
            if experiment_name and not experiment_id:
                found = client.get_experiment_by_name(experiment_name)
                experiment_id = (
                    found.experiment_id if found else client.create_experiment(experiment_name)
                )
            run = client.create_run(experiment_id or "0", run_name=label or "wattprint")
            self._run_id = run.info.run_id

    def set_status(self, status: str) -> None:
        wanted = _STATUSES.get(status, "FINISHED")
        if self._is_new and wanted != "RUNNING":
            self._client().set_terminated(self._run_id, wanted)
        elif self._is_new and self._status != "RUNNING":
            self._client().update_run(self._run_id, wanted)
        self._status = wanted


@lru_cache(maxsize=256)
def _job_run(uri: str, run_id: str) -> MlflowRun:
    """Return the one writer of a run, so that each window's points follow those of the last."""
    return MlflowRun(uri, run_id)


def _active_run_of(thread: int | None) -> Any:
    stack = _of_thread("_active_run_stack", thread)
    return stack[-1] if stack else None


def _of_thread(variable: str, thread: int | None) -> Any:
    """Return a thread's value of one of MLflow's private variables, or None if there is none.

    Its public functions tell only of the calling thread, or ask the store.
    """
    values = getattr(sys.modules.get("mlflow.tracking.fluent"), variable, None)
    read_all = getattr(values, "get_all_thread_values", None)
    return read_all().get(thread) if read_all else None
