"""Types of operators that TensorFlow 2.19 lacks, against tflite-micro or LiteRT."""

import numpy as np
import pytest
from test_tflite import compare_network
from test_tflite_int16 import EVERY_VALUE
from tflite_network import Network, Operator, Tensor, options, write
from tflite_random import Generator

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")

values = Generator(1).values


def check(weft, net):
    flags = ["--oracle", "litert"] * (net.kernels == "LITERT")
    compare_network(weft, net, "func", *flags, kernels=net.kernels)
    assert all(len(np.unique(t.value)) > 20 for t in net.outputs)


@pytest.mark.parametrize(("dtype", "kernels"), [(np.uint8, "BUILTIN_REF"), (np.int8, "MICRO"), (np.int16, "LITERT")])
def test_quantised_division(weft, dtype, kernels):
    """The scales keep the kernel's last shift under 32 bits, past which C++ leaves it undefined."""
    net, is_wide = Network(kernels=kernels), dtype == np.int16
    middle = 0 if is_wide else np.iinfo(dtype).min + 140
    ramp = values(256, dtype) | 256 if is_wide else np.arange(256).astype(dtype)
    divisors = np.setdiff1d(ramp, [middle])[:, None]
    a, b = net.input(np.tile(ramp, divisors.shape), (0.037, middle)), net.input(divisors, (0.011, middle))
    for scale, fused in (0.013, 0), (0.0021, 1):
        net.add("DIV", [a, b], options("Div", fusedActivationFunction=fused), quant=(scale, middle))
    check(weft, net)


def test_a_quantised_division_by_zero_stops_the_run(weft):
    x, y = Tensor("x", np.int8([4, 3]), (0.1, 3)), Tensor("y", np.int8([0, 0]), (0.1, 0))
    (weft.folder / "model.tflite").write_bytes(write([x], [Operator("DIV", [x, x], [y], None)], [y]))
    np.save(weft.folder / "x.npy", x.value)
    assert "division by zero" in weft.refuses("run", "model.tflite", "--backend", "func", "-i", "x.npy")


@pytest.mark.parametrize("kernels", ["MICRO", "LITERT"])
def test_int16_prelu(weft, kernels):
    net = Network(kernels=kernels)
    x = net.input(EVERY_VALUE.reshape(1, 1, -1, 16), (3.1e-4, 0))
    net.add("PRELU", [x, net.constant(values(16, np.int8), (0.0071, 9))], quant=(2.9e-4, 0))
    check(weft, net)


def test_int16_sums_and_squares(weft):
    net = Network(kernels="MICRO")
    x, other = net.input(values((40, 6, 5), np.int16), (3.1e-4, 0)), net.input(values(5, np.int16), (1.7e-4, 0))
    net.add("SQUARED_DIFFERENCE", [x, other], quant=(3e-3, 0))
    net.add("SUM", [x, [1]], options("Reducer"), quant=(7e-4, 0), shape=(40, 5))
    check(weft, net)


def test_int8_sums(weft):
    net = Network(kernels="MICRO")
    parts = [net.input(values((30, 9), np.int8), (0.05, 0)) for _ in range(3)]
    net.add("ADD_N", parts, quant=(0.083, -7))
    net.add("SUM", [parts[0], [1]], options("Reducer"), quant=(0.17, 5), shape=(30,))
    for flag in False, True:
        net.add("CUMSUM", [parts[0], 1], options("Cumsum", exclusive=flag, reverse=flag), quant=(0.13, 11))
    check(weft, net)


def test_bytes_to_int32_and_back(weft):
    net = Network(kernels="MICRO")
    x = net.input(values(200, np.int8), (0.05, 3))
    wide = net.add("QUANTIZE", [x], quant=(1.3e-4, 0), dtype=np.int32)
    net.add("QUANTIZE", [wide], quant=(0.07, -5), dtype=np.int8)
    check(weft, net)


