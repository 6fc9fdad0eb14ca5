"""The schedule of a calibration of ONNX operations: which chains run, and in what order."""

import random
from collections.abc import Iterator, Sequence

from wattprint_collector.ops.operations import OPERATIONS
from wattprint_collector.plan.schedule import REPEATS, Schedule, Slot
from wattprint_collector.settings import CPU_PROVIDER, ChainSeries, OpsSettings, Settings
from wattprint_collector.workloads.variant import Variant, WorkloadTask
from wattprint_core.run import NODES, OPERATION, PRECISION, RUNTIME, SIZE

FIFTHS = (5, 1, 3, 2, 4)
"""A series' lengths, in fifths of its longest. The first three already give a slope."""
_ENOUGH = 3
_TOGETHER = 3
"""How many series are shuffled together. Where time runs out, few are then left half done."""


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
        yield [Slot(variant, 0) for chains in together for variant in chains[:_ENOUGH]]
    for rank in range(_ENOUGH, len(FIFTHS)):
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
