"""Relax's products, pools and reductions."""

import math
from typing import Any

import numpy as np

from ._elementwise import beside_constant, binary, converted, scalar_of
from ._layout import Value, axes_of, dequantized, from_image, has_one_scale, hides_bytes, image, moved, planar, reshaped
from ._nodes import BYTES, Left, Node, Quant, Shape, ancestry, constant, same, static

_WIDE = ("int16", "int32")


def _narrowed(node: Node) -> Node | None:
    """Front ends widen 8-bit operands before a product or an average, which the core does itself."""
    source = node.inputs[0] if node.op == "convert" and node.dtype in _WIDE else node
    if source.is_constant and source.dtype in _WIDE:
        values = source.values()
        return next((constant(values.astype(dtype)) for dtype in BYTES if (values.astype(dtype) == values).all()), None)
    return source if source.dtype in BYTES else None


def _less_zero(node: Node) -> tuple[Node, Node] | None:
    """The bytes and what is taken off them, as in ONNX's MatMulInteger."""
    subtracts = node.op == "binary" and node.attributes["function"] == "subtract" and node.dtype in _WIDE
    return (stored, node.inputs[1]) if subtracts and (stored := _narrowed(node.inputs[0])) else None


def _centred(values: Any) -> Node | None:
    """Constant integers as bytes less a zero point: one for all, or else one for each column."""
    for least in (values.min(initial=0), values.min(tuple(range(values.ndim - 1)), initial=0)):
        if (values - least).max(initial=0) <= np.iinfo(np.uint8).max:
            return dequantized(constant(values - least, np.uint8), Quant.of(1, -least), values.ndim - 1)
    return None


def _operand(value: Value, role: str) -> Value:
    """As dequantised bytes, with a scale of 1 if it is an integer."""
    node, found = value.node, None
    if hides_bytes(node) and node.inputs[0].dtype in BYTES:
        found = node
    elif (
        node.dtype == "float32"
        and (pair := beside_constant(node, "multiply"))
        and (factor := scalar_of(pair[1])) is not None
        and factor > 0
    ):
        found = _operand(Value(pair[0], value.axes), role).node  # as in a Gemm with alpha
        found = found.but(
            quant_a=Quant.of(found.attributes["quant_a"].scales * factor, found.attributes["quant_a"].zeros)
        )
    elif stored := _narrowed(node):
        found = dequantized(stored, Quant.of())
    elif node.is_constant and node.dtype in _WIDE:
        found = _centred(node.values().astype(np.int64))
    elif (pair := _less_zero(node)) and pair[1].is_constant and math.prod(pair[1].shape[:-1]) == 1:
        found = dequantized(pair[0], Quant.of(1, pair[1].values()), value.rank - 1)
    if found is None:
        raise Left(f"its {role} is {node.dtype}, and is not made from 8-bit values by constant scales and zero points")
    return Value(found, value.axes)


def _product(op: str, x: Node, w: Node, channel_axis: int, dtype: str, shape: Shape, **attributes: Any) -> Node:
    a, b = x.attributes["quant_a"], w.attributes["quant_a"]
    if a.varies or (b.varies and w.attributes["axis"] != channel_axis % len(w.shape)):
        raise Left("its scales or zero points vary along another axis than the output's channels")
    attributes |= {"quant_a": Quant.of(1, a.zeros), "quant_b": Quant.of(1, b.zeros)}
    sums = Node(op, (x.inputs[0], w.inputs[0]), "int32", shape, attributes)
    if dtype == "float32":
        return dequantized(sums, Quant.of(a.scales * b.scales), len(shape) - 1)
    if dtype not in (*BYTES, *_WIDE, "uint16") or (a.scales != 1).any() or (b.scales != 1).any():
        raise Left(f"its result is {dtype}, and the core's sums are int32")
    return converted(sums, dtype)  # a narrow product wraps, and so does this


def matmul(a: Value, b: Value, dtype: str, shape: Shape) -> Value:
    pair = _less_zero(a.node)
    if pair and not (pair[1].is_constant and math.prod(pair[1].shape) == 1):
        return _matmul_less_zero(Value(pair[0], a.axes), Value(pair[1], a.axes[: len(pair[1].shape)]), b, dtype, shape)
    a, b, full = _operand(a, "left operand"), _operand(b, "right operand"), list(shape)
    if b.rank == 1:
        b, full = Value.of(reshaped(b.node, (*b.shape, 1))), [*full, 1]
    if a.rank == 1:
        a, full = a.raised(2), [*full[:-1], 1, full[-1]]
    last = b.stored(-1) == b.rank - 1 and not b.node.is_constant
    weights = b.arranged() if last else b.arranged([*range(b.rank - 2), -1, -2])
    product = _product("matmul", a.arranged(), weights, -1 if last else -2, dtype, tuple(full), channels_last=last)
    return Value.of(reshaped(product, shape))


