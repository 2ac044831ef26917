"""Element-wise nodes. Constants are folded, and a chain from one 8-bit tensor back to 8 bits becomes one table."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._layout import has_one_scale
from ._nodes import BYTES, CLAMPED, Array, Node, constant, same

# NumPy's twin of each of the graph's functions, for constants and tables.
_BINARY: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("add", "subtract", "multiply", "divide", "maximum", "minimum", "power")},
    "shift_left": np.left_shift,
    "shift_right_arithmetic": np.right_shift,
}


def scalar_of(node: Node) -> Array | None:
    return node.values().reshape(()) if node.is_constant and all(n == 1 for n in node.shape) else None


def _every_byte(dtype: str) -> Array:
    return np.arange(256, dtype=np.uint8).view(dtype)


def _table_of(node: Node) -> tuple[Node | None, Array] | None:
    if (scalar := scalar_of(node)) is not None:
        return None, scalar
    if has_one_scale(node) and (stored := _table_of(node.inputs[0])):
        return stored[0], node.but(inputs=(constant(stored[1]),)).values()
    return node.table or ((node, _every_byte(node.dtype)) if node.dtype in BYTES else None)


def _look_up(source: Node, entries: Array, is_only_reader: bool) -> Node:
    if entries.dtype == source.dtype:
        stored, low, high = _every_byte(source.dtype), int(entries.min()), int(entries.max())
        if (entries == stored).all():
            return source
        if is_only_reader and source.op in CLAMPED and (entries == stored.clip(low, high)).all():
            bounds = np.clip([source.attributes.get("low", low), source.attributes.get("high", high)], low, high)
            return source.but(low=bounds[0], high=bounds[1])
    node = Node("table", (source, constant(entries)), str(entries.dtype), source.shape)
    node.table = source, entries
    return node


def mapped(op: str, twin: Callable[..., Any], operands: Sequence[Node], dtype: str = "", **attributes: Any) -> Node:
    """The operands are scalars or of one rank, and the result has the last one's dtype unless told."""

    def compute(*arrays: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(twin(*arrays)).astype(dtype)

    dtype = dtype or operands[-1].dtype
    if all(operand.is_constant for operand in operands):
        return constant(compute(*(operand.values() for operand in operands)))
    extents = zip(*(operand.shape for operand in operands if operand.shape), strict=True)
    shape = tuple(next((n for n in each if not same(n, 1)), 1) for each in extents)
    node = Node(op, tuple(operands), dtype, shape, attributes)
    tables = [table for operand in operands if (table := _table_of(operand))]
    sources = {source for source, _ in tables if source}
    if len(tables) < len(operands) or len(sources) != 1:
        return node
    source = sources.pop()
    node.table = source, compute(*(entries for _, entries in tables))
    return _look_up(*node.table, source in operands and not source.shared) if dtype in BYTES else node


def binary(function: str, a: Node, b: Node | float) -> Node:
    operands = (a, b if isinstance(b, Node) else constant(b, a.dtype))
    return mapped("binary", _BINARY[function], operands, function=function)


def clipped(node: Node, low: float, high: float) -> Node:
    if np.dtype(node.dtype).kind in "iu":
        limits = np.iinfo(node.dtype)
        low, high = (min(max(bound, limits.min), limits.max) for bound in (low, high))
    return binary("maximum", binary("minimum", node, high), low)


def converted(node: Node, dtype: str) -> Node:
    return node if node.dtype == dtype else mapped("convert", lambda x: x, [node], dtype)


def beside_constant(node: Node, *functions: str) -> tuple[Node, Node] | None:
    """The other operand and the constant, if the node is one of these functions of a constant."""
    if node.op != "binary" or node.attributes["function"] not in functions:
        return None
    a, b = node.inputs
    return (a, b) if b.is_constant else (b, a) if a.is_constant else None
