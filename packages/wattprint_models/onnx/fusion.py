"""Fusing the chains of nodes that an exporter wrote for one kernel.

PyTorch or ONNX Runtime runs each of these as a single operation. Costing their nodes apart
would make a network's energy depend on the opset that it was exported with.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from wattprint_models.onnx.layers import NO_WORK, Layer, Work
from wattprint_models.onnx.node_cost import size_bytes
from wattprint_models.onnx.tensors import Tensor

_VARIANCE = ("ReduceMean", "Add", "Sqrt", "Div")
_CHAINS = {
    "ReduceMean": [
        ("LayerNormalization", ("Sub", square, *_VARIANCE, *affine))
        for square in ("Pow", "Mul")
        for affine in (("Mul", "Add"), ("Mul",), ())
    ],
    "Div": [("Gelu", ("Erf", "Add", "Mul", "Mul"))],
    "Mul": [("Gelu", ("Erf", "Add", "Mul", "Mul"))],
    "Sigmoid": [("Swish", ("Mul",))],
    "HardSigmoid": [("HardSwish", ("Mul",))],
    "MatMul": [("MatMul", ("Add",))],
    "MatMulInteger": [("MatMulInteger", ("Cast", "Mul", *bias)) for bias in (("Add",), ())],
}
"""The kernels that each operator may start, with the operators that follow it in turn."""


@dataclass
class FusionNode:
    """A node of one graph, with the names of its tensors."""

    layer: Layer
    inputs: Sequence[str]
    output: str


def fuse(
    nodes: Sequence[FusionNode],
    tensors: Mapping[str, Tensor],
    kept: Collection[str],
    float_name: str | None,
) -> None:
    """Give each chain's work to its first node. `kept` names the graph's outputs."""
    readers: defaultdict[str, list[FusionNode]] = defaultdict(list)
    for node in nodes:
        if node.layer.status != "shape":
            for name in node.inputs:
                readers[name].append(node)
    for first in nodes:
        if first.layer.op not in _CHAINS or first.layer.status != "costed":
            continue
        for kernel, chain in _candidates(first, readers):
            inner = {node.output for node in chain[:-1]}
            outer = {name: tensors[name] for n in chain for name in n.inputs if name not in inner}
            members = set(map(id, chain))
            closed = all(id(reader) in members for name in inner for reader in readers[name])
            if closed and inner.isdisjoint(kept) and _one_kernel(chain, outer):
                _merge(kernel, chain, [*outer.values(), tensors[chain[-1].output]], float_name)
                break


def _candidates(
    first: FusionNode, readers: Mapping[str, list[FusionNode]]
) -> Iterator[tuple[str, list[FusionNode]]]:
    for kernel, ops in _CHAINS[first.layer.op]:
        chain = [first]
        for op in ops:
            following = [node for node in readers[chain[-1].output] if node.layer.op == op]
            if not (costed := [node for node in following if node.layer.status == "costed"]):
                break
            chain.append(costed[0])
        else:
            yield kernel, chain


def _one_kernel(chain: Sequence[FusionNode], outer: Mapping[str, Tensor]) -> bool:
    """Return whether a chain is a product with a scale or bias, or a function of one tensor."""
    if chain[0].layer.work.macs:
        extras = [
            (n.layer.op, outer[name]) for n in chain[1:] for name in n.inputs if name in outer
        ]
        return bool(extras) and all(
            len(tensor.shape) <= 1 and (tensor.constant or op == "Mul") for op, tensor in extras
        )
    return sum(not tensor.constant for tensor in outer.values()) == 1


def _merge(
    kernel: str, chain: Sequence[FusionNode], touched: Sequence[Tensor], float_name: str | None
) -> None:
    first, result = chain[0].layer, touched[-1]
    moved, macs = size_bytes(touched, float_name), first.work.macs
    work = Work(macs, moved, 1, result.size, moved if macs else 0)
    last = chain[-1].layer  # an integer product ends in floats
    chain[0].layer = replace(
        first, op=kernel, work=work, shape=result.dims, element_format=last.element_format
    )
    for node in chain[1:]:
        node.layer = replace(node.layer, status="fused", work=NO_WORK)
