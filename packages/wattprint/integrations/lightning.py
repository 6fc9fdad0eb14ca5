"""The callback for Lightning, under either name: `Trainer(callbacks=[EnergyCallback()])`."""

import logging
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import torch

from wattprint.integrations.training import TrainingCallback
from wattprint_core.job_errors import reraise_if_the_jobs

__all__ = ["EnergyCallback"]

# Each package's Trainer refuses the other's callbacks, and installing one brings the other.
_PACKAGES = {"lightning": "lightning.pytorch", "pytorch_lightning": "pytorch_lightning"}
_INSTALLED = [module for package, module in _PACKAGES.items() if find_spec(package)]
_BASES: Any = [import_module(module).Callback for module in _INSTALLED or ["lightning"]]


class EnergyCallback(TrainingCallback, *_BASES):  # type: ignore[misc]
    """Tracks each `fit`, with a step for each epoch, and gives the figures to its loggers.

    Under DDP, each rank has its own result.
    """

    def on_fit_start(self, trainer: Any, pl_module: Any) -> None:
        self._begin(None)

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        if (trainer.max_epochs or -1) > 0:  # a checkpoint's epoch has been restored by now
            self._epochs = trainer.max_epochs - trainer.current_epoch

    def on_train_epoch_start(self, trainer: Any, pl_module: Any) -> None:
        self._begin_epoch(trainer.current_epoch, trainer.global_step, trainer.max_steps)

    def on_train_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        _log(trainer, self._figures(ends_epoch=True), epoch=trainer.current_epoch)

    def on_fit_end(self, trainer: Any, pl_module: Any) -> None:
        self._end()
        _log(trainer, self._figures())

    def on_exception(self, trainer: Any, pl_module: Any, exception: BaseException) -> None:
        self._end("terminated" if trainer.received_sigterm else "failed")


def _log(trainer: Any, figures: dict[str, float], **position: int) -> None:
    """Give figures to the trainer's loggers, and to the callbacks that monitor a metric.

    `LightningModule.log` would refuse at the end of a fit, round to single precision, and under
    DDP either warn or make the ranks wait for each other.
    """
    trainer.callback_metrics.update({name: torch.tensor(value) for name, value in figures.items()})
    for logger in trainer.loggers if figures else ():
        try:
            logger.log_metrics(figures | position, step=trainer.global_step)
        except Exception as error:
            reraise_if_the_jobs(error)
            logging.getLogger("wattprint").info("A logger refused the figures", exc_info=True)
