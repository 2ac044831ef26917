"""Seeded dot_general and convolution configurations: (function, arguments, MACs)."""

import math

import jax.numpy as jnp
import numpy as np
from jax import lax
from jax_checks import random


def _operands(rng, *shapes):
    """Returns the arrays, and a function that makes operands of one dtype from them."""
    dtypes = rng.choice(["int8", "uint8"], 2)
    arrays = [random(rng, shape, dtype) for shape, dtype in zip(shapes, dtypes, strict=True)]
    if rng.random() < 0.1:
        arrays = [np.full_like(array, -128 if array.dtype == np.int8 else 255) for array in arrays]
    zeros = [int(random(rng, (), dtype)) if rng.random() < 0.25 else 0 for dtype in dtypes]
    if dtypes[0] == dtypes[1] and not any(zeros):
        return arrays, lambda *pair: pair
    return arrays, lambda *pair: [jnp.asarray(x).astype(jnp.int32) - zero for x, zero in zip(pair, zeros, strict=True)]


def _epilogue(rng, shape, axis, depth):
    """Some of bias, ReLU and requantisation, along an axis of the result."""
    along = [length if i == axis else 1 for i, length in enumerate(shape)]
    bias = rng.integers(-20000, 20000, along, np.int32) if rng.random() < 0.5 else None
    relu, requantize = rng.random(2) < 0.4
    scale = np.float32(rng.uniform(0.2, 2, along if rng.random() < 0.5 else ()) / (150 * math.sqrt(depth)))
    dtype = rng.choice(["int8", "uint8"])
    zero = int(random(rng, (), dtype))

    def apply(y):
        y = y if bias is None else y + bias
        y = jnp.maximum(y, 0) if relu else y
        if not requantize:
            return y
        return jnp.clip(jnp.round(y * scale) + zero, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)

    return apply


def _with_constant_weights(rng, function, arrays):
    return (lambda x: function(x, arrays[1]), arrays[:1]) if rng.random() < 0.3 else (function, arrays)


def _shuffled(rng, *groups):
    """Deals the groups' lengths to random axes. Returns the shape, and each group's axes."""
    lengths = [length for group in groups for length in group]
    places = rng.permutation(len(lengths)).tolist()
    shape = [lengths[places.index(axis)] for axis in range(len(lengths))]
    dealt = iter(places)
    return shape, [[next(dealt) for _ in group] for group in groups]


def dot_general(rng):
    def lengths(count, volume):
        return rng.integers(1, int(volume ** (1 / max(count, 1))), count, endpoint=True).tolist()

    batch = lengths(rng.choice([0, 0, 1, 2]), 9)
    summed, rows, columns = (lengths(rng.choice([0, 1, 1, 1, 1, 2, 2, 3][: 8 - len(batch)]), 130) for _ in range(3))
    a_shape, (a_batch, a_summed, _) = _shuffled(rng, batch, summed, rows)
    b_shape, (b_batch, b_summed, _) = _shuffled(rng, batch, summed, columns)
    arrays, widen = _operands(rng, a_shape, b_shape)
    precision = [None, "high", "highest"][rng.integers(3)]

    def product(a, b):
        numbers = ((a_summed, b_summed), (a_batch, b_batch))
        return lax.dot_general(*widen(a, b), numbers, precision, preferred_element_type=jnp.int32)

    shape = batch + [
        n
        for shape, named in ((a_shape, a_batch + a_summed), (b_shape, b_batch + b_summed))
        for i, n in enumerate(shape)
        if i not in named
    ]
    epilogue = _epilogue(rng, shape, len(shape) - 1, math.prod(summed))
    macs = math.prod(shape) * math.prod(summed)
    return *_with_constant_weights(rng, lambda a, b: epilogue(product(a, b)), arrays), macs


def convolution(rng):
    spatial = rng.choice([1, 2, 2, 2, 2, 3])

    def each_axis(*choices):
        return rng.choice(choices, spatial).tolist()

    groups = int(rng.choice([1, 1, 1, 2, 3, 17]))
    inputs, outputs = (1, int(rng.choice([1, 1, 2]))) if groups == 17 else rng.integers(1, 36 // groups, 2).tolist()
    feature_groups, batch_groups = (1, groups) if groups < 17 and rng.random() < 0.2 else (groups, 1)
    batch = int(rng.integers(1, 4))
    kernel, strides = each_axis(1, 2, 3, 3, 5 if spatial < 3 else 2), each_axis(1, 1, 2, 3)
    dilation, spread = each_axis(1, 1, 1, 2), each_axis(1, 1, 1, 1, 1, 1, 2)
    padding = list(zip(each_axis(0, 0, 1, 1, 2, 4, -1), each_axis(0, 0, 1, 1, 2, 3, -1), strict=True))
    spans = [(taps - 1) * step + 1 for taps, step in zip(kernel, dilation, strict=True)]
    image = [span + int(rng.integers(2, 30 // spatial**2 + 4)) for span in spans]
    x_shape, x_axes = _shuffled(rng, [batch * batch_groups, inputs * feature_groups, *image])
    w_shape, w_axes = _shuffled(rng, [outputs * groups, inputs, *kernel])
    windows = zip(image, spread, padding, spans, strides, strict=True)
    pixels = [((n - 1) * pitch + 1 + sum(pads) - span) // stride + 1 for n, pitch, pads, span, stride in windows]
    shape, y_axes = _shuffled(rng, [batch, outputs * groups, *pixels])
    numbers = lax.ConvDimensionNumbers(*(tuple(axes[0]) for axes in (x_axes, w_axes, y_axes)))
    arrays, widen = _operands(rng, x_shape, w_shape)
    depth = inputs * math.prod(kernel)
    epilogue = _epilogue(rng, shape, y_axes[0][1], depth)

    def function(x, w):
        options = (strides, padding, spread, dilation, numbers, feature_groups, batch_groups)
        return epilogue(lax.conv_general_dilated(*widen(x, w), *options, preferred_element_type=jnp.int32))

    return *_with_constant_weights(rng, function, arrays), math.prod(shape) * depth


def configuration(seed):
    return (convolution if seed % 2 else dot_general)(np.random.default_rng(seed))
