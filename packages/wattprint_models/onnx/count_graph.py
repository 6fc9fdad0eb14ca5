"""Counting the work in one pass of an ONNX model, node by node, carrying shapes forward."""

from collections import ChainMap
from collections.abc import Hashable, Iterator, Mapping, MutableMapping, Sequence

import onnx
import onnx.inliner

from wattprint_core.errors import InputError
from wattprint_core.notice import Notice
from wattprint_core.option_names import option
from wattprint_models.onnx import shape_inference
from wattprint_models.onnx.control_flow import FLOWS, FlowCount
from wattprint_models.onnx.fusion import FusionNode, fuse
from wattprint_models.onnx.input_shapes import bind_inputs
from wattprint_models.onnx.layers import GraphCount, Layer
from wattprint_models.onnx.node_call import NodeCall, operator
from wattprint_models.onnx.node_cost import FAULTS, NO_INPUT_SHAPE, NodeCost, cost_of, outputs_of
from wattprint_models.onnx.tensors import UNKNOWN, Tensor, from_type, from_weight

MAX_NODES = 1_000_000
"""The limit on nodes, with subgraphs and with local functions written out."""
Scope = MutableMapping[str, Tensor]


def count_model(
    model: onnx.ModelProto,
    shapes: Mapping[str, Sequence[int]] | None = None,
    batch: int | None = None,
    float_name: str | None = None,
) -> GraphCount:
    """Count the work of each node in one pass.

    `shapes` sizes inputs or named dimensions. `float_name` counts the model as if its
    floating-point tensors were converted to that format.
    """
    opsets = {"" if e.domain == "ai.onnx" else e.domain: e.version for e in model.opset_import}
    try:
        graph = _inlined(model).graph
        inputs, sizes = bind_inputs(graph, shapes or {}, batch)
        walker = _GraphWalker(opsets, sizes, float_name)
        layers = walker.walk(graph, dict(inputs))
    except InputError:
        raise
    except FAULTS as error:
        raise InputError(
            f"The model breaks ONNX's format ({error}). "
            "Test it with onnx.checker, and export or download it again."
        ) from None
    dims = {str(name): tensor.dims for name, tensor in inputs.items()}
    return GraphCount(tuple(layers), dims, tuple(walker.notices))


def graph_features(model: onnx.ModelProto) -> dict[str, float]:
    """Return a run's features for one pass of a model with fixed shapes. Every node must count."""
    count = count_model(model)
    for layer in count.uncosted:
        raise InputError(f"Cannot count {layer.op} node {layer.name}: {layer.reason}.")
    return {name: float(value) for name, value in count.work._asdict().items()}


def _inlined(model: onnx.ModelProto) -> onnx.ModelProto:
    functions = {(function.domain, function.name): function for function in model.functions}
    sizes: dict[tuple[str, str], int] = {}

    def size(nodes: Sequence[onnx.NodeProto]) -> int:
        keys = [(node.domain, node.op_type) for node in _nested(nodes)]
        for key in functions.keys() & keys:
            if key not in sizes:
                sizes[key] = size(functions[key].node)
        return sum(sizes.get(key, 1) for key in keys)

    try:
        if len(model.graph.node) > MAX_NODES or (functions and size(model.graph.node) > MAX_NODES):
            raise InputError(f"The model has more than {MAX_NODES:,} nodes. Estimate it in parts.")
        return onnx.inliner.inline_local_functions(model) if functions else model
    except (RuntimeError, onnx.checker.ValidationError) as error:
        problem = "they call themselves" if isinstance(error, RecursionError) else error
        raise InputError(
            f"Cannot expand the model's local functions: {problem}. Export it without them."
        ) from None


def _nested(nodes: Sequence[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from _nested(attribute.g.node)


class _GraphWalker:
    """A count in progress, of one model's graph and its subgraphs."""

    def __init__(
        self, opsets: Mapping[str, int], sizes: Mapping[str, int], float_name: str | None
    ) -> None:
        self.notices: list[Notice] = []
        self._opsets, self._sizes, self._float_name = opsets, sizes, float_name
        # Networks repeat their blocks, so most nodes have been seen before.
        self._seen: dict[Hashable, tuple[list[Tensor], NodeCost]] = {}

    def walk(self, graph: onnx.GraphProto, scope: Scope, prefix: str = "") -> list[Layer]:
        """Count a graph's nodes. `scope` holds its inputs, and gains its every tensor."""
        for weight in graph.initializer:
            scope[weight.name] = from_weight(weight)
        for sparse in graph.sparse_initializer:
            dims = tuple(sparse.dims)
            scope[sparse.values.name] = Tensor(sparse.values.data_type, dims, constant=True)
        declared = {value.name: value.type for value in (*graph.output, *graph.value_info)}
        nodes: list[FusionNode] = []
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
                if op not in FLOWS and cost.status == "uncosted" and outputs[0].known:
                    cost = cost_of(call, outputs, self._float_name)
            scope.update(zip(names, outputs, strict=False))
            shape = outputs[0].dims if outputs else None
            layer = Layer(
                name,
                op,
                cost.status,
                cost.work,
                shape,
                cost.precision,
                cost.reason,
                cost.element_format,
            )
            nodes.append(FusionNode(layer, inputs, names[0] if names else ""))
        fuse(nodes, scope, {value.name for value in graph.output}, self._float_name)
        return [layer for i, node in enumerate(nodes) for layer in (node.layer, *inner.get(i, ()))]

    def _node(
        self, call: NodeCall, op: str, name: str, strict: bool
    ) -> tuple[list[Tensor], NodeCost]:
        node = call.node
        if op == "Constant" and node.attribute:
            return [shape_inference.constant(node.attribute[0])], NodeCost("folded")
        attributes = tuple(attribute.SerializeToString() for attribute in node.attribute)
        key = (op, call.inputs, attributes, *map(bool, node.output))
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

    def _flow(self, call: NodeCall, name: str, scope: Scope) -> FlowCount:
        def walk(
            body: onnx.GraphProto, given: Sequence[Tensor]
        ) -> tuple[list[Layer], list[Tensor]]:
            names = (value.name for value in body.input)
            body_scope = ChainMap(dict(zip(names, given, strict=False)), scope)
            layers = self.walk(body, body_scope, f"{name}/")
            return layers, [body_scope.get(value.name, UNKNOWN) for value in body.output]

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


def _tensors(node: str, names: Sequence[str], scope: Scope) -> tuple[Tensor | None, ...]:
    try:
        return tuple(scope[name] if name else None for name in names)
    except KeyError as missing:
        raise InputError(
            f"Node {node} reads {missing}, which no input, weight or earlier node gives. "
            "Export the model again, or sort its nodes topologically."
        ) from None


def _completed(outputs: Sequence[Tensor], stated: Sequence[Tensor | None]) -> list[Tensor]:
    """Fill in the shapes that inference missed with those that the file states."""
    completed = list(outputs)
    for index, tensor in enumerate(stated):
        if tensor and not outputs[index].known and (tensor.known or outputs[index] == UNKNOWN):
            completed[index] = tensor._replace(constant=outputs[index].constant)
    return completed


def _mismatch(call: NodeCall, name: str, mismatch: Exception) -> InputError:
    shapes = ", ".join(str(list(tensor.shape)) for tensor in call.given)
    return InputError(
        f"{call.op} node {name} cannot run on tensors of shape {shapes}: {mismatch}.\n"
        f"Check that {option('shape')} and {option('batch')} give sizes that the model accepts."
    )
