"""The sink for TensorBoard, which writes an event file of its own."""

import os
import textwrap
import time
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from wattprint.tracking.options import WindowOptions
from wattprint.tracking.sinks.experiment import ExperimentSink
from wattprint.tracking.sinks.run_writer import RunWriter, SeriesPoint
from wattprint_core.errors import InputError
from wattprint_core.files import expanded

FOLDER_VARIABLE = "WATTPRINT_TENSORBOARD_DIR"


class TensorBoardSink(ExperimentSink):
    """One window's scalars and texts in a folder that TensorBoard reads."""

    library = "tensorboard"
    own_writer = f"{__name__}:TensorBoardRun"
    job_may_have_run = False

    def __init__(self, options: WindowOptions) -> None:
        super().__init__(options)
        given = options.report_to[0].partition(":")[2].strip() or os.environ.get(FOLDER_VARIABLE)
        if given and "://" in given:
            raise InputError(f"TensorBoard's folder is {given!r:.80}. Give a local folder.")
        default = _default_folder(os.getpid(), options.job.id if options.job else "")
        self._log_folder = str(expanded(given or default).absolute())

    def may_write_elsewhere(self) -> bool:
        return True

    def own_place(self) -> dict[str, str]:
        return {"folder": self._log_folder}


class TensorBoardRun(RunWriter):
    """A new event file. TensorBoard's own writer would put the host's name in the file's."""

    def __init__(self, label: str, folder: str) -> None:
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.record_writer import RecordWriter

        super().__init__()
        self._last_steps = _last_steps_in(folder)
        Path(folder).mkdir(parents=True, exist_ok=True)
        name = f"events.out.tfevents.{time.time():.0f}.wattprint.{os.urandom(4).hex()}"
        self._records = RecordWriter(Path(folder, name).open("xb"))  # noqa: SIM115
        self._append(Event(wall_time=time.time(), file_version="brain.Event:2"))

    def close(self) -> None:
        self._records.close()

    def _store(self, points: Sequence[SeriesPoint], texts: Mapping[str, str]) -> None:
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.compat.proto.types_pb2 import DT_STRING

        for point in points:
            event = Event(wall_time=point.unix_s, step=point.step)
            for name, value in point.named_values().items():
                event.summary.value.add(tag=name, simple_value=value)
            self._append(event)
        for name, text in texts.items():
            self._last_steps[name] = step = self._last_steps.get(name, -1) + 1
            event = Event(wall_time=time.time(), step=step)
            entry = event.summary.value.add(tag=name)
            entry.metadata.plugin_data.plugin_name, entry.tensor.dtype = "text", DT_STRING
            # TensorBoard renders Markdown, in which an indented block stays text.
            entry.tensor.string_val.append(textwrap.indent(text, "    ").encode())
            self._append(event)
        self._records.flush()

    def _append(self, event: Any) -> None:
        self._records.write(event.SerializeToString())


@cache
def _default_folder(pid: int, job: str) -> str:
    """Name one folder for all of a process's windows, or for all of a distributed job's ranks."""
    name = "".join(c if c.isalnum() else "-" for c in job[:64])
    return f"runs/wattprint-{name or time.strftime(f'%Y%m%d-%H%M%S-{pid}')}"


@cache
def _last_steps_in(folder: str) -> dict[str, int]:
    """Return the numbering that a folder's files share, since TensorBoard shows them as one run."""
    return {}
