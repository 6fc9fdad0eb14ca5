"""Building chains: graphs in which each node applies one operation to the last one's output.

Zeros and NaNs cost less energy than real data, and subnormal numbers more. So each operation's
other operands are chosen to keep the values near their size over thousands of nodes.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from wattprint_collector.ops.operations import OPERATIONS
from wattprint_models.onnx.count_graph import graph_features

Array = NDArray[np.float64]
START, RESULT = "start", "result"
IMAGE_SIDE = 56
_OPSET, _IR_VERSION = 17, 8


@dataclass(frozen=True)
class Chain:
    """A chain's ONNX model, and the arrays to feed it."""

    model: onnx.ModelProto
    inputs: Mapping[str, NDArray[np.float32]]


def build_chain(operation: str, size: int, nodes: int) -> Chain:
    arrays = {name: array.astype(np.float32) for name, array in _operands(operation, size).items()}
    names = [START, *(f"t{index}" for index in range(1, nodes)), RESULT]
    # As in a real network, a runtime may lay a convolution's weights out once, beforehand.
    weights = [name for name in arrays if operation == "conv" and name != START]
    inputs = {name: array for name, array in arrays.items() if name not in weights}
    others = [name for name in arrays if name != START]
    graph = helper.make_graph(
        [_node(operation, index, names[index], others, names[index + 1]) for index in range(nodes)],
        operation,
        [_declared(name, array.shape) for name, array in inputs.items()],
        [_declared(RESULT, arrays[START].shape)],
        [numpy_helper.from_array(arrays[name], name) for name in weights],
    )
    opsets = [helper.make_opsetid("", _OPSET)]
    return Chain(helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION), inputs)


def node_features(operation: str, size: int) -> Mapping[str, float]:
    """Count one node as `estimate graph` does. Every node of a chain does the same work."""
    return graph_features(build_chain(operation, size, 1).model)


def _declared(name: str, shape: tuple[int, ...]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)


def _node(
    operation: str, index: int, previous: str, others: list[str], output: str
) -> onnx.NodeProto:
    if operation == "gemm":
        return helper.make_node("Gemm", [*others, previous], [output])
    if operation == "conv":
        return helper.make_node("Conv", [previous, others[index % 2]], [output], pads=[1] * 4)
    return helper.make_node(OPERATIONS[operation].op_type, [previous, *others], [output])


def _operands(operation: str, size: int) -> dict[str, Array]:
    """Return the first node's input, then the other operands in the operator's order."""
    random = np.random.default_rng(size)

    def signs(*shape: int) -> Array:
        return random.choice([-1.0, 1.0], shape)

    def values(*shape: int) -> Array:
        return random.uniform(0.5, 1.5, shape) * signs(*shape)

    def near_one(*shape: int) -> Array:
        return random.uniform(0.999, 1.001, shape) * signs(*shape)

    if operation == "conv":
        kernel = _lossless_kernel(size, random)
        adjoint = kernel.transpose(1, 0, 2, 3)[:, :, ::-1, ::-1]
        return {START: values(1, size, IMAGE_SIDE, IMAGE_SIDE), "w": kernel, "adjoint": adjoint}
    start = values(size, size)
    match operation:
        case "gemm":  # the chain runs through the bias, so it grows by addition only
            return {START: start, "a": values(size, size), "b": values(size, size)}
        case "matmul":
            return {START: start, "b": _rotation(size, random)}
        case "layer-norm":
            return {START: start, "scale": near_one(size), "bias": values(size) / 1000}
        case "batch-norm":
            affine = {"scale": near_one(size), "bias": values(size), "mean": values(size)}
            return {START: start[None], **affine, "variance": np.abs(near_one(size))}
        case "add":
            return {START: start, "b": values(size, size)}
        case "mul":
            return {START: start, "b": near_one(size, size)}
        case "relu":
            return {START: np.abs(start)}
    return {START: start}


def _rotation(size: int, random: np.random.Generator) -> Array:
    return np.linalg.qr(random.standard_normal((size, size)))[0]


def _lossless_kernel(channels: int, random: np.random.Generator) -> Array:
    """Return a dense 3×3 kernel that its adjoint undoes, but for what the border cuts off.

    It is a rotation of the channels, then four shifts by one pixel of a random half of them.
    """
    kernel = np.zeros((3, 3, channels, channels))
    kernel[0, 0] = _rotation(channels, random)
    for axis in (0, 1, 0, 1):
        half = _rotation(channels, random)[:, : channels // 2]
        moved = half @ (half.T @ kernel)
        kernel += np.roll(moved, 1, axis) - moved
    return kernel.transpose(2, 3, 0, 1)
