"""A GPU's reading becomes the job's figure."""

from wattprint_core.estimate import DomainEstimate
from wattprint_core.notice import Notice
from wattprint_sensors.meters.meter import GpuMeter


def gpu_figure(gpu: GpuMeter, reading_j: float) -> tuple[DomainEstimate, list[Notice]]:
    """The boards that the job can see are the job's. Of a shared one, it may have used any part."""
    notices = []
    if reason := gpu.sharing():
        notices.append(
            Notice(
                "gpu_shared",
                f"The GPU is shared: {reason}. Its figure is the whole board's, so the job used at "
                "most that.",
            )
        )
    notices += gpu.notices
    low_j = 0.0 if reason else reading_j
    return DomainEstimate(reading_j, low_j, reading_j, "measured", "meter"), notices
