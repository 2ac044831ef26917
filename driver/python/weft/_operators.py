"""Single operators. Each is compiled on its first call with given types and options, and then found in a cache."""

from collections.abc import Callable, Sequence
from ctypes import Structure, byref, c_bool
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from ._arguments import argument, home, is_plain, place, plain, shape_of, stand_in, type_of
from ._array import NDArray, borrow, dtype_of, empty, expect, output
from ._context import ContextLike, open_device
from ._native import check, integer, lib
from ._structs import (
    MAX_RANK,
    Axes,
    weft_conv_options,
    weft_dot_dimensions,
    weft_gemm_options,
    weft_layout,
    weft_type,
)

Activation = Literal["relu", "relu6"] | None
AxisPair = tuple[Sequence[int], Sequence[int]]
Padding = str | int | Sequence[int] | Sequence[Sequence[int]]

# A call on so little data ends within moments.
_BRIEF_BYTES = 1 << 16
_ACTIVATIONS = (None, "relu", "relu6")
_PRECISIONS = ("default", "high", "highest")
_Dtypes = Sequence[np.dtype[Any]]
_OPERAND_DTYPES: _Dtypes = [np.dtype("int8"), np.dtype("uint8")]
_RESULT_DTYPES: _Dtypes = [np.dtype("int32"), *_OPERAND_DTYPES, np.dtype("float32")]


def _choice(name: str, value: object, choices: Sequence[object]) -> int:
    if value not in choices:
        raise ValueError(f"{name}: expected one of {', '.join(map(repr, choices))}, got {value!r}")
    return choices.index(value)


def _precision(precision: object) -> int:
    """A name, None or a jax.lax.Precision, or one of those for each operand."""
    each = precision if isinstance(precision, tuple | list) and len(precision) == 2 else [precision]
    names = (str(getattr(one, "name", one or "default")).lower() for one in each)
    return max(_choice("precision", name, _PRECISIONS) for name in names)


def _operand(name: str, value: Any, rank: int | None = None, axes: str = "") -> NDArray:
    array = borrow(name, value)
    expect(name, array, _OPERAND_DTYPES)
    if rank is not None and len(array.shape) != rank:
        raise ValueError(f"{name}: expected {rank} axes ({axes}), got shape {array.shape}; reshape it")
    return array


def _addend(name: str, value: Any, shape: tuple[int, ...], dtypes: _Dtypes = _RESULT_DTYPES) -> NDArray | None:
    if value is None:
        return None
    array = borrow(name, value)
    expect(name, array, dtypes, shape)
    return array


def _result_shape(function: Callable[..., int], options: Structure, **operands: NDArray) -> tuple[int, ...]:
    result = weft_type()
    check(function(byref(options), *(byref(type_of(*item)) for item in operands.items()), byref(result)))
    return shape_of(result)


def _run(
    function: Callable[..., int],
    options: Structure,
    operands: dict[str, NDArray | None],
    shape: tuple[int, ...],
    out_dtype: DTypeLike,
    out: Any,
    ctx: ContextLike | None,
) -> NDArray:
    dtype = dtype_of("out_dtype", out_dtype)
    if dtype not in _RESULT_DTYPES:
        raise TypeError(f"out_dtype: expected int32, int8, uint8 or float32, got {dtype}; convert the result instead")
    result = None if out is None else output("out", out, [dtype], shape)
    device = open_device(place({**operands, "out": result}, ctx))
    if result is None:
        result = empty(shape, dtype, home(operands))
    inputs = {name: plain(array) for name, array in operands.items() if array is not None}
    written = stand_in(result, list(inputs.values()))
    arguments = [byref(argument(name, inputs[name])) if name in inputs else None for name in operands]
    arguments.append(byref(argument("out", written)))
    brief = device.backend != "vpi" and sum(array._view.nbytes for array in (*inputs.values(), written)) < _BRIEF_BYTES
    with device.lock:
        device.simulate(lambda: function(device.ops(), byref(options), *arguments), brief)
    return result if written is result else result.copyfrom(written)


