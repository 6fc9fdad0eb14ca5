"""Counting the multiply-accumulates of the operators that have a matrix product or a convolution.

Biases are not counted, and attention is counted in full even under a causal mask. A sliding window
does count, since a GPU's kernel skips the keys outside it.
"""

import math
import string
from collections.abc import Callable, Sequence

from wattprint_models.onnx.node_call import MICROSOFT, NodeCall
from wattprint_models.onnx.runtime_operators import matmul_operands
from wattprint_models.onnx.tensors import Tensor

Outputs = Sequence[Tensor]
Macs = Callable[[NodeCall, Outputs], int]

_WEIGHTS_INPUT = {"QLinearMatMul": 3, "QLinearConv": 3, "QGemm": 3}
_WEIGHTS_INPUT |= {"Einsum": 0, "MultiHeadAttention": 0, "GroupQueryAttention": 0}


def weights(call: NodeCall) -> Tensor:
    """Return the input whose type is the product's precision: for most operators, the second."""
    return call.input(_WEIGHTS_INPUT.get(call.node.op_type, 1))


def _matmul(call: NodeCall, outputs: Outputs) -> int:
    return outputs[0].size * call.shape(0)[-1]


def _gemm(call: NodeCall, outputs: Outputs) -> int:
    return outputs[0].size * call.shape(0)[-2 if call.attribute("transA") else -1]


def _convolution(call: NodeCall, outputs: Outputs) -> int:
    """Count a filter for each output. A filter's shape holds only its own group's channels."""
    return outputs[0].size * math.prod(weights(call).shape[1:])


def _transposed_convolution(call: NodeCall, outputs: Outputs) -> int:
    return call.input(0).size * math.prod(call.shape(1)[1:])


def _recurrence(call: NodeCall, outputs: Outputs) -> int:
    return math.prod(call.shape(0)[:2]) * (call.input(1).size + call.input(2).size)


def _attention(call: NodeCall, outputs: Outputs) -> int:
    """Count every query against every key, and every output against every value."""
    keys = call.shape(1)[-2] + (call.shape(4)[2] if call.has(4) else 0)
    left = call.attribute("left_window_size", -1)
    right = 0 if call.attribute("is_causal") else call.attribute("right_window_size", -1)
    if min(left, right) >= 0:
        keys = min(keys, left + 1 + right)
    return keys * (call.input(0).size + outputs[0].size)


def _cached_attention(call: NodeCall, outputs: Outputs) -> int:
    result, keys, values = outputs[:3]
    window = call.attribute("local_window_size", -1)
    attended = min(keys.shape[2], window) if window > 0 else keys.shape[2]
    return attended * (result.size // values.shape[3] * keys.shape[3] + result.size)


def _projected_attention(call: NodeCall, outputs: Outputs) -> int:
    tokens, projected = math.prod(call.shape(0)[:2]), call.shape(1)[1]
    query_and_value = (projected + outputs[0].shape[2]) // 2
    return tokens * (call.input(1).size + outputs[1].shape[3] * query_and_value)


def _einsum(call: NodeCall, outputs: Outputs) -> int:
    """Count the operands as contracted in pairs from the left, as ONNX Runtime does."""
    terms, arrow, result = call.attribute("equation").decode().replace(" ", "").partition("->")
    operands = [_axes(term, call.shape(i)) for i, term in enumerate(terms.split(","))]
    if not arrow:
        result = "".join(letter for letter in string.ascii_letters if terms.count(letter) == 1)
    macs, left = 0, operands[0]
    for index, operand in enumerate(operands[1:], 2):
        both = {axis: max(left.get(axis, 1), operand.get(axis, 1)) for axis in left | operand}
        needed = set(result).union(*operands[index:])
        left = {axis: size for axis, size in both.items() if axis in needed or axis == "..."}
        macs += math.prod(both.values()) if len(left) < len(both) else 0
    return macs


def _axes(term: str, shape: Sequence[int]) -> dict[str, int]:
    before, dots, after = term.partition("...")
    end = len(shape) - len(after)
    axes = dict(zip(before + after, (*shape[: len(before)], *shape[end:]), strict=True))
    return axes | {dots: math.prod(shape[len(before) : end])} if dots else axes


_MICROSOFT: dict[str, Macs] = {
    **dict.fromkeys(("MatMulBnb4", "MatMulNBits", "MatMulIntegerToFloat"), _matmul),
    **dict.fromkeys(("DynamicQuantizeMatMul", "GemmFastGelu"), _matmul),
    **dict.fromkeys(("FusedGemm", "QGemm"), _gemm),
    **dict.fromkeys(("FusedConv", "NhwcConv"), _convolution),
    **dict.fromkeys(("Attention", "QAttention"), _projected_attention),
    **dict.fromkeys(("MultiHeadAttention", "GroupQueryAttention"), _cached_attention),
    "FusedMatMul": lambda call, outputs: outputs[0].size * matmul_operands(call)[0][-1],
    "DynamicQuantizeLSTM": _recurrence,
}
PRODUCTS: dict[str, Macs] = {
    **dict.fromkeys(("GroupedMatMul", "MatMul", "MatMulInteger", "QLinearMatMul"), _matmul),
    **dict.fromkeys(("Conv", "ConvInteger", "DeformConv", "QLinearConv"), _convolution),
    **dict.fromkeys(("GRU", "LSTM", "RNN"), _recurrence),
    "Gemm": _gemm,
    "ConvTranspose": _transposed_convolution,
    "Attention": _attention,
    "Einsum": _einsum,
    **{f"{MICROSOFT}.{name}": macs for name, macs in _MICROSOFT.items()},
}
