"""Deciding what a calibration measures: programs, ONNX operations or language models, and where."""

from contextlib import ExitStack
from dataclasses import replace

from wattprint_collector.meters import find_gpu_meter, gpu_meter_in, open_meters
from wattprint_collector.plan.pmu_events import usable_cpus
from wattprint_collector.settings import CalibrationRequest, DeviceRequest, Gpus
from wattprint_core.errors import InputError
from wattprint_core.option_names import option
from wattprint_sensors.identity import this_machine
from wattprint_sensors.meters.backends import automatic_meters, is_gpu_meter


def resolve_target(request: CalibrationRequest) -> CalibrationRequest:
    """Return the request with its device, meter and workloads made to agree."""
    asked, mode = request.ops or request.llm, request.mode
    if not (asked and mode):
        if not is_gpu_meter(request.meter) or request.only:
            return request
        if not request.commands:
            raise InputError(
                f"No built-in workload uses the GPU. Pass {option('ops')} or {option('llm')}, or "
                f"add your own with {option('workload')}. To measure the processor too, pass "
                f"{option('meter', f'auto+{request.meter}')}."
            )
        return replace(request, only=tuple(request.commands))
    if request.commands or request.events or request.counters not in (None, "none"):
        raise InputError(
            f"{option(mode)} runs its own workloads alone, and knows their work beforehand. Drop "
            f"{option('workload')}, {option('events')} and {option('counters')}, "
            f"or drop {option(mode)}."
        )
    device, meter = asked.device, request.meter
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
    ops = request.ops and replace(request.ops, device=device)
    llm = request.llm and replace(request.llm, device=device)
    return replace(request, meter=meter, counters="none", ops=ops, llm=llm)


def choose_threads(asked: DeviceRequest, cores: int | None) -> int:
    """Return the threads that were asked for, or one for each core. A GPU is driven by one."""
    if asked.device == "gpu":
        if asked.threads:
            raise InputError(
                f"{option('threads')} is for the CPU. Drop it, or pass {option('device', 'cpu')}."
            )
        return 1
    cpus = len(usable_cpus())
    if asked.threads and asked.threads > cpus:
        raise InputError(
            f"This process may use {cpus} CPUs. Give {option('threads')} no more than that."
        )
    return asked.threads or min(cpus, cores or cpus)


def default_name(request: CalibrationRequest, gpus: Gpus | None = None) -> str:
    """Return the name for the bundle and profile of a request that `resolve_target` gave."""
    name, gpu_meter = this_machine().name, gpu_meter_in(request.meter)
    if gpu_meter and (request.mode or request.meter == gpu_meter):
        with ExitStack() as stack:
            gpus = gpus or open_meters(gpu_meter, stack, one_gpu=bool(request.mode)).gpus
        assert gpus
        name = gpus.names[0].removeprefix("NVIDIA ")
        if len(gpus.names) > 1:
            name += f" x{len(gpus.names)}"
    return f"{name}-{request.mode}" if request.mode else name
