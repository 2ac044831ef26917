"""TFLite models through `weft run`, against TensorFlow's reference kernels."""

import os
import re

import numpy as np
import pytest
import tensorflow as tf
from tflite_network import Network, Operator, Tensor, options, oracle, write
from tflite_random import SAME, VALID, Generator, random_network

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")

SEEDS = [int(os.environ["SEED"])] if os.environ.get("SEED") else range(1, int(os.environ.get("NETWORKS", "40")) + 1)
ON_DEVICE = {
    *("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "BATCH_MATMUL", "ADD", "MAX_POOL_2D", "AVERAGE_POOL_2D"),
    *("MEAN", "PAD", "PADV2", "CONCATENATION", "RELU", "RELU6", "RELU_N1_TO_1", "LEAKY_RELU", "LOGISTIC", "TANH"),
    *("HARD_SWISH", "MUL", "SUB", "SUM", "RSQRT", "TRANSPOSE_CONV"),
}


def compare(weft, model, inputs, *flags, kernels="BUILTIN_REF", ulps=0):
    """Runs the model on its named inputs, checks every output against the oracle, and returns the report."""
    (weft.folder / "model.tflite").write_bytes(model)
    expected = oracle(model, list(inputs.values()), kernels)
    arguments = []
    for i, (name, value) in enumerate(inputs.items()):
        np.save(weft.folder / f"in{i}.npy", value)
        arguments += ["--input", f"{name}=in{i}.npy"]
    for i, name in enumerate(expected):
        arguments += ["--output", f"{name}=out{i}.npy"]
    report = weft.report("run", "model.tflite", *arguments, *flags)
    for i, (name, value) in enumerate(expected.items()):
        result = np.load(weft.folder / f"out{i}.npy")
        if ulps:
            np.testing.assert_array_max_ulp(result, value, ulps)
        else:
            np.testing.assert_array_equal(result, value, name, strict=True)
    assert report["host_macs"] == 0
    return report


def compare_network(weft, net, backend="func", *flags, **choices):
    return compare(weft, net.model(), {t.name: t.value for t in net.inputs}, "--backend", backend, *flags, **choices)


def belongs_on_device(operator):
    by_table = operator.code == "PRELU" and any(t.constant and t.value.size == 1 for t in operator.inputs)
    return (operator.code in ON_DEVICE or by_table) and operator.outputs[0].quant


def needs_a_transpose(operator):
    apart = operator.code in ("MEAN", "SUM") and list(operator.inputs[1].value) == [1, 3]
    return apart or operator.code == "TRANSPOSE_CONV" or getattr(operator.options, "adjX", False)


def check(weft, net, backend="func"):
    report = compare_network(weft, net, backend)
    for operator, layer in zip(net.operators, report["layers"], strict=True):
        assert (layer["name"], layer["op"]) == (operator.outputs[0].name, operator.code)
        if belongs_on_device(operator):
            assert layer["where"] == "device", layer
            assert not layer["host_helps"] or needs_a_transpose(operator), layer


@pytest.mark.parametrize("seed", SEEDS)
def test_random_network(weft, seed):
    check(weft, random_network(seed), "rtl" if seed % 4 == 0 else "func")
    weft("verify", "model.tflite")


def start(shape, zero=-128, dtype=np.int8):
    make = Generator(1, dtype)
    return make, make.net.input(make.values(shape), (0.05, zero))


def conv(make, x, outputs, kernel, stride=(1, 1)):
    settings = options("Conv2D", padding=SAME, strideH=stride[0], strideW=stride[1])
    return make.product("CONV_2D", x, (outputs, *kernel, x.shape[3]), 0, settings)


@pytest.mark.parametrize(
    ("shape", "kernel", "stride"),
    [
        pytest.param((1, 6, 6, 4), (3, 3), (1, 1), id="padding is the zero point"),
        pytest.param((1, 3, 300, 16), (3, 3), (1, 1), id="a row longer than a burst"),
        pytest.param((1, 9, 9, 5), (1, 3), (2, 1), id="a stride for each axis"),
        pytest.param((1, 20, 20, 1), (7, 7), (2, 2), id="one channel"),
        pytest.param((1, 20, 20, 3), (7, 7), (2, 2), id="three channels"),
    ],
)
def test_convolution_pitfalls(weft, shape, kernel, stride):
    make, x = start(shape)
    conv(make, x, 18, kernel, stride)
    check(weft, make.net, "rtl")


def test_seventeen_channels(weft):
    make, x = start((1, 7, 7, 17))
    make.product("DEPTHWISE_CONV_2D", x, (1, 5, 5, 17), 3, options("DepthwiseConv2D", strideH=1, strideW=1))
    whole = options("Pool2D", padding=VALID, strideH=1, strideW=1, filterHeight=7, filterWidth=7)
    make.net.add("AVERAGE_POOL_2D", [x], whole)
    make.net.add("MEAN", [x, [1, 2]], options("Reducer"), quant=(0.03, -128))
    check(weft, make.net, "rtl")


def test_long_lived_tensors_in_a_deep_chain(weft):
    make, x = start((1, 6, 6, 8), zero=3)
    skip = x = make.binary("ADD", x, x)
    for depth in range(1, 21):
        x = conv(make, x, 8, (3, 3))
        if depth % 3 == 0:
            skip = x = make.binary("ADD", x, skip)
    assert len(np.unique(x.value)) > 20
    check(weft, make.net, "rtl")
    layers = {f"op{i:02}_{op.code}": op.outputs[0].value for i, op in enumerate(make.net.operators)}
    np.savez(weft.folder / "layers.npz", **layers)
    weft("run", "model.tflite", "--input", "in0.npy", "--expect", "layers.npz")


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_every_input_of_many_tables(weft, dtype):
    make = Generator(2, dtype)
    for spread in np.geomspace(0.02, 50, 6):
        x = make.net.input(np.arange(256).astype(dtype).reshape(1, 1, 16, 16), make.quant(spread))
        for _ in range(12):
            make.activation(x)
        make.softmax(x)
    check(weft, make.net)


@pytest.mark.parametrize("code", ["FULLY_CONNECTED", "CONV_2D"])
@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_the_precision_of_the_scale(weft, code, dtype):
    """Some kernels multiply the operands' scales in float32. The biases sit on ties, where that shows."""
    net, zero = Network(), 0 if dtype == np.int8 else 128
    scales = np.float32([0.0123, 0.00457, 701.3])
    ties = np.round((np.arange(-100, 100) + 0.5) * scales[2] / (np.float64(scales[0]) * scales[1]))
    bias = np.add.outer(ties, [-9, -2, 2, 9]).astype(np.int32).ravel()
    shape = (1, 1) if code == "FULLY_CONNECTED" else (1, 1, 1, 1)
    x = net.input(np.full(shape, zero, dtype), (scales[0], zero))
    weights = net.constant(np.ones((len(bias), *shape[1:]), dtype), (scales[1], zero))
    settings = options("FullyConnected") if code == "FULLY_CONNECTED" else options("Conv2D", strideH=1, strideW=1)
    net.add(code, [x, weights, net.constant(bias, (scales[0] * scales[1], 0))], settings, quant=(scales[2], zero))
    check(weft, net)


def test_host_operators(weft):
    make, x = start((2, 4, 6, 4))
    net = make.net
    rows = net.add_many("UNPACK", [x], 4, options("Unpack", num=4, axis=1))
    net.add("PACK", rows[::-1], options("Pack", valuesCount=4, axis=-1))
    net.add_many("SPLIT_V", [x, [1, -1, 2], 2], 3, options("SplitV", numSplits=3))
    net.add("ARG_MAX", [x, -1], options("ArgMax", outputType=4), dtype=np.int64)
    net.add("ARG_MIN", [x, 1], options("ArgMin", outputType=2), dtype=np.int32)
    net.add("REDUCE_MIN", [x, [0, 2]], options("Reducer"))
    net.add("MAXIMUM", [net.constant(make.values(()), x.quant), x])
    net.add("MINIMUM", [x, net.constant(make.values((4,)), x.quant)])
    masks = options("StridedSlice", newAxisMask=1, ellipsisMask=2)
    net.add("STRIDED_SLICE", [x, [0, 0, 3], [0, 0, 0], [1, 1, -2]], masks)
    net.add("STRIDED_SLICE", [x, [1, -3, 2, 0], [1, 2, 3, 4], [1] * 4], options("StridedSlice", offset=True))
    batches = net.add("SPACE_TO_BATCH_ND", [x, [2, 3], [[1, 1], [3, 0]]])
    net.add("BATCH_TO_SPACE_ND", [batches, [3, 2], [[2, 1], [0, 1]]])
    real = net.add("CAST", [x], dtype=np.float32)
    for code in ("MEAN", "SUM", "REDUCE_MAX"):
        net.add(code, [real, [1, -1]], options("Reducer", keepDims=True))
    net.add("BROADCAST_TO", [net.add("SQRT", [net.add("ABS", [real])]), [2, *x.shape]])
    check(weft, net)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.float32])