def _axes(name: str, axes: Sequence[int]) -> Any:
    if len(axes) > MAX_RANK:
        raise ValueError(f"{name}: expected at most {MAX_RANK} axes, got {tuple(axes)}")
    return Axes(*(integer(name, axis) for axis in axes))


def _dimensions(numbers: tuple[AxisPair, AxisPair]) -> weft_dot_dimensions:
    try:
        (a_contracting, b_contracting), (a_batch, b_batch) = numbers
        paired = len(a_contracting) == len(b_contracting) and len(a_batch) == len(b_batch)
    except (TypeError, ValueError):
        paired = False
    if not paired:
        raise ValueError(
            "dimension_numbers: expected ((a_contracting, b_contracting), (a_batch, b_batch)) with as many axes for a "
            f"as for b, got {numbers!r}"
        )
    lists = (_axes("dimension_numbers", axes) for axes in (a_contracting, b_contracting, a_batch, b_batch))
    return weft_dot_dimensions(len(a_contracting), len(a_batch), *lists)


def gemm(
    a: Any,
    b: Any,
    c: Any = None,
    *,
    alpha: complex = 1,
    beta: float | None = None,
    dimension_numbers: tuple[AxisPair, AxisPair] = (((1,), (1,)), ((), ())),
    bias: Any = None,
    activation: Activation = None,
    precision: object = "default",
    algorithm: int = 0,
    out_dtype: DTypeLike = "int32",
    out: Any = None,
    ctx: ContextLike | None = None,
) -> NDArray:
    """activation(alpha * dot_general(a, b) + beta * c + bias), by default of a(M, K) and b(N, K).

    `dimension_numbers` is as for jax.lax.dot_general. `beta` is 1 if only `c` is given.
    """
    operands = {"a": _operand("a", a), "b": _operand("b", b)}
    options = weft_gemm_options(
        alpha=complex(alpha).real,
        alpha_imag=complex(alpha).imag,
        beta=float(c is not None if beta is None else beta),
        dimensions=_dimensions(dimension_numbers),
        activation=_choice("activation", activation, _ACTIVATIONS),
        precision=_precision(precision),
        algorithm=integer("algorithm", algorithm),
    )
    try:
        shape = _result_shape(lib.weft_gemm_result_type, options, **operands)
    except ValueError as error:
        if "axis" not in str(error):
            raise
        raise ValueError(f"{error}; set dimension_numbers, which is {dimension_numbers}, to suit them") from None
    addends = {"c": _addend("c", c, shape), "bias": _addend("bias", bias, shape[-1:] or (1,))}
    return _run(lib.weft_gemm, options, {**operands, **addends}, shape, out_dtype, out, ctx)


def _product(
    operands: dict[str, NDArray],
    numbers: tuple[AxisPair, AxisPair],
    bias: Any,
    activation: Activation,
    out_dtype: DTypeLike,
    out: Any,
    ctx: ContextLike | None,
) -> NDArray:
    options = weft_gemm_options(
        alpha=1, dimensions=_dimensions(numbers), activation=_choice("activation", activation, _ACTIVATIONS)
    )
    shape = _result_shape(lib.weft_gemm_result_type, options, **operands)
    addends = {"c": None, "bias": _addend("bias", bias, shape[-1:] or (1,), _RESULT_DTYPES[:1])}
    return _run(lib.weft_gemm, options, {**operands, **addends}, shape, out_dtype, out, ctx)


