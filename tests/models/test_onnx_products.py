"""MACs by hand, and shapes against what ONNX Runtime really gives."""

import numpy as np
import onnx
import pytest

from tests.support.networks import counted, network, session
from wattprint_models.onnx.count_graph import count_model

MS = "com.microsoft."
F, I8, U8 = np.float32(1), np.int8(0), np.uint8(0)


def u8(*shape):
    return np.ones(shape, np.uint8)


def i8(*shape):
    return np.ones(shape, np.int8)


def i32(*shape):
    return np.ones(shape, np.int32)


# Operator with attributes, its inputs (None leaves one out), and its MACs.
CASES = [
    ("MatMul", [(3, 4), (4, 5)], 60),
    ("MatMul", [(2, 1, 3, 4), (6, 4, 5)], 12 * 60),
    ("MatMul", [(3, 4), (4,)], 12),
    ("Gemm<transA=1, transB=1>", [(4, 3), (5, 4), (5,)], 60),
    ("Conv<strides=[2,2], pads=[1,1,1,1]>", [(2, 3, 8, 8), (6, 3, 3, 3)], 2 * 6 * 16 * 27),
    ("Conv<group=4>", [(1, 8, 5, 5), (12, 2, 3, 3)], 12 * 9 * 18),
    ("Conv<group=8, dilations=[2]>", [(1, 8, 10), (8, 1, 3)], 8 * 6 * 3),
    ("ConvTranspose<group=2, strides=[2,2]>", [(1, 4, 5, 5), (4, 3, 2, 2)], 100 * 12),
    ('Einsum<equation="bqd,bkd->bqk">', [(2, 3, 4), (2, 5, 4)], 120),
    ('Einsum<equation="...ij,...jk">', [(6, 3, 4), (6, 4, 5)], 360),
    ('Einsum<equation="ij,jk,kl->il">', [(2, 3), (3, 4), (4, 5)], 24 + 40),
    ('Einsum<equation="ij->ji">', [(2, 3)], 0),
    ("LSTM<hidden_size=5>", [(7, 2, 3), (1, 20, 3), (1, 20, 5)], 14 * 160),
    ('GRU<hidden_size=5, direction="bidirectional">', [(7, 2, 3), (2, 15, 3), (2, 15, 5)], 3360),
    ("MatMulInteger", [u8(3, 4), i8(4, 5)], 60),
    ("ConvInteger", [u8(1, 2, 4, 4), u8(3, 2, 3, 3)], 12 * 18),
    ("QLinearMatMul", [u8(3, 4), F, U8, i8(4, 5), F, I8, F, U8], 60),
    ("QLinearConv<group=2>", [u8(1, 2, 4, 4), F, U8, i8(4, 1, 3, 3), F, I8, F, U8], 16 * 9),
    ("Attention", [(2, 4, 5, 8), (2, 2, 7, 8), (2, 2, 7, 6)], 2 * 4 * 5 * 7 * (8 + 6)),
    ("Attention<q_num_heads=4, kv_num_heads=4>", [(2, 5, 32), (2, 7, 32), (2, 7, 32)], 4480),
    ("GroupNormalization<num_groups=2>", [(1, 4, 3, 3), (4,), (4,)], 0),
    ("SimplifiedLayerNormalization", [(2, 3, 8), (8,)], 0),
    (MS + "FusedMatMul<transA=1, transB=1>", [(2, 4, 3), (2, 5, 4)], 120),
    (MS + "FusedMatMul<transBatchA=1>", [(3, 2, 4), (2, 4, 5)], 120),
    (MS + 'FusedGemm<activation="Relu", transB=1>', [(3, 4), (5, 4)], 60),
    (MS + 'FusedConv<activation="Relu", group=2>', [(1, 4, 5, 5), (6, 2, 3, 3)], 54 * 18),
    (MS + "DynamicQuantizeMatMul", [(3, 4), i8(4, 5), F], 60),
    (MS + "MatMulIntegerToFloat", [u8(3, 4), i8(4, 5), F, F], 60),
    (MS + "QGemm<transB=1>", [u8(3, 4), F, U8, i8(5, 4), F, I8], 60),
    (MS + "MatMulNBits<K=32, N=6, bits=4, block_size=16>", [(3, 32), u8(6, 2, 8), (12,)], 576),
    (MS + "Attention<num_heads=2>", [(2, 5, 8), (8, 24), (24,)], 10 * 192 + 2 * 400),
    (
        MS + "Attention<num_heads=2, qkv_hidden_sizes=[4,4,6]>",
        [(1, 5, 8), (8, 14), (14,)],
        5 * 112 + 25 * (4 + 6),
    ),
    (MS + "QAttention<num_heads=2>", [u8(2, 5, 8), i8(8, 24), (24,), F, F], 2720),
    (MS + "MultiHeadAttention<num_heads=2>", [(2, 5, 8), (2, 7, 8), (2, 7, 4)], 70 * (8 + 4)),
    (MS + "SkipLayerNormalization", [(2, 3, 8), (2, 3, 8), (8,)], 0),
    (MS + "EmbedLayerNormalization", [i32(2, 3), None, (9, 8), (5, 8), None, (8,), (8,)], 0),
    (MS + "BiasGelu", [(2, 3, 8), (8,)], 0),
    (MS + "QLinearAdd", [u8(1, 4), F, U8, u8(3, 1), F, U8, F, U8], 0),
    (MS + "QLinearConcat<axis=1>", [F, U8, u8(2, 3), F, U8, u8(2, 4), F, U8], 0),
    (MS + "QLinearGlobalAveragePool<channels_last=1>", [u8(1, 5, 5, 3), F, U8, F, U8], 0),
    (MS + "GatherBlockQuantized<block_size=16>", [u8(9, 16), i32(2, 3), (9, 2)], 0),
]


