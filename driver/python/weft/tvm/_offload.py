"""A Relax pass that turns 8-bit matrix products and convolutions, with their bias and ReLU, into packed calls."""

import dataclasses
from typing import Any

import tvm
from tvm import relax

_BYTES = ("int8", "uint8")
# A product in one of these wraps, which is what narrowing the exact sum does too.
_NARROW = (*_BYTES, "int16", "uint16")
_MAX_RANK = 8


@dataclasses.dataclass(frozen=True)
class _Product:
    """A packed call that is being gathered."""

    function: str
    operands: tuple[Any, ...]
    options: tuple[int | str, ...]
    channel_axis: int | None  # of the result, counted from its end; None if a bias cannot be fused
    # A 1-D convolution runs with a height of 1, which goes in at these axes of the two operands and the result.
    heights: tuple[int, ...] = ()
    bias: Any = None
    relu: bool = False

    def call(self, builder: Any, shape: Any) -> Any:
        if self.heights:
            *places, last = self.heights
            operands = tuple(map(builder.emit, map(relax.op.expand_dims, self.operands, places)))
            raised = relax.ShapeExpr([*shape.values[:last], 1, *shape.values[last:]])
            planar = dataclasses.replace(self, operands=operands, heights=())
            return relax.op.squeeze(builder.emit(planar.call(builder, raised)), last)
        tensors = list(self.operands)
        if self.bias is not None:
            bias, channels = self.bias
            tensors.append(bias if _rank(bias) == 1 else builder.emit(relax.op.reshape(bias, (channels,))))
        options = [
            tvm.ir.StringImm(option) if isinstance(option, str) else relax.prim_value(int(option))
            for option in (*self.options, self.relu)
        ]
        return relax.call_dps_packed(self.function, (*tensors, *options), relax.TensorType(shape, "int32"))


def _operator(value: Any) -> str | None:
    return str(value.op.name) if isinstance(value, relax.Call) and isinstance(value.op, tvm.ir.Op) else None


def _dtype(value: Any) -> str | None:
    return str(value.ty.dtype) if isinstance(value.ty, relax.TensorType) else None


def _shape(value: Any) -> list[Any] | None:
    known = isinstance(value.ty, relax.TensorType) and isinstance(value.ty.shape, relax.ShapeExpr)
    return list(value.ty.shape.values) if known else None


def _rank(value: Any) -> int:
    return int(value.ty.ndim)


def _same(a: Any, b: Any) -> bool:
    return bool(tvm.sym.Analyzer().can_prove_equal(a, b))


