"""The callback for Lightning, under either name: `Trainer(callbacks=[EnergyCallback()])`."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from wattprint.integrations.training import TrainingCallback

__all__ = ["EnergyCallback"]

# Each package's Trainer refuses the other's callbacks, and installing one brings the other.
_PACKAGES = {"lightning": "lightning.pytorch", "pytorch_lightning": "pytorch_lightning"}
_INSTALLED = [module for package, module in _PACKAGES.items() if find_spec(package)]
_BASES: Any = [import_module(module).Callback for module in _INSTALLED or ["lightning"]]


class EnergyCallback(TrainingCallback, *_BASES):  # type: ignore[misc]
    """Tracks each `fit`, with a step for each epoch. Under DDP, each rank logs its own result."""

    def on_fit_start(self, trainer: Any, pl_module: Any) -> None:
        self._begin(None)

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        if (trainer.max_epochs or -1) > 0:  # a checkpoint's epoch has been restored by now
            self._epochs = trainer.max_epochs - trainer.current_epoch

    def on_train_epoch_start(self, trainer: Any, pl_module: Any) -> None:
        self._begin_epoch(trainer.current_epoch, trainer.global_step, trainer.max_steps)

    def on_fit_end(self, trainer: Any, pl_module: Any) -> None:
        self._end()

    def on_exception(self, trainer: Any, pl_module: Any, exception: BaseException) -> None:
        self._end("terminated" if trainer.received_sigterm else "failed")