def one_node(op, inputs, outputs="y"):
    """The model, whose inputs are all fed, and those feeds."""
    names = ["" if each is None else f"x{index}" for index, each in enumerate(inputs)]
    feeds = {
        name: np.ones(each, np.float32) if isinstance(each, tuple) else np.asarray(each)
        for name, each in zip(names, inputs, strict=True)
        if name
    }
    model = network(f"() => (y) {{ {outputs} = {op}({', '.join(names)}) }}", opset=23)
    for name, array in feeds.items():
        element_type = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        model.graph.input.append(
            onnx.helper.make_tensor_value_info(name, element_type, array.shape)
        )
    return model, feeds


@pytest.mark.parametrize(("op", "inputs", "macs"), CASES)
def test_macs_and_output_shape(op, inputs, macs):
    model, feeds = one_node(op, inputs, "y, mask" if "Embed" in op else "y")
    (layer,) = count_model(model).layers
    assert (layer.status, layer.work.macs) == ("costed", macs)
    assert layer.shape == session(model).run(None, feeds)[0].shape


@pytest.mark.parametrize(
    ("op", "inputs"),
    [
        ("Attention", [(1, 4, 1, 16), (1, 2, 1, 16), (1, 2, 1, 16), None, *[(1, 2, 9, 16)] * 2]),
        (
            MS + "MultiHeadAttention<num_heads=4>",
            [(1, 1, 64)] * 3 + [None] * 3 + [(1, 4, 9, 16)] * 2,
        ),
        (
            MS + "GroupQueryAttention<num_heads=4, kv_num_heads=2>",
            [(1, 1, 64), *[(1, 1, 32)] * 2, *[(1, 2, 9, 16)] * 2, 9 * i32(1), np.int32(10)],
        ),
    ],
)
def test_a_new_token_attends_to_the_cache_too(op, inputs):
    model, feeds = one_node(op, inputs, "y, keys, values")
    (layer,) = count_model(model).layers
    assert layer.work.macs == 2 * 64 * 10
    assert layer.shape == session(model).run(None, feeds)[0].shape


def lookups(rows):
    """Nodes that look up 2 x 3 tokens in tables of so many rows, and the bytes that they move."""
    tokens, tables = np.zeros((2, 3), np.int64), [(rows, 8)] * 2
    query, cache = [(2, 3, 32), (2, 3, 16), (2, 3, 16), None, None], [2 * i32(2), np.int32(3)]
    attention = MS + "GroupQueryAttention<num_heads=2, kv_num_heads=1, do_rotary=1>"
    gather, rotary_rows = MS + "GatherBlockQuantized<block_size=16>", 2 * 6 * 8 * 4
    return [
        ("RotaryEmbedding", [(2, 2, 3, 16), *tables, tokens], 2 * 768 + 48 + rotary_rows),
        (MS + "RotaryEmbedding", [(2, 2, 3, 16), tokens, *tables], 2 * 768 + 48 + rotary_rows),
        (MS + "RotaryEmbedding", [(2, 3, 32), tokens[0, :1], *tables], 2 * 768 + 8 + rotary_rows),
        (attention, [*query, *cache, *tables], 3 * 768 + 12 + rotary_rows),
        (gather, [u8(rows, 16), tokens, (rows, 2)], 6 * 16 + 48 + 6 * 2 * 4 + 6 * 32 * 4),
        ("NegativeLogLikelihoodLoss", [(6, rows), tokens.ravel(), (rows,)], 24 + 48 + 24 + 4),
    ]


@pytest.mark.parametrize(("op", "inputs", "moved"), [*lookups(128), *lookups(8192)])
def test_a_lookup_reads_its_rows_however_long_the_table(op, inputs, moved):
    (layer,) = count_model(one_node(op, inputs)[0]).layers
    assert layer.work.bytes == moved


@pytest.mark.parametrize(("window", "keys"), [(-1, 10), (4, 4), (99, 10)])
def test_a_sliding_window_limits_the_keys_that_are_attended(window, keys):
    op = MS + f"GroupQueryAttention<num_heads=4, kv_num_heads=2, local_window_size={window}>"
    inputs = [(1, 1, 64), *[(1, 1, 32)] * 2, *[(1, 2, 9, 16)] * 2, 9 * i32(1), np.int32(10)]
    assert count_model(one_node(op, inputs, "y, keys, values")[0]).work.macs == 2 * 64 * keys


@pytest.mark.parametrize(
    ("right", "keys"), [("is_causal=1", 3), ("right_window_size=1", 4), ("is_causal=0", 10)]
)
def test_the_standard_attention_has_a_window_on_each_side(right, keys):
    model, _ = one_node(f"Attention<left_window_size=2, {right}>", [(1, 4, 10, 16)] * 3)
    model.opset_import[0].version = 25
    assert count_model(model).work.macs == 2 * 640 * keys


def test_packed_weights_are_counted_at_their_stored_size():
    op = MS + "MatMulNBits<K=32, N=6, bits=4, block_size=16>"
    (layer,) = count_model(one_node(op, [(3, 32), u8(6, 2, 8), (12,)])[0]).layers
    assert layer.precision == "int4"
    assert layer.work.bytes == 4 * 96 + 32 * 6 // 2 + 4 * 12 + 4 * 18


def test_a_dequantised_weight_keeps_its_precision_and_size():
    text = "(float[3,40] x) => (y) { real = DequantizeLinear(w, scale) y = MatMul(x, real) }"
    weight, product = counted(text, w=i8(40, 5), scale=F).layers
    assert (weight.status, product.precision) == ("folded", "int8")
    assert product.work.bytes == 4 * 120 + 200 + 4 * 15