def _matmul_less_zero(a: Value, zero: Value, b: Value, dtype: str, shape: Shape) -> Value:
    """The core's zero point is one constant. Any other is taken off the sums, times each column's total."""
    zeros = zero.raised(a.rank).arranged()
    if not b.node.is_constant or min(a.rank, b.rank) < 2 or not same(zeros.shape[-1], 1) or zeros.dtype != dtype:
        raise Left("its left zero point is computed or varies, which needs constant weights and one value for each row")
    totals = constant(b.arranged().values().sum(-2, dtype, keepdims=True))
    correction = binary("multiply", *(Value.of(node).raised(len(shape)).node for node in (zeros, totals)))
    return Value.of(binary("subtract", matmul(a, b, dtype, shape).node, correction))


def _window(attrs: Any, kernel: Any) -> dict[str, Any]:
    """As height and width, also for one axis."""

    def pair(numbers: Any, height: int) -> list[int]:
        return [height, *map(int, numbers)][-2:]

    half = len(attrs.padding) // 2
    ones = {"kernel": kernel, "stride": attrs.strides, "dilation": attrs.dilation}
    zeros = {"pad_before": attrs.padding[:half], "pad_after": attrs.padding[half:]}
    return {name: pair(numbers, int(name in ones)) for name, numbers in (ones | zeros).items()}


def _spans(window: dict[str, Any]) -> list[int]:
    return [(size - 1) * gap + 1 for size, gap in zip(window["kernel"], window["dilation"], strict=True)]


def convolution(data: Value, weight: Value, attrs: Any, dtype: str, shape: Shape) -> Value:
    x, weight = image(_operand(data, "input"), attrs.data_layout), _operand(weight, "kernel")
    last = weight.axes == axes_of(attrs.kernel_layout, "HWIO") and not weight.node.is_constant
    w = image(weight, attrs.kernel_layout, "HWIO" if last else "OHWI")
    attributes = _window(attrs, map(static, planar(weight.shape, attrs.kernel_layout, "HW")))
    attributes |= {"groups": int(attrs.groups), "channels_last": last}
    axes_of(attrs.out_layout, "NHWC")
    product = _product("conv", x, w, -1 if last else 0, dtype, planar(shape, attrs.out_layout), **attributes)
    return from_image(product, attrs.out_layout)


def transposed_convolution(data: Value, weight: Value, attrs: Any, dtype: str, shape: Shape) -> Value:
    """A convolution of the image, with zeros between its pixels, by the kernel turned round."""
    x = image(_operand(data, "input"), attrs.data_layout)
    w = image(_operand(weight, "kernel"), attrs.kernel_layout, "OHWI")
    if not w.is_constant or attrs.groups != 1:
        raise Left("a transposed convolution needs a constant kernel and one group")
    window = _window(attrs, w.shape[1:3])
    stored, zero = x.inputs[0], constant(x.attributes["quant_a"].zeros[0], x.inputs[0].dtype)
    axes_of(attrs.out_layout, "NHWC")
    result, spans, extra = planar(shape, attrs.out_layout), np.array(_spans(window)), [0, *attrs.output_padding][-2:]
    before, after = spans - 1 - window["pad_before"], spans - 1 - window["pad_after"] + [*map(int, extra)]
    cells = {"before": before, "after": after, "between": np.array(window["stride"]) - 1}
    size = (stored.shape[0], *(n + int(span) - 1 for n, span in zip(result[1:3], spans, strict=True)), stored.shape[3])
    spread = Node("spread", (stored, zero), stored.dtype, size, {name: [0, *n, 0] for name, n in cells.items()})
    x, w = x.but(inputs=(spread,)), w.but(inputs=(constant(w.inputs[0].values()[:, ::-1, ::-1]),))
    product = _product("conv", x, w, 0, dtype, result, kernel=window["kernel"], dilation=window["dilation"])
    return from_image(product, attrs.out_layout)


