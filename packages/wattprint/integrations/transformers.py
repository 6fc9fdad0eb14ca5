"""The callback for Transformers: `Trainer(..., callbacks=[EnergyCallback()])`."""

from typing import Any

from transformers import TrainerCallback

from wattprint.integrations.training import TrainingCallback

__all__ = ["EnergyCallback"]


class EnergyCallback(TrainingCallback, TrainerCallback):  # type: ignore[misc]
    """Tracks each `train`, with a step for each epoch, and adds the figures to its logs."""

    _is_training = False

    def on_train_begin(self, args: Any, state: Any, control: Any, **objects: Any) -> None:
        self._first_epoch = int(state.epoch or 0)
        self._begin(state.num_train_epochs - self._first_epoch)
        self._is_training, self._tokens_seen = True, state.num_input_tokens_seen
        self._move_to_front()

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **objects: Any) -> None:
        # With a stream, `state.epoch` does not reach a whole number at the end of a pass.
        index = self._first_epoch + self._epochs_begun
        self._begin_epoch(index, state.global_step, state.max_steps)

    def on_step_end(self, args: Any, state: Any, control: Any, **objects: Any) -> None:
        # Trainer counts the tokens of all ranks, and the energy is that of this one.
        if (tokens := state.num_input_tokens_seen - self._tokens_seen) > 0:
            self.count(tokens / args.world_size, "token")
        self._tokens_seen = state.num_input_tokens_seen

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **objects: Any) -> None:
        # A model card shows every key of an evaluation's entry as one of the model's results.
        is_of_training = logs and "eval_loss" not in logs and logs.keys() & {"loss", "train_loss"}
        if self._is_training and is_of_training:
            logs.update(figures := self._figures())
            if state.log_history:  # Trainer has put a copy of the logs there already
                state.log_history[-1].update(figures)

    def on_train_end(self, args: Any, state: Any, control: Any, **objects: Any) -> None:
        self._is_training = False
        self._end()
