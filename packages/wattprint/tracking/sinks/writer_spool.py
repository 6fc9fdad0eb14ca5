"""The folder through which a job passes figures to the process that writes them to a tracker.

Each message is a file, which the reader deletes once it is stored. A pipe would be a descriptor
that the job could close, or that its children could keep open.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from wattprint.tracking.sinks.run_writer import SeriesPoint
from wattprint_core.files import write_atomic

END, ERROR = "end", "error"
"""The files by which the job says that it is done, and the writer that something failed."""


class Message(NamedTuple):
    """Figures for a run of wattprint's own. Windows that agree in the first four share a run."""

    label: str
    tags: Mapping[str, str]
    folder: str
    """The job's working directory."""
    place: Mapping[str, str]
    points: Sequence[SeriesPoint] = ()
    texts: Mapping[str, str] = {}
    status: str = "running"

    @property
    def run_key(self) -> str:
        return json.dumps(self[:4], sort_keys=True)


def message_path(spool: Path, number: int) -> Path:
    return spool / f"{number}.json"


def write_message(path: Path, message: Message) -> None:
    write_atomic(path, json.dumps(message), sync=False)


def read_message(path: Path) -> Message:
    message = Message(*json.loads(path.read_text(encoding="utf-8")))
    return message._replace(points=[SeriesPoint(*point) for point in message.points])
