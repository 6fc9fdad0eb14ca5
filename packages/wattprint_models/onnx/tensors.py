"""Tensors as they are known without running the graph: their type, shape and small values."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, TypeProto, helper, numpy_helper

Shape = tuple[int, ...]

_NAMES: dict[int, str] = {number: name.lower() for name, number in TensorProto.DataType.items()}
_NAMES |= {TensorProto.FLOAT: "float32", TensorProto.DOUBLE: "float64"}
_INDEX_TYPES = (TensorProto.INT64, TensorProto.INT32, TensorProto.BOOL)
_MAX_INDICES, _MAX_NUMBERS = 256, 16


class Tensor(NamedTuple):
    """What is known of one tensor. It is a tuple because every node of a graph hashes several."""

    element_type: int = TensorProto.UNDEFINED
    dims: tuple[int | None, ...] | None = None
    values: tuple[Any, ...] | None = None
    """The flattened values, kept only for tensors small enough to describe a shape."""
    constant: bool = False
    """Whether it is made from weights alone."""
    stored_type: int | None = None
    """The type that a quantised weight or activation had before it was dequantised."""
    container: bytes | None = None
    """The serialised type of a sequence, map or optional."""

    @property
    def known(self) -> bool:
        return self.dims is not None and None not in self.dims

    @property
    def shape(self) -> Shape:
        if not self.known:
            raise ValueError("a shape is unknown")
        return self.dims  # type: ignore[return-value]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def small(self) -> bool:
        limit = _MAX_INDICES if self.element_type in _INDEX_TYPES else _MAX_NUMBERS
        return self.known and self.size <= limit and self.element_type != TensorProto.STRING

    def array(self) -> Any:
        dtype = helper.tensor_dtype_to_np_dtype(self.element_type)
        return np.array(self.values, dtype).reshape(self.shape)

    def proto(self) -> TypeProto:
        if self.container:
            proto: TypeProto = TypeProto.FromString(self.container)
            return proto
        return helper.make_tensor_type_proto(self.element_type, self.dims)


UNKNOWN = Tensor()


def type_name(element_type: int) -> str:
    return _NAMES.get(element_type, "undefined")


def from_type(proto: TypeProto, sizes: Mapping[str, int]) -> Tensor:
    """Return the tensor that a type declares. `sizes` gives the named dimensions."""
    kind = proto.WhichOneof("value")
    if kind != "tensor_type":
        return Tensor(container=proto.SerializeToString()) if kind else UNKNOWN
    tensor = proto.tensor_type
    if not tensor.HasField("shape"):
        return Tensor(tensor.elem_type)
    dims = tuple(
        # Some exporters write a dynamic dimension as -1.
        dim.dim_value
        if dim.HasField("dim_value") and dim.dim_value >= 0
        else sizes.get(dim.dim_param)
        for dim in tensor.shape.dim
    )
    return Tensor(tensor.elem_type, dims)


def from_weight(proto: TensorProto) -> Tensor:
    dims = tuple(size if size >= 0 else None for size in proto.dims)
    tensor = Tensor(proto.data_type, dims, constant=True)
    if not tensor.small or proto.data_location == TensorProto.EXTERNAL:
        return tensor
    try:
        return tensor._replace(values=tuple(numpy_helper.to_array(proto).ravel().tolist()))
    except (ValueError, TypeError, KeyError):  # saved without its data
        return tensor
