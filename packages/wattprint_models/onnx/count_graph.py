"""Counting the arithmetic, bytes and operations in one pass of an ONNX model."""

from collections.abc import Iterator, Mapping, Sequence

import onnx
import onnx.inliner

from wattprint_core.errors import InputError
from wattprint_models.onnx.graph_walker import GraphWalker
from wattprint_models.onnx.input_shapes import bind_inputs
from wattprint_models.onnx.layers import GraphCount
from wattprint_models.onnx.node_cost import FAULTS

MAX_NODES = 1_000_000
"""The limit on nodes, with subgraphs and with local functions written out."""


def count_model(
    model: onnx.ModelProto,
    shapes: Mapping[str, Sequence[int]] | None = None,
    batch: int | None = None,
    float_name: str | None = None,
) -> GraphCount:
    """Count the work of each node in one pass.

    `shapes` sizes inputs or named dimensions. `float_name` counts the model as if its
    floating-point tensors were converted to that format.
    """
    opsets = {"" if e.domain == "ai.onnx" else e.domain: e.version for e in model.opset_import}
    try:
        graph = _inlined(model).graph
        inputs, sizes = bind_inputs(graph, shapes or {}, batch)
        walker = GraphWalker(opsets, sizes, float_name)
        layers = walker.walk(graph, dict(inputs))
    except InputError:
        raise
    except FAULTS as error:
        raise InputError(
            f"The model breaks ONNX's format ({error}). "
            "Test it with onnx.checker, and export or download it again."
        ) from None
    dims = {str(name): tensor.dims for name, tensor in inputs.items()}
    return GraphCount(tuple(layers), dims, tuple(walker.notices))


def graph_features(model: onnx.ModelProto) -> dict[str, float]:
    """Return a run's features for one pass of a model with fixed shapes. Every node must count."""
    count = count_model(model)
    for layer in count.uncosted:
        raise InputError(f"Cannot count {layer.op} node {layer.name}: {layer.reason}.")
    return {name: float(value) for name, value in count.work._asdict().items()}


def _inlined(model: onnx.ModelProto) -> onnx.ModelProto:
    functions = {(function.domain, function.name): function for function in model.functions}
    sizes: dict[tuple[str, str], int] = {}

    def size(nodes: Sequence[onnx.NodeProto]) -> int:
        keys = [(node.domain, node.op_type) for node in _nested(nodes)]
        for key in functions.keys() & keys:
            if key not in sizes:
                sizes[key] = size(functions[key].node)
        return sum(sizes.get(key, 1) for key in keys)

    try:
        if len(model.graph.node) > MAX_NODES or (functions and size(model.graph.node) > MAX_NODES):
            raise InputError(f"The model has more than {MAX_NODES:,} nodes. Estimate it in parts.")
        return onnx.inliner.inline_local_functions(model) if functions else model
    except (RuntimeError, onnx.checker.ValidationError) as error:
        problem = "they call themselves" if isinstance(error, RecursionError) else error
        raise InputError(
            f"Cannot expand the model's local functions: {problem}. Export it without them."
        ) from None


def _nested(nodes: Sequence[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from _nested(attribute.g.node)
