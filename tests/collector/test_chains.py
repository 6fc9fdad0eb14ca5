"""The graphs of `collector calibrate --ops`, in the real ONNX Runtime, and their plan."""

import os
from collections import Counter

import numpy as np
import pytest
from onnx import checker, helper

from tests.collector.calibrations import Simulation
from wattprint_collector.ops import chains, operations, runtime
from wattprint_collector.ops.operations import OPERATIONS
from wattprint_collector.plan.chain_schedule import longest_chain, ops_schedule
from wattprint_collector.settings import (
    CPU_PROVIDER,
    CUDA_PROVIDER,
    ChainSeries,
    OpsSettings,
    Runtime,
    Settings,
)
from wattprint_core.errors import InputError
from wattprint_core.formats.bundle import Sensors
from wattprint_core.machine import Machine
from wattprint_models.onnx.count_graph import graph_features


def session(chain):
    return runtime.open_session(chain, CPU_PROVIDER, 1, False)


@pytest.mark.parametrize("name", OPERATIONS)
def test_values_stay_finite_and_nonzero_along_the_longest_chain(name):
    nodes = OPERATIONS[name].most_nodes
    chain = chains.build_chain(name, 8 if name == "conv" else 32, nodes)
    checker.check_model(chain.model)
    assert Counter(n.op_type for n in chain.model.graph.node) == {OPERATIONS[name].op_type: nodes}
    chain.model.graph.output.extend(
        helper.make_empty_tensor_value_info(f"t{index}") for index in range(1, nodes, 37)
    )
    for values in session(chain).run(None, dict(chain.inputs)):
        assert np.abs(values).min() > 1e-20
        assert np.abs(values).max() < 1e7
        assert np.median(np.abs(values)) > 0.01


def test_every_gemm_adds_its_product():
    chain = chains.build_chain("gemm", 16, 40)
    (result,) = session(chain).run(None, dict(chain.inputs))
    start, a, b = chain.inputs.values()
    np.testing.assert_allclose(result, start + 40 * a @ b, atol=0.01)


@pytest.mark.parametrize("name", OPERATIONS)
def test_a_chain_counts_as_so_many_times_one_node(name):
    one = chains.node_features(name, 16)
    assert one["ops"] == 1
    counted = graph_features(chains.build_chain(name, 16, 7).model)
    assert counted == {feature: 7 * value for feature, value in one.items()}
    runtime.chain_step(name, 16, 7, CPU_PROVIDER, 1, False)()  # raises if any node is folded


def test_a_chain_that_the_optimiser_folds_is_refused():
    chain = chains.build_chain("relu", 8, 20)
    for node in chain.model.graph.node:
        node.op_type = "Identity"
    with pytest.raises(runtime.ChainError, match=r"folded .* from 20 nodes to [01]"):
        session(chain)


@pytest.mark.parametrize(("factor", "problem"), [(0.1, "decayed to zero"), (10, "not finite")])
def test_a_chain_whose_values_degenerate_is_refused(monkeypatch, factor, problem):
    monkeypatch.setattr(chains, "_rotation", lambda size, _: factor * np.eye(size))
    with pytest.raises(runtime.ChainError, match=problem):
        runtime.chain_step("matmul", 8, 60, CPU_PROVIDER, 1, False)()


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_cuda_that_does_not_start_is_never_replaced_by_the_cpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(runtime.onnxruntime(), "get_available_providers", lambda: [CUDA_PROVIDER])
    with pytest.raises(runtime.ProviderError, match="would fall back to the CPU"):
        runtime.open_session(chains.build_chain("add", 8, 5), CUDA_PROVIDER, 1, True)


def test_telemetry_is_off(monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "0")
    runtime.onnxruntime()
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


@pytest.mark.parametrize(("node_s", "nodes"), [(20e-6, 5000), (2e-3, 250), (3.0, 5)])
def test_chains_are_scaled_to_the_time(node_s, nodes):
    assert longest_chain("gemm", node_s, run_s=2) == nodes


def planned(budget_s, monkeypatch):
    chosen = operations.choose((), (), (), sweep=False)
    series = [ChainSeries(name, size, OPERATIONS[name].most_nodes, {}) for name, size in chosen]
    ops = OpsSettings(Runtime(CPU_PROVIDER, 4, False), tuple(series), {}, trial_s=5)
    settings = Settings(Machine("m"), Sensors(), budget_s, 1, 60, 0.2, 1, (), ops=ops)
    simulation = Simulation(ops_schedule(settings, ops), monkeypatch)
    assert simulation.now_s + ops.trial_s <= budget_s
    return Counter(name for name in simulation.taken if name != "idle")


def test_a_full_plan_has_gemm_from_1000_to_5000_nodes_three_times(monkeypatch):
    taken = planned(3600, monkeypatch)
    assert set(taken.values()) == {3}
    assert {name for name in taken if name.startswith("gemm")} == {
        f"gemm {size} n={nodes}"
        for size in range(500, 701, 50)
        for nodes in range(1000, 5001, 1000)
    }


def test_a_short_plan_finishes_series_and_starts_with_gemm(monkeypatch):
    lengths = Counter(name.partition(" n=")[0] for name in planned(100, monkeypatch))
    assert lengths["gemm 500"] == 3
    assert sum(count < 3 for count in lengths.values()) <= 3 < len(lengths)


def test_the_sweep_and_sizes_as_people_type_them():
    sweep = operations.choose((), (), (), sweep=True)
    assert sweep == [("gemm", size) for size in operations.parse_sizes(["500:550:2", "600-650:2"])]
    assert len(sweep) == 52
    assert operations.choose(["LayerNormalization", "GEMM"], (), [64], False) == [
        ("gemm", 64),
        ("layer-norm", 64),
    ]


@pytest.mark.parametrize("text", ["x", "0", "64:32", "64:128:0", "9999", "8:4096", "1e3", "-5"])
def test_bad_sizes(text):
    with pytest.raises(
        InputError,
    ) as raised:
        operations.parse_sizes([text])
    assert raised.value.fields == ("sizes",)
