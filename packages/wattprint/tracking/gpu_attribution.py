"""Opening a job's GPUs, and the job's part of what their meter reads."""

from collections.abc import Sequence

from wattprint.tracking.interval import IntervalEnergy, keyed
from wattprint.tracking.probe import Usage
from wattprint_core.domains import as_host
from wattprint_core.estimate import DomainEstimate
from wattprint_core.notice import Notice
from wattprint_core.readings import LEAST_GPU_W, is_too_short, too_short_notice
from wattprint_sensors.meters.accelerators import unmetered
from wattprint_sensors.meters.backends import open_readable_gpus
from wattprint_sensors.meters.meter import GpuMeter

_UNUSED_AFTER_S = 10.0
_AT_MOST = "Its figure is the whole board's, so the job used at most that."


def open_gpus() -> tuple[GpuMeter | None, list[Notice]]:
    """Open the meter of the job's GPUs, and warn of each accelerator that it does not read."""
    gpu, errors = open_readable_gpus()
    texts = (f"The figure leaves out this machine's GPU. {error}" for error in errors)
    return gpu, [*(Notice("gpu_left_out", text, text) for text in texts), *unmetered()]


def with_left_out(
    interval: IntervalEnergy, left_out: Sequence[Notice], before: IntervalEnergy | None
) -> IntervalEnergy:
    """Warn of the accelerators that no meter reads, unless a meter at the wall holds them.

    A model of the CPU's load knows nothing of them, so its figure is of the `host` alone.
    """
    if any("system" in some.usage.meter_j for some in (interval, before) if some):
        return interval
    domains, modelled = as_host(interval.domains), as_host(interval.modelled)
    notices = {**keyed(left_out), **interval.notices}
    return interval._replace(domains=domains, modelled=modelled, notices=notices)


def gpu_figure(
    gpu: GpuMeter, usage: Usage, before: Usage | None = None
) -> tuple[DomainEstimate | None, list[Notice]]:
    """Give the job all the energy of the boards that it can see, or any part of a shared one's.

    `before` is the window's earlier usage. The meter's lag blurs only a window's two ends, so an
    interval is widened by what the earlier ones have not yet allowed for it.
    """
    if "gpu" not in usage.meter_j:
        asleep = DomainEstimate(0.0, 0.0, 0.0, "measured", "meter")
        return asleep if gpu.is_asleep() else None, []
    reading_j, notices = usage.meter_j["gpu"], [*gpu.notices, *usage.gpu_faults]
    below_j, above_j = _lag_margins_j(gpu, before.plus(usage) if before else usage)
    had_below_j, had_above_j = _lag_margins_j(gpu, before) if before else (0.0, 0.0)
    low_j = max(reading_j - max(below_j - had_below_j, 0.0), 0.0)
    high_j = reading_j + max(above_j - had_above_j, 0.0)
    if sharing := _sharing_notice(gpu):
        low_j, notices = 0.0, [sharing, *notices]
    return DomainEstimate(reading_j, low_j, high_j, "measured", "meter"), notices


def gpu_findings(gpu: GpuMeter, whole: IntervalEnergy) -> list[Notice]:
    """Return the warnings that depend on the whole window, and not on one interval."""
    if "gpu" not in whole.domains:
        text = f"The figure leaves out this machine's GPU, {gpu.why_unread}."
        return [Notice("gpu_left_out", text)]
    wall_s = whole.usage.inputs["wall_s"]
    if is_too_short(wall_s, gpu.lag_s) and "gpu" in whole.usage.meter_j:
        return [too_short_notice("GPU", gpu.lag_s)]
    if wall_s >= _UNUSED_AFTER_S and (unused := gpu.unused_boards()):
        text = (
            f"The job was not seen to use {unused} of the {len(gpu.names)} GPUs whose power is in "
            "its figure. To count only its own, list them in CUDA_VISIBLE_DEVICES, or set that "
            "to an empty string for none."
        )
        return [Notice("gpu_unused", text)]
    return []


def _sharing_notice(gpu: GpuMeter) -> Notice | None:
    if reason := gpu.sharing():
        return Notice("gpu_shared", f"The GPU is shared: {reason}. {_AT_MOST}")
    if doubt := gpu.sharing_doubt():
        return Notice("gpu_sharing_unknown", f"The GPU may be shared: {doubt}. {_AT_MOST}")
    return None


def _lag_margins_j(gpu: GpuMeter, window: Usage) -> tuple[float, float]:
    """Return how far below and above a window's reading its true energy can lie."""
    reading_j, lag_j = window.meter_j.get("gpu", 0.0), gpu.limit_w * gpu.lag_s
    least_j, most_j = (watts * window.inputs["wall_s"] for watts in (LEAST_GPU_W, gpu.limit_w))
    return min(lag_j, max(reading_j - least_j, 0.0)), min(lag_j, max(most_j - reading_j, 0.0))
