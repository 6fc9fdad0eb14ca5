"""The output shapes of ONNX Runtime's own operators, which its optimiser and quantiser leave."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from onnx import TensorProto

from wattprint_models.onnx.node_call import MICROSOFT, NodeCall
from wattprint_models.onnx.shape_inference import inferred
from wattprint_models.onnx.tensors import UNKNOWN, Shape, Tensor

Rule = Callable[[NodeCall], list[Tensor]]


def matmul_operands(call: NodeCall) -> tuple[Shape, Shape]:
    """Return FusedMatMul's two shapes, after its transposes."""

    def operand(index: int, letter: str) -> Shape:
        shape = call.shape(index)
        if call.attribute(f"transBatch{letter}"):
            shape = (*shape[1:-1], shape[0], shape[-1])
        return (*shape[:-2], *shape[:-3:-1]) if call.attribute(f"trans{letter}") else shape

    return operand(0, "A"), operand(1, "B")


def _like(call: NodeCall, dims: Sequence[int], index: int = 0) -> Tensor:
    return Tensor(call.input(index).element_type, tuple(dims))


def _standard(call: NodeCall, op_type: str, shapes: Sequence[Shape]) -> list[Shape]:
    stand_in = replace(call, inputs=tuple(Tensor(TensorProto.FLOAT, shape) for shape in shapes))
    return [output.shape for output in inferred(stand_in, op_type)]


def _shaped_as(op_type: str, operands: Sequence[int], typed_like: int = 0) -> Rule:
    """Return a rule that gives the shapes of a standard operator on some of the inputs."""
    return lambda call: [
        _like(call, shape, typed_like)
        for shape in _standard(call, op_type, [call.shape(index) for index in operands])
    ]


def _same(call: NodeCall) -> list[Tensor]:
    return [_like(call, call.shape(0))]


def _normalised(call: NodeCall) -> list[Tensor]:
    statistic = _like(call, (*call.shape(0)[:-1], 1))
    return [*_same(call), statistic, statistic, *_same(call)]


def _broadcast(call: NodeCall) -> list[Tensor]:
    return [_like(call, np.broadcast_shapes(call.shape(0), call.shape(3)))]


def _channels_last(op_type: str, weights: Sequence[int] = (), always: bool = False) -> Rule:
    def rule(call: NodeCall) -> list[Tensor]:
        if not always and not call.attribute("channels_last"):
            return _shaped_as(op_type, (0, *weights))(call)
        shapes = [call.shape(index) for index in (0, *weights)]
        out = _standard(call, op_type, [(s[0], s[-1], *s[1:-1]) for s in shapes])[0]
        return [_like(call, (out[0], *out[2:], out[1]))]

    return rule


def _packed_matmul(call: NodeCall) -> list[Tensor]:
    return [_like(call, (*call.shape(0)[:-1], call.attribute("N")))]


def _quantised_gemm(call: NodeCall) -> list[Tensor]:
    return _shaped_as("Gemm", (0, 3), typed_like=8 if call.has(8) else 1)(call)


def _embedding(call: NodeCall) -> list[Tensor]:
    hidden = _like(call, (*call.shape(0), call.shape(2)[-1]), 2)
    return [hidden, Tensor(TensorProto.INT32, call.shape(0)[:1]), hidden]


def _quantised_gather(call: NodeCall) -> list[Tensor]:
    table, axis = list(call.shape(0)), call.attribute("gather_axis", 0)
    if call.input(0).element_type == TensorProto.UINT8:
        table[-1] *= 8 // call.attribute("bits", 4)
    return [_like(call, (*table[:axis], *call.shape(1), *table[axis:][1:]), 2)]


