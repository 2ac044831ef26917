"""`--oracle litert` against LiteRT's own reference kernels, whose dense layers rescale in float64."""

import os

import numpy as np
import pytest
from test_tflite import compare_network
from test_tflite_int16 import INT32, INT64, add_products, start
from test_tflite_state import biases, check_stream, oracle_stream, weights
from tflite_network import Network, Operator, Tensor, options, oracle, write
from tflite_random import Generator, random_network

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")


def check(weft, net, backend="func"):
    return compare_network(weft, net, backend, "--oracle", "litert", kernels="LITERT")


def around_every_step(weight_scales, output_scale, dtype=np.int8):
    """Each channel's bias stands on one of the rescale's steps, and the inputs take the sums across it."""
    net, zero, input_scale = Network(), np.iinfo(dtype).min + 128, np.float32(0.0123)
    scales = np.float32(weight_scales)
    ratios = np.float64(input_scale) * scales / np.float32(output_scale)
    bias = np.rint((np.arange(-128, 128) + 0.5) / ratios).astype(np.int32)
    x = net.input((np.arange(-3, 4) + zero).astype(dtype)[:, None], (input_scale, zero))
    ones = net.constant(np.full((256, 1), zero + 1, dtype), (scales, zero))
    inputs = [x, ones, net.constant(bias, (input_scale * scales, 0))]
    net.add("FULLY_CONNECTED", inputs, options("FullyConnected"), quant=(output_scale, zero))
    return net


@pytest.mark.parametrize(
    ("weight_scales", "output_scale", "dtype", "backend", "host_helps"),
    [
        pytest.param([2**-5], 0.0123 * 4, np.int8, "rtl", False, id="ties"),
        pytest.param([0.0371], 0.7, np.uint8, "func", False, id="uint8"),
        pytest.param(np.linspace(0.004, 0.05, 256), 0.21, np.int8, "rtl", False, id="by channel"),
        pytest.param([0.00457], 1.57, np.int8, "func", False, id="the nearest multiplier is not exact"),
        pytest.param([0.00457], 701.3, np.int8, "func", True, id="no multiplier is exact"),
    ],
)
def test_every_step_of_a_dense_layer(weft, weight_scales, output_scale, dtype, backend, host_helps):
    net = around_every_step(weight_scales, output_scale, dtype)
    report = check(weft, net, backend)
    assert bool(report["host_elements"]) == host_helps
    assert (np.load(weft.folder / "out0.npy") != net.outputs[0].value).any(), "the two oracles agree"
    weft("verify", "model.tflite", "--oracle", "litert")
    weft("check", "model.tflite", "--oracle", "litert", "--backend", "func")


def test_a_product_of_bytes_is_proved(weft):
    net = Network(kernels="LITERT")
    net.add("MUL", [net.input(np.int8([[9, -7]]), (scale, 0)) for scale in (0.031, 0.005313)], quant=(0.029, 0))
    check(weft, net)
    weft("verify", "model.tflite", "--oracle", "litert")


@pytest.mark.parametrize("seed", range(101, 101 + int(os.environ.get("NETWORKS", "40")) // 5))
def test_random_network(weft, seed):
    check(weft, random_network(seed))


@pytest.mark.parametrize(("bias_dtype", "bias_code"), [(np.int64, INT64), (np.int32, INT32)])
def test_int16_products(weft, bias_dtype, bias_code):
    make, net, x = start((2, 7, 6, 5))
    add_products(make, x, 8, bias_dtype, bias_code)
    check(weft, net)


def check_that_each_differs(weft, net):
    """TensorFlow's float32 scale must give each output another value somewhere."""
    check(weft, net)
    older = oracle(net.model(), [t.value for t in net.inputs])
    assert [y.name for y in net.outputs if (older[y.name] == y.value).all()] == []


def test_the_scales_of_int16(weft):
    net, values = Network(kernels="LITERT"), Generator(1).values
    x, other = (net.input(values((20_000, 3), np.int16), (scale, 0)) for scale in (1.13e-4, 1.71e-4))
    net.add("MUL", [x, other], quant=(5.3e-4, 0))
    net.add("SOFTMAX", [x], options("Softmax", beta=0.9), quant=(2**-15, 0))
    for code, settings in ("RELU", None), ("ABS", None), ("LEAKY_RELU", options("LeakyRelu", alpha=0.3)):
        net.add(code, [x], settings, quant=(1.0025e-4, 0))
    check_that_each_differs(weft, net)


def test_the_scales_of_int8(weft):
    net, ramp = Network(kernels="LITERT"), np.arange(-128, 128, dtype=np.int8)
    row, column = net.input(ramp[None], (0.031, 0)), net.input(ramp[:, None], (0.005313, 0))
    net.add("MUL", [row, column], quant=(0.029, 0))
    net.add("PRELU", [net.input(np.tile(ramp, (256, 1)), row.quant), column], quant=(0.029, 0))
    net.add("BATCH_MATMUL", [net.input(column.value, (0.005311, 0)), row], options("BatchMatMul"), quant=(0.029, 0))
    check_that_each_differs(weft, net)


def test_svdf(weft):
    make = Generator(1, np.int8)
    x, y = Tensor("x", make.values((500, 10)), (0.021, -9)), Tensor("y", np.zeros((500, 200), np.int8), (0.013, 5))
    history = Tensor("history", np.zeros((500, 200), np.int16), (2.3e-4, 0), variable=True)
    inputs = [x, weights(make, (200, 10), 0.01), weights(make, (200, 1), 1e-5, np.int16), biases(make, 200), history]
    model = write([x], [Operator("SVDF", inputs, [y], options("SVDF", rank=1, fusedActivationFunction=1))], [y])
    samples = [make.values(x.shape) for _ in range(20)]
    check_stream(weft, model, samples, "--backend", "func", "--oracle", "litert", kernels="LITERT")
    assert (oracle_stream(model, samples) != np.load(weft.folder / "stream.npy")).any()


@pytest.mark.parametrize("name", ["ad01", "encoder_block", "hello_world", "kws", "micro_speech", "resnet8"])
def test_shared_model(weft, model, name):
    samples = np.load(model(name).with_name("input.npy"))[:3]
    expected = [y for x in samples for y in oracle(model(name).read_bytes(), [x[None]], "LITERT").values()]
    np.save(weft.folder / "x.npy", samples)
    np.save(weft.folder / "y.npy", np.concatenate(expected))
    report = weft.report(
        "run", model(name), "--oracle", "litert", "--backend", "func", "-i", "x.npy", "--expect", "y.npy"
    )
    assert report["host_macs"] == 0


def test_a_program_keeps_its_oracle(weft):
    check(weft, around_every_step([0.0371], 0.7))
    weft("compile", "model.tflite", "--oracle", "litert", "-o", "model.weft")
    (weft.folder / "model.s").write_text(weft("disasm", "model.weft").stdout)
    weft("run", "model.s", "--backend", "func", "--input", "in0.npy", "--expect", "out0.npy")
    weft("verify", "model.weft", "--model", "model.tflite", "--oracle", "litert")
    weft("verify", "model.weft", "--model", "model.tflite", status=1)
    assert "no oracle to choose" in weft.refuses("info", "model.weft", "--oracle", "litert")
    assert "the oracles are tflite and litert" in weft.refuses("info", "model.tflite", "--oracle", "lite")
    assert "needs a TFLite model" in weft.refuses("gemm", "--size", "1x1x1", "--oracle", "litert")
