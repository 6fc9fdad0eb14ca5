"""Opening the meters of a calibration: the processor's, the GPUs', or both."""

import os
from contextlib import ExitStack, closing
from dataclasses import dataclass

from wattprint_collector.settings import Gpus
from wattprint_collector.sudo import invoker
from wattprint_core.errors import InputError, SensorError
from wattprint_core.option_names import option
from wattprint_sensors.availability import NoGpu
from wattprint_sensors.meters import backends
from wattprint_sensors.meters.meter import GpuMeter, Meter


@dataclass(frozen=True)
class Meters:
    """The open meters of a calibration."""

    whole: Meter | None = None
    """All of them as one. None when an external meter's log is joined afterwards."""
    gpu: GpuMeter | None = None
    """The part of `whole` that reads GPUs."""
    cpu: Meter | None = None
    """The part that reads the processor or the machine."""

    @property
    def gpus(self) -> Gpus | None:
        return Gpus(self.gpu.names, self.gpu.driver) if self.gpu else None


def find_gpu_meter() -> str | None:
    """Name the meter of this machine's GPUs, even an unreadable one, so that its fix is shown."""
    restore_board_variables()
    for name in backends.automatic_meters("gpu"):
        try:
            backends.open_meter(name).close()
        except NoGpu:
            continue
        except SensorError:
            pass
        return name
    return None


def gpu_meter_in(names: str | None) -> str | None:
    """Return the name of the GPU's meter in a value such as "auto+nvml", if it has one."""
    return next(filter(backends.is_gpu_meter, _split(names or "")), None)


def open_meters(names: str, stack: ExitStack, *, one_gpu: bool) -> Meters:
    """Open a meter, or a GPU's and another, as in "auto+nvml". `stack` closes them.

    With `one_gpu`, the first visible board becomes the only one, for the workers too.
    """
    gpu_name = gpu_meter_in(names)
    others = [name for name in _split(names) if name != gpu_name]
    if len(others) > 1 or any(map(backends.is_gpu_meter, others)) or not (others or gpu_name):
        gpu_names = list(filter(backends.is_gpu_meter, backends.METERS))
        raise InputError(
            f"{option('meter')} takes one meter, or one and {' or '.join(gpu_names)} "
            f"(auto+{gpu_names[0]}), not {names!r}.",
            fields=("meter",),
        )
    gpu = None
    try:
        if gpu_name:
            restore_board_variables()
            gpu = stack.enter_context(closing(backends.open_gpu_meter(gpu_name)))
            if one_gpu:
                gpu.keep_first_board()
        if not others:
            return Meters(gpu, gpu)
        other = stack.enter_context(closing(backends.open_meter(others[0])))
    except SensorError as error:
        found = others and find_gpu_meter()
        hint = f" For the GPU alone, pass {option('meter', found)}." if found else ""
        raise SensorError(
            f"{error}\n\nEnergy is never made up, so there is nothing to calibrate against. "
            "Fix one of the above (`collector doctor` says more), "
            f"or join an external meter with {option('meter_log')}.{hint}"
        ) from None
    return Meters(backends.combined(other, gpu) if gpu else other, gpu, other)


def _split(names: str) -> list[str]:
    return names.replace("+", " ").replace(",", " ").split()


def restore_board_variables() -> None:
    """Restore the variables that choose GPUs, such as CUDA_VISIBLE_DEVICES, which sudo removed."""
    if user := invoker():
        for name in user.environment.keys() & backends.board_variables():
            os.environ.setdefault(name, user.environment[name])
