"""What a calibration is of: the machine's programs, its GPUs, or ONNX operations on either."""

from contextlib import ExitStack
from dataclasses import replace

from wattprint_collector.meters import NVML, has_gpu, open_meters
from wattprint_collector.plan.settings import CalibrationRequest, Gpus, Settings
from wattprint_core.errors import InputError
from wattprint_core.machine import Machine
from wattprint_sensors.identity import this_machine


def resolve_target(request: CalibrationRequest) -> CalibrationRequest:
    """The request with its device, meter and workloads made to agree."""
    if request.ops is None:
        if request.meter != NVML or request.only:
            return request
        if not request.commands:
            raise InputError(
                "No built-in workload uses the GPU. Pass --ops, or add your own with --workload. "
                "To measure the processor too, pass --meter auto+nvml."
            )
        return replace(request, only=tuple(request.commands))
    if request.commands or request.events or request.counters not in (None, "none"):
        raise InputError(
            "--ops runs ONNX graphs alone, and counts their work from the graph. "
            "Drop --workload, --events and --counters, or drop --ops."
        )
    device, meter = request.ops.device, request.meter
    if device is None:
        named = meter or request.meter_log
        device = "gpu" if (NVML in (meter or "") if named else has_gpu()) else "cpu"
    if device == "cpu" and NVML in (meter or ""):
        raise InputError("nvml measures the GPU, and --device cpu leaves that idle. Drop one.")
    if device == "gpu" and not request.meter_log:
        meter = meter or NVML
        if NVML not in meter:
            raise InputError(f"--meter {meter} does not see the GPU. Pass --meter {meter}+nvml.")
    return replace(request, meter=meter, counters="none", ops=replace(request.ops, device=device))


def default_name(request: CalibrationRequest, gpus: Gpus | None = None) -> str:
    """That of a settled request's bundle and profile."""
    name = this_machine().name
    if request.meter == NVML or (request.ops and NVML in (request.meter or "")):
        with ExitStack() as stack:
            gpus = gpus or open_meters(NVML, stack, one_gpu=bool(request.ops)).gpus
        assert gpus
        name = gpus.names[0].removeprefix("NVIDIA ")
        name += f" x{len(gpus.names)}" * (len(gpus.names) > 1)
    return f"{name}-ops" if request.ops else name


def bundle_machine(settings: Settings) -> Machine:
    """The bundle's machine. A CPU model would have its profile chosen for any job on that CPU."""
    if settings.ops or settings.sensors.meter == NVML:
        return replace(settings.machine, cpu_model=None)
    return settings.machine