def test_int16_biases_of_other_types(weft):
    """The options say nothing of the bias, so its own type decides."""
    net, window = Network(kernels="MICRO"), {"padding": 0, "strideH": 1, "strideW": 1}
    x = net.input(values((1, 5, 5, 3), np.int16), (1e-4, 0))
    kernel = net.constant(values((4, 2, 2, 3), np.int8), ([0.01, 0.02, 0.015, 0.007], 0))
    output = {"quant": (7e-4, 0), "like": x, "shape": (1, 5, 5, 4)}
    narrow, wide = (net.constant(values(4, np.int16).astype(dtype), (1e-6, 0)) for dtype in (np.int16, np.int32))
    net.add("CONV_2D", [x, kernel, wide], options("Conv2D", **window), **output)
    net.add("TRANSPOSE_CONV", [[1, 5, 5, 4], kernel, x, narrow], options("TransposeConv", **window), **output)
    check(weft, net)


def test_int16_of_two_scales_is_compared_as_real_values(weft):
    net = Network(kernels="LITERT")
    operands = [net.input(values(3000, np.int16) // 256, (scale, 0)) for scale in (1e-4, 1.7e-4)]
    assert 0.05 < net.add("EQUAL", operands, dtype=np.bool_).value.mean() < 0.95
    compare_network(weft, net, "func", kernels="LITERT")


def test_the_zero_point_of_a_running_sum(weft):
    """tflite-micro starts from a stored 0, not a real one, so the definition is the judge."""
    x = Tensor("x", values(40, np.int8) // 8 + 20, (0.5, 20))
    y = Tensor("y", x.value, (0.5, 0))
    operator = Operator("CUMSUM", [x, Network().constant(0)], [y], options("Cumsum"))
    (weft.folder / "model.tflite").write_bytes(write([x], [operator], [y]))
    np.save(weft.folder / "x.npy", x.value)
    np.save(weft.folder / "y.npy", np.cumsum(x.value - 20).clip(-128, 127).astype(np.int8))
    weft("run", "model.tflite", "--backend", "func", "-i", "x.npy", "--expect", "y.npy")


def test_int2_weights(weft):
    net = Network(kernels="LITERT")
    weights = net.constant(values((9, 24), np.int8) >> 6, (0.3, 0))
    weights.kind = "INT2"
    x = net.input(values((20, 24), np.int8), (0.05, 3))
    net.add("FULLY_CONNECTED", [x, weights], options("FullyConnected"), quant=(0.2, 0))
    check(weft, net)


@pytest.mark.parametrize("columns", [1, 7])
def test_int16_times_a_batch_of_transposed_bytes(weft, columns):
    net = Network(kernels="LITERT")
    x, other = net.input(values((3, 9, 20), np.int16), (1e-4, 0)), values((3, columns, 20), np.int8)
    net.add("BATCH_MATMUL", [x, net.input(other, (0.01, 0))], options("BatchMatMul", adjY=True), quant=(1e-3, 0))
    check(weft, net)


def test_the_newer_functions_of_litert(weft):
    net = Network(kernels="LITERT")
    x = net.input(EVERY_VALUE, (1.7e-4, 0))
    for approximate in False, True:
        net.add("GELU", [x], options("Gelu", approximate=approximate), quant=(1.3e-4, 0))
    net.add("SQRT", [net.input(EVERY_VALUE[32768:], (1.7e-4, 0))], quant=(7e-5, 0))
    operands = [net.input(values((9, 20), np.int16), (1e-4, 0)), net.input(values((20, 7), np.int8), (0.01, 0))]
    net.add("BATCH_MATMUL", operands, options("BatchMatMul"), quant=(1e-3, 0))
    for zero in -128, 9:
        net.add("SQRT", [net.input(np.arange(zero, 128, dtype=np.int8), (0.03, zero))], quant=(0.011, -128))
    check(weft, net)
