"""Inferring a standard operator's output shapes, and evaluating its outputs if they are small.

Exporters compute Reshape's targets in the graph, through operators that ONNX's own inference
over a whole model does not follow. Going node by node with the values at hand does.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from wattprint_models.onnx.node_call import NodeCall
from wattprint_models.onnx.tensors import UNKNOWN, Tensor, from_type, from_weight

_LITERALS = {"value_int": TensorProto.INT64, "value_float": TensorProto.FLOAT}
_WITHOUT_INFERENCE = ("GroupNormalization", "MeanVarianceNormalization")
"""The operators that ONNX defines only as functions. Each keeps its input's shape."""


class ShapeMismatch(Exception):
    """The node cannot run on tensors of these shapes."""


def constant(attribute: AttributeProto) -> Tensor:
    """Return the output of a Constant node."""
    if attribute.name == "value":
        return from_weight(attribute.t)
    if attribute.name == "sparse_value":
        sparse = attribute.sparse_tensor
        return Tensor(sparse.values.data_type, tuple(sparse.dims), constant=True)
    array = np.array(helper.get_attribute_value(attribute))
    element_type = _LITERALS.get(attribute.name.removesuffix("s"), TensorProto.STRING)
    tensor = Tensor(element_type, array.shape, constant=True)
    return tensor._replace(values=tuple(array.ravel().tolist())) if tensor.small else tensor


def inferred(call: NodeCall, op_type: str | None = None) -> list[Tensor]:
    """Infer the outputs that `op_type`, by default the node's own, has on the call's inputs."""
    op_type = op_type or call.node.op_type
    if op_type in _WITHOUT_INFERENCE:
        return [Tensor(call.input(0).element_type, call.input(0).dims)]
    if op_type == "Range":  # runtimes take a list of one for a scalar
        call = replace(call, inputs=tuple(t._replace(dims=()) for t in call.given))
    newest = onnx.defs.onnx_opset_version()
    # Runtimes accept operators and types ahead of a model's opset, such as Conv in bfloat16,
    # and some operators gained their inference only later.
    for version in (min(call.opsets.get("", newest), newest), newest):
        try:
            schema = onnx.defs.get_schema(op_type, version)
            if schema.has_type_and_shape_inference_function:
                return _infer(call, schema, version)
        except (onnx.defs.SchemaError, onnx.checker.ValidationError):
            continue
        except onnx.shape_inference.InferenceError as error:
            of_shapes = "[ShapeInferenceError]" in str(error) and "ParseData" not in str(error)
            if of_shapes and all(tensor.known for tensor in call.given):
                raise ShapeMismatch(str(error).rpartition("Error] ")[2].strip(" .\n")) from None
    return []


def with_values(call: NodeCall, outputs: Sequence[Tensor]) -> list[Tensor]:
    """Add the values of small outputs that follow from shapes and constants."""
    if call.op in ("Shape", "Size") and outputs and call.input(0).dims is not None:
        dims = (call.input(0).dims or ())[call.attribute("start") : call.attribute("end")]
        if None in dims:
            return list(outputs)
        return [outputs[0]._replace(values=dims if call.op == "Shape" else (call.input(0).size,))]
    if any(t.values is None for t in call.given) or not all(t.small for t in outputs):
        return list(outputs)
    try:
        arrays = _evaluate(call)
        return [
            tensor._replace(values=tuple(np.reshape(array, tensor.size).tolist()))
            for tensor, array in zip(outputs, arrays, strict=True)
        ]
    except Exception:  # the reference raises anything; the nodes that need the value are reported
        return list(outputs)


def _renamed(call: NodeCall, op_type: str, attributes: Sequence[AttributeProto]) -> onnx.NodeProto:
    return onnx.NodeProto(
        op_type=op_type,
        input=["" if tensor is None else f"in{i}" for i, tensor in enumerate(call.inputs)],
        output=[f"out{i}" for i in range(len(call.node.output))],
        attribute=attributes,
    )


def _infer(call: NodeCall, schema: onnx.defs.OpSchema, version: int) -> list[Tensor]:
    known = schema.attributes
    node = _renamed(call, schema.name, [a for a in call.node.attribute if a.name in known])
    given = {name: t for name, t in zip(node.input, call.inputs, strict=True) if t is not None}
    types = onnx.shape_inference.infer_node_outputs(
        schema,
        node,
        {name: tensor.proto() for name, tensor in given.items()},
        {n: numpy_helper.from_array(t.array()) for n, t in given.items() if t.values is not None},
        opset_imports=[helper.make_opsetid("", version)],
    )
    return [from_type(types[name], {}) if name in types else UNKNOWN for name in node.output]


def _evaluate(call: NodeCall) -> list[Any]:
    from onnx.reference import ReferenceEvaluator

    node = _renamed(call, call.node.op_type, call.node.attribute)
    feeds = {n: t.array() for n, t in zip(node.input, call.inputs, strict=True) if t is not None}
    inputs, outputs = ([onnx.ValueInfoProto(name=n) for n in ns] for ns in (feeds, node.output))
    graph = helper.make_graph([node], "node", inputs, outputs)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return list(ReferenceEvaluator(graph, opsets=dict(call.opsets)).run(None, feeds))
