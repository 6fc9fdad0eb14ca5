"""Go through a graph node by node, carrying shapes."""

from collections import ChainMap
from collections.abc import Hashable, Mapping, MutableMapping, Sequence

from onnx import GraphProto, NodeProto

from wattprint_core.errors import InputError
from wattprint_core.notice import Notice
from wattprint_models.onnx import shape_inference
from wattprint_models.onnx.control_flow import FLOWS, FlowCount
from wattprint_models.onnx.fusion import FusionNode, fuse
from wattprint_models.onnx.layers import Layer
from wattprint_models.onnx.node_call import NodeCall, operator
from wattprint_models.onnx.node_cost import FAULTS, NO_INPUT_SHAPE, NodeCost, cost_of, outputs_of
from wattprint_models.onnx.tensors import UNKNOWN, Tensor, from_type, from_weight

Scope = MutableMapping[str, Tensor]


class GraphWalker:
    def __init__(
        self, opsets: Mapping[str, int], sizes: Mapping[str, int], float_name: str | None
    ) -> None:
        self.notices: list[Notice] = []
        self._opsets, self._sizes, self._float_name = opsets, sizes, float_name
        # Networks repeat their blocks, so most nodes have been seen before.
        self._seen: dict[Hashable, tuple[list[Tensor], NodeCost]] = {}

    def walk(self, graph: GraphProto, scope: Scope, prefix: str = "") -> list[Layer]:
        """`scope` holds the graph's inputs, and gains its every tensor."""
        for weight in graph.initializer:
            scope[weight.name] = from_weight(weight)
        for sparse in graph.sparse_initializer:
            dims = tuple(sparse.dims)
            scope[sparse.values.name] = Tensor(sparse.values.data_type, dims, constant=True)
        declared = {each.name: each.type for each in (*graph.output, *graph.value_info)}
        steps: list[FusionNode] = []
        inner: dict[int, Sequence[Layer]] = {}
        for index, node in enumerate(graph.node):
            op, inputs, names = operator(node), node.input[:], node.output[:]
            name = prefix + str(node.name or next(filter(None, names), op))
            call = NodeCall(node, _tensors(name, inputs, scope), self._opsets)
            if op in FLOWS:
                flow = self._flow(call, name, scope)
                inner[index], outputs = flow.layers, [*flow.outputs, *[UNKNOWN] * len(names)]
                cost = NodeCost("uncosted", reason=flow.gap) if flow.gap else NodeCost("control")
            else:
                outputs, cost = self._node(call, op, name, strict=not prefix)
            if not all(tensor.known for tensor in outputs[: len(names)]):
                stated = [
                    from_type(declared[n], self._sizes) if n in declared else None for n in names
                ]
                outputs = _completed(outputs, stated)
                cost = cost if op in FLOWS else self._retried(call, outputs, cost)
            scope.update(zip(names, outputs, strict=False))
            shape = outputs[0].dims if outputs else None
            layer = Layer(name, op, cost.status, cost.work, shape, cost.precision, cost.reason)
            steps.append(FusionNode(layer, inputs, names[0] if names else ""))
        fuse(steps, scope, {each.name for each in graph.output}, self._float_name)
        return [each for i, step in enumerate(steps) for each in (step.layer, *inner.get(i, ()))]

    def _node(
        self, call: NodeCall, op: str, name: str, strict: bool
    ) -> tuple[list[Tensor], NodeCost]:
        node = call.node
        if op == "Constant" and node.attribute:
            return [shape_inference.constant(node.attribute[0])], NodeCost("folded")
        key = (op, call.inputs, _attributes(node), *map(bool, node.output))
        if key not in self._seen:
            try:
                outputs = outputs_of(call)
            except shape_inference.ShapeMismatch as mismatch:
                if strict:
                    raise _mismatch(call, name, mismatch) from None
                # A subgraph may be one that these shapes never reach.
                return [UNKNOWN] * len(node.output), NodeCost("uncosted", reason=str(mismatch))
            self._seen[key] = outputs, cost_of(call, outputs, self._float_name)
        return self._seen[key]

    def _retried(self, call: NodeCall, outputs: Sequence[Tensor], cost: NodeCost) -> NodeCost:
        retry = cost.status == "uncosted" and outputs[0].known
        return cost_of(call, outputs, self._float_name) if retry else cost

    def _flow(self, call: NodeCall, name: str, scope: Scope) -> FlowCount:
        def walk(body: GraphProto, given: Sequence[Tensor]) -> tuple[list[Layer], list[Tensor]]:
            own = ChainMap(
                dict(zip((each.name for each in body.input), given, strict=False)), scope
            )
            layers = self.walk(body, own, f"{name}/")
            return layers, [own.get(each.name, UNKNOWN) for each in body.output]

        try:
            flow = FLOWS[call.op](call, walk)
        except InputError:
            raise
        except FAULTS:
            return FlowCount((), (), gap=NO_INPUT_SHAPE)
        if flow.assumption:
            self.notices.append(
                Notice("control_flow_assumed", f"{call.op} node {name} {flow.assumption}.")
            )
        return flow


def _attributes(node: NodeProto) -> tuple[bytes, ...]:
    return tuple(attribute.SerializeToString() for attribute in node.attribute)


def _tensors(node: str, names: Sequence[str], scope: Scope) -> tuple[Tensor | None, ...]:
    try:
        return tuple(scope[name] if name else None for name in names)
    except KeyError as missing:
        raise InputError(
            f"Node {node} reads {missing}, which no input, weight or earlier node gives. "
            "Export the model again, or sort its nodes topologically."
        ) from None


def _completed(outputs: Sequence[Tensor], stated: Sequence[Tensor | None]) -> list[Tensor]:
    """Where inference falls short, the shapes that the file states."""
    completed = list(outputs)
    for index, tensor in enumerate(stated):
        if tensor and not outputs[index].known and (tensor.known or outputs[index] == UNKNOWN):
            completed[index] = tensor._replace(constant=outputs[index].constant)
    return completed


def _mismatch(call: NodeCall, name: str, mismatch: Exception) -> InputError:
    shapes = ", ".join(str(list(tensor.shape)) for tensor in call.given)
    return InputError(
        f"{call.op} node {name} cannot run on tensors of shape {shapes}: {mismatch}.\n"
        "Check that --shape and --batch give sizes that the model accepts."
    )
