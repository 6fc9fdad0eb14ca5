"""The callback for Keras: `model.fit(..., callbacks=[EnergyCallback()])`."""

from typing import Any

from keras.callbacks import Callback

from wattprint.integrations.training import TrainingCallback

__all__ = ["EnergyCallback"]


class EnergyCallback(TrainingCallback, Callback):  # type: ignore[misc]
    """Tracks each `fit`, with a step for each epoch."""

    _first_epoch = True

    def on_train_begin(self, logs: Any = None) -> None:
        self._begin(self.params.get("epochs"))
        self._first_epoch = True

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        if self._first_epoch and self._epochs:
            self._epochs -= epoch  # only now does a resumed fit tell where it starts
        self._first_epoch = False
        self._begin_epoch(epoch)

    def on_train_end(self, logs: Any = None) -> None:
        self._end()
