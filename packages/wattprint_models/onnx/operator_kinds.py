"""The standard operators without a product, by how they are costed. Any other is uncosted."""

from wattprint_models.onnx.node_call import MICROSOFT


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

SELECTING = _names(f"""
    CenterCropPad Gather GatherElements GatherND RoiAlign Slice {MICROSOFT}.GatherBlockQuantized
""")
"""The operators that read only as much of their first input as they write."""

STREAMING = (
    RANDOM
    | SELECTING
    | _names("""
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

    AffineGrid Col2Im Compress Concat ConstantOfShape DepthToSpace Expand EyeLike GridSample
    NonZero OneHot Pad Range Resize ReverseSequence Scatter ScatterElements ScatterND SpaceToDepth
    Split TensorScatter Tile Transpose Trilu Upsample

    BlackmanWindow HammingWindow HannWindow

    DequantizeLinear DynamicQuantizeLinear QuantizeLinear
""")
)
"""The operators whose work is one pass over their tensors."""
