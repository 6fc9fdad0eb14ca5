"""A node's energy depends on its own number formats, and not on its neighbours'."""

import pytest

from tests.support.networks import counted
from wattprint_models.onnx.graph_energy import estimate_graph
from wattprint_models.profiles.registry import find_profile

PRODUCTS = {"float": "MatMul", "bfloat16": "MatMul", "int8": "MatMulInteger"}


def softmax_beside(product_type, softmax_type="float", side=512):
    inputs = f"{softmax_type}[{side},{side}] x, {product_type}[512,512] a"
    nodes = f"y = Softmax(x) z = {PRODUCTS[product_type]}(a, a)"
    return estimate_graph(counted(f"({inputs}) => (y, z) {{ {nodes} }}"), find_profile("A100"))


@pytest.mark.parametrize("side", [8, 512])
@pytest.mark.parametrize("product_type", PRODUCTS)
@pytest.mark.parametrize(("softmax_type", "factor"), [("float", 2), ("bfloat16", 1)])
def test_the_same_node_costs_the_same(product_type, softmax_type, factor, side):
    cost = find_profile("A100").domains["gpu"].models["graph"].coefficients
    graph = softmax_beside(product_type, softmax_type, side)
    softmax, product = (graph.energy([layer]).energy_j for layer in graph.count.layers)
    assert softmax == pytest.approx(cost["ops"] + factor * side**2 * cost["elements"])
    assert softmax + product == pytest.approx(graph.result.energy_j)
    assert graph.result.low_j < graph.result.energy_j < graph.result.high_j


def test_float32_elements_are_warned_of_only_if_they_matter():
    many, few = (softmax_beside("bfloat16", side=side).result for side in (512, 8))
    assert "50% of the elements are in float32" in many.warnings[0]
    assert many.domains["gpu"].held_out_error is None
    assert "precision_differs" not in few.warning_codes
    assert few.domains["gpu"].held_out_error > 0
