"""The operators that look up rows of a table, and so read only a part of it."""

import math
from collections.abc import Callable, Iterable, Mapping

from wattprint_models.onnx.node_call import MICROSOFT, NodeCall
from wattprint_models.onnx.tensors import Tensor

Lookup = Callable[[NodeCall, Tensor], Mapping[int, int]]
"""From a node and its first output, the number of elements that it reads of each table."""

SELECTING = frozenset(
    ("CenterCropPad", "Gather", "GatherElements", "GatherND", "GridSample", "RoiAlign", "Slice")
)
"""The operators that read only as much of their first input as they write."""


def inputs_read(call: NodeCall, result: Tensor) -> list[Tensor]:
    """Return a node's inputs, with each table cut to the part that is looked up."""
    sizes = _LOOKUPS[call.op](call, result) if call.op in _LOOKUPS else {}
    return [
        tensor._replace(dims=(sizes[index],)) if index in sizes else tensor
        for index, tensor in enumerate(call.inputs)
        if tensor is not None
    ]


def _rows(call: NodeCall, tables: Iterable[int], rows: int, axis: int = 0) -> dict[int, int]:
    shapes = {index: call.shape(index) for index in tables if call.has(index)}
    return {index: rows * math.prod(shape) // shape[axis] for index, shape in shapes.items()}


def _rotary(call: NodeCall, result: Tensor) -> Mapping[int, int]:
    """Count a row for each position. With no positions, the rows have been picked already."""
    return _rows(call, (1, 2), call.input(3).size) if call.has(3) else {}


def _runtime_rotary(call: NodeCall, result: Tensor) -> Mapping[int, int]:
    """Count a row for each token. The positions may be one offset, and heads precede tokens."""
    return _rows(call, (2, 3), result.shape[0] * result.shape[-2])


def _group_query_attention(call: NodeCall, result: Tensor) -> Mapping[int, int]:
    return _rows(call, (7, 8), math.prod(result.shape[:2]) if call.attribute("do_rotary") else 0)


def _quantised_gather(call: NodeCall, result: Tensor) -> Mapping[int, int]:
    """Count each row with its own scales and zero points."""
    return _rows(call, (0, 2, 3), call.input(1).size, call.attribute("gather_axis", 0))


_LOOKUPS: dict[str, Lookup] = {
    **dict.fromkeys(SELECTING, lambda call, result: {0: result.size}),
    "NegativeLogLikelihoodLoss": lambda call, result: dict.fromkeys((0, 2), call.input(1).size),
    "RotaryEmbedding": _rotary,
    f"{MICROSOFT}.EmbedLayerNormalization": lambda call, result: dict.fromkeys(
        (2, 3, 4), result.size
    ),
    f"{MICROSOFT}.GatherBlockQuantized": _quantised_gather,
    f"{MICROSOFT}.GroupQueryAttention": _group_query_attention,
    f"{MICROSOFT}.RotaryEmbedding": _runtime_rotary,
}