def test_resampling(weft, dtype):
    make, x = start((2, 5, 6, 4), zero=7, dtype=np.int8 if dtype == np.float32 else dtype)
    net = make.net
    x = net.add("DEQUANTIZE", [x], dtype=dtype) if dtype == np.float32 else x
    for size in [10, 12], [7, 23], [3, 1]:
        for mode in {}, {"alignCorners": True}, {"halfPixelCenters": True}:
            net.add("RESIZE_BILINEAR", [x, size], options("ResizeBilinear", **mode))
            net.add("RESIZE_NEAREST_NEIGHBOR", [x, size], options("ResizeNearestNeighbor", **mode))
    for mode in 0, 1:
        net.add("MIRROR_PAD", [x, [[0, 0], [2, 4], [0, 3], [1, 0]]], options("MirrorPad", mode=mode))
    wide = net.add("DEPTH_TO_SPACE", [x], options("DepthToSpace", blockSize=2))
    net.add("SPACE_TO_DEPTH", [net.add("TILE", [wide, [1, 3, 1, 2]])], options("SpaceToDepth", blockSize=3))
    net.add("REVERSE_V2", [x, [1, 2]])
    net.add("GATHER", [x, net.input(np.int32([[4, 0], [1, 4]]))], options("Gather", axis=1))
    check(weft, net)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_transposed_convolutions(weft, dtype):
    make = Generator(4, dtype)
    x = make.net.input(make.values((2, 4, 5, 3)), make.quant())
    for _ in range(24):
        make.transposed_conv(x)
    check(weft, make.net, "rtl")


