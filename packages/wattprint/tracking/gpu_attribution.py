"""Opening a job's GPUs, and the job's part of what their meter reads."""

from wattprint.tracking.probe import Usage
from wattprint_core.errors import SensorError
from wattprint_core.estimate import DomainEstimate
from wattprint_core.notice import Notice
from wattprint_sensors.availability import NoGpu
from wattprint_sensors.meters.backends import open_gpu_meter
from wattprint_sensors.meters.meter import GpuMeter, Meter


def open_gpus(beside: Meter | None) -> tuple[GpuMeter | None, list[Notice]]:
    """Open the meter of the job's GPUs, and warn of any that the figure will leave out.

    `beside` is the meter of the processor or the machine.
    """
    try:
        return open_gpu_meter(), []
    except NoGpu:
        return None, []
    except SensorError as error:
        return None, [Notice("gpu_left_out", f"The figure leaves out this machine's GPU. {error}")]


def gpu_figure(gpu: GpuMeter, usage: Usage) -> tuple[DomainEstimate, list[Notice]]:
    """Give the job all the energy of the boards that it can see, or any part of a shared one's."""
    reading_j = usage.meter_j["gpu"]
    low_j, notices = reading_j, list(gpu.notices)
    if reason := gpu.sharing():
        doubt = "Its figure is the whole board's, so the job used at most that."
        low_j = 0.0
        notices.insert(0, Notice("gpu_shared", f"The GPU is shared: {reason}. {doubt}"))
    return DomainEstimate(reading_j, low_j, reading_j, "measured", "meter"), notices
