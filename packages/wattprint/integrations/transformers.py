"""The callback for Transformers: `Trainer(..., callbacks=[EnergyCallback()])`."""

from typing import Any

from transformers import TrainerCallback

from wattprint.integrations.training import TrainingCallback

__all__ = ["EnergyCallback"]


class EnergyCallback(TrainingCallback, TrainerCallback):  # type: ignore[misc]
    """Tracks each `train`, with a step for each epoch."""

    def on_train_begin(self, args: Any, state: Any, control: Any, **objects: Any) -> None:
        self._first_epoch = int(state.epoch or 0)
        self._begin(state.num_train_epochs - self._first_epoch)

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **objects: Any) -> None:
        # With a stream, `state.epoch` does not reach a whole number at the end of a pass.
        index = self._first_epoch + self._epochs_begun
        self._begin_epoch(index, state.global_step, state.max_steps)

    def on_train_end(self, args: Any, state: Any, control: Any, **objects: Any) -> None:
        self._end()
