"""Planning a calibration of ONNX operations: its runtime, and its chains' lengths and order."""

import json
import random
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

from wattprint_collector.bytecode import python_module
from wattprint_collector.ops import operations
from wattprint_collector.ops.libraries import library_versions
from wattprint_collector.ops.operations import OPERATIONS
from wattprint_collector.plan.pmu_events import usable_cpus
from wattprint_collector.plan.schedule import REPEATS, Schedule, Slot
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
from wattprint_collector.workloads.variant import Variant, WorkloadTask
from wattprint_core.errors import InputError, SensorError
from wattprint_core.notice import Notice, Notify
from wattprint_core.option_names import option
from wattprint_core.run import NODES, OPERATION, PRECISION, RUNTIME, SIZE

FIFTHS = (5, 1, 3, 2, 4)
"""A series' lengths, in fifths of its longest. The first three already give a slope."""
_LENGTHS_FOR_A_SLOPE = 3
_TOGETHER = 3
"""How many series are shuffled together. Where time runs out, few are then left half done."""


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
            python_module("wattprint_collector.ops.runtime"),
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
        last = done.stderr.strip().splitlines()[-5:]
        raise SensorError(
            "\n  ".join([f"ONNX Runtime ended with status {done.returncode}.", *last])
        )
    return replies


def longest_chain(operation: str, node_s: float, run_s: float) -> int:
    """Return the operation's full length, or as many nodes as pass in a quarter of a run."""
    fifth = min(OPERATIONS[operation].most_nodes // 5, max(int(run_s / 4 / node_s / 5), 1))
    return 5 * int(float(f"{fifth:.2g}"))


def ops_schedule(settings: Settings, ops: OpsSettings) -> Schedule:
    chains = [[_variant(series, fifths, ops) for fifths in FIFTHS] for series in ops.series]
    shuffle, slots = random.Random(settings.seed).shuffle, []
    for block in _blocks(chains):
        shuffle(block)
        slots += block
    schedule = Schedule(settings, chains, (), slots)
    schedule.spent_s = ops.trial_s
    return schedule


def _blocks(series: Sequence[Sequence[Variant]]) -> Iterator[list[Slot]]:
    for start in range(0, len(series), _TOGETHER):
        together = series[start : start + _TOGETHER]
        yield [Slot(variant, 0) for chains in together for variant in chains[:_LENGTHS_FOR_A_SLOPE]]
    for rank in range(_LENGTHS_FOR_A_SLOPE, len(FIFTHS)):
        yield [Slot(chains[rank], 0) for chains in series]
    for repeat in range(1, REPEATS):
        for rank in range(len(FIFTHS)):
            yield [Slot(chains[rank], repeat) for chains in series]


def _variant(series: ChainSeries, fifths: int, ops: OpsSettings) -> Variant:
    operation, size, nodes = series.operation, series.size, series.most_nodes * fifths // 5
    name, on_cpu = f"{operation} {size} n={nodes}", ops.runtime.provider == CPU_PROVIDER
    arguments = {"operation": operation, "size": size, "nodes": nodes, **vars(ops.runtime)}
    return Variant(
        operation,
        name,
        (WorkloadTask(name, "wattprint_collector.ops.runtime:chain_step", arguments),),
        threads=ops.runtime.threads if on_cpu else None,
        set_up_s=1.3 if on_cpu else 3,
        step_features={key: nodes * value for key, value in series.node_features.items()},
        conditions={SIZE: size, NODES: nodes},
        tags={
            OPERATION: OPERATIONS[operation].op_type,
            PRECISION: "float32",
            RUNTIME: str(ops.runtime),
        },
    )
