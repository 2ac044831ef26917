"""What decoders and detectors have between their products stays on the device, with the oracles' bits, and verifies."""

import numpy as np
import onnx
import pytest
from onnx_oracle import Graph, check_model
from test_onnx_operators import FIRST, SHARE, THIRD, F, data, real, stored, weights
from test_tflite import compare_network
from tflite_network import options
from tflite_random import SAME, Generator

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")

# From 5 x 4: doubled, grouped evenly, grouped with spare members, uneven, shrunk, and one pixel.
SIZES = [10, 8], [20, 16], [33, 13], [7, 9], [3, 2], [1, 1]


def stays_on_device(weft, report, path):
    assert report["host_elements"] == 0, [layer["name"] for layer in report["layers"] if layer["host_elements"]]
    weft("verify", path)


def tflite_features(dtype, channels):
    make = Generator(channels, dtype)
    x = make.net.input(make.values((2, 5, 4, 3)), make.quant())
    settings = options("Conv2D", padding=SAME, strideH=1, strideW=1)
    return make, make.product("CONV_2D", x, (channels, 1, 1, 3), 0, settings)


def check_tflite(weft, net, backend="func"):
    stays_on_device(weft, compare_network(weft, net, backend), "model.tflite")


@pytest.mark.parametrize(("dtype", "channels"), [(np.int8, 5), (np.uint8, 4), (np.int8, 1)])
@pytest.mark.parametrize("kind", ["Bilinear", "NearestNeighbor"])
def test_tflite_resizing(weft, dtype, channels, kind):
    make, x = tflite_features(dtype, channels)
    code = "RESIZE_BILINEAR" if kind == "Bilinear" else "RESIZE_NEAREST_NEIGHBOR"
    for form in {}, {"alignCorners": True}, {"halfPixelCenters": True}:
        for size in SIZES:
            make.net.add(code, [x, size], options(f"Resize{kind}", **form))
    check_tflite(weft, make.net)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_a_tflite_head(weft, dtype):
    make, x = tflite_features(dtype, 20)
    net = make.net
    x = net.add("PRELU", [x, net.constant(make.values((1, 1, 20)), make.quant(0.3))], quant=x.quant)
    x = net.add("MAXIMUM", [x, net.add("MINIMUM", [net.input(make.values(x.shape), x.quant), x])])
    x = net.add("MIRROR_PAD", [x, [[0, 0], [2, 1], [1, 2], [0, 0]]], options("MirrorPad"))
    net.add("TILE", [net.add("DEPTH_TO_SPACE", [x], options("DepthToSpace", blockSize=2)), [1, 2, 1, 3]])
    x = net.add("RESIZE_BILINEAR", [x, [29, 9]], options("ResizeBilinear", alignCorners=True))
    for code, axis in ("Max", 3), ("Min", 3), ("Max", 1):
        net.add(f"ARG_{code.upper()}", [x, axis], options(f"Arg{code}", outputType=2), dtype=np.int32)
    for is_cast in False, True:
        classes = net.add("ARG_MAX", [x, 3], options("ArgMax", outputType=4), dtype=np.int64)
        if is_cast:
            net.add("CAST", [classes], dtype=np.uint8)
    check_tflite(weft, net, "rtl")


def onnx_features(g, channels):
    return stored(g, g.node("Conv", real(g, g.input(data(2, 3, 5, 4))), weights(g, channels, 3, 1, 1)), FIRST)


def check_onnx(weft, g, outputs, backend="func", signed=False):
    stays_on_device(weft, check_model(weft, g.model(*outputs), g.feeds, signed, backend), "model.onnx")


@pytest.mark.parametrize("mode", ["linear", "nearest"])
@pytest.mark.parametrize("form", ["bytes", "QDQ", "channels first"])
def test_onnx_resizing(weft, mode, form):
    g, results = Graph(), []
    x = g.input(data(2, 5, 5, 4, dtype=np.int8)) if form == "channels first" else onnx_features(g, 5)
    for coordinates in "half_pixel", "align_corners", "asymmetric":
        for size in SIZES:
            source = real(g, x) if form == "QDQ" else x
            y = g.node(
                "Resize", source, None, None, [2, 5, *size], mode=mode, coordinate_transformation_mode=coordinates
            )
            results.append(stored(g, y, FIRST if mode == "nearest" else THIRD) if form == "QDQ" else y)
    check_onnx(weft, g, results)


def test_an_onnx_head(weft):
    g = Graph()
    x = real(g, onnx_features(g, 20))
    x = real(g, stored(g, g.node("PRelu", x, real(g, data(20, 1, 1), (F(0.004), np.uint8(90)))), FIRST))
    other = real(g, g.input(data(2, 20, 5, 4)), THIRD)
    x = real(g, stored(g, g.node("Max", x, real(g, stored(g, g.node("Min", other, x), THIRD), THIRD)), FIRST))
    results = [stored(g, g.node("DepthToSpace", x, blocksize=2, mode=mode), FIRST) for mode in ("DCR", "CRD")]
    results.append(g.node("Sigmoid", x))
    x = g.node("Resize", x, None, None, [2, 20, 30, 9], mode="linear")
    for scores in x, real(g, stored(g, g.node("Neg", x), THIRD), THIRD):
        for op in "ArgMax", "ArgMin":
            results += [g.node(op, scores, axis=1, keepdims=last, select_last_index=last) for last in (0, 1)]
    results.append(g.node("Cast", g.node("ArgMax", x, axis=2), to=onnx.TensorProto.UINT8))
    check_onnx(weft, g, results, "rtl")


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_the_runtimes_softmax_of_bytes(weft, dtype):
    """Equal neighbours bring exact ties, and a wide scale rows with one winner."""
    g, results, lowest = Graph(), [], dtype(np.iinfo(dtype).min)
    for length, scale, steps in (1, 0.1, 256), (2, 0.2, 255), (10, 0.05, 256), (16, 3, 127), (37, 0.01, 4000):
        x = g.input(data(60, length, dtype=dtype) // 16 * 16)
        quant = F(scale), dtype(3), F(1 / steps), lowest
        results.append(g.node("QLinearSoftmax", x, *quant, axis=-1, opset=13))
    results.append(stored(g, g.node("Softmax", real(g, g.input(data(1, 1000)))), SHARE))
    check_onnx(weft, g, results, "rtl")
