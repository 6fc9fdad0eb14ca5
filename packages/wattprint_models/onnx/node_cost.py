"""Finding one node's outputs, and counting its work. An operator with no rule is uncosted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from wattprint_models.onnx import runtime_operators, shape_inference
from wattprint_models.onnx.layers import NO_WORK, Status, Work
from wattprint_models.onnx.lookups import SELECTING, inputs_read
from wattprint_models.onnx.macs import PRODUCTS, weights
from wattprint_models.onnx.node_call import MICROSOFT, NodeCall
from wattprint_models.onnx.number_formats import bits, converted
from wattprint_models.onnx.tensors import UNKNOWN, Tensor, type_name

NO_RULE = "no rule for this operator"
NO_INPUT_SHAPE = "an earlier node leaves its input's shape unknown"
NO_OUTPUT_SHAPE = "its output's shape is not known before it runs"
MALFORMED = "its inputs or attributes are not those of this operator"
FAULTS = (ValueError, IndexError, TypeError, KeyError, ArithmeticError, AttributeError)
"""The errors that a rule raises on a node that breaks its operator's specification."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


VIEWS = _names("""
    BitCast Dropout Flatten Identity Optional OptionalGetElement OptionalHasElement Reshape
    SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength
    SplitToSequence Squeeze Unsqueeze
""")
"""The operators that give a tensor another name or shape, and move nothing."""

RANDOM = _names("""
    Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike
""")
"""The operators that are never folded, whatever their inputs."""

_ONE_PASS = _names("""
    Abs Acos Acosh Add And Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr
    BitwiseXor Cast CastLike Ceil Clip Cos Cosh Div Equal Erf Exp Expm1 Floor Greater
    GreaterOrEqual IsInf IsNaN Less LessOrEqual Log Log1p Max Mean Min Mod Mul Neg Not Or Pow
    Reciprocal Round Sign Sin Sinh Sqrt Sub Sum Tan Where Xor

    Celu Elu GeGLU Gelu HardSigmoid HardSwish Hardmax LeakyRelu LogSoftmax Mish PRelu Relu Selu
    Shrink Sigmoid Softmax Softplus Softsign SwiGLU Swish Tanh ThresholdedRelu

    BatchNormalization GroupNormalization InstanceNormalization LRN LayerNormalization
    LpNormalization MeanVarianceNormalization RMSNormalization RotaryEmbedding

    ArgMax ArgMin AveragePool CumProd CumSum GlobalAveragePool GlobalLpPool GlobalMaxPool LpPool
    MaxPool MaxRoiPool MaxUnpool NegativeLogLikelihoodLoss ReduceL1 ReduceL2 ReduceLogSum
    ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare
    SoftmaxCrossEntropyLoss TopK

    AffineGrid Col2Im Compress Concat ConstantOfShape DepthToSpace Expand EyeLike
    NonZero OneHot Pad Range Resize ReverseSequence Scatter ScatterElements ScatterND SpaceToDepth
    Split TensorScatter Tile Transpose Trilu Upsample

    BlackmanWindow HammingWindow HannWindow

    DequantizeLinear DynamicQuantizeLinear QuantizeLinear
""")
STREAMING = _ONE_PASS | RANDOM | SELECTING | {f"{MICROSOFT}.GatherBlockQuantized"}
"""The operators whose work is one pass over their tensors."""


@dataclass(frozen=True)
class NodeCost:
    """A node's work, or the status and reason that say why it has none."""

    status: Status
    work: Work = NO_WORK
    precision: str | None = None
    reason: str | None = None
    element_format: str | None = None


def outputs_of(call: NodeCall) -> list[Tensor]:
    """Return at least one tensor for each of the node's outputs, or raise `ShapeMismatch`."""
    op, outputs = call.op, []
    try:
        if op in runtime_operators.RULES:
            outputs = runtime_operators.RULES[op](call)
        elif "." not in op and UNKNOWN not in call.given:
            outputs = shape_inference.inferred(call)
            if op not in RANDOM and op not in PRODUCTS:
                outputs = shape_inference.with_values(call, outputs)
        if outputs and (op.endswith("DequantizeLinear") or op in VIEWS or op == "Transpose"):
            source = call.input(0)
            stored = source.element_type if "Dequantize" in op else source.stored_type
            outputs[0] = outputs[0]._replace(stored_type=stored)
    except FAULTS:
        pass
    outputs += [UNKNOWN] * (max(len(call.node.output), 1) - len(outputs))
    return [tensor._replace(constant=True) for tensor in outputs] if _folds(call) else outputs


