"""Attributing the energy that a GPU's meter reads to the tracked job."""

from wattprint_core.estimate import DomainEstimate
from wattprint_core.notice import Notice
from wattprint_sensors.meters.meter import GpuMeter


def gpu_figure(gpu: GpuMeter, reading_j: float) -> tuple[DomainEstimate, list[Notice]]:
    """Give the job all the energy of the boards that it can see, or any part of a shared one's."""
    low_j, notices = reading_j, list(gpu.notices)
    if reason := gpu.sharing():
        doubt = "Its figure is the whole board's, so the job used at most that."
        low_j = 0.0
        notices.insert(0, Notice("gpu_shared", f"The GPU is shared: {reason}. {doubt}"))
    return DomainEstimate(reading_j, low_j, reading_j, "measured", "meter"), notices