def test_the_pieces_of_a_layer_norm(weft):
    make = Generator(5, np.int8)
    net, ramp = make.net, np.arange(-128, 128, dtype=np.int8)
    for spread in np.geomspace(0.02, 50, 6):
        a, b = (net.input(ramp.reshape(shape), make.quant(spread)) for shape in [(256, 1), (1, 256)])
        net.add("SQUARED_DIFFERENCE", [a, b], quant=make.quant(4 * spread**2))
        net.add("RSQRT", [net.input(ramp, (spread / 40, -128))], quant=(spread**-0.5 / 90, -128))
    check(weft, net)


@pytest.mark.parametrize(("dtype", "middle"), [(np.int8, 0), (np.uint8, 128)])
def test_rows_of_unit_length(weft, dtype, middle):
    net, rng = Network(), np.random.default_rng(8)
    for length, reach in (3, 2), (5, 9), (64, 100):
        x = net.input((middle + 7 + rng.integers(-reach, reach + 1, (300, length))).astype(dtype), (0.1, middle + 7))
        net.add("L2_NORMALIZATION", [x], options("L2Norm"), quant=(1 / 128, middle))
    x = net.input((middle + rng.integers(64, 128, (3, 20_000))).astype(dtype), (0.1, middle - 128))
    net.add("L2_NORMALIZATION", [x], options("L2Norm"), quant=(1 / 128, middle))
    check(weft, net)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_log_softmax(weft, dtype):
    make = Generator(7, dtype)
    net, quant = make.net, (1 / 16, make.lowest + 255)
    for scale in *np.geomspace(1e-4, 40, 14), 0.12, 0.122:
        for length in 1, 2, 10, 300, 4000:
            x = net.input(make.values((8000 // length, length)), (scale, make.lowest + 100))
            net.add("LOG_SOFTMAX", [x], quant=quant)
    check(weft, net)


def test_log_softmax_of_floats_and_of_long_rows(weft):
    """The oracle's fixed-point sum overflows at 4,096, so the definition judges a longer row."""
    net = Network()
    net.add("LOG_SOFTMAX", [net.input(weights(40, 33) * 30)])
    compare_network(weft, net, "rtl", ulps=1)
    x = Tensor("x", Generator(1).values((1, 50_000), np.int8), (0.002, 0))
    y = Tensor("y", x.value, (1 / 16, 127))
    (weft.folder / "model.tflite").write_bytes(write([x], [Operator("LOG_SOFTMAX", [x], [y], None)], [y]))
    np.save(weft.folder / "x.npy", x.value)
    weft("run", "model.tflite", "--input", "x.npy", "--output", "y.npy")
    y.value = np.load(weft.folder / "y.npy")
    assert np.abs(y.real - (x.real - np.log(np.exp(x.real).sum()))).max() < 0.501 / 16


def test_a_swish_and_a_split_stay_in_the_device_step(weft):
    make, x = start((1, 6, 6, 8))
    net = make.net
    y = make.residual(x)
    gate = net.add("LOGISTIC", [y], quant=(1 / 256, -128))
    swish = make.binary("MUL", y, gate)
    make.binary("ADD", *net.add_many("SPLIT", [3, swish], 2, options("Split", numSplits=2), like=swish))
    report = compare(weft, net.model(), {x.name: x.value}, "--backend", "rtl")
    sigmoid, _, split, _ = report["layers"][-4:]
    assert (sigmoid["cycles"], sigmoid["merged_into"], split["where"]) == (0, len(net.operators) - 3, "device")
    assert (
        "changed the schedule" in weft("run", "model.tflite", "--input", "in0.npy", "--dump-layers", "all.npz").stderr
    )
    np.testing.assert_array_equal(list(np.load(weft.folder / "all.npz").values())[-4], gate.value)


def test_integer_results(weft):
    make, x = start((2, 3, 8), zero=5)
    net = make.net
    settings = options("BatchMatMul", adjY=True)
    sums = net.add(
        "BATCH_MATMUL", [x, net.constant(make.values((4, 8)), (0.1, 3))], settings, dtype=np.int32, quant=(1, 0)
    )
    count = net.add("REDUCE_PROD", [net.add("SHAPE", [x], options("Shape", outType=2), dtype=np.int32), [0]])
    whole = net.add("CAST", [x], dtype=np.int32)
    net.add("ADD", [whole, whole], options("Add", fusedActivationFunction=1))
    net.add("DIV", [net.add("SUB", [whole, net.add("FILL", [[3, 8], count])]), -7])
    assert np.abs(sums.value).max() > 1000
    check(weft, net)


def test_ranges_and_one_hot_codes(weft):
    net = Network(kernels="BUILTIN_WITHOUT_DEFAULT_DELEGATES")
    x = net.input(np.int32([[4, 0, -1], [2, 9, 3]]))
    on, off = (net.constant(np.array(level, np.float32)) for level in (0.9, -0.1))
    for axis in -1, 0, 1:
        net.add("ONE_HOT", [x, 5, on, off], options("OneHot", axis=axis), like=on)
    net.add("ADD", [net.add("SIGN", [x]), net.add("RANGE", [net.add("RANK", [x]), -5, -3], like=x)])
    net.add("MUL", [net.input(np.float32([3])), net.add("RANGE", [on, net.constant(np.array(-7, np.float32)), off])])
    check(weft, net)


def test_float_functions(weft):
    """The maths library decides the last bit, so those that come from it are held only after a quantiser."""
    net, rng = Network(), np.random.default_rng(6)
    x = net.input(np.concatenate([rng.normal(0, 5, 500), np.arange(-20, 20) / 2]).astype(np.float32))
    positive = net.add("ADD", [net.add("ABS", [x]), net.constant(np.float32([0.1]))])
    for code in "RELU", "RELU_N1_TO_1", "RELU_0_TO_1":
        net.add(code, [x])
    net.add("RSQRT", [positive])
    net.add("SQUARED_DIFFERENCE", [x, positive])
    rounded = [net.add(code, [x]) for code in ("EXP", "SIN", "COS", "TANH", "LOGISTIC")]
    rounded += [net.add("LOG", [positive]), net.add("POW", [positive, net.constant(np.float32([0.3]))])]
    for y in *rounded, net.add("SOFTMAX", [x], options("Softmax", beta=0.1)):
        net.add("QUANTIZE", [y], quant=(float(np.median(np.abs(y.value))) / 40, 0), dtype=np.int8)
    check(weft, net)


@pytest.mark.parametrize("code", ["ELU", "CEIL", "ROUND"])
def test_operators_that_the_reference_kernels_lack(weft, code):
    ramp = np.arange(-128, 128, dtype=np.int8)
    x = Tensor("x", np.float32(ramp / 8), None) if code in ("CEIL", "ROUND") else Tensor("x", ramp, (0.037, 11))
    y = Tensor("y", x.value, x.quant and (0.013, -50))
    model = write([x], [Operator(code, [x], [y], None)], [y])
    compare(weft, model, {"x": x.value}, kernels="BUILTIN_WITHOUT_DEFAULT_DELEGATES")


def test_an_int8_sum_is_the_uint8_one_moved_down(weft):
    """The reference kernel reads int8 as uint8, so it is no oracle for that type."""
    make, x = start((200, 4), zero=139, dtype=np.uint8)
    y = make.net.add("SUM", [x, [1]], options("Reducer"), quant=(x.quant[0] * 2.3, 78))
    for tensor in x, y:
        tensor.value, tensor.quant = (tensor.value ^ 128).view(np.int8), (tensor.quant[0], tensor.quant[1] - 128)
    (weft.folder / "model.tflite").write_bytes(make.net.model())
    np.save(weft.folder / "x.npy", x.value)
    weft("run", "model.tflite", "--input", "x.npy", "--output", "y.npy")
    np.testing.assert_array_equal(np.load(weft.folder / "y.npy"), y.value, strict=True)


def test_every_operator_is_listed_and_tested(root):
    known = set(re.findall(r"\[TFLITE_(\w+)\] = \{tflite", (root / "compiler/import/tflite/operators.c").read_text()))
    assert "CONV_2D" in known
    known = known - {"CUSTOM"} | {"TFLite_Detection_PostProcess"}
    assert known <= set(re.findall(r"`(\w+)`", (root / "docs/reference/tflite-operators.md").read_text()))
    assert known <= set(re.findall(r'"(\w+)"', "".join(p.read_text() for p in root.glob("tests/e2e/*tflite*.py"))))


def convert(function, shape, edges=None):
    """What today's converter makes of a function. Without `edges` the model stays in float."""
    traced = tf.function(function, autograph=False)
    concrete = traced.get_concrete_function(tf.TensorSpec((None, *shape[1:]), name="x"))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete], traced)
    converter._experimental_use_buffer_offset = edges == tf.uint8  # weights after the flatbuffer, as in large models
    if edges:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([weights(*shape) * 4] for _ in range(4))
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = edges
    return converter.convert()


def weights(*shape):
    return np.random.default_rng(shape).normal(0, 0.25, shape).astype(np.float32)


def image_classifier(x):
    x = tf.nn.relu6(tf.nn.conv2d(x, weights(3, 3, 3, 8), 2, "SAME") + weights(8))
    y = tf.nn.depthwise_conv2d(x, weights(3, 3, 8, 1), [1] * 4, "SAME", dilations=[2, 2])
    y = y * tf.nn.relu6(y + 3) * (1 / 6)
    x = tf.concat([x + y * tf.sigmoid(tf.reduce_mean(y, [1, 2], keepdims=True)), tf.tanh(x)], -1)
    x = tf.nn.max_pool2d(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), 2, 2, "VALID")
    return tf.nn.softmax(tf.reshape(x, [tf.shape(x)[0], 256]) @ weights(256, 10) * 0.1)


