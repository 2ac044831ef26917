"""Splits one block of bindings between TVM and Weft, and writes a packed call for each connected subgraph."""

import collections
from collections.abc import Iterable
from typing import Any

import tvm
from tvm import relax

from ._layout import Value
from ._nodes import CLAMPED, Left, Node, ancestry, constant, describe
from ._placement import Placement
from ._translate import operator_of, translate, type_of

# Weft's own host operators do these where the device cannot, which is better than to cut a subgraph there.
_GLUE = ("reshape", "transpose", "pad", "spread", "convert", "dequantize")
_FOLLOWS_NO_LAYER = "no quantised layer comes before it"


class _Translation:
    """The block as nodes, as far as that goes. The variables of `left` are inputs of what reads them."""

    def __init__(self, bindings: list[Any], uses: collections.Counter[Any], left: dict[Any, str], module: Any) -> None:
        self.values: dict[Any, Value] = {}
        self.inputs: dict[Any, Node] = {}
        self.places: dict[Node, int] = {}  # the binding in which each node was made
        bound = {binding.var: binding.value for binding in bindings}
        for place, binding in enumerate(bindings):
            if not isinstance(binding, relax.VarBinding) or binding.var in left:
                continue
            try:
                value = self.values[binding.var] = translate(binding.value, self._read, bound, module)
            except Left as reason:
                left[binding.var] = str(reason)
            else:
                value.node.shared |= uses[binding.var] > 1
                self.adopt(value.node, place, binding.var)

    def _read(self, operand: Any) -> Value:
        dtype, shape = type_of(operand)
        if isinstance(operand, tvm.ir.GenericConst):
            return Value.of(constant(operand.value.numpy()))
        if operand in self.values:
            return self.values[operand]
        return Value.of(self.inputs.setdefault(operand, Node("input", (), dtype, shape, name=operand.name)))

    def adopt(self, result: Node, place: int, variable: Any) -> Node:
        for node in ancestry([result], self.places.__contains__):
            self.places[node], node.name = place, node.name or variable.name
        return result


class Partition:
    def __init__(self, block: Any, read_later: Iterable[Any], module: Any) -> None:
        self.bindings, self.read_later, self.module = list(block.bindings), list(read_later), module
        self.in_dataflow = isinstance(block, relax.DataflowBlock)
        self.reads = [list(relax.analysis.free_vars(binding.value)) for binding in self.bindings]
        uses = collections.Counter(variable for read in (*self.reads, self.read_later) for variable in read)
        self.left: dict[Any, str] = {}
        while True:
            self.graph = _Translation(self.bindings, uses, self.left, module)
            self._find_needs()
            if not (refused := self._refused()):
                break
            self.left |= refused

    def _find_needs(self) -> None:
        """Sets the bindings that TVM keeps, the variables that it wants of Weft, and the nodes that those need."""
        needed = set(self.read_later)
        self.kept: set[int] = set()
        self.wanted: dict[Any, Node] = {}
        for place, binding in reversed(list(enumerate(self.bindings))):
            value = self.graph.values.get(binding.var)
            if binding.var not in needed and (value or operator_of(binding.value) == "split"):
                continue
            if value and value.node.follows_layer:
                self.wanted[binding.var] = self.graph.adopt(value.arranged(), place, binding.var)
            else:
                self.kept.add(place)
                needed.update(self.reads[place])
        found = ancestry(reversed(self.wanted.values()), lambda node: node.is_constant or node.op == "input")
        self.waiting = sorted(found, key=self.graph.places.__getitem__)

    def _refused(self) -> dict[Any, str]:
        reasons = {}
        for node in self.waiting:
            try:
                if node.op in CLAMPED and node.dtype == "float32":
                    raise Left("the core pools only from 8-bit values to 8-bit values")
                if node.obstacle and node.op not in _GLUE:
                    raise Left(node.obstacle)
            except Left as reason:
                reasons[self.bindings[self.graph.places[node]].var] = str(reason)
        return reasons

    def rewrite(self, placement: Placement) -> Any:
        """TVM's bindings keep their order. A subgraph runs when one of them first needs it."""
        self.written: list[Any] = []
        self.held = {node: variable for variable, node in self.graph.inputs.items()}
        for place in sorted(self.kept):
            self._provide(self.reads[place], place, placement)
            self.written.append(self.bindings[place])
            self._note(self.bindings[place], placement)
        self._provide(self.read_later, len(self.bindings), placement)
        return (relax.DataflowBlock if self.in_dataflow else relax.BindingBlock)(self.written)

    def _note(self, binding: Any, placement: Placement) -> None:
        name, value = operator_of(binding.value), self.graph.values.get(binding.var)
        if name == "call_tir":
            name = binding.value.args[0].name_hint
        if name and not (value and value.node.is_constant):
            placement.leave(binding.var.name, name, self.left.get(binding.var, _FOLLOWS_NO_LAYER))

    def _provide(self, variables: Iterable[Any], place: int, placement: Placement) -> None:
        for variable in variables:
            if node := self.wanted.get(variable):
                if node not in self.held:
                    self._call(self._connected(node, place), placement)
                del self.wanted[variable]
                self.written.append(relax.VarBinding(variable, self.held[node]))

    def _connected(self, start: Node, place: int) -> list[Node]:
        """The waiting nodes from before this binding that are joined to `start`."""
        neighbours: dict[Node, list[Node]] = {node: [] for node in self.waiting if self.graph.places[node] < place}
        for node in neighbours:
            for source in filter(neighbours.__contains__, node.inputs):
                neighbours[node].append(source)
                neighbours[source].append(node)
        stack = [start]
        while stack:
            stack += neighbours.pop(stack.pop(), [])
        return [node for node in self.waiting if self.graph.places[node] < place and node not in neighbours]

    def _call(self, nodes: list[Node], placement: Placement) -> None:
        inside = set(nodes)
        self.waiting = [node for node in self.waiting if node not in inside]
        read_outside = {*self.wanted.values(), *(source for node in self.waiting for source in node.inputs)}
        sources = dict.fromkeys(source for node in nodes for source in node.inputs)
        inputs = [node for node in sources if node not in inside and not node.is_constant]
        outputs = [node for node in nodes if node in read_outside]
        description, extents = describe(nodes, inputs, outputs)
        arguments = (relax.const(description), relax.ShapeExpr(extents), *(self.held[node] for node in inputs))
        types = [relax.TensorType(node.shape, node.dtype) for node in outputs]
        result = self._bind(relax.call_dps_packed("weft.run", arguments, types if len(types) > 1 else types[0]))
        for index, node in enumerate(outputs):
            self.held[node] = self._bind(relax.TupleGetItem(result, index)) if len(outputs) > 1 else result
        placement.take(nodes)

    def _bind(self, expression: Any) -> Any:
        expression = relax.BlockBuilder().normalize(expression)
        variable = (relax.DataflowVar if self.in_dataflow else relax.Var)("weft", expression.ty)
        self.written.append(relax.VarBinding(variable, expression))
        return variable
