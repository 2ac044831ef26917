"""Dynamic-range products: float activations and int8 weights."""

import numpy as np
import pytest
from test_tflite import weights
from tflite_network import Network, options
from tflite_random import SAME, Generator

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")


@pytest.mark.parametrize(("asymmetric", "backend"), [(False, "func"), (True, "rtl")])
def test_products(weft, asymmetric, backend):
    """The samples differ in range, and one is all zeros."""
    net, make = Network(), Generator(1, np.int8)
    x = net.input((weights(3, 7, 6, 8) + 0.2) * np.float32([1, 0, 9])[:, None, None, None])

    def add(code, shape, axis, settings, first=None):
        scales = make.rng.uniform(0.002, 0.01, shape[axis] if asymmetric or axis == 3 else 1)
        kernel = net.constant(make.values(shape).clip(-127), (scales, 0), axis)
        inputs = [first, kernel, x] if first else [x, kernel]
        net.add(code, [*inputs, net.constant(weights(shape[axis]))], settings, like=x)

    window, choice = {"padding": SAME, "strideH": 2, "strideW": 1}, {"asymmetricQuantizeInputs": asymmetric}
    add("CONV_2D", (7, 3, 3, 8), 0, options("Conv2D", **window, fusedActivationFunction=1))
    add("DEPTHWISE_CONV_2D", (1, 3, 3, 16), 3, options("DepthwiseConv2D", **window, depthMultiplier=2))
    add("FULLY_CONNECTED", (9, 48), 0, options("FullyConnected", **choice))
    add("FULLY_CONNECTED", (9, 8), 0, options("FullyConnected", **choice, keepNumDims=True))
    if asymmetric:
        add("TRANSPOSE_CONV", (4, 3, 3, 8), 0, options("TransposeConv", **window), first=[3, 14, 6, 4])
    net.add(
        "BATCH_MATMUL",
        [net.add("RESHAPE", [x, [3, 42, 8]]), net.constant(make.values((8, 5)).clip(-127), (0.01, 0))],
        options("BatchMatMul", **choice),
    )
    (weft.folder / "model.tflite").write_bytes(net.model())
    np.save(weft.folder / "x.npy", x.value)
    np.savez(weft.folder / "y.npz", **{t.name: t.value for t in net.outputs})
    report = weft.report(
        "run", "model.tflite", "--backend", backend, "-i", "x.npy", "--expect", "y.npz", "--tolerance", 2e-5
    )
    assert report["host_macs"] == 0
    weft("verify", "model.tflite")
