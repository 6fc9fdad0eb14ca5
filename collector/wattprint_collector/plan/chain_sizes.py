"""From the options to the chains that this device can run in the time."""

import json
import os
import random
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

from wattprint_collector.bytecode import python_module
from wattprint_collector.ops import operations
from wattprint_collector.ops.libraries import library_versions
from wattprint_collector.plan.chain_schedule import longest_chain
from wattprint_collector.plan.pmu_events import usable_cpus
from wattprint_collector.plan.settings import (
    CPU_PROVIDER,
    CUDA_PROVIDER,
    CalibrationRequest,
    ChainSeries,
    OpsRequest,
    OpsSettings,
    Runtime,
    Settings,
)
from wattprint_core.errors import InputError, SensorError

_SHOWN_LINES = 5


def choose_runtime(asked: OpsRequest, cores: int | None) -> Runtime:
    """As ONNX Runtime would by default: a thread for each core, or TF32 where the GPU has it."""
    for library in ("onnx", "onnxruntime"):
        if find_spec(library) is None:
            raise ModuleNotFoundError(name=library)
    if asked.device == "gpu":
        if asked.threads:
            raise InputError("--threads is for the CPU. Drop it, or pass --device cpu.")
        return Runtime(CUDA_PROVIDER, 1, asked.tf32)
    if not asked.tf32:
        raise InputError("--no-tf32 is for a GPU, and this runs on the CPU. Drop it.")
    cpus = len(usable_cpus())
    if asked.threads and asked.threads > cpus:
        raise InputError(f"This process may use {cpus} CPUs. Give --threads no more than that.")
    return Runtime(CPU_PROVIDER, asked.threads or min(cpus, cores or cpus), False)


def size_chains(
    request: CalibrationRequest, runtime: Runtime, settings: Settings, warn: Callable[[str], None]
) -> OpsSettings:
    """A series that an earlier bundle has keeps its lengths, so that its runs are repeats."""
    assert request.ops
    chosen = operations.choose(request.only, request.skip, request.ops.sizes, request.ops.sweep)
    if request.ops.sweep or request.ops.sizes:  # or else a drift would pass for an effect of size
        random.Random(settings.seed).shuffle(chosen)
    earlier = {(each.operation, each.size): each.most_nodes for each in settings.earlier.series}
    began_s = time.monotonic()
    answers = _trial(chosen, runtime, settings.timeout_s)
    series, problems = [], []
    for (name, size), answer in zip(chosen, answers, strict=True):
        if "error" in answer:
            problems.append(f"{name} {size} {answer['error']}")
        else:
            nodes = longest_chain(name, answer["node_s"], settings.run_s)
            series.append(
                ChainSeries(name, size, earlier.get((name, size), nodes), answer["features"])
            )
    if not series:
        raise SensorError(f"No chain runs here: {problems[0]}")
    for problem in problems:
        warn(f"Skipping a series: {problem}")
    return OpsSettings(runtime, tuple(series), library_versions(), time.monotonic() - began_s)


def _trial(
    chosen: Sequence[tuple[str, int]], runtime: Runtime, timeout_s: float
) -> list[Mapping[str, Any]]:
    order = {"series": chosen, "runtime": vars(runtime)}
    try:
        done = subprocess.run(
            python_module("wattprint_collector.ops.runtime_probe"),
            input=json.dumps(order),
            capture_output=True,
            text=True,
            errors="replace",
            cwd=os.sep,  # so that a user's onnx.py is not imported
            timeout=timeout_s,
        )
    except subprocess.TimeoutExpired:
        raise SensorError(
            f"Timing a short chain of each size took over {timeout_s:.0f} s. "
            "Allow more with --timeout, or give fewer or smaller --sizes."
        ) from None
    answers = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    if answers and all("advice" in answer for answer in answers):
        raise SensorError(f"{answers[0]['advice']}\nTo measure the CPU, pass --device cpu.")
    if len(answers) < len(chosen):
        last = done.stderr.strip().splitlines()[-_SHOWN_LINES:]
        raise SensorError(
            "\n  ".join([f"ONNX Runtime ended with status {done.returncode}.", *last])
        )
    return answers
