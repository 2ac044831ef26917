"""TFLite's int16 activations and int4 weights."""

import numpy as np
import pytest
from test_tflite import compare_network, refusal
from tflite_network import Operator, Tensor, options, write
from tflite_random import SAME, VALID, Generator

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")

EVERY_VALUE = np.arange(-32768, 32768).astype(np.int16)
UNIT = (2.0**-15, 0)
INT32, INT64 = 2, 4


def start(shape, dtype=np.int16, quant=(3.1e-4, 0)):
    make = Generator(1, dtype)
    return make, make.net, make.net.input(make.values(shape), quant)


def add_products(make, x, bits, bias_dtype, bias_code):
    net = make.net

    def add(code, x, shape, axis, settings, per_channel=True, first=()):
        scales = make.rng.uniform(0.5, 1.5, shape[axis] if per_channel else 1).astype(np.float32) / 2**bits
        weights = net.constant(make.values(shape, np.int8) >> 8 - bits, (scales, 0), axis)
        weights.kind = f"INT{bits}"
        bias = make.values(shape[axis], x.dtype).astype(bias_dtype) * 2**bits
        inputs = [*first, weights, x] if first else [x, weights]
        bias = net.constant(bias, (scales * np.float32(x.quant[0]), 0))
        net.add(code, [*inputs, bias], settings, quant=(x.quant[0] * 4.3, 0), like=x)

    chosen = {"quantizedBiasType": bias_code}
    window = {"padding": SAME, "strideH": 2, "strideW": 1}
    add("CONV_2D", x, (7, 3, 3, 5), 0, options("Conv2D", **window, **chosen, fusedActivationFunction=1))
    add("FULLY_CONNECTED", x, (9, 30), 0, options("FullyConnected", **chosen), per_channel=False)
    add("FULLY_CONNECTED", x, (9, 5), 0, options("FullyConnected", **chosen, keepNumDims=True))
    if bias_code != INT32:
        add("DEPTHWISE_CONV_2D", x, (1, 3, 3, 10), 3, options("DepthwiseConv2D", **window, depthMultiplier=2))
    if bits == 8:
        add("TRANSPOSE_CONV", x, (3, 3, 3, 5), 0, options("TransposeConv", **window, **chosen), first=[[2, 14, 6, 3]])


@pytest.mark.parametrize(("bias_dtype", "bias_code", "backend"), [(np.int64, INT64, "rtl"), (np.int32, INT32, "func")])
def test_products(weft, bias_dtype, bias_code, backend):
    make, net, x = start((2, 7, 6, 5))
    add_products(make, x, 8, bias_dtype, bias_code)
    other = net.input(make.values((7, 4, 5)), (1e-4, 0))
    net.add("BATCH_MATMUL", [x, other], options("BatchMatMul", adjY=True), quant=(2e-3, 0))
    compare_network(weft, net, backend)
    weft("verify", "model.tflite")


def test_sums_of_every_size_stay_on_the_device(weft):
    """The channels' scales span the shifts, and their biases take the results from one end of int16 to the other."""
    make, net, x = start((40, 2100))
    x.value[:2] = [[32767], [-32768]]
    ratios = np.geomspace(0.49, 2.0**-29, 96)
    weights = make.values((96, 2100), np.int8)
    weights[::5], weights[1:30:2, 1:] = 127, 0
    scales = np.float32(ratios * 3)
    bias = net.constant(np.int64(make.rng.uniform(-30_000, 30_000, 96) / ratios), (scales * np.float32(x.quant[0]), 0))
    weights[:30:5] = 0  # the oracle's result would pass int32
    y = net.add(
        "FULLY_CONNECTED",
        [x, net.constant(weights, (scales, 0)), bias],
        options("FullyConnected"),
        quant=(x.quant[0] * 3, 0),
    )
    assert compare_network(weft, net)["host_elements"] == x.value.size + y.value.size


def test_a_network_stays_in_one_device_step(weft):
    make, net, x = start((1, 6, 6, 4))
    window = {"padding": SAME, "strideH": 1, "strideW": 1}
    y = net.add("PAD", [x, [[0, 0], [1, 0], [0, 2], [0, 0]]])
    kernel, bias = (
        net.constant(make.values((4, 3, 3, 4), np.int8), (1e-3, 0)),
        net.constant(np.zeros(4, np.int64), (1, 0)),
    )
    z = net.add(
        "LEAKY_RELU",
        [net.add("CONV_2D", [y, kernel, bias], options("Conv2D", **window))],
        options("LeakyRelu", alpha=0.1),
    )
    y = net.add("CONCATENATION", [y, net.add("ADD", [y, z])], options("Concatenation", axis=3))
    net.add("MAX_POOL_2D", [y], options("Pool2D", **window, filterHeight=3, filterWidth=2))
    assert compare_network(weft, net, "rtl")["host_elements"] == x.value.size + y.value.size
    assert "in 1 device step" in weft("verify", "model.tflite").stdout
    np.savez(weft.folder / "layers.npz", **{op.outputs[0].name: op.outputs[0].value for op in net.operators[:-1]})
    assert (
        "5 of 6 layers match"
        in weft("run", "model.tflite", "--backend", "func", "-i", "in0.npy", "--expect", "layers.npz").stdout
    )


