"""A GPU's reading becomes the job's figure."""

from wattprint_core.estimate import DomainEstimate
from wattprint_sensors.meters.nvml import NvmlMeter


def gpu_figure(gpu: NvmlMeter, reading_j: float) -> tuple[DomainEstimate, dict[str, str]]:
    """The boards that the job can see are the job's. Of a shared one, it may have used any part."""
    warnings = {}
    if reason := gpu.sharing():
        warnings["shared gpu"] = (
            f"The GPU is shared: {reason}. Its figure is the whole board's, so the job used at "
            "most that."
        )
    if gpu.order_is_unsure:
        warnings["gpu order"] = (
            "This machine has unlike GPUs, which CUDA may number otherwise than the meter. Set "
            "CUDA_DEVICE_ORDER=PCI_BUS_ID, or put UUIDs in CUDA_VISIBLE_DEVICES."
        )
    low_j = 0.0 if reason else reading_j
    return DomainEstimate(reading_j, low_j, reading_j, "measured", "meter"), warnings
