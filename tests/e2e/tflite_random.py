"""Small random TFLite networks. Scales follow the values that really flow, so results neither die nor saturate."""

import math
import sys
from pathlib import Path

import numpy as np
from tflite_network import Network, options

SAME, VALID = 0, 1
MOST_ELEMENTS = 40_000


def rms(values):
    return max(float(np.sqrt(np.mean(np.square(values, dtype=np.float64)))), 1e-6)


class Generator:
    """Each step adds operators after x, and returns its result, or None if it does not suit x."""

    def __init__(self, seed, dtype=None):
        self.rng = np.random.default_rng(seed)
        self.dtype = np.dtype(dtype or (np.uint8 if self.chance(0.3) else np.int8))
        self.signed = self.dtype == np.int8
        self.lowest = int(np.iinfo(self.dtype).min)
        self.net = Network(old=not self.signed or self.chance(0.2))
        self.history = []

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def between(self, least, most):
        return int(self.rng.integers(least, most + 1))

    def pick(self, *choices):
        return choices[self.between(0, len(choices) - 1)]

    def values(self, shape, dtype=None):
        limits = np.iinfo(dtype or self.dtype)
        return self.rng.integers(limits.min, limits.max + 1, shape).astype(limits.dtype)

    def quant(self, spread=None):
        """For real values of about this size. Powers of two bring out the ties."""
        scale = (spread or 1) / 40 * 2 ** self.rng.uniform(-0.7, 0.7)
        zero = self.pick(0, 128, self.between(0, 255), self.between(80, 176), self.between(80, 176))
        return float(np.float32(2.0 ** round(math.log2(scale)) if self.chance(0.2) else scale)), self.lowest + zero

    def operand(self, shape, spread=None):
        """A constant, or a further input of the network."""
        return self.pick(self.net.constant, self.net.input)(self.values(shape), self.quant(spread))

    def fused(self):
        return self.pick(0, 0, 0, 0, 1, 1, 2, 3)

    def channels(self):
        return self.pick(1, 3, 4, 8, 16, 17, 32, self.between(1, 48), self.between(1, 70))

    def start(self):
        shape = (self.pick(1, 1, 1, 2, 3), self.pick(1, *range(3, 19)), self.between(2, 20), self.channels())
        quant, edge = self.quant(), self.pick("same", "same", "same", "float", "other")
        if edge == "same":
            return self.net.input(self.values(shape), quant)
        if edge == "float":
            x = self.net.input((self.rng.integers(-300, 300, shape) * quant[0] / 2).astype(np.float32))
        else:
            x = self.net.input(self.values(shape, np.uint8 if self.signed else np.int8), self.flipped(quant))
        return self.net.add("QUANTIZE", [x], quant=quant, dtype=self.dtype)

    def flipped(self, quant):
        return quant[0], quant[1] + (128 if self.signed else -128)

    def finish(self, x):
        if self.chance(0.25):
            x = self.softmax(x) or x
        if self.chance(0.2):
            self.net.add("DEQUANTIZE", [x], dtype=np.float32)
        elif self.chance(0.15):
            self.net.add("QUANTIZE", [x], quant=self.flipped(x.quant), dtype=np.uint8 if self.signed else np.int8)

    def product(self, code, x, shape, axis, settings, output_shape=None):
        channels, depth = shape[axis], math.prod(shape) // shape[axis]
        per_channel = self.signed and self.chance(0.7)
        scales = (self.rng.uniform(0.5, 1.5, channels if per_channel else 1) / 70).astype(np.float32)
        has_zero = not self.signed or (code == "FULLY_CONNECTED" and not per_channel and self.chance(0.3))
        zero = self.lowest + self.between(100, 156) if has_zero else 0
        weights = self.net.constant(self.values(shape), (scales, zero), axis)
        spread = max(rms(x.real), x.quant[0]) * math.sqrt(depth)
        steps = int(spread / x.quant[0] * 70)
        bias = self.rng.integers(-steps, steps + 1, channels).astype(np.int32)
        bias = self.net.constant(bias, (scales * np.float32(x.quant[0]), 0))
        if code == "FULLY_CONNECTED" and self.chance(0.3):
            bias = None
        inputs = [output_shape, weights, x, bias] if output_shape else [x, weights, bias]
        return self.net.add(code, inputs, settings, quant=self.quant(spread), like=x)

    def window(self, x, dilated):
        """The kernel's size, and the options that place it."""
        kernel = [self.pick(1, 1, 2, 3, 3, 3, 5, 7) for _ in range(2)]
        dilation = [self.pick(1, 1, 1, 2, 3) if dilated else 1 for _ in range(2)]
        fits = all((k - 1) * d < extent for k, d, extent in zip(kernel, dilation, x.shape[1:3], strict=True))
        settings = {
            "padding": self.pick(SAME, VALID) if fits else SAME,
            "strideH": self.pick(1, 1, 1, 2, 3),
            "strideW": self.pick(1, 1, 1, 2, 3),
            "fusedActivationFunction": self.fused(),
        }
        return kernel, settings | ({"dilationHFactor": dilation[0], "dilationWFactor": dilation[1]} if dilated else {})

    def conv(self, x):
        kernel, settings = self.window(x, dilated=True)
        groups = self.pick(1, 1, self.pick(*(g for g in range(1, 9) if x.shape[3] % g == 0)))
        outputs = max(self.channels() // groups, 1) * groups
        return self.product("CONV_2D", x, (outputs, *kernel, x.shape[3] // groups), 0, options("Conv2D", **settings))

    def depthwise(self, x):
        kernel, settings = self.window(x, dilated=True)
        multiplier = self.pick(1, 1, 2, 3, 8) if x.shape[3] < 24 else 1
        settings = options("DepthwiseConv2D", depthMultiplier=multiplier, **settings)
        return self.product("DEPTHWISE_CONV_2D", x, (1, *kernel, x.shape[3] * multiplier), 3, settings)

    def transposed_conv(self, x):
        kernel, settings = self.window(x, dilated=False)
        settings["padding"] = self.pick(SAME, VALID)
        sizes = [
            (extent - 1) * stride + (1 if settings["padding"] == SAME else taps) + self.between(0, stride - 1)
            for extent, taps, stride in zip(
                x.shape[1:3], kernel, (settings["strideH"], settings["strideW"]), strict=True
            )
        ]
        outputs = self.between(1, 9)
        weights, result = (outputs, *kernel, x.shape[3]), [x.shape[0], *sizes, outputs]
        return self.product("TRANSPOSE_CONV", x, weights, 0, options("TransposeConv", **settings), result)

    def residual(self, x):
        settings = options("Conv2D", padding=SAME, strideH=1, strideW=1, fusedActivationFunction=self.fused())
        size = self.pick(1, 3)
        y = self.product("CONV_2D", x, (x.shape[3], size, size, x.shape[3]), 0, settings)
        return self.binary("ADD", *self.pick((x, y), (y, x)))

    def dense(self, x):
        keep = self.chance(0.5) or x.value.size > 4000
        depth = x.shape[-1] if keep else x.value.size // x.shape[0]
        settings = options("FullyConnected", fusedActivationFunction=self.fused(), keepNumDims=keep)
        return self.product("FULLY_CONNECTED", x, (self.channels(), depth), 0, settings)

    def matmul(self, x):
        if not self.signed:
            return None
        flip_a, flip_b = self.chance(0.25), self.chance(0.5)
        depth = x.shape[-2 if flip_a else -1]
        batch = [self.pick(1, extent, extent) for extent in x.shape[self.between(0, 2) : -2]]
        if flip_a and batch:
            batch[-1] = x.shape[-3]  # the oracle scrambles a transposed operand if it has to broadcast this axis
        if flip_a != flip_b and self.chance(0.3):
            b = x
        else:
            b = self.operand((*batch, *(self.channels(), depth)[:: 1 if flip_b else -1]))
        quant = self.quant(rms(x.real) * rms(b.real) * math.sqrt(depth) * 2)
        return self.net.add("BATCH_MATMUL", [x, b], options("BatchMatMul", adjX=flip_a, adjY=flip_b), quant=quant)

    def binary(self, code, a, b):
        spread = rms({"ADD": np.add, "SUB": np.subtract, "MUL": np.multiply}[code](a.real, b.real))
        least = a.quant[0] * b.quant[0] if code == "MUL" else max(a.quant[0], b.quant[0])
        settings = options(code.title(), fusedActivationFunction=self.fused())
        return self.net.add(code, [a, b], settings, quant=self.quant(max(spread, least)))

    def elementwise(self, x):
        other = self.pick(*(t for t in self.history if t.shape == x.shape))
        if self.chance(0.4):
            shape = [self.pick(1, extent, extent) for extent in x.shape[self.between(0, 3) :]]
            other = self.operand(self.pick(shape, shape, []), rms(x.real))
        return self.binary(self.pick("ADD", "ADD", "ADD", "SUB", "MUL", "MUL"), *self.pick((x, other), (other, x)))

    def pool(self, x):
        kernel, settings = self.window(x, dilated=False)
        if self.chance(0.15):
            kernel, settings["padding"] = x.shape[1:3], VALID
        settings = options("Pool2D", filterHeight=kernel[0], filterWidth=kernel[1], **settings)
        return self.net.add(self.pick("MAX_POOL_2D", "AVERAGE_POOL_2D"), [x], settings)

    def reduce(self, x):
        axes = self.pick([1, 2], [1, 2], [1, 2], [2, 1], [1], [2], [-1], [1, 3])
        settings = options("Reducer", keepDims=self.chance(0.5))
        if self.chance(0.2):
            return self.net.add("REDUCE_MAX", [x, axes], settings)
        # The oracle's SUM is right only for uint8.
        code, function = ("SUM", np.sum) if not self.signed and self.chance(0.5) else ("MEAN", np.mean)
        quant = self.pick(x.quant, self.quant(max(rms(function(x.real, tuple(axes))), x.quant[0])))
        return self.net.add(code, [x, axes], settings, quant=quant)

    def pad(self, x):
        cells = [[self.between(0, most), self.between(0, most)] for most in (0, 3, 3, self.pick(0, 0, 5))]
        if self.chance(0.3):
            return self.net.add("PADV2", [x, cells, self.net.constant(self.values(()), x.quant)])
        return self.net.add("PAD", [x, cells])

    def concat(self, x):
        axis = self.pick(3, 3, -1, 1, 2, 0)
        fitting = [t for t in self.history if np.array_equal(np.delete(t.shape, axis), np.delete(x.shape, axis))]
        parts = [x] + [self.pick(*fitting) for _ in range(self.between(1, 2))]
        if self.signed:
            parts = [t if t.quant == x.quant else self.net.add("QUANTIZE", [t], quant=x.quant) for t in parts]
        return self.net.add("CONCATENATION", parts[:: self.pick(1, -1)], options("Concatenation", axis=axis), like=x)

    def activation(self, x):
        codes = ["RELU", "RELU6", "RELU_N1_TO_1", "LEAKY_RELU", "LOGISTIC", "TANH", "HARD_SWISH", "QUANTIZE"]
        code = self.pick(*codes, *(["GELU", "EXP", "ABS", "RELU_0_TO_1"] if self.signed else []))
        quant = {"LOGISTIC": (1 / 256, self.lowest), "TANH": (1 / 128, self.lowest + 128)}.get(code)
        if code == "EXP":
            quant = self.quant(4)
        settings = {
            "LEAKY_RELU": options("LeakyRelu", alpha=self.pick(0.01, 0.2, 1.5)),
            "GELU": options("Gelu", approximate=self.chance(0.5)),
        }.get(code)
        return self.net.add(code, [x], settings, quant=quant or self.quant(max(rms(x.real), x.quant[0] * 4)))

    def gated(self, x):
        gate = self.activation(self.activation(x) if self.chance(0.3) else x)
        other = self.activation(x) if self.chance(0.3) else x
        return self.binary(self.pick("MUL", "MUL", "ADD", "SUB"), *self.pick((gate, other), (other, gate)))

    def prelu(self, x):
        slope = self.net.constant(self.values((1, 1, self.pick(1, x.shape[3]))), self.quant(0.3))
        return self.net.add("PRELU", [x, slope], quant=self.quant(max(rms(x.real), x.quant[0])))

    def softmax(self, x):
        # The oracle shifts too far once a row's sum of exponentials reaches 512.
        if x.shape[-1] >= 512 or x.quant[0] < 1e-6:
            return None
        return self.net.add(
            "SOFTMAX", [x], options("Softmax", beta=self.pick(1.0, 1.0, 0.7)), quant=(1 / 256, self.lowest)
        )

    def in_float(self, x):
        y = self.net.add("DEQUANTIZE", [x], dtype=np.float32)
        code = self.pick("ADD", "SUB", "MUL", "DIV", "MAXIMUM", "NEG", "ABS", "SQUARE", "RELU6", "FLOOR")
        if code in ("ADD", "SUB", "MUL", "DIV", "MAXIMUM"):
            other = self.net.constant(self.rng.uniform(0.5, 2, x.shape[-1]).astype(np.float32))
            settings = None if code == "MAXIMUM" else options(code.title(), fusedActivationFunction=self.fused())
            y = self.net.add(code, [y, other], settings)
        else:
            y = self.net.add(code, [y])
        return self.net.add("QUANTIZE", [y], quant=self.quant(max(rms(y.real), 0.01)), dtype=self.dtype)

    def reshape(self, x, shape):
        if self.net.old:
            return self.net.add("RESHAPE", [x], options("Reshape", newShape=shape))
        if shape[0] != x.shape[0] or self.chance(0.5):
            return self.net.add("RESHAPE", [x, shape])
        # As Keras writes it when the batch is left open.
        extents = self.net.add("SHAPE", [x], options("Shape", outType=2), dtype=np.int32)
        batch = self.net.add("STRIDED_SLICE", [extents, [0], [1], [1]], options("StridedSlice", shrinkAxisMask=1))
        packed = self.net.add("PACK", [batch, *shape[1:]], options("Pack", valuesCount=len(shape)))
        return self.net.add("RESHAPE", [x, packed])

    def rearrange(self, x):
        n, h, w, c = x.shape
        axis = self.between(0, 3)
        match self.between(0, 6):
            case 0:
                return self.net.add("TRANSPOSE", [x, self.pick([0, 2, 1, 3], [0, 3, 1, 2], [0, 2, 3, 1], [3, 1, 0, 2])])
            case 1:
                return self.reshape(x, self.pick([n, w, h, c], [n, 1, -1, c], [1, n * h, w, c]))
            case 2:
                first = [self.between(0, extent // 3) for extent in x.shape]
                return self.net.add("SLICE", [x, first, [-1, max(h // 2, 1), -1, max(c // 2, 1)]])
            case 3:
                steps = [1, self.pick(1, 2, -1), self.pick(1, 2, -2), 1]
                masks = options("StridedSlice", beginMask=6, endMask=7, shrinkAxisMask=self.pick(0, 0, 1))
                return self.net.add("STRIDED_SLICE", [x, [0, 0, 0, -(c // 2)], [1, 0, 0, 999], steps], masks)
            case 4 if x.shape[axis] % 2 == 0:
                return self.pick(*self.net.add_many("SPLIT", [axis, x], 2, options("Split", numSplits=2), like=x))
            case 5:
                indices = [self.between(0, x.shape[axis] - 1) for _ in range(3)]
                return self.net.add("GATHER", [x, indices], options("Gather", axis=axis))
        widened = self.net.add("EXPAND_DIMS", [x, axis])
        return self.net.add("SQUEEZE", [widened], options("Squeeze", squeezeDims=[axis]))

    def network(self):
        steps = [self.conv] * 5 + [self.depthwise, self.elementwise, self.pool, self.activation] * 3
        steps += [self.residual, self.dense, self.matmul, self.pad, self.concat, self.rearrange] * 2
        steps += [self.reduce, self.reduce, self.prelu, self.gated, self.in_float, self.transposed_conv]
        x = self.start()
        for _ in range(self.between(3, 9)):
            if x.value.ndim < 4:
                x = self.reshape(x, [x.shape[0], *[1] * (4 - x.value.ndim), *x.shape[1:]])
            self.history.append(x)
            if self.chance(0.1) or x.value.size > MOST_ELEMENTS or len(np.unique(x.value)) < 8:
                x = self.pick(*self.history[:-1] or [x])
            x = self.pick(*steps)(x) or self.dense(x)
        self.finish(x)
        return self.net


def random_network(seed):
    return Generator(seed).network()


if __name__ == "__main__":
    # Seeds for the fuzzer: the smaller of the first networks.
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(1, 300):
        if len(model := random_network(seed).model()) < 12_000:
            (folder / f"{seed}.tflite").write_bytes(model)