def _projected_attention(past: int, typed_like: int) -> Rule:
    def rule(call: NodeCall) -> list[Tensor]:
        batch, length, _ = call.shape(0)
        width = call.attribute("qkv_hidden_sizes", [call.shape(1)[1] // 3])[-1]
        heads = call.attribute("num_heads")
        total = length + (call.shape(past)[3] if call.has(past) else 0)
        return [
            _like(call, (batch, length, width), typed_like),
            _like(call, (2, batch, heads, total, width // heads), typed_like),
        ]

    return rule


def _multi_head_attention(call: NodeCall) -> list[Tensor]:
    """Return the result, and every key and value, whether or not the node has those outputs."""
    query, heads = call.shape(0), call.attribute("num_heads")
    batch, length = query[:2]
    key_size = value_size = query[-1] if len(query) == 5 else query[-1] // heads
    keys = call.shape(1)[2 if len(call.shape(1)) == 4 else 1] if call.has(1) else length
    if call.has(2):
        value_size = call.shape(2)[-1] // (1 if len(call.shape(2)) == 4 else heads)
    keys += call.shape(6)[2] if call.has(6) else 0
    cache = [_like(call, (batch, heads, keys, size)) for size in (key_size, value_size)]
    return [_like(call, (batch, length, heads * value_size)), *cache]


def _group_query_attention(call: NodeCall) -> list[Tensor]:
    batch, length, width = call.shape(0)
    heads, key_heads = call.attribute("num_heads"), call.attribute("kv_num_heads")
    size = width // (heads if call.has(1) else heads + 2 * key_heads)
    keys = length + (call.shape(3)[2] if call.has(3) else 0)
    if call.has(6) and (total := call.input(6).values):
        keys = total[0]
    cache = _like(call, (batch, key_heads, keys, size))
    return [_like(call, (batch, length, heads * size)), cache, cache]


def _quantised_lstm(call: NodeCall) -> list[Tensor]:
    (length, batch, _), directions = call.shape(0), call.shape(1)[0]
    state = (directions, batch, call.attribute("hidden_size"))
    return [_like(call, (length, *state)), _like(call, state), _like(call, state)]


def _quantised_concat(call: NodeCall) -> list[Tensor]:
    return _shaped_as("Concat", range(2, len(call.inputs), 3), typed_like=2)(call)


_ELEMENTWISE = """BiasAdd BiasDropout BiasGelu BiasSoftmax FastGelu Gelu GroupNorm QuickGelu
    QLinearLeakyRelu QLinearSigmoid QLinearSoftmax RotaryEmbedding"""
_RULES: dict[str, Rule] = {
    **dict.fromkeys(_ELEMENTWISE.split(), _same),
    **dict.fromkeys(("SkipLayerNormalization", "SkipSimplifiedLayerNormalization"), _normalised),
    **dict.fromkeys(("QLinearAdd", "QLinearMul"), _broadcast),
    **dict.fromkeys(("MatMulNBits", "MatMulBnb4"), _packed_matmul),
    "SkipGroupNorm": lambda call: 2 * _same(call),
    "BiasSplitGelu": lambda call: [_like(call, (*call.shape(0)[:-1], call.shape(0)[-1] // 2))],
    "QuantizeLinear": lambda call: [_like(call, call.shape(0), 2) if call.has(2) else UNKNOWN],
    "DequantizeLinear": lambda call: [_like(call, call.shape(0), 1)],
    "QLinearConcat": _quantised_concat,
    "QLinearAveragePool": _channels_last("AveragePool"),
    "QLinearGlobalAveragePool": _channels_last("GlobalAveragePool"),
    "EmbedLayerNormalization": _embedding,
    "GatherBlockQuantized": _quantised_gather,
    "FusedConv": _shaped_as("Conv", (0, 1)),
    "NhwcConv": _channels_last("Conv", (1,), always=True),
    "FusedGemm": _shaped_as("Gemm", (0, 1)),
    "QGemm": _quantised_gemm,
    "FusedMatMul": lambda call: [_like(call, _standard(call, "MatMul", matmul_operands(call))[0])],
    "GemmFastGelu": _shaped_as("MatMul", (0, 1)),
    "DynamicQuantizeMatMul": _shaped_as("MatMul", (0, 1)),
    "MatMulIntegerToFloat": _shaped_as("MatMul", (0, 1), typed_like=2),
    "DynamicQuantizeLSTM": _quantised_lstm,
    "Attention": _projected_attention(past=4, typed_like=0),
    "QAttention": _projected_attention(past=8, typed_like=2),
    "MultiHeadAttention": _multi_head_attention,
    "GroupQueryAttention": _group_query_attention,
}
RULES = {f"{MICROSOFT}.{name}": rule for name, rule in _RULES.items()}
RULES["SimplifiedLayerNormalization"] = _normalised  # ONNX Runtime puts it in the standard domain
