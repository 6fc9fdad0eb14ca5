"""The callback for Keras: `model.fit(..., callbacks=[EnergyCallback()])`."""

import csv
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from keras.callbacks import Callback, CSVLogger

from wattprint.integrations.training import TrainingCallback
from wattprint_core.job_errors import suppress

__all__ = ["EnergyCallback"]


class EnergyCallback(TrainingCallback, Callback):  # type: ignore[misc]
    """Tracks each `fit`, with a step for each epoch, and adds the figures to each epoch's logs."""

    _first_epoch = True

    def on_train_begin(self, logs: Any = None) -> None:
        self._begin(self.params.get("epochs"))
        self._first_epoch = True
        self._columns: list[str] | None = None
        self._csv_loggers = [c for c in self._move_to_front() if isinstance(c, CSVLogger)]

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        if self._first_epoch and self._epochs:
            self._epochs -= epoch  # only now does a resumed fit tell where it starts
        self._first_epoch = False
        self._begin_epoch(epoch)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if logs is None:
            return
        figures = self._figures(ends_epoch=True)
        if self._columns is None:  # every list in the history must have one value for each epoch
            self._columns = list(figures)
            while self._csv_loggers:
                _keep_columns(self._csv_loggers.pop(), logs)
        logs.update({name: figures.get(name, math.nan) for name in self._columns})

    def on_train_end(self, logs: Any = None) -> None:
        self._end()


def _keep_columns(logger: Any, own_names: Iterable[str]) -> None:
    """Hold a CSVLogger that appends to its file's header, which it would otherwise ignore."""
    if not logger.append or logger.append_header:
        return
    with suppress(OSError, ValueError, csv.Error):
        with Path(logger.filename).open(encoding="utf-8-sig", newline="") as file:
            header = next(csv.reader(file, delimiter=logger.sep), [])
        if header[:1] == ["epoch"]:
            logger.keys = [*header[1:], *sorted(set(own_names).difference(header))]