def sequence_model(x):
    x = tf.nn.leaky_relu(tf.nn.conv1d(x, weights(3, 5, 12), 1, "SAME", dilations=2))
    scores = tf.nn.softmax(tf.matmul(x, x, transpose_b=True))
    return tf.reduce_mean(tf.tensordot(scores @ x, weights(12, 7), 1), 1)


def segmenter(x):
    low = tf.nn.silu(tf.nn.conv2d(x, weights(3, 3, 3, 8), 2, "SAME"))
    mean, variance = tf.nn.moments(low, [3], keepdims=True)
    low = (low - mean) * tf.math.rsqrt(variance + 0.1)
    up = tf.nn.conv2d_transpose(low, weights(3, 3, 4, 8), [tf.shape(x)[0], 12, 12, 4], 2) + weights(4)
    resized = [tf.image.resize(low, (12, 12), method) for method in ("nearest", "bilinear")]
    return tf.concat([tf.nn.relu(up), *resized], -1)


@pytest.mark.parametrize(
    ("function", "shape", "edges"),
    [
        (image_classifier, (1, 12, 12, 3), tf.float32),
        (image_classifier, (1, 12, 12, 3), tf.uint8),
        (sequence_model, (1, 20, 5), tf.int8),
        (segmenter, (1, 12, 12, 3), tf.int8),
    ],
)
def test_converter_output(weft, function, shape, edges):
    value = weights(*shape) * 4 if edges == tf.float32 else Generator(3).values(shape, edges.as_numpy_dtype)
    assert compare(weft, convert(function, shape, edges), {"x": value})["macs"] > 0


