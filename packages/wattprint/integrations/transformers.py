"""The callback for Transformers: `Trainer(..., callbacks=[EnergyCallback()])`."""

from typing import Any

from transformers import TrainerCallback

from wattprint.integrations.training import TrainingCallback

__all__ = ["EnergyCallback"]


class EnergyCallback(TrainingCallback, TrainerCallback):  # type: ignore[misc]
    """Tracks each `train`, with a step for each epoch."""

    def on_train_begin(self, args: Any, state: Any, control: Any, **objects: Any) -> None:
        self._begin(state.num_train_epochs - int(state.epoch or 0))

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **objects: Any) -> None:
        self._begin_epoch(int(state.epoch or 0))

    def on_train_end(self, args: Any, state: Any, control: Any, **objects: Any) -> None:
        self._end()
