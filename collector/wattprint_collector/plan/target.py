"""Deciding what a calibration measures: programs, the GPUs, or ONNX operations on either."""

from contextlib import ExitStack
from dataclasses import replace

from wattprint_collector.meters import find_gpu_meter, gpu_meter_in, open_meters
from wattprint_collector.settings import CalibrationRequest, Gpus
from wattprint_core.errors import InputError
from wattprint_core.option_names import option
from wattprint_sensors.identity import this_machine
from wattprint_sensors.meters.backends import automatic_meters, is_gpu_meter


def resolve_target(request: CalibrationRequest) -> CalibrationRequest:
    """Return the request with its device, meter and workloads made to agree."""
    if request.ops is None:
        if not is_gpu_meter(request.meter) or request.only:
            return request
        if not request.commands:
            raise InputError(
                f"No built-in workload uses the GPU. Pass {option('ops')}, or add your own with "
                f"{option('workload')}. To measure the processor too, pass "
                f"{option('meter', f'auto+{request.meter}')}."
            )
        return replace(request, only=tuple(request.commands))
    if request.commands or request.events or request.counters not in (None, "none"):
        raise InputError(
            f"{option('ops')} runs ONNX graphs alone, and counts their work from the graph. Drop "
            f"{option('workload')}, {option('events')} and {option('counters')}, "
            f"or drop {option('ops')}."
        )
    device, meter = request.ops.device, request.meter
    gpu_meter = gpu_meter_in(meter)
    if device is None:
        on_gpu = gpu_meter if meter or request.meter_log else find_gpu_meter()
        device = "gpu" if on_gpu else "cpu"
    if device == "cpu" and gpu_meter:
        raise InputError(
            f"{gpu_meter} measures the GPU, and {option('device', 'cpu')} leaves that idle. "
            "Drop one."
        )
    if device == "gpu" and not (request.meter_log or gpu_meter):
        gpu_meter = find_gpu_meter() or automatic_meters("gpu")[0]
        if meter:
            both = option("meter", f"{meter}+{gpu_meter}")
            raise InputError(f"{option('meter', meter)} does not see the GPU. Pass {both}.")
        meter = gpu_meter
    return replace(request, meter=meter, counters="none", ops=replace(request.ops, device=device))


def default_name(request: CalibrationRequest, gpus: Gpus | None = None) -> str:
    """Return the name for the bundle and profile of a request that `resolve_target` gave."""
    name, gpu_meter = this_machine().name, gpu_meter_in(request.meter)
    if gpu_meter and (request.ops or request.meter == gpu_meter):
        with ExitStack() as stack:
            gpus = gpus or open_meters(gpu_meter, stack, one_gpu=bool(request.ops)).gpus
        assert gpus
        name = gpus.names[0].removeprefix("NVIDIA ")
        if len(gpus.names) > 1:
            name += f" x{len(gpus.names)}"
    return f"{name}-ops" if request.ops else name
