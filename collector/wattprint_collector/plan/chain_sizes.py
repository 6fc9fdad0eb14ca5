"""Choosing how ONNX Runtime runs, and chains that are short enough for this device."""

import json
import random
import subprocess
import time
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

from wattprint_collector.bytecode import python_module
from wattprint_collector.ops import operations
from wattprint_collector.ops.libraries import library_versions
from wattprint_collector.plan.chain_schedule import longest_chain
from wattprint_collector.plan.pmu_events import usable_cpus
from wattprint_collector.settings import (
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
from wattprint_core.notice import Notice, Notify
from wattprint_core.option_names import option

_SHOWN_LINES = 5


def choose_runtime(asked: OpsRequest, cores: int | None) -> Runtime:
    """Choose as ONNX Runtime would: a thread for each core, or TF32 where the GPU has it."""
    for library in ("onnx", "onnxruntime"):
        if find_spec(library) is None:
            raise ModuleNotFoundError(name=library)
    if asked.device == "gpu":
        if asked.threads:
            raise InputError(
                f"{option('threads')} is for the CPU. Drop it, or pass {option('device', 'cpu')}."
            )
        return Runtime(CUDA_PROVIDER, 1, asked.tf32)
    if not asked.tf32:
        raise InputError(f"{option('no_tf32')} is for a GPU, and this runs on the CPU. Drop it.")
    cpus = len(usable_cpus())
    if asked.threads and asked.threads > cpus:
        raise InputError(
            f"This process may use {cpus} CPUs. Give {option('threads')} no more than that."
        )
    return Runtime(CPU_PROVIDER, asked.threads or min(cpus, cores or cpus), False)


def size_chains(
    request: CalibrationRequest, runtime: Runtime, settings: Settings, warn: Notify
) -> OpsSettings:
    """Time a node of each series, and choose its chains' lengths.

    A series that a previous bundle has keeps its lengths, so that its runs are repeats.
    """
    assert request.ops
    chosen = operations.choose(request.only, request.skip, request.ops.sizes, request.ops.sweep)
    if request.ops.sweep or request.ops.sizes:  # or else a drift would pass for an effect of size
        random.Random(settings.seed).shuffle(chosen)
    earlier = {(old.operation, old.size): old.most_nodes for old in settings.earlier.series}
    began_s = time.monotonic()
    replies = _probe(chosen, runtime, settings.timeout_s)
    series, problems = [], []
    for (name, size), reply in zip(chosen, replies, strict=True):
        if "error" in reply:
            problems.append(f"{name} {size} {reply['error']}")
        else:
            nodes = longest_chain(name, reply["node_s"], settings.run_s)
            nodes = earlier.get((name, size), nodes)
            series.append(ChainSeries(name, size, nodes, reply["features"]))
    if not series:
        raise SensorError(f"No chain runs here: {problems[0]}")
    for problem in problems:
        warn(Notice("series_skipped", f"Skipping a series: {problem}"))
    return OpsSettings(runtime, tuple(series), library_versions(), time.monotonic() - began_s)


def _probe(
    chosen: Sequence[tuple[str, int]], runtime: Runtime, timeout_s: float
) -> list[Mapping[str, Any]]:
    """Run the probe in a process of its own, and return its reply for each series."""
    try:
        done = subprocess.run(
            python_module("wattprint_collector.ops.runtime_probe"),
            input=json.dumps({"series": chosen, "runtime": vars(runtime)}),
            capture_output=True,
            text=True,
            errors="replace",
            cwd="/",  # so that a user's onnx.py is not imported
            timeout=timeout_s,
        )
    except subprocess.TimeoutExpired:
        raise SensorError(
            f"Timing a short chain of each size took over {timeout_s:.0f} s. "
            f"Allow more with {option('timeout')}, or give fewer or smaller {option('sizes')}."
        ) from None
    replies = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    if replies and all("advice" in reply for reply in replies):
        raise SensorError(
            f"{replies[0]['advice']}\nTo measure the CPU, pass {option('device', 'cpu')}."
        )
    if len(replies) < len(chosen):
        last = done.stderr.strip().splitlines()[-_SHOWN_LINES:]
        raise SensorError(
            "\n  ".join([f"ONNX Runtime ended with status {done.returncode}.", *last])
        )
    return replies
