"""Nodes of Weft's graph as a module carries them. driver/tvm/subgraph.cpp gives them to weft_graph.h."""

import dataclasses
import functools
import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import tvm
from numpy.typing import NDArray

Array = NDArray[Any]
Extent = Any  # an int, or an expression of TVM's symbolic variables
Shape = tuple[Extent, ...]

BYTES = ("int8", "uint8")
PRODUCTS = ("conv", "matmul")
CLAMPED = (*PRODUCTS, "add", "subtract", "multiply", "max_pool", "average_pool", "mean")

_FORMAT_VERSION = 1
_TRIAL_EXTENT = 32  # stands for each symbolic variable when the device is asked about a node


class Left(Exception):
    """Why an operator stays with TVM."""


@dataclasses.dataclass(frozen=True, eq=False)
class Quant:
    """Scales and zero points, as many of one as of the other."""

    scales: Array
    zeros: Array

    @staticmethod
    def of(scales: Any = 1, zeros: Any = 0) -> "Quant":
        both = np.broadcast_arrays(np.ravel(scales).astype(np.float32), np.ravel(zeros).astype(np.int32))
        uniform = all((values == values[:1]).all() for values in both)
        return Quant(*(values[:1] if uniform else values for values in both))

    @property
    def varies(self) -> bool:
        return self.scales.size > 1


@dataclasses.dataclass(eq=False)
class Node:
    """One of the graph's operators, an "input" or a "constant"."""

    op: str
    inputs: tuple["Node", ...]
    dtype: str
    shape: Shape
    attributes: dict[str, Any] = dataclasses.field(default_factory=dict)
    data: Array | None = None  # of a constant
    name: str = ""
    # If it is a function of one 8-bit node: that node, and the result for each of its bytes.
    table: tuple["Node", Array] | None = dataclasses.field(default=None, init=False)
    shared: bool = dataclasses.field(default=False, init=False)  # it has several readers, so none may take it in
    follows_layer: bool = dataclasses.field(init=False)  # it is a quantised layer, or is computed from one

    def __post_init__(self) -> None:
        is_layer = self.op in PRODUCTS or (self.op in (*CLAMPED, "table") and self.dtype in BYTES)
        self.follows_layer = is_layer or any(node.follows_layer for node in self.inputs)

    def but(self, **changes: Any) -> "Node":
        """A copy with other fields. What is no field is an attribute."""
        fields = {name: changes.pop(name) for name in ("op", "inputs", "dtype", "shape") if name in changes}
        return dataclasses.replace(self, attributes=self.attributes | changes, **fields)

    @property
    def is_constant(self) -> bool:
        return self.op == "constant" or (self.op == "dequantize" and self.inputs[0].is_constant)

    def values(self) -> Array:
        """Of a constant. Weights stay bytes until a reader wants their real values."""
        if self.data is not None:
            return self.data
        quant, later_axes = self.attributes["quant_a"], len(self.shape) - 1 - self.attributes["axis"]
        shape = (-1, *[1] * later_axes) if quant.varies else ()
        steps = self.inputs[0].values().astype(np.int32) - quant.zeros.reshape(shape)
        return np.asarray(steps.astype(np.float32) * quant.scales.reshape(shape))

    @functools.cached_property
    def obstacle(self) -> str:
        """Why the device cannot compute it, or nothing. Raises Left if the graph refuses the node."""
        description, extents = describe([self], [node for node in self.inputs if not node.is_constant], [self])
        why_not = tvm.get_global_func("weft.why_not")
        try:
            return str(why_not(description, tvm.runtime.ShapeTuple([*map(_trial, extents)])))
        except (ValueError, NotImplementedError) as refusal:
            raise Left(str(refusal)) from None


def constant(values: Any, dtype: Any = None) -> Node:
    data = np.asarray(values, dtype)
    return Node("constant", (), str(data.dtype), data.shape, data=data)


def ancestry(nodes: Iterable[Node], known: Callable[[Node], bool] = lambda _: False) -> list[Node]:
    """These nodes and all that they need, each after its inputs. It stops before those that are `known`."""
    found: dict[Node, None] = {}
    stack = [(node, False) for node in reversed(list(nodes))]
    while stack:
        node, ready = stack.pop()
        if ready:
            found[node] = None
        elif node not in found and not known(node):
            stack += [(node, True), *((source, False) for source in reversed(node.inputs))]
    return list(found)


def same(a: Extent, b: Extent) -> bool:
    static = isinstance(a, int) and isinstance(b, int)
    return bool(a == b if static else tvm.sym.Analyzer().can_prove_equal(_expression(a), _expression(b)))


def same_shape(a: Shape, b: Shape) -> bool:
    return len(a) == len(b) and all(map(same, a, b))


def static(extent: Extent) -> int:
    if not isinstance(extent, int):
        raise Left(f"the extent {extent} must be known; fix it with the front end's shape_dict")
    return extent


def _expression(extent: Extent) -> Any:
    return tvm.tirx.IntImm("int64", extent) if isinstance(extent, int) else extent


def _trial(extent: Extent) -> int:
    analyzer = tvm.sym.Analyzer()
    for variable in tvm.tirx.analysis.undefined_vars(extent):
        analyzer.bind(variable, _expression(_TRIAL_EXTENT))
    return int(analyzer.simplify(extent))


def _attribute(value: Any) -> Any:
    if isinstance(value, Quant):
        return {"scales": value.scales.tolist(), "zeros": value.zeros.tolist()}
    return value if isinstance(value, str | float) else [int(number) for number in np.ravel(value)]


def describe(nodes: Sequence[Node], inputs: Sequence[Node], outputs: Sequence[Node]) -> tuple[Any, list[Extent]]:
    """A subgraph as a tensor of bytes, and its symbolic extents, whose values must go with it.

    The bytes are JSON, a null byte and the constants. In a shape, -1 - i stands for symbolic extent i.
    """
    extents: list[Extent] = []
    data = bytearray()

    def extent_of(extent: Extent) -> int:
        if isinstance(extent, int):
            return extent
        if not any(same(extent, known) for known in extents):
            extents.append(extent)
        return -1 - next(i for i, known in enumerate(extents) if same(extent, known))

    def entry(node: Node) -> dict[str, Any]:
        made: dict[str, Any] = {"name": node.name, "dtype": node.dtype, "shape": [*map(extent_of, node.shape)]}
        if node.is_constant:
            made |= {"op": "constant", "offset": len(data)}
            data.extend(node.values().tobytes())
        elif node in inputs:
            made |= {"op": "input"}
        else:
            attributes = {name: _attribute(value) for name, value in node.attributes.items()}
            made |= {"op": node.op, "inputs": [places[source] for source in node.inputs], "attributes": attributes}
        return made

    constants = [source for node in nodes for source in node.inputs if source.is_constant]
    places = {node: place for place, node in enumerate(dict.fromkeys([*inputs, *constants, *nodes]))}
    graph = {"version": _FORMAT_VERSION, "values": [*map(entry, places)], "outputs": [places[node] for node in outputs]}
    return tvm.runtime.tensor(np.frombuffer(json.dumps(graph).encode() + b"\0" + data, np.uint8)), extents
