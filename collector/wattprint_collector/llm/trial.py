"""The probe that checks PyTorch's device, tries each task, and finds the memory and speed."""

import time
from collections.abc import Callable, Iterator
from importlib.metadata import version

import psutil
import torch

from wattprint_collector.llm.choose_steps import GENERATION, DeviceTrial
from wattprint_collector.llm.runtime import llm_step, synchronize
from wattprint_collector.llm.sizes import SIZES, architecture
from wattprint_collector.settings import TorchRuntime
from wattprint_collector.workloads.probe import Message, serve_probe
from wattprint_core import serialization

_BACKEND_OF_METER = {"nvml": "CUDA", "amd": "ROCm"}
_USABLE_MEMORY = {"cpu": 0.5, "cuda": 0.85}
_PRODUCT_SIDE = {"cpu": 1024, "cuda": 4096}
_STREAMED_SIDE = {"cpu": 8192, "cuda": 16_384}
"""The side of a matrix that is too large for the caches."""
_TRIAL_TOKENS, _TIMINGS = 8, 3
_TIMING_S = 0.1
"""The least time for which work is repeated, so that the clocks have risen."""


def _gpu_backend() -> str:
    return "ROCm" if torch.version.hip else "CUDA"


def gpu_problem(meter: str | None) -> str | None:
    """Say why PyTorch would not work on the board that this meter reads, if it would not."""
    needed = _BACKEND_OF_METER.get(meter or "")
    if not (torch.version.cuda or torch.version.hip) or needed not in (None, _gpu_backend()):
        return (
            f"PyTorch {torch.__version__} is not built for this GPU. Install its build for "
            f"{needed or 'CUDA or ROCm'}: https://pytorch.org/get-started/locally"
        )
    if not torch.cuda.is_available():
        return (
            f"PyTorch {torch.__version__} could not start {_gpu_backend()}. Check that the GPU's "
            "driver works, and is new enough for this build."
        )
    if meter and (count := torch.cuda.device_count()) > 1:
        variable = "HIP_VISIBLE_DEVICES" if torch.version.hip else "CUDA_VISIBLE_DEVICES"
        return f"PyTorch sees {count} GPUs, and the meter reads one. Name that one in {variable}."
    return None


def gpu_precision() -> str:
    """Choose bfloat16 unless the card emulates it. ROCm claims it on every card, so time it too."""
    if not torch.cuda.is_bf16_supported(including_emulation=False):
        return "float16"
    is_slow = _flops_per_s("cuda", "bfloat16") < 0.6 * _flops_per_s("cuda", "float16")
    return "float16" if is_slow else "bfloat16"


def _least_s(work: Callable[[], object], device: str) -> float:
    times_s: list[float] = []
    while len(times_s) < _TIMINGS or sum(times_s[1:]) < _TIMING_S:
        began_s = time.perf_counter()
        work()
        synchronize(device)
        times_s.append(time.perf_counter() - began_s)
    return min(times_s)


def _flops_per_s(device: str, precision: str) -> float:
    side = _PRODUCT_SIDE[device]
    matrix = torch.randn(side, side, device=device, dtype=getattr(torch, precision))
    return 2 * side**3 / _least_s(lambda: matrix @ matrix, device)


def _bytes_per_s(device: str, precision: str) -> float:
    side = _STREAMED_SIDE[device]
    matrix = torch.ones(side, side, device=device, dtype=getattr(torch, precision))
    return float(matrix.nbytes / _least_s(lambda: matrix[:1] @ matrix.T, device))


def _layer_s(task: str, device: str, precision: str, threads: int) -> float:
    size, passes = next(iter(SIZES)), _TRIAL_TOKENS if task == GENERATION else 1
    step = llm_step(size, task, 1, _TRIAL_TOKENS, passes, device, precision, threads)
    return _least_s(step, device) / passes / architecture(size).layers


def _try_device(request: Message) -> Iterator[Message]:
    on_gpu, threads = request["device"] == "gpu", request["threads"]
    if on_gpu and (problem := gpu_problem(request["meter"])):
        yield {"advice": problem}
        return
    torch.set_num_threads(threads)
    device = "cuda" if on_gpu else "cpu"
    free_bytes = torch.cuda.mem_get_info()[0] if on_gpu else psutil.virtual_memory().available
    precision = gpu_precision() if on_gpu else "float32"
    libraries = ", ".join(
        f"{name} {'.'.join(version(name).split('.')[:2])}" for name in ("transformers", "torch")
    )
    trial = DeviceTrial(
        TorchRuntime(libraries, _gpu_backend() if on_gpu else "CPU", threads, precision),
        _USABLE_MEMORY[device] * free_bytes,
        _flops_per_s(device, precision),
        _bytes_per_s(device, precision),
        {task: _layer_s(task, device, precision, threads) for task in request["tasks"]},
    )
    yield serialization.dump(trial)


if __name__ == "__main__":
    serve_probe(_try_device)