def dense(
    data: Any,
    weight: Any,
    bias: Any = None,
    out_dtype: DTypeLike = "int32",
    *,
    activation: Activation = None,
    out: Any = None,
    ctx: ContextLike | None = None,
) -> NDArray:
    """data(..., in_dim) x weight(out_dim, in_dim)^T + bias(out_dim), of 8-bit operands and an int32 bias."""
    data, weight = _operand("data", data), _operand("weight", weight, 2, "out_dim, in_dim")
    if not data.shape:
        raise ValueError("data: expected shape (..., in_dim), got a scalar; reshape it")
    if weight.shape[1] != data.shape[-1]:
        fix = "transpose it" if weight.shape[0] == data.shape[-1] else "give both the same last axis"
        raise ValueError(
            f"weight: expected shape (out_dim, {data.shape[-1]}) for data of shape {data.shape}, "
            f"got {weight.shape}; {fix}"
        )
    numbers = (([len(data.shape) - 1], [1]), ((), ()))
    return _product({"data": data, "weight": weight}, numbers, bias, activation, out_dtype, out, ctx)


def _broadcast_batches(*operands: NDArray) -> list[NDArray]:
    try:
        batch = np.broadcast_shapes(*(array.shape[:-2] for array in operands))
    except ValueError:
        a, b = operands
        raise ValueError(
            f"b: expected batch axes that broadcast with {a.shape[:-2]}, got shape {b.shape}; make the two agree"
        ) from None
    return [NDArray(np.broadcast_to(array._view, batch + array.shape[-2:]), array.ctx) for array in operands]


def matmul(
    a: Any,
    b: Any,
    bias: Any = None,
    out_dtype: DTypeLike = "int32",
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    activation: Activation = None,
    out: Any = None,
    ctx: ContextLike | None = None,
) -> NDArray:
    """a @ b + bias. Batch axes broadcast as in NumPy. A transpose swaps the last two axes."""
    a, b = _operand("a", a), _operand("b", b)
    if not a.shape or not b.shape:
        raise ValueError(f"{'b' if a.shape else 'a'}: expected a vector or matrix, got a scalar; reshape it")
    batch = range(0)
    if a.ndim > 1 and b.ndim > 2:
        a, b = _broadcast_batches(a, b)
        batch = range(b.ndim - 2)
    a_axis = max(len(a.shape) - (2 if transpose_a else 1), 0)
    b_axis = max(len(b.shape) - (1 if transpose_b else 2), 0)
    if a.shape[a_axis] != b.shape[b_axis]:
        fix = f"set transpose_b to {not transpose_b}" if a.shape[a_axis] in b.shape[-2:] else "make the two agree"
        raise ValueError(
            f"b: expected {a.shape[a_axis]} along axis {b_axis} for a of shape {a.shape}, got shape {b.shape}; {fix}"
        )
    return _product({"a": a, "b": b}, (([a_axis], [b_axis]), (batch, batch)), bias, activation, out_dtype, out, ctx)


def _pair(name: str, value: int | Sequence[int]) -> tuple[int, ...]:
    pair = tuple(np.array(value, dtype=object)) if np.ndim(value) else (value, value)
    if len(pair) != 2:
        raise ValueError(f"{name}: expected a number or (height, width), got {value!r}")
    return tuple(integer(name, number) for number in pair)