class _Matcher:
    """Finds, in one function, the variables whose values a packed call can give."""

    def __init__(self, function: Any) -> None:
        self.values = dict(relax.analysis.get_var2val(function).items())
        self.uses: dict[Any, int] = {}
        for value in self.values.values():
            relax.analysis.post_order_visit(value, self._count)
        relax.analysis.post_order_visit(function.body.body, self._count)

    def _count(self, node: Any) -> None:
        if isinstance(node, relax.Var):
            self.uses[node] = self.uses.get(node, 0) + 1

    def _value(self, operand: Any) -> Any:
        """The call that a variable holds, if its arguments are in scope wherever the variable is."""
        value = self.values.get(operand) if isinstance(operand, relax.Var) else None
        if value is None or _operator(value) is None:
            return None
        leaves_block = not isinstance(operand, relax.DataflowVar)
        return None if leaves_block and any(isinstance(arg, relax.DataflowVar) for arg in value.args) else value

    def _made_by(self, operand: Any, operator: str) -> Any:
        value = self._value(operand)
        return value if _operator(value) == operator else None

    def match(self, value: Any) -> _Product | None:
        match _operator(value):
            case "relax.matmul" if _shape(value):
                return self._matmul(value)
            case "relax.nn.conv1d" | "relax.nn.conv2d" if _shape(value):
                return self._convolution(value)
            case "relax.add":
                return self._biased(value, *value.args) or self._biased(value, *reversed(value.args))
            case "relax.nn.relu" if product := self._fusable(value.args[0]):
                return dataclasses.replace(product, relu=True)
        return None

    def _fusable(self, operand: Any) -> _Product | None:
        """A sum that has another use stays as it is, or the device would compute it twice."""
        if not isinstance(operand, relax.Var) or self.uses.get(operand) != 1 or _dtype(operand) != "int32":
            return None
        return self.match(self._value(operand))

    def _biased(self, value: Any, summed: Any, bias: Any) -> _Product | None:
        shape, extents = _shape(summed), _shape(bias)
        if not shape or not extents or _dtype(bias) != "int32" or _rank(value) != len(shape):
            return None
        product = self._fusable(summed)
        if not product or product.bias is not None or product.relu or product.channel_axis is None:
            return None
        axis = product.channel_axis
        wanted = [shape[at] if at == axis else 1 for at in range(-len(extents), 0)]
        if len(extents) < -axis or not all(map(_same, extents, wanted)):
            return None
        return dataclasses.replace(product, bias=(bias, shape[axis]))

    def _narrowed(self, operand: Any) -> Any:
        """Front ends widen 8-bit operands before a product, which the array does itself."""
        cast = self._made_by(operand, "relax.astype")
        widens = cast is not None and _dtype(operand) in ("int16", "int32") and _dtype(cast.args[0]) in _BYTES
        return cast.args[0] if widens else operand

    def _matrix(self, operand: Any) -> tuple[Any, bool]:
        """The operand from before any swap of its last two axes, and whether there was one."""
        operand = self._narrowed(operand)
        permute, rank = self._made_by(operand, "relax.permute_dims"), _rank(operand)
        if permute is None or rank < 2:
            return operand, False
        axes = reversed(range(rank)) if permute.attrs.axes is None else permute.attrs.axes
        swaps = [int(axis) % rank for axis in axes] == [*range(rank - 2), rank - 1, rank - 2]
        return (self._narrowed(permute.args[0]), True) if swaps else (operand, False)

    def _matmul(self, call: Any) -> _Product | None:
        (a, transpose_a), (b, transpose_b) = map(self._matrix, call.args)
        a_shape, b_shape = _shape(a), _shape(b)
        if not a_shape or not b_shape or not _is_integer_product(call, a, b):
            return None
        return _Product("weft.matmul", (a, b), (transpose_a, transpose_b), -1)

    def _convolution(self, call: Any) -> _Product | None:
        data, weight = map(self._narrowed, call.args)
        attrs = call.attrs
        layouts = [str(layout) for layout in (attrs.data_layout, attrs.kernel_layout, attrs.out_layout)]
        window, heights = (*attrs.strides, *attrs.padding, *attrs.dilation), tuple[int, ...]()
        channel_axis = layouts[2].index("C") - len(layouts[2])
        if _operator(call) == "relax.nn.conv1d":
            stride, left, right, dilation = window
            window, heights = (1, stride, 0, left, 0, right, 1, dilation), tuple(text.index("W") for text in layouts)
            layouts = [text.replace("W", "HW") for text in layouts]
        plain = all(sorted(got) == sorted(want) for got, want in zip(layouts, ("NHWC", "OHWI", "NHWC"), strict=True))
        if not plain or not _is_integer_product(call, data, weight):
            return None
        numbers = map(int, (*window, attrs.groups))
        return _Product("weft.conv2d", (data, weight), (*numbers, *layouts), channel_axis, heights)


def _is_integer_product(call: Any, *operands: Any) -> bool:
    fits = all(_dtype(operand) in _BYTES and 0 < _rank(operand) <= _MAX_RANK for operand in operands)
    return fits and _dtype(call) in ("int32", *_NARROW)


@relax.expr_functor.mutator
class _Rewriter(relax.PyExprMutator):  # type: ignore[misc]
    """Rewrites every match. Those that a later one takes in are then unused, and are removed."""

    def __init__(self, module: Any, matcher: _Matcher) -> None:
        super().__init__(module)
        self.matcher = matcher

    def visit_call_(self, call: Any) -> Any:
        product = self.matcher.match(call)
        if product is None:
            return self.visit_expr_post_order(call)
        product = dataclasses.replace(
            product,
            operands=tuple(map(self.visit_expr, product.operands)),
            bias=product.bias and (self.visit_expr(product.bias[0]), product.bias[1]),
        )
        packed = product.call(self.builder_, call.ty.shape)
        return packed if _dtype(call) == "int32" else relax.op.astype(self.builder_.emit(packed), _dtype(call))


def Offload() -> Any:
    """The pass. Run it before LegalizeOps, which turns Relax's operators into loops."""

    def offload(function: Any, module: Any, _context: Any) -> Any:
        return relax.analysis.remove_all_unused(_Rewriter(module, _Matcher(function)).visit_expr(function))

    return relax.transform.function_pass(offload, opt_level=0, name="WeftOffload")
