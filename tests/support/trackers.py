"""Running experiment trackers offline, reading their stores, and installing a package's sinks."""

import json
import struct
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from wattprint.tracking.sinks import dispatch


@dataclass
class StoredRun:
    """What a tracker holds of one run. A series is a list of (step, value)."""

    name: str = ""
    status: object = None
    series: dict = field(default_factory=lambda: defaultdict(list))
    texts: dict = field(default_factory=dict)
    rows: list = field(default_factory=list)

    def values(self, name):
        return [value for _, value in self.series[name]]

    def steps(self, name):
        return [step for step, _ in self.series[name]]


def offline(folder):
    """The variables that keep every tracker in this folder, with no network and no telemetry."""
    folders = ("WANDB_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR")
    return {
        "DO_NOT_TRACK": "1",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        # A database takes seconds to create, so only the test of the default store has one.
        "MLFLOW_TRACKING_URI": (folder / "mlruns").as_uri(),
        "MLFLOW_ALLOW_FILE_STORE": "true",
        "WANDB_MODE": "offline",
        "WANDB_SILENT": "true",
        "WANDB_ERROR_REPORTING": "false",
        **dict.fromkeys(folders, str(folder)),
        "WATTPRINT_TENSORBOARD_DIR": str(folder / "events"),
    }


def finish_sinks():
    """Do for the sinks what the end of the program would."""
    dispatch.end_workers()
    dispatch.WORKERS.clear()


def mlflow_runs(uri):
    import mlflow

    mlflow.flush_async_logging()
    client, runs = mlflow.MlflowClient(uri), []
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    for found in client.search_runs(experiments, order_by=["start_time"]):
        run = StoredRun(found.info.run_name, found.info.status, texts=found.data.tags)
        run.texts |= {"experiment": client.get_experiment(found.info.experiment_id).name}
        run.texts |= {"user": found.info.user_id}
        for name in found.data.metrics:
            history = client.get_metric_history(found.info.run_id, name)
            run.series[name] = sorted((metric.step, metric.value) for metric in history)
        runs.append(run)
    return runs


def tensorboard_run(folder):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events, run = EventAccumulator(str(folder)).Reload(), StoredRun()
    for name in events.Tags()["scalars"]:
        run.series[name] = [(event.step, event.value) for event in events.Scalars(name)]
    for name in (name for name in events.Tags()["tensors"] if name.startswith("wattprint/")):
        assert events.SummaryMetadata(name).plugin_data.plugin_name == "text"
        text = events.Tensors(name)[-1].tensor_proto.string_val[0].decode()
        assert text.startswith("    "), "Markdown would render it"
        run.texts[name] = text.strip()
    return run


def wandb_runs(folder):
    return [_wandb_run(path) for path in sorted(Path(folder).glob("wandb/offline-*/*.wandb"))]


def _wandb_run(path):
    def decoded(items):
        return {i.key or ".".join(i.nested_key): json.loads(i.value_json) for i in items}

    run, axes = StoredRun(), {}
    for record in _wandb_records(path):
        run.name = record.run.display_name or run.name
        if record.HasField("run"):
            run.texts["host"] = record.run.host
        if record.HasField("metric"):
            axes[record.metric.name] = record.metric.step_metric
        if record.HasField("history"):
            run.rows.append(decoded(record.history.item))
        if record.HasField("exit"):
            run.status = record.exit.exit_code
        run.texts |= decoded(record.summary.update)
    for row in run.rows:
        for name, value in row.items():
            run.series[name].append((row[axes.get(name) or "_step"], value))
    for table in path.parent.glob("files/media/table/**/*.json"):
        series = table.parent.relative_to(path.parent / "files/media/table").as_posix()
        run.texts[f"{series}/table"] = json.loads(table.read_text())
    return run


def _wandb_records(path):
    """The library has no reader in Python. The file is a LevelDB log, after a header of 7 bytes."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, at, pieces = path.read_bytes(), 7, b""
    while at + 7 <= len(data):
        if (left := -at % 32768) in range(1, 7):
            at += left
            continue
        _, length, kind = struct.unpack_from("<IHB", data, at)
        pieces, at = pieces + data[at + 7 : at + 7 + length], at + 7 + length
        if kind in (1, 4):  # a whole record, or its last piece
            yield Record.FromString(pieces)
            pieces = b""


def install_sinks(site, source, **classes):
    """Lay out a package as pip would, with an entry point for each class in its one module."""
    (info := site / "acme_sinks-1.0.dist-info").mkdir(parents=True)
    (site / "acme_sinks.py").write_text(source)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme-sinks\nVersion: 1.0\n")
    lines = (f"{name} = acme_sinks:{kind}\n" for name, kind in classes.items())
    (info / "entry_points.txt").write_text("[wattprint.sinks]\n" + "".join(lines))
    return site