def _padding(padding: Padding, sizes: list[int], spans: list[int], strides: Sequence[int]) -> tuple[int, ...]:
    """As (top, left, bottom, right), for an image of these sizes and a kernel that spans so much of it."""
    if isinstance(padding, str) and padding.upper() == "VALID":
        return 0, 0, 0, 0
    if isinstance(padding, str) and padding.upper() == "SAME":
        totals = [
            max(span - 1 - (n - 1) % max(step, 1), 0) for n, span, step in zip(sizes, spans, strides, strict=True)
        ]
        return *(total // 2 for total in totals), *(total - total // 2 for total in totals)
    sides = np.array(padding, dtype=object)
    if sides.shape not in ((), (2,), (4,), (2, 2)) or isinstance(padding, str):
        raise ValueError(
            "padding: expected 'SAME', 'VALID', a number, (height, width), (top, left, bottom, right) or "
            f"((top, bottom), (left, right)), got {padding!r}"
        )
    return tuple(integer("padding", side, signed=True) for side in np.resize(sides.T, 4))


def _layout(name: str, layout: str, letters: str) -> bytes:
    if sorted(layout) != sorted(letters):
        raise ValueError(f"{name}: expected an order of the letters {letters}, got {layout!r}")
    return layout.encode()


def conv2d(
    data: Any,
    weight: Any,
    bias: Any = None,
    out_dtype: DTypeLike = "int32",
    *,
    strides: int | Sequence[int] = 1,
    padding: Padding = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
    data_layout: str = "NHWC",
    kernel_layout: str = "OHWI",
    out_layout: str | None = None,
    result_scale: float = 1,
    side_input: Any = None,
    side_input_scale: float | None = None,
    activation: Activation = None,
    algorithm: int = 0,
    out: Any = None,
    ctx: ContextLike | None = None,
) -> NDArray:
    """activation(result_scale * convolution + side_input_scale * side_input + bias), padded with zeros.

    The result has the layout of `data` unless `out_layout` is given. `side_input_scale` is 1 if only `side_input` is.
    """
    out_layout = out_layout or data_layout
    options = weft_conv_options(
        input_layout=_layout("data_layout", data_layout, "NHWC"),
        kernel_layout=_layout("kernel_layout", kernel_layout, "OHWI"),
        result_layout=_layout("out_layout", out_layout, "NHWC"),
        stride=_pair("strides", strides),
        dilation=_pair("dilation", dilation),
        groups=integer("groups", groups),
        result_scale=result_scale,
        side_input_scale=float(side_input is not None if side_input_scale is None else side_input_scale),
        activation=_choice("activation", activation, _ACTIVATIONS),
        algorithm=integer("algorithm", algorithm),
    )
    data, weight = _operand("data", data, 4, data_layout), _operand("weight", weight, 4, kernel_layout)
    channels, read = data.shape[data_layout.index("C")], weight.shape[kernel_layout.index("I")]
    sizes = [data.shape[data_layout.index(axis)] for axis in "HW"]
    spans = [(weight.shape[kernel_layout.index(axis)] - 1) * options.dilation[i] + 1 for i, axis in enumerate("HW")]
    sides = _padding(padding, sizes, spans, options.stride)
    options.pad_before, options.pad_after = sides[:2], sides[2:]
    if groups and channels != read * groups:
        raise ValueError(
            f"weight: expected {channels} input channels over {groups} group(s) for {data_layout} data of shape "
            f"{data.shape}, got {read} a group in {kernel_layout} shape {weight.shape}; "
            "set data_layout and kernel_layout to the order of the arrays' axes, and check groups"
        )
    shape = _result_shape(lib.weft_conv_result_type, options, data=data, weight=weight)
    operands = {
        "data": data,
        "weight": weight,
        "bias": _addend("bias", bias, (shape[out_layout.index("C")],)),
        "side_input": _addend("side_input", side_input, shape),
    }
    return _run(lib.weft_conv, options, operands, shape, out_dtype, out, ctx)


def bitcast(source: Any, source_layout: Sequence[int], result_layout: Sequence[int]) -> NDArray:
    """Moves a tensor from one layout to another: a view of `source` if no byte moves, else a copy made by the host.

    A layout lists the tensor's axes from the one that varies fastest, as XLA's minor_to_major does. The shapes of
    `source` and of the result are those in memory, so they list the same axes in the opposite order.
    """
    array = borrow("source", source)
    layouts = {"source_layout": tuple(source_layout), "result_layout": tuple(result_layout)}
    for name, layout in layouts.items():
        if sorted(layout) != list(range(len(array.shape))):
            raise ValueError(f"{name}: expected an order of the {len(array.shape)} axes of source, got {layout}")
    logical = NDArray(array._view.transpose(np.argsort(source_layout[::-1])), array.ctx)
    moved = NDArray(logical._view.transpose(result_layout[::-1]), array.ctx)
    is_free = c_bool()
    both = (byref(weft_layout(_axes(*item))) for item in layouts.items())
    check(lib.weft_bitcast_is_free(byref(type_of("source", logical)), *both, byref(is_free)))
    return array.reshape(moved.shape) if is_free and is_plain(array) else moved.copyto(array.ctx)