def test_int4_weights(weft):
    make, net, x = start((2, 7, 6, 5), np.int8, (0.1, 5))
    add_products(make, x, 4, np.int32, 0)
    compare_network(weft, net)


def test_arithmetic_and_pools(weft):
    make, net, x = start((2, 7, 6, 5))
    other = net.input(make.values((6, 1)), (1.7e-4, 0))
    coarse, fine = (net.input(make.values(500), (2.0**power, 0)) for power in (-10, -13))
    for code in "ADD", "SUB":
        net.add(code, [x, other], options(code.title(), fusedActivationFunction=3), quant=(3.3e-4, 0))
        for shifts in True, False:
            net.add(code, [fine, coarse], options(code.title(), potScaleInt16=shifts), like=coarse)
    net.add("MUL", [x, other], options("Mul"), quant=(1e-3, 0))
    for quant in x.quant, (1.1e-4, 0):
        net.add("MEAN", [x, [1, 2]], options("Reducer"), quant=quant)
    net.add("RESIZE_BILINEAR", [x, [11, 16]], options("ResizeBilinear", halfPixelCenters=True))
    for code in "MAX_POOL_2D", "AVERAGE_POOL_2D":
        for padding in SAME, VALID:
            window = {"padding": padding, "strideH": 2, "strideW": 1, "filterHeight": 3, "filterWidth": 2}
            net.add(code, [x], options("Pool2D", **window, fusedActivationFunction=3 * padding))
    compare_network(weft, net)


@pytest.mark.parametrize("scale", [2.0**-12, 2.0**-11, 3.7e-4])
def test_activations_of_every_value(weft, scale):
    net = Generator(1).net
    x, positive = net.input(EVERY_VALUE, (scale, 0)), net.input(EVERY_VALUE[32768:], (scale, 0))
    for code in "LOGISTIC", "TANH":
        net.add(code, [x], quant=UNIT)
    for code in "RELU", "RELU6", "ABS", "EXP", "QUANTIZE":
        net.add(code, [x], quant=(scale * 0.77, 0))
    for code in "LOG", "RSQRT":
        net.add(code, [positive], quant=(scale * 0.77, 0))
    net.add("LEAKY_RELU", [x], options("LeakyRelu", alpha=0.3), quant=(scale * 0.77, 0))
    net.add("QUANTIZE", [x], quant=(scale * 200, 7), dtype=np.int8)
    net.add("QUANTIZE", [x], quant=(scale / 9.1, 0), dtype=np.int32)
    net.add("QUANTIZE", [net.add("DEQUANTIZE", [x], dtype=np.float32)], quant=(scale * 0.77, 0), dtype=np.int16)
    compare_network(weft, net)


def test_softmax(weft):
    make = Generator(1, np.int16)
    for shape, scale in ((3000, 3), 1e-4), ((40, 200), 4e-4), ((2, 3, 1), 1e-3), ((9, 1000), 1e-5):
        make.net.add(
            "SOFTMAX", [make.net.input(make.values(shape), (scale, 0))], options("Softmax", beta=0.9), quant=UNIT
        )
    narrow = make.net.input(make.values((50, 12), np.int8), (0.05, 3))
    shares = make.net.add("SOFTMAX", [narrow], options("Softmax", beta=1.0), quant=(2.0**-16, -32768), dtype=np.int16)
    make.net.add("QUANTIZE", [shares], quant=(2.0**-17, 0), dtype=np.int32)
    compare_network(weft, make.net)


@pytest.mark.parametrize(
    ("code", "quant", "message"),
    [("RELU", (1e-3, 1), "zero point of int16"), ("TANH", (1e-3, 0), "1/32768"), ("ELU", UNIT, "works on int16")],
)
def test_refusals(weft, code, quant, message):
    x, y = Tensor("x", EVERY_VALUE[:4], UNIT), Tensor("y", EVERY_VALUE[:4], quant)
    assert message in refusal(weft, write([x], [Operator(code, [x], [y], None)], [y]))
