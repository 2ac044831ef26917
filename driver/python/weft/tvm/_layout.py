"""Relax's tensors as nodes. Transposes are put off, so that an image stays NHWC from layer to layer."""

import dataclasses
import math
from collections.abc import Sequence

from ._nodes import BYTES, Left, Node, Quant, Shape, constant, same, same_shape


@dataclasses.dataclass(frozen=True)
class Value:
    node: Node
    axes: tuple[int, ...]  # for each axis of the node, the tensor's axis that it is

    @staticmethod
    def of(node: Node) -> "Value":
        return Value(node, tuple(range(len(node.shape))))

    @property
    def rank(self) -> int:
        return len(self.axes)

    @property
    def shape(self) -> Shape:
        return tuple(self.node.shape[self.axes.index(axis)] for axis in range(self.rank))

    def stored(self, axis: int) -> int:
        return self.axes.index(int(axis) % self.rank)

    def arranged(self, axes: Sequence[int] | None = None) -> Node:
        """The tensor with its axes in this order, or in their own."""
        return transposed(self.node, [*map(self.stored, range(self.rank) if axes is None else axes)])

    def raised(self, rank: int) -> "Value":
        """With leading axes of 1, as broadcasting adds them."""
        more = rank - self.rank
        node = reshaped(self.node, (1,) * more + self.node.shape)
        return Value(node, (*range(more), *(axis + more for axis in self.axes)))


def common_layout(values: Sequence[Value]) -> tuple[list[Node], tuple[int, ...]]:
    """The values in the layout of the one that is dearest to move, and that layout."""

    def cost(value: Value) -> tuple[bool, int, bool]:
        return not value.node.is_constant, sum(not same(n, 1) for n in value.node.shape), value.node.follows_layer

    values = [value.raised(max(other.rank for other in values)) for value in values]
    axes = max(values, key=cost).axes
    return [value.arranged(axes) for value in values], axes


def hides_bytes(node: Node) -> bool:
    """Whether it dequantises something that a reader would rather have as it is stored."""
    return node.op == "dequantize" and (node.inputs[0].dtype in BYTES or node.is_constant)


def has_one_scale(node: Node) -> bool:
    return hides_bytes(node) and node.inputs[0].dtype in BYTES and not node.attributes["quant_a"].varies


def dequantized(stored: Node, quant: Quant, axis: int = 0) -> Node:
    return Node("dequantize", (stored,), "float32", stored.shape, {"quant_a": quant, "axis": axis * quant.varies})


def moved(node: Node, op: str, shape: Shape, **attributes: object) -> Node:
    """An operator that only picks among its input's elements. It takes the bytes of one that is dequantised."""
    if has_one_scale(node):
        return dequantized(moved(node.inputs[0], op, shape, **attributes), node.attributes["quant_a"])
    return Node(op, (node,), node.dtype, shape, attributes)


def transposed(node: Node, order: Sequence[int]) -> Node:
    shape = tuple(node.shape[axis] for axis in order)
    long_axes = [axis for axis in order if not same(node.shape[axis], 1)]
    if long_axes == sorted(long_axes):
        return reshaped(node, shape)
    if hides_bytes(node):
        axis = order.index(node.attributes["axis"])
        return dequantized(transposed(node.inputs[0], order), node.attributes["quant_a"], axis)
    if node.is_constant:
        return constant(node.values().transpose(order))
    if node.op == "pad":  # it costs nothing straight before a convolution
        cells = {side: [widths[axis] for axis in order] for side, widths in node.attributes.items()}
        return node.but(inputs=(transposed(node.inputs[0], order), node.inputs[1]), shape=shape, **cells)
    return Node("transpose", (node,), node.dtype, shape, {"order": order})


def _axis_after_reshape(node: Node, shape: Shape) -> int | None:
    """Where the axis of the scales is in the new shape, if it is still one."""
    if not node.attributes["quant_a"].varies:
        return 0
    old = node.attributes["axis"]
    before, extent = math.prod(node.shape[:old]), node.shape[old]
    return next((new for new, n in enumerate(shape) if same(n, extent) and same(math.prod(shape[:new]), before)), None)


def reshaped(node: Node, shape: Shape) -> Node:
    if same_shape(node.shape, shape):
        return node
    if hides_bytes(node) and (axis := _axis_after_reshape(node, shape)) is not None:
        return dequantized(reshaped(node.inputs[0], shape), node.attributes["quant_a"], axis)
    if node.is_constant:
        return constant(node.values().reshape(shape))
    if node.op == "reshape" and not node.shared:
        return reshaped(node.inputs[0], shape)
    return Node("reshape", (node,), node.dtype, shape)


def axes_of(layout: object, wanted: str) -> tuple[int, ...]:
    """The places in a layout such as "NCHW" or "NCW" of the letters of `wanted`."""
    letters = str(layout)
    if sorted(letters) not in (sorted(wanted), sorted(wanted.replace("H", ""))):
        raise Left(f"the layout {letters} is no order of {wanted}")
    return tuple(letters.index(letter) for letter in wanted if letter in letters)


def planar(shape: Shape, layout: object, wanted: str = "NHWC") -> Shape:
    """A shape in the order of `wanted`. A line is an image of height 1."""
    extents = dict(zip(str(layout), shape, strict=True))
    return tuple(extents.get(letter, 1) for letter in wanted)


def image(value: Value, layout: object, wanted: str = "NHWC") -> Node:
    return reshaped(value.arranged(axes_of(layout, wanted)), planar(value.shape, layout, wanted))


def from_image(node: Node, layout: object) -> Value:
    axes = axes_of(layout, "NHWC")
    return Value(node if len(axes) == 4 else reshaped(node, (node.shape[0], *node.shape[2:])), axes)