def cost_of(call: NodeCall, outputs: Sequence[Tensor], float_name: str | None) -> NodeCost:
    op = call.op
    if op in ("Shape", "Size"):
        return NodeCost("shape")
    if _folds(call):
        return NodeCost("folded")
    if outputs[0].values is not None:
        return NodeCost("shape")
    if op in VIEWS or (op == "Cast" and _same_format(call.given, outputs[0], float_name)):
        return NodeCost("view")
    if op not in STREAMING and op not in PRODUCTS and op not in runtime_operators.RULES:
        return NodeCost("uncosted", reason=NO_RULE)
    if not all(tensor.known for tensor in call.given):
        return NodeCost("uncosted", reason=NO_INPUT_SHAPE)
    written = [tensor for name, tensor in zip(call.node.output, outputs, strict=False) if name]
    if not all(tensor.known for tensor in written):
        return NodeCost("uncosted", reason=MALFORMED if UNKNOWN in written else NO_OUTPUT_SHAPE)
    try:
        cost = _work(call, outputs, written, float_name)
    except FAULTS:
        return NodeCost("uncosted", reason=MALFORMED)
    return cost if min(cost.work) >= 0 else NodeCost("uncosted", reason=MALFORMED)


def size_bytes(tensors: Iterable[Tensor], float_name: str | None) -> int:
    return sum(-(-tensor.size * bits(_format(tensor, float_name)) // 8) for tensor in tensors)


def _format(tensor: Tensor, float_name: str | None) -> str:
    """Return a tensor's format in memory. A runtime keeps a quantised weight as it is stored."""
    stored = tensor.stored_type if tensor.constant else None
    return converted(type_name(stored or tensor.element_type), float_name)


def _same_format(given: Sequence[Tensor], output: Tensor, float_name: str | None) -> bool:
    names = {converted(type_name(t.element_type), float_name) for t in (*given, output)}
    return len(names) == 1 and output != UNKNOWN


def _folds(call: NodeCall) -> bool:
    """Return whether a runtime computes the node once, when it loads the model."""
    op = call.op
    foldable = op in STREAMING or op in VIEWS or op == f"{MICROSOFT}.DequantizeLinear"
    return foldable and op not in RANDOM and all(tensor.constant for tensor in call.given)


def _work(
    call: NodeCall, outputs: Sequence[Tensor], written: Sequence[Tensor], float_name: str | None
) -> NodeCost:
    # The last input of CastLike, EyeLike and so on gives only a type or a shape.
    read = call.given[:-1] if call.op.endswith("Like") else inputs_read(call, outputs[0])
    element_format = _element_format((*read[:1], outputs[0]), float_name)
    moved = size_bytes((*read, *written), float_name)
    elements = sum(tensor.size for tensor in written)
    if call.op in PRODUCTS and (macs := PRODUCTS[call.op](call, outputs)):
        operand = weights(call)
        precision = converted(type_name(operand.stored_type or operand.element_type), float_name)
        if call.op.endswith(("NBits", "Bnb4")):
            precision = f"int{call.attribute('bits', 4)}"
        return NodeCost(
            "costed", Work(macs, moved, 1, elements, moved), precision, None, element_format
        )
    elements = max([elements, *(tensor.size for tensor in read[:1])])
    return NodeCost("costed", Work(0, moved, 1, elements), element_format=element_format)


def _element_format(tensors: Iterable[Tensor], float_name: str | None) -> str | None:
    """Return the widest number format among these tensors. Indices and masks have none."""
    names = (converted(type_name(tensor.element_type), float_name) for tensor in tensors)
    numbers = [name for name in names if "float" in name or name.endswith("int8")]
    return max(numbers, key=bits, default=None)
