"""Says each of Relax's operators in the graph's, or raises Left."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import tvm
from tvm import relax

from .._structs import DTYPES, MAX_RANK
from . import _layers, _topi
from ._elementwise import beside_constant, binary, clipped, converted, mapped
from ._layout import Value, common_layout, dequantized, has_one_scale, moved, reshaped
from ._nodes import Left, Node, Quant, Shape, constant, static
from ._quantize import is_bare_sum, per_channel, quantized


def type_of(expression: Any) -> tuple[str, Shape]:
    ty = expression.ty
    if not isinstance(ty, relax.TensorType) or not isinstance(ty.shape, relax.ShapeExpr):
        raise Left("it reads or makes something other than a tensor whose shape TVM has inferred")
    if str(ty.dtype) not in DTYPES or ty.ndim > MAX_RANK:
        raise Left(
            f"it has a tensor of {ty.dtype} with {ty.ndim} axes; Weft has {', '.join(DTYPES)} and {MAX_RANK} axes"
        )
    return str(ty.dtype), tuple(int(n) if isinstance(n, tvm.tirx.IntImm) else n for n in ty.shape.values)


def operator_of(expression: Any) -> str | None:
    is_operator = isinstance(expression, relax.Call) and isinstance(expression.op, tvm.ir.Op)
    return str(expression.op.name).removeprefix("relax.") if is_operator else None


@dataclasses.dataclass(frozen=True)
class _Call:
    arguments: list[Any]
    attrs: Any
    dtype: str
    shape: Shape
    read: Callable[[Any], Value]

    def __getitem__(self, index: int) -> Value:
        return self.read(self.arguments[index])

    def number(self, index: int) -> float:
        argument = self.arguments[index]
        if not isinstance(argument, tvm.tirx.IntImm | tvm.tirx.FloatImm):
            raise Left(f"its argument {argument} is not a constant")
        return argument.value  # type: ignore[no-any-return]


def _each(count: int, make: Callable[..., Node]) -> Callable[[_Call], Value]:
    """An element-wise operator. `make` takes the call and the nodes of its first `count` arguments."""

    def translate(call: _Call) -> Value:
        nodes, axes = common_layout([call[i] for i in range(count)])
        return Value(make(call, *nodes), axes)

    return translate


def _binary(function: str, call: _Call, a: Node, b: Node) -> Node:
    if function in ("divide", "power") and call.dtype != "float32":
        raise Left(f"the device has no such operator on {call.dtype}")
    node = binary(function, a, b)
    pair = beside_constant(node, "add")
    if pair and is_bare_sum(pair[0]) and (bias := per_channel(*pair)) is not None:
        return pair[0].but(inputs=(*pair[0].inputs, constant(bias)))
    return node


def _unary(op: str, twin: Callable[..., Any], **attributes: Any) -> Callable[[_Call], Value]:
    def make(call: _Call, x: Node) -> Node:
        if call.dtype != "float32":
            raise Left(f"the pass takes it only on float32, not on {call.dtype}")
        return mapped(op, twin, [x], **attributes)

    return _each(1, make)


def _comparison(function: str) -> Callable[[_Call], Value]:
    return _each(2, lambda _, *nodes: mapped("compare", getattr(np, function), nodes, "bool", function=function))


def _leaky(x: Node, slope: Node | float) -> Node:
    return binary("add", binary("maximum", x, 0), binary("multiply", binary("minimum", x, 0), slope))


def _prelu(call: _Call) -> Value:
    x, slope = call[0], call[1].node
    shape = tuple(slope.shape[0] if axis == x.stored(call.attrs.axis) else 1 for axis in range(x.rank))
    return Value(_leaky(x.node, reshaped(slope, shape)), x.axes)


def _scaling(call: _Call) -> tuple[Value, Quant | None, int]:
    """The tensor; its scales and zero points, if they are constants; and their stored axis."""
    x, scale, zero = call[0], call[1].node, call[2].node
    if scale.dtype != "float32" or "float32" not in (x.node.dtype, call.dtype) or x.node.dtype == call.dtype:
        raise Left("the core converts only between integers and float32, by float32 scales")
    quant = Quant.of(scale.values(), zero.values()) if scale.is_constant and zero.is_constant else None
    return x, quant, x.stored(call.attrs.axis) if x.rank and (not quant or quant.varies) else 0


def _quantize(call: _Call) -> Value:
    x, quant, axis = _scaling(call)
    if quant:
        return Value(quantized(x.node, quant, call.dtype, axis), x.axes)
    inputs = (x.node, call[1].node, converted(call[2].node, call.dtype))
    return Value(Node("quantize", inputs, call.dtype, x.node.shape, {"rule": "onnx", "axis": axis}), x.axes)


def _dequantize(call: _Call) -> Value:
    x, quant, axis = _scaling(call)
    if not quant:
        raise Left("its scale or zero point is not a constant; bind the parameters with BindParams")
    return Value(dequantized(x.node, quant, axis), x.axes)


def _permute(call: _Call) -> Value:
    x = call[0]
    order = [int(axis) % x.rank for axis in (reversed(range(x.rank)) if call.attrs.axes is None else call.attrs.axes)]
    return Value(x.node, tuple(map(order.index, x.axes)))


def _concat(call: _Call) -> Value:
    if not isinstance(call.arguments[0], relax.Tuple) or call.attrs.axis is None:
        raise Left("the pass needs its parts and its axis to be written out")
    nodes, axes = common_layout([*map(call.read, call.arguments[0].fields)])
    shape, axis = tuple(call.shape[axis] for axis in axes), axes.index(int(call.attrs.axis) % len(axes))
    return Value(Node("concat", tuple(nodes), call.dtype, shape, {"axis": axis}), axes)


def _pad(call: _Call, widths: list[int], fill: float) -> Value:
    x = call[0]
    if not any(widths):
        return x
    cells = {side: [int(widths[2 * axis + i]) for axis in x.axes] for i, side in enumerate(("before", "after"))}
    shape = tuple(call.shape[axis] for axis in x.axes)
    if has_one_scale(x.node) and fill == 0:
        stored, quant = x.node.inputs[0], x.node.attributes["quant_a"]
        zero = constant(quant.zeros[0]).values().astype(stored.dtype)
        if zero == quant.zeros[0]:
            return Value(dequantized(Node("pad", (stored, constant(zero)), stored.dtype, shape, cells), quant), x.axes)
    return Value(Node("pad", (x.node, constant(np.array(fill).astype(call.dtype))), call.dtype, shape, cells), x.axes)


def _pad_by_mode(call: _Call) -> Value:
    if call.attrs.pad_mode != "constant":
        raise Left(f"the device pads with a constant, not by {call.attrs.pad_mode}")
    return _pad(call, call.attrs.pad_width, call.attrs.pad_value)


def _slice(x: Value, shape: Shape, starts: Mapping[int, int], steps: Mapping[int, int]) -> Value:
    first, step = [starts.get(axis, 0) for axis in x.axes], [steps.get(axis, 1) for axis in x.axes]
    return Value(moved(x.node, "slice", tuple(shape[axis] for axis in x.axes), first=first, step=step), x.axes)


def _strided_slice(call: _Call) -> Value:
    x, starts, steps = call[0], {}, {}
    lists = [getattr(argument, "fields", [None]) for argument in call.arguments[1:]]
    if not all(isinstance(number, tvm.tirx.IntImm) for numbers in lists for number in numbers):
        raise Left("its bounds are not constants")
    for axis, *bounds in zip(*([int(number) for number in numbers] for numbers in lists), strict=True):
        starts[axis % x.rank], _, steps[axis % x.rank] = slice(*bounds).indices(static(x.shape[axis]))
    return _slice(x, call.shape, starts, steps)


def _part(split: Any, index: int, shape: Shape, read: Callable[[Any], Value]) -> Value:
    axis = split.attrs.axis % len(shape)
    earlier = [static(type_of(relax.Var("part", ty))[1][axis]) for ty in split.ty.fields[:index]]
    return _slice(read(split.args[0]), shape, {axis: sum(earlier)}, {})


def _along_rows(call: _Call, op: str, axes: Any, count: int = 1, **attributes: Any) -> Value:
    x = call[0]
    if len(axes) != 1 or call.dtype != "float32":
        raise Left("the device normalises float32 along one axis")
    order = tuple(sorted(x.axes, key=lambda axis: axis == int(axes[0]) % x.rank))
    inputs = (x.arranged(order), *(call[i].node for i in range(1, count)))
    return Value(Node(op, inputs, call.dtype, inputs[0].shape, attributes), order)


def _layer_norm(call: _Call) -> Value:
    if not (call.attrs.center and call.attrs.scale):
        raise Left("the pass takes it only with a gain and an offset")
    return _along_rows(call, "layer_norm", call.attrs.axes, 3, epsilon=call.attrs.epsilon)


_erf = np.vectorize(math.erf, otypes=[float])
_UNARY: dict[str, tuple[str, Callable[..., Any]]] = {
    **{
        name: (name, getattr(np, name)) for name in ("abs", "sign", "floor", "ceil", "sqrt", "exp", "log", "sin", "cos")
    },
    "negative": ("negate", np.negative),
    "round": ("round_even", np.rint),
    "rsqrt": ("rsqrt", lambda x: 1 / np.sqrt(x)),
    "erf": ("erf", _erf),
    "sigmoid": ("logistic_onnx", lambda x: 1 / (1 + np.exp(-x))),
    "tanh": ("tanh_onnx", np.tanh),
}
_BINARY = {
    **{name: name for name in ("add", "subtract", "multiply", "divide", "maximum", "minimum", "power")},
    "left_shift": "shift_left",
    "right_shift": "shift_right_arithmetic",
}


def _spatial(name: str, translate: Callable[[_Call], Value]) -> dict[str, Callable[[_Call], Value]]:
    return {name.format(axes): translate for axes in (1, 2)}


def _reduction(function: str, call: _Call) -> Value:
    return _layers.reduction(function, call[0], call.attrs)


_OPERATORS: dict[str, Callable[[_Call], Value]] = {
    "matmul": lambda c: _layers.matmul(c[0], c[1], c.dtype, c.shape),
    **_spatial("nn.conv{}d", lambda c: _layers.convolution(c[0], c[1], c.attrs, c.dtype, c.shape)),
    **_spatial("nn.conv{}d_transpose", lambda c: _layers.transposed_convolution(c[0], c[1], c.attrs, c.dtype, c.shape)),
    **_spatial("nn.max_pool{}d", lambda c: _layers.max_pool(c[0], c.attrs, c.shape)),
    **_spatial("nn.avg_pool{}d", lambda c: _layers.average_pool(c[0], c.attrs, c.shape)),
    **{name: functools.partial(_reduction, name) for name in ("mean", "sum", "max", "min")},
    "quantize": _quantize,
    "dequantize": _dequantize,
    "astype": _each(1, lambda c, x: converted(x, c.dtype)),
    **{name: _each(2, functools.partial(_binary, function)) for name, function in _BINARY.items()},
    **{name: _unary("unary", twin, function=function) for name, (function, twin) in _UNARY.items()},
    **{name: _comparison(name) for name in ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")},
    "isnan": _each(1, lambda _, x: mapped("compare", np.not_equal, [x, x], "bool", function="not_equal")),
    "where": _each(3, lambda _, *nodes: mapped("select", np.where, nodes)),
    "square": _each(1, lambda _, x: binary("multiply", x, x)),
    "clip": _each(1, lambda c, x: clipped(x, c.number(1), c.number(2))),
    "nn.relu": _each(1, lambda _, x: binary("maximum", x, 0)),
    "nn.leakyrelu": _each(1, lambda c, x: _leaky(x, c.attrs.alpha)),
    "nn.prelu": _prelu,
    "nn.gelu": _unary("gelu", lambda x: x * (1 + _erf(x / 2**0.5)) / 2),
    "nn.gelu_tanh": _unary(
        "gelu", lambda x: x / (1 + np.exp(-((8 / np.pi) ** 0.5) * (x + 0.044715 * x**3))), by_tanh=1
    ),
    "nn.softmax": lambda c: _along_rows(c, "softmax", [c.attrs.axis]),
    "nn.layer_norm": _layer_norm,
    "nn.rms_norm": lambda c: _along_rows(c, "rms_norm", c.attrs.axes, 2, epsilon=c.attrs.epsilon),
    **dict.fromkeys(
        ("reshape", "flatten", "squeeze", "expand_dims", "nn.batch_flatten"),
        lambda c: Value.of(reshaped(c[0].arranged(), c.shape)),
    ),
    "permute_dims": _permute,
    "concat": _concat,
    "nn.pad": _pad_by_mode,
    "strided_slice": _strided_slice,
}


def _by_topi(call: _Call, function: Any) -> Value:
    match _topi.recognize(function, call.arguments, call.shape):
        case "pad", (widths, fill):
            return _pad(call, widths, fill)
        case name, (bound,):
            return _each(1, lambda _, x: binary(name, x, bound))(call)
        case name, ():
            return _OPERATORS[name](call)
    raise Left("it is loops of TIR, as a front end or an earlier LegalizeOps wrote it")


def translate(expression: Any, read: Callable[[Any], Value], bound: Mapping[Any, Any], module: Any) -> Value:
    """`read` gives the value of a variable or constant, and `bound` the expression of each variable."""
    dtype, shape = type_of(expression)
    if isinstance(expression, relax.Var | tvm.ir.GenericConst):
        return read(expression)
    if isinstance(expression, relax.TupleGetItem) and operator_of(bound.get(expression.tuple_value)) == "split":
        return _part(bound[expression.tuple_value], expression.index, shape, read)
    name = operator_of(expression)
    if name == "call_tir":
        return _by_topi(_Call([*expression.args[1].fields], None, dtype, shape, read), module[expression.args[0]])
    if name not in _OPERATORS:
        raise Left("the pass does not know this operator")
    return _OPERATORS[name](_Call([*expression.args], expression.attrs, dtype, shape, read))