def keras_layer_norm(x):
    """The arithmetic of Keras's LayerNormalization."""
    mean, variance = tf.nn.moments(x, [-1], keepdims=True)
    factor = tf.math.rsqrt(variance + 1e-3) * (1 + weights(24))
    return x * factor + (weights(1, 24)[0] - mean * factor)


def rms_norm(x):
    return x * tf.math.rsqrt(tf.reduce_mean(tf.square(x), -1, keepdims=True) + 1e-6) * weights(24)


def spelled_softmax(x):
    powers = tf.exp(x - tf.reduce_max(x, -1, keepdims=True))
    return powers / tf.reduce_sum(powers, -1, keepdims=True)


def spelled_gelu(x):
    return 0.5 * x * (1 + tf.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


@pytest.mark.parametrize(
    ("function", "whole"),
    [(keras_layer_norm, "layer_norm"), (rms_norm, "rms_norm"), (spelled_softmax, "softmax"), (spelled_gelu, "gelu")],
)
def test_a_spelled_out_operator_becomes_one_node(weft, function, whole):
    x = weights(1, 50, 24) * 8
    model = convert(function, x.shape)
    (weft.folder / "model.tflite").write_bytes(model)
    assert re.findall(r"^node %\d+ = (?!reshape)(\w+)", weft("disasm", "model.tflite").stdout, re.MULTILINE) == [whole]
    np.save(weft.folder / "x.npy", x)
    weft("run", "model.tflite", "--backend", "func", "--input", "x.npy", "--output", "y.npy")
    (expected,) = oracle(model, [x]).values()
    exact = function(tf.constant(x, tf.float64)).numpy()
    assert np.abs(np.load(weft.folder / "y.npy") - exact).max() <= np.abs(expected - exact).max() * 1.5


def refusal(weft, model):
    (weft.folder / "model.tflite").write_bytes(model)
    message = weft.refuses("compile", "model.tflite", "-o", "model.weft")
    assert [path.name for path in weft.folder.iterdir()] == ["model.tflite"]
    return message


def test_a_float_model_is_told_how_to_quantise(weft):
    message = refusal(weft, convert(image_classifier, (1, 12, 12, 3)))
    assert "CONV_2D: works on float32" in message
    assert "representative_dataset" in message


def test_all_unsupported_operators_are_listed_at_once(weft):
    codes = ["UNIQUE", "RELU", "MyOwnOp", "UNIQUE", "WHERE"]
    tensors = [Tensor(f"t{i}", np.zeros((1, 4), np.int8), (0.5, 0)) for i in range(len(codes) + 1)]
    operators = [Operator(code, [tensors[i]], [tensors[i + 1]], None) for i, code in enumerate(codes)]
    message = refusal(weft, write(tensors[:1], operators, tensors[-1:]))
    assert "4 nodes are not supported" in message
    assert "UNIQUE: unsupported operator: 't1', 't4'" in message
    assert "CUSTOM MyOwnOp: unsupported operator: 't3'" in message
    assert "WHERE: unsupported operator: 't5'" in message
    assert "quantis" not in message


def test_a_huge_tensor_is_refused(weft):
    make, x = start((1, 4))
    padded = Tensor("padded", x.value, x.quant)
    operator = Operator("PAD", [x, make.net.constant([[0, 2**30], [0, 2**30]])], [padded], None)
    assert "past the limit of 2 GiB: 'padded'" in refusal(weft, write([x], [operator], [padded]))


def test_a_table_with_a_wide_output_is_refused(weft):
    make, x = start((1, 4))
    wide = Tensor("wide", x.value.astype(np.int32), x.quant)
    operator = Operator("MAXIMUM", [x, make.net.constant(make.values(()), x.quant)], [wide], None)
    assert "'wide' (MAXIMUM): output: expected int8, got int32" in refusal(weft, write([x], [operator], [wide]))