def _pool_window(x: Node, attrs: Any, result: Shape) -> dict[str, Any]:
    window = _window(attrs, attrs.pool_size)
    for axis, span in enumerate(_spans(window) if attrs.ceil_mode else ()):
        reach = (static(result[1 + axis]) - 1) * window["stride"][axis] + span - window["pad_before"][axis]
        window["pad_after"][axis] = max(window["pad_after"][axis], reach - static(x.shape[1 + axis]))
    return window


def max_pool(value: Value, attrs: Any, shape: Shape) -> Value:
    x, result = image(value, attrs.layout), planar(shape, attrs.out_layout)
    return from_image(moved(x, "max_pool", result, **_pool_window(x, attrs, result)), attrs.out_layout)


def average_pool(value: Value, attrs: Any, shape: Shape) -> Value:
    stored = _narrowed(value.node) if value.node.dtype in _WIDE else None
    if stored and any(node.op in ("conv", "matmul") and node.dtype == "int32" for node in ancestry([stored])):
        raise Left("TVM truncates an average of integers and the core rounds it, which would change an exact result")
    x, result = image(Value(stored or value.node, value.axes), attrs.layout), planar(shape, attrs.out_layout)
    window = _pool_window(x, attrs, result)
    if attrs.count_include_pad and window != _window(attrs, attrs.pool_size):
        raise Left("with ceil_mode and count_include_pad, its last windows count only some of their padding")
    node = Node("average_pool", (x,), x.dtype, result, {**window, "counts_padding": attrs.count_include_pad})
    is_whole = all(map(same, window["kernel"], x.shape[1:3])) and not any(window["pad_before"] + window["pad_after"])
    if stored:
        node = converted(node, value.node.dtype)
    elif x.dtype != "float32":
        raise Left(f"TVM sums it in {x.dtype}")
    elif is_whole:
        node = Node("mean", (x,), x.dtype, result)
    return from_image(node, attrs.out_layout)


def _pooled(function: str, value: Value, reduced: set[int]) -> tuple[Node, tuple[int, ...]]:
    """As a pool over an image whose pixels are the reduced axes. Also gives the order of the axes."""
    places = sorted(map(value.stored, reduced))
    if places[-1] - places[0] >= len(places):
        axes = tuple(sorted(value.axes, key=lambda axis: axis not in reduced))
        return _pooled(function, Value(value.arranged(axes), axes), reduced)
    old, first, end = value.node.shape, places[0], places[-1] + 1
    x = reshaped(
        value.node, (math.prod(old[:first]), old[first], math.prod(old[first + 1 : end]), math.prod(old[end:]))
    )
    result = (x.shape[0], 1, 1, x.shape[3])
    if function == "max":
        return moved(x, "max_pool", result, kernel=[*map(static, x.shape[1:3])]), value.axes
    return Node("mean", (x,), x.dtype, result, {"sum": function == "sum"}), value.axes


def _by_rows(function: str, value: Value, reduced: set[int]) -> tuple[Node, tuple[int, ...]]:
    """On the vector unit, an axis at a time, so that rows stay short enough for it."""
    axes = tuple(sorted(value.axes, key=lambda axis: axis in reduced))
    node, combine = value.arranged(axes), {"max": "maximum", "min": "minimum"}.get(function, "add")
    for _ in reduced:
        attributes = {"function": combine, "axes": len(node.shape) - 1, "any_order": combine == "add"}
        node = Node("reduce", (node,), node.dtype, node.shape[:-1], attributes)
    if function == "mean":
        node = binary("multiply", node, 1 / max(math.prod(static(value.shape[axis]) for axis in reduced), 1))
    return node, axes


def reduction(function: str, value: Value, attrs: Any) -> Value:
    reduced = {int(axis) % value.rank for axis in (range(value.rank) if attrs.axis is None else attrs.axis)}
    if not reduced or (value.node.dtype != "float32" and function in ("mean", "sum")):
        raise Left("the pass takes sums only of float32, and over at least one axis")
    of_bytes = function != "min" and (has_one_scale(value.node) or value.node.dtype in BYTES)
    node, axes = (_pooled if of_bytes else _by_rows)(function, value, reduced)
    kept = [axis for axis in axes if attrs.keepdims or axis not in reduced]
    node = reshaped(node, tuple(1 if axis in reduced else value.shape[axis] for axis in kept))
    return Value(node, tuple(map(sorted(kept).index, kept)))
