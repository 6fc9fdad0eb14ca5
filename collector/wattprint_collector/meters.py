"""The meter of a calibration: the processor's, the GPUs', or both."""

import os
from contextlib import ExitStack
from dataclasses import dataclass

from wattprint_collector.plan.settings import Gpus
from wattprint_collector.sudo import invoker
from wattprint_core.errors import InputError, SensorError
from wattprint_sensors.availability import NoGpu
from wattprint_sensors.meters.backends import combined, open_gpu_meter, open_meter
from wattprint_sensors.meters.meter import GpuMeter, Meter

NVML = "nvml"
_VISIBLE = "CUDA_VISIBLE_DEVICES"


@dataclass(frozen=True)
class Meters:
    whole: Meter | None = None
    """None when an external meter's log is joined afterwards."""
    gpu: GpuMeter | None = None
    """The part of `whole` that NVML reads."""

    @property
    def gpus(self) -> Gpus | None:
        return Gpus(self.gpu.names, self.gpu.driver) if self.gpu else None


def has_gpu() -> bool:
    """A GPU that cannot be read counts, so that its fix is shown."""
    _see_the_users_gpus()
    try:
        open_gpu_meter().close()
    except SensorError as error:
        return not isinstance(error, NoGpu)
    return True


def open_meters(names: str, stack: ExitStack, *, one_gpu: bool) -> Meters:
    """`names` is a back end, or nvml and another, as in "auto+nvml". `stack` closes them."""
    parts = names.replace("+", " ").replace(",", " ").split()
    others = [part for part in parts if part != NVML]
    if len(others) > 1 or not parts:
        raise InputError(f"--meter takes one meter, or one and nvml (auto+nvml), not {names!r}.")
    try:
        gpu = _open_gpu(one_gpu) if NVML in parts else None
        if gpu:
            stack.callback(gpu.close)
        if not others:
            return Meters(gpu, gpu)
        other = open_meter(others[0])
        stack.callback(other.close)
    except SensorError as error:
        hint = " For the GPU alone, pass --meter nvml." * (names != NVML and has_gpu())
        raise SensorError(
            f"{error}\n\nEnergy is never made up, so there is nothing to calibrate against. "
            "Fix one of the above (`collector doctor` says more), "
            f"or join an external meter with --meter-log.{hint}"
        ) from None
    return Meters(combined(other, gpu) if gpu else other, gpu)


def _open_gpu(one: bool) -> GpuMeter:
    """With `one`, the first visible board becomes the only one, for the workers too."""
    _see_the_users_gpus()
    gpu = open_gpu_meter()
    if one and (len(gpu.names) > 1 or gpu.notices):
        first = os.environ.get(_VISIBLE, "").partition(",")[0].strip()
        os.environ[_VISIBLE] = first if first.startswith("MIG-") else gpu.uuids[0]
        gpu.close()
        return open_gpu_meter()
    return gpu


def _see_the_users_gpus() -> None:
    """sudo drops these, but the user's own commands get them back, and so must the meter."""
    if user := invoker():
        for name in user.environment.keys() & {_VISIBLE, "CUDA_DEVICE_ORDER"}:
            os.environ.setdefault(name, user.environment[name])
