"""Seeded random ONNX networks. Some are written quantised, and some in float for ONNX Runtime's quantiser."""

import logging
import math
import random
from dataclasses import dataclass, replace

import numpy as np
import onnx
from onnx_oracle import Graph
from onnxruntime import quantization

FORMS = ("qdq", "qoperator", "quantizer-qdq", "quantizer-qoperator", "qdq", "qoperator", "quantizer-dynamic")
QLINEAR_UNARY = ("Sigmoid", "LeakyRelu", "AveragePool", "GlobalAveragePool", "Softmax")


@dataclass(frozen=True)
class Value:
    """In a float network `quant` is empty. Otherwise `name` holds bytes, and `quant` is their scale and zero point."""

    name: str
    shape: tuple
    quant: tuple = ()


def ints(*values):
    return np.array(values, np.int64)


class Network(Graph):
    """Keeps real values near unit size in every layer, so that random scales neither saturate nor flatten them."""

    def __init__(self, seed):
        super().__init__()
        self.random, self.arrays = random.Random(seed), np.random.default_rng(seed)
        self.form = FORMS[seed % len(FORMS)]
        self.is_float = self.form.startswith("quantizer")
        self.signed = self.form != "quantizer-dynamic" and self.chance(0.5)
        self.dtype = np.int8 if self.signed else np.uint8
        self.weight_dtype = np.int8 if self.signed or self.chance(0.6) else np.uint8
        self.opset = self.random.choice([14, 17, 19, 21])
        if self.dtype != self.weight_dtype:
            # session.x64quantprecision misses the QLinearMatMul of opset 21, which then saturates without VNNI.
            self.opset = min(self.opset, 19)

    def chance(self, probability):
        return self.random.random() < probability

    def normal(self, *shape, size=1.0):
        return (self.arrays.standard_normal(shape) * size).astype(np.float32)

    def new_quant(self, positive=False):
        if self.is_float:
            return ()
        zero = np.iinfo(self.dtype).min + (0 if positive else self.random.randint(70, 180))
        scale = 2.0**-5 if self.chance(0.15) else self.random.uniform(0.012, 0.04)  # a power of two makes ties
        return np.float32(scale), self.dtype(zero)

    def real(self, x):
        return self.node("DequantizeLinear", x.name, *x.quant) if x.quant else x.name

    def quantized(self, name, shape, quant):
        return Value(self.node("QuantizeLinear", name, *quant) if quant else name, tuple(shape), quant)

    def constant(self, *shape):
        values, quant = self.normal(*shape, size=0.7), self.new_quant()
        return Value(self.name_of(self.to_bytes(values, *quant) if quant else values), shape, quant)

    @staticmethod
    def to_bytes(values, scale, zero):
        limits = np.iinfo(zero.dtype)
        return np.clip(np.rint(values / scale) + zero, limits.min, limits.max).astype(zero.dtype)

    def apply(self, op, operands, shape, *extra, quant=None, **attributes):
        """One operator that computes, in whichever form the network has."""
        quant = quant or self.new_quant()
        spread = [part for x in operands for part in (x.name, *x.quant)]
        if self.form == "qoperator" and op in (*QLINEAR_UNARY, "Add", "Mul"):
            if op == "Softmax":
                attributes["opset"] = 13
            return Value(self.node("QLinear" + op, *spread, *quant, **attributes), tuple(shape), quant)
        if self.form == "qoperator" and op == "Concat":
            return Value(self.node("QLinearConcat", *quant, *spread, **attributes), tuple(shape), quant)
        return self.quantized(self.node(op, *map(self.real, operands), *extra, **attributes), shape, quant)

    def move(self, op, x, shape, *extra, **attributes):
        """One operator that only picks elements, and so keeps the quantisation."""
        if self.form == "qoperator":
            return replace(x, name=self.node(op, x.name, *extra, **attributes), shape=tuple(shape))
        return self.apply(op, [x], shape, *extra, quant=x.quant, **attributes)

    def weights(self, shape, axis):
        """Bytes, scale and zero point, for the whole tensor or for each output channel."""
        depth = math.prod(shape) // shape[axis]
        count = (shape[axis],) if self.chance(0.5) else ()
        scale = (self.arrays.uniform(0.02, 0.04, count) / math.sqrt(depth)).astype(np.float32)
        middle = 0 if self.weight_dtype == np.int8 else 128
        zero = np.full(count, middle + (self.random.randint(-20, 20) if self.chance(0.4) else 0), self.weight_dtype)
        along = [-1 if i == axis else 1 for i in range(len(shape))]
        values = self.normal(*shape, size=depth**-0.5)
        return self.to_bytes(values, scale.reshape(along), zero.reshape(along)), scale, zero

    def product(self, op, x, weight_shape, axis, shape, **attributes):
        bias = self.normal(weight_shape[axis], size=0.3) if op != "MatMul" and self.chance(0.8) else None
        relu = self.chance(0.4)
        quant = self.new_quant(positive=relu)
        if self.is_float:
            size = (math.prod(weight_shape) / weight_shape[axis]) ** -0.5
            operands = [self.normal(*weight_shape, size=size), bias]
        else:
            weights, scale, zero = self.weights(weight_shape, axis)
            bias_scale = x.quant[0] * scale
            sums = None if bias is None else np.rint(bias / bias_scale).astype(np.int32)
            if self.form == "qoperator":
                tail = [sums, *quant] if op == "Gemm" else [*quant, *([] if sums is None else [sums])]
                fused = "QGemm" if op == "Gemm" else "QLinear" + op
                name = self.node(fused, x.name, *x.quant, weights, scale, zero, *tail, **attributes)
                return Value(name, tuple(shape), quant)
            if bias is not None and self.chance(0.7):
                bias = self.node("DequantizeLinear", sums, bias_scale, axis=0)
            operands = [self.node("DequantizeLinear", weights, scale, zero, axis=axis), bias]
        name = self.node(op, self.real(x), *(value for value in operands if value is not None), **attributes)
        return self.quantized(self.node("Relu", name) if relu else name, shape, quant)

    def window(self, x, dilated, pool):
        """Attributes of a window that fits x, and the spatial extents of the result."""
        sizes = x.shape[2:]
        kernel = [self.random.randint(1, min(size, self.random.choice([3, 3, 7]))) for size in sizes]
        strides = [self.random.choice([1, 1, 2, 3]) for _ in sizes]
        attributes = {"kernel_shape": kernel, "strides": strides}
        if self.chance(0.25):
            attributes["strides"] = strides = [min(pair) for pair in zip(strides, kernel, strict=True)]
            attributes["auto_pad"] = self.random.choice(["SAME_UPPER", "SAME_LOWER"])
            return attributes, [-(-size // stride) for size, stride in zip(sizes, strides, strict=True)]
        ceil = pool and self.chance(0.3)
        dilations, before, after, extents = [], [], [], []
        for size, taps, stride in zip(sizes, kernel, strides, strict=True):
            dilations.append(2 if dilated and 2 * taps <= size and self.chance(0.3) else 1)
            before.append(self.random.randrange(taps))
            after.append(self.random.randrange(taps))
            slack = size + before[-1] + after[-1] - (taps - 1) * dilations[-1] - 1
            # ONNX's shape inference and the runtime disagree on a last window that starts in the padding.
            ceil = ceil and -(-slack // stride) * stride < size + before[-1]
            extents.append((slack, stride))
        attributes |= {"pads": before + after} | ({"dilations": dilations} if dilated else {})
        attributes |= {"ceil_mode": 1} if ceil else {}
        return attributes, [(-(-slack // stride) if ceil else slack // stride) + 1 for slack, stride in extents]

    def conv(self, x):
        batch, channels = x.shape[:2]
        groups = self.random.choice([1, 1, channels, *(g for g in (2, 3) if channels % g == 0)])
        outputs = groups * self.random.randint(1, 36 if groups == 1 else max(2, 24 // groups))
        attributes, sizes = self.window(x, dilated=True, pool=False)
        weights = (outputs, channels // groups, *attributes["kernel_shape"])
        return self.product("Conv", x, weights, 0, (batch, outputs, *sizes), group=groups, **attributes)

    def pointwise(self, x, channels):
        weights = (channels, x.shape[1], *[1] * len(x.shape[2:]))
        return self.product("Conv", x, weights, 0, (x.shape[0], channels, *x.shape[2:]))

    def residual(self, x):
        pair = [x, x if self.chance(0.15) else self.pointwise(x, x.shape[1])]
        self.random.shuffle(pair)
        return self.apply("Add", pair, x.shape)

    def with_constant(self, x):
        shape = self.random.choice([(), (x.shape[1], *[1] * len(x.shape[2:])), x.shape])
        return self.apply(self.random.choice(["Add", "Add", "Mul"]), [x, self.constant(*shape)], x.shape)

    def max_pool(self, x):
        attributes, sizes = self.window(x, dilated=True, pool=True)
        return self.move("MaxPool", x, (*x.shape[:2], *sizes), **attributes)

    def average_pool(self, x):
        attributes, sizes = self.window(x, dilated=False, pool=True)
        quant = x.quant if self.chance(0.3) else None
        # The runtime's integer kernel counts what ceil_mode adds as padding, against the standard.
        padding = self.random.randint(0, 1) * ("ceil_mode" not in attributes)
        return self.apply(
            "AveragePool", [x], (*x.shape[:2], *sizes), quant=quant, count_include_pad=padding, **attributes
        )

    def global_pool(self, x):
        return self.apply("GlobalAveragePool", [x], (*x.shape[:2], *[1] * len(x.shape[2:])))

    def excite(self, x):
        gate = self.pointwise(self.global_pool(x), x.shape[1])
        return self.apply("Mul", [x, self.apply("Sigmoid", [gate], gate.shape)], x.shape)

    def activation(self, x):
        op = self.random.choice(["Relu", "Clip", "LeakyRelu", "Sigmoid", "Tanh", "HardSwish", "HardSigmoid", "SiLU"])
        if op == "SiLU":
            return self.apply("Mul", [x, self.apply("Sigmoid", [x], x.shape)], x.shape)
        bounds = [np.float32(-0.5), np.float32(1.5)] if op == "Clip" else []
        return self.apply(op, [x], x.shape, *bounds, **({"alpha": 0.15} if op == "LeakyRelu" else {}))

    def pad(self, x):
        before, after = ([0, 0, *(self.random.randint(0, 2) for _ in x.shape[2:])] for _ in range(2))
        filler = [x.quant[1]] if self.form == "qoperator" else []
        padded = self.move("Pad", x, map(sum, zip(x.shape, before, after, strict=True)), ints(*before, *after), *filler)
        # The runtime folds a Pad into a max pool after it, which changes the answer, so a convolution follows.
        return self.conv(padded)

    def concat(self, x):
        axis = self.random.choice([1, 1, len(x.shape) - 1])
        other = self.pointwise(x, self.random.randint(1, 20) if axis == 1 else x.shape[1])
        shape = [size + other.shape[i] * (i == axis) for i, size in enumerate(x.shape)]
        return self.apply("Concat", [x, other], shape, quant=x.quant if self.chance(0.3) else None, axis=axis)

    def dense(self, x):
        outputs, depth = self.random.randint(1, 40), x.shape[-1]
        shape = (*x.shape[:-1], outputs)
        if len(x.shape) > 2 or self.chance(0.3):
            return self.product("MatMul", x, (depth, outputs), 1, shape)
        if self.chance(0.5):
            return self.product("Gemm", x, (outputs, depth), 0, shape, transB=1)
        return self.product("Gemm", x, (depth, outputs), 1, shape)

    def attend(self, x):
        """A batched product of two computed tensors."""
        other = self.dense(x)
        other = self.move("Transpose", other, (x.shape[0], other.shape[2], x.shape[1]), perm=[0, 2, 1])
        shape = (x.shape[0], other.shape[1], x.shape[2])
        quant = tuple(part * 4 if i == 0 else part for i, part in enumerate(self.new_quant()))
        if self.form == "qoperator":
            return Value(self.node("QLinearMatMul", other.name, *other.quant, x.name, *x.quant, *quant), shape, quant)
        return self.apply("MatMul", [other, x], shape, quant=quant)

    def flatten(self, x):
        shape = (x.shape[0], math.prod(x.shape[1:]))
        if self.chance(0.5):
            return self.move("Flatten", x, shape)
        return self.move("Reshape", x, shape, ints(0, -1))

    def first_value(self):
        sizes = [self.random.randint(3, 18) for _ in range(self.random.choice([1, 2, 2, 2]))]
        shape = (self.random.choice([1, 1, 2, 3]), self.random.choice([1, 3, 8, 17, 24]), *sizes)
        quant = self.new_quant()
        if quant and self.chance(0.4):
            return Value(self.input(self.to_bytes(self.normal(*shape), *quant)), shape, quant)
        return self.quantized(self.input(self.normal(*shape)), shape, quant)

    def layers(self):
        choices = [self.conv, self.conv, self.residual, self.max_pool, self.activation, self.concat, self.pad]
        # The dynamic quantiser leaves these in float, where the order of a sum is the runtime's own affair.
        if self.form != "quantizer-dynamic":
            choices += [self.average_pool, self.excite, self.with_constant]
        return self.random.choices(choices, k=self.random.randint(1, 5))

    def head(self, x):
        static = self.form != "quantizer-dynamic"
        if len(x.shape) == 3 and static and self.chance(0.5):
            return self.attend(x)
        if self.chance(0.4):
            return x
        x = self.dense(self.flatten(self.global_pool(x) if static and self.chance(0.4) else x))
        if static and self.chance(0.4):
            quant = () if self.is_float else (np.float32(1 / 256), self.dtype(np.iinfo(self.dtype).min))
            return self.apply("Softmax", [x], x.shape, quant=quant, axis=-1)
        return x

    def build(self):
        values = [self.conv(self.first_value())]
        for layer in self.layers():
            values.append(layer(values[-1]))
        results = [self.head(values[-1]), *([values[0]] if self.chance(0.25) else [])]
        model = self.model(*(x.name if x.quant and self.chance(0.4) else self.real(x) for x in results))
        for output, x in zip(model.graph.output, results, strict=True):
            if self.is_float:
                output.CopyFrom(onnx.helper.make_tensor_value_info(output.name, onnx.TensorProto.FLOAT, x.shape))
        return model

    def save(self, path):
        onnx.save(self.build(), path)
        if not self.is_float:
            return
        logging.disable(logging.WARNING)  # the quantiser advises on every model
        kinds = {np.int8: quantization.QuantType.QInt8, np.uint8: quantization.QuantType.QUInt8}
        source = path.rename(path.with_suffix(".float.onnx"))
        if self.form == "quantizer-dynamic":
            quantization.quantize_dynamic(source, path, weight_type=kinds[np.uint8])
            return
        is_qdq = self.form == "quantizer-qdq"
        quantization.quantize_static(
            source,
            path,
            Samples([self.feeds]),
            quant_format=quantization.QuantFormat.QDQ if is_qdq else quantization.QuantFormat.QOperator,
            activation_type=kinds[self.dtype],
            weight_type=kinds[self.weight_dtype],
            per_channel=self.weight_dtype == np.int8 and self.chance(0.5),
            extra_options={"ActivationSymmetric": is_qdq and self.signed and self.chance(0.3)},
        )


class Samples(quantization.CalibrationDataReader):
    def __init__(self, feeds):
        self.feeds = iter(feeds)

    def get_next(self):
        return next(self.feeds, None)
