"""A node together with the tensors that reach it, which is what every counting rule takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from onnx import NodeProto, helper

from wattprint_models.onnx.tensors import Shape, Tensor

MICROSOFT = "com.microsoft"


def operator(node: NodeProto) -> str:
    """Return a node's operator: "Conv", or "com.microsoft.FusedConv" in another domain."""
    return str(node.op_type) if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}"


@dataclass(frozen=True)
class NodeCall:
    """One node, with its input tensors and the model's opsets."""

    node: NodeProto
    inputs: tuple[Tensor | None, ...]
    """The inputs, with None for an optional one that is left out."""
    opsets: Mapping[str, int]

    @property
    def op(self) -> str:
        return operator(self.node)

    @property
    def given(self) -> list[Tensor]:
        return [tensor for tensor in self.inputs if tensor is not None]

    def has(self, index: int) -> bool:
        return index < len(self.inputs) and self.inputs[index] is not None

    def input(self, index: int) -> Tensor:
        if (tensor := self.inputs[index]) is None:
            raise ValueError("an input is missing")
        return tensor

    def shape(self, index: int) -> Shape:
        return self.input(index).shape

    def attribute(self, name: str, default: Any = None) -> Any:
        found = (helper.get_attribute_value(a) for a in self.node.attribute if a.name == name)
        return next(found, default)
