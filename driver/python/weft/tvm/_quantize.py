"""Front ends write a quantised layer as dequantise, float operator, quantise. Here the three become one node."""

import contextlib
from collections.abc import Iterator

import numpy as np

from ._elementwise import beside_constant, clipped, mapped, scalar_of
from ._layout import has_one_scale, reshaped
from ._nodes import BYTES, PRODUCTS, Array, Left, Node, Quant, constant, same

# The result is the same whether these come before a quantise or after it.
_MOVES = ("concat", "pad", "slice", "transpose", "max_pool")
_MOST_BIAS_ERROR = 0.25  # steps of the output that a bias may lose when it is rounded to an integer sum
_NUDGES = (1, 1 + 2**-12, 1 - 2**-12)  # of an average's scale: they take sums off ties, by 1/16 of a step at most


def _steps(real: Array, quant: Quant, dtype: str, shape: tuple[int, ...] = ()) -> Array:
    limits = np.iinfo(dtype)
    steps = np.rint(real / quant.scales.reshape(shape)) + quant.zeros.reshape(shape)
    return np.asarray(np.clip(steps, limits.min, limits.max))


def quantized(real: Node, quant: Quant, dtype: str, axis: int = 0) -> Node:
    attributes = {"rule": "onnx", "quant_out": quant, "axis": axis * quant.varies}
    if quant.varies and not real.is_constant:
        return Node("quantize", (real,), dtype, real.shape, attributes)
    shape = (-1, *[1] * (len(real.shape) - 1 - axis)) if quant.varies else ()
    plain = mapped("quantize", lambda x: _steps(x, quant, dtype, shape), [real], dtype, **attributes)
    fused = _fused(real, quant, dtype) if plain.op == "quantize" and real in plain.inputs and dtype in BYTES else None
    return reshaped(fused, real.shape) if fused else plain


def _fused(real: Node, quant: Quant, dtype: str) -> Node | None:
    """Takes in the activations, which become the layer's clamp."""
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    while not (real := _before_reshape(real)).shared:
        pair = beside_constant(real, "maximum", "minimum")
        if not pair or (bound := scalar_of(pair[1])) is None or np.isnan(bound):
            return _layer(real, quant, dtype, low, high)
        level = int(np.clip(_steps(bound, quant, dtype), low, high))
        low, high = (level, high) if real.attributes["function"] == "maximum" else (low, level)
        real = pair[0]
    return None


def _before_reshape(node: Node) -> Node:
    return node.inputs[0] if node.op == "reshape" and not node.shared else node


def _layer(real: Node, quant: Quant, dtype: str, low: int, high: int) -> Node | None:
    if real.op in _MOVES:
        inputs = tuple(quantized(source, quant, dtype) for source in real.inputs)
        return clipped(real.but(inputs=inputs, dtype=dtype), low, high)
    for way in (*_as_product(real, quant), *_as_arithmetic(real), *_as_average(real, quant)):
        node = way.but(dtype=dtype, low=low, high=high, quant_out=way.attributes.get("quant_out", quant))
        with contextlib.suppress(Left):
            if not node.obstacle:
                return node
    return None


def per_channel(product: Node, addend: Node) -> Array | None:
    """The constant's value for each of the product's channels, if it varies along nothing else."""
    if any(extent != 1 for extent in addend.shape[:-1]) or not isinstance(product.shape[-1], int):
        return None
    values = addend.values().ravel()
    return np.broadcast_to(values, product.shape[-1:]) if values.size in (1, product.shape[-1]) else None


def is_bare_sum(node: Node) -> bool:
    return node.op in PRODUCTS and node.dtype == "int32" and len(node.inputs) == 2 and not node.shared


def _as_product(real: Node, quant: Quant) -> Iterator[Node]:
    unbiased, bias = beside_constant(real, "add") or (real, constant(0.0))
    scaled = _before_reshape(unbiased)
    if scaled.op != "dequantize" or scaled.shared or not is_bare_sum(product := scaled.inputs[0]):
        return
    own, values = scaled.attributes["quant_a"], per_channel(product, bias)
    by_channel = not own.varies or scaled.attributes["axis"] == len(product.shape) - 1
    keeps_channels = all(map(same, (*unbiased.shape[-1:], *real.shape[-1:]), product.shape[-1:] * 2))
    if values is None or own.zeros.any() or not by_channel or not (keeps_channels or real is unbiased):
        return
    with np.errstate(all="ignore"):
        sums = np.nan_to_num(np.rint(values / own.scales.astype(np.float64))).clip(-(2**30), 2**30)
    if (abs(sums * own.scales - values) <= _MOST_BIAS_ERROR * quant.scales).all():
        inputs = (*product.inputs, constant(sums, np.int32)) if sums.any() else product.inputs
        yield product.but(inputs=inputs, rule="onnx", quant_b=Quant.of(own.scales, product.attributes["quant_b"].zeros))


def _as_arithmetic(real: Node) -> Iterator[Node]:
    function = real.attributes.get("function")
    if real.op == "binary" and function in ("add", "subtract", "multiply") and all(map(has_one_scale, real.inputs)):
        stored = tuple(source.inputs[0] for source in real.inputs)
        quants = dict(
            zip(("quant_a", "quant_b"), (source.attributes["quant_a"] for source in real.inputs), strict=True)
        )
        for rule in ("onnx", "tflite"):
            yield Node(function, stored, real.dtype, real.shape, {"rule": rule, **quants}, name=real.name)


def _as_average(real: Node, quant: Quant) -> Iterator[Node]:
    if real.op not in ("average_pool", "mean") or not has_one_scale(real.inputs[0]):
        return
    # In steps of the input a float sum is exact, so a rescale of the integer sum can match it.
    own = real.inputs[0].attributes["quant_a"]
    in_steps = real.but(inputs=real.inputs[0].inputs, rule="onnx", quant_a=Quant.of(1, own.zeros))
    for nudge in _NUDGES if own.scales.all() else ():
        yield in_steps.but(quant_out=Quant.of(quant.scales / own.scales * nudge, quant.zeros))
