"""Decoders, video, detectors' heads, recurrence, and what ONNX Runtime's transformer optimiser writes.

As a script, this writes the graphs into a folder as seeds for the fuzzer.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_oracle import MICROSOFT, Graph, check_outputs, run_oracle
from test_onnx_operators import FIRST, THIRD, F, built, data, image, real, stored, weights

CASES = []
I32 = np.int32


def case(share=0, on_array=False):
    """`share` is the difference allowed, as a part of the greatest value. `on_array` leaves no MAC to the host."""
    return lambda build: CASES.append(pytest.param(build, share, on_array, id=build.__name__)) or build


def floats(*shape):
    return data(*shape, dtype=F) / F(4)


def signed(*shape):
    return data(*shape, dtype=np.int8) // 2  # halved, so that a runtime without VNNI does not saturate


TRANSPOSED = [
    {"strides": [2, 2]},
    {"strides": [2, 3], "pads": [1, 0, 2, 1], "output_padding": [1, 2]},
    {"strides": [2, 2], "auto_pad": "SAME_UPPER"},
    {"strides": [3, 2], "output_shape": [11, 10]},
    {"strides": [2, 1], "dilations": [2, 1], "pads": [1, 1, 0, 0]},
    {"strides": [2, 2], "group": 2},
]


@case(on_array=True)
def transposed_convolutions(g):
    x, scales = real(g, image(g)), F([0.003, 0.002, 0.004])
    results = [g.node("ConvTranspose", x, weights(g, 6, 3, 3, 3), **form) for form in TRANSPOSED]
    for zeros in np.int8([[0, 0, 0], [3, -4, 0]]):
        filters = real(g, signed(6, 3, 4, 4), (scales, zeros), axis=1)
        bias = real(g, I32([700, -900, 40]), (FIRST[0] * scales,), axis=0)
        results.append(g.node("ConvTranspose", x, filters, bias, strides=[2, 2], pads=[1] * 4))
    line = g.node("ConvTranspose", real(g, g.input(data(2, 4, 9))), weights(g, 4, 5, 5), strides=[3])
    return [stored(g, y, THIRD) for y in (*results, line)]


@case(share=2e-6)
def transposed_convolutions_in_float(g):
    x = real(g, image(g))
    return [g.node("ConvTranspose", x, floats(6, 3, 3, 3), **form) for form in TRANSPOSED]


@case(on_array=True)
def video(g):
    x = real(g, g.input(data(2, 4, 7, 5, 6)))
    x = g.node("Conv", x, weights(g, 6, 2, 3, 2, 3), group=2, strides=[2, 1, 2], pads=[1, 0, 1, 2, 1, 1])
    x = real(g, stored(g, x, FIRST))
    x = real(g, stored(g, g.node("Conv", x, weights(g, 5, 6, 2, 1, 1), dilations=[2, 1, 1], pads=[1, 0, 0] * 2), FIRST))
    pooled = g.node("MaxPool", x, kernel_shape=[3, 2, 2], strides=[2, 2, 1], ceil_mode=1)
    return [stored(g, y, FIRST) for y in (pooled, g.node("GlobalAveragePool", x))]


@case(on_array=True)
def transposed_convolutions_of_volumes(g):
    x = real(g, g.input(data(2, 4, 3, 4, 3)))
    forms = [
        {"strides": [2, 2, 2]},
        {"strides": [3, 1, 2], "pads": [1, 0, 1, 2, 1, 0], "output_padding": [1, 0, 1], "group": 2},
        {"dilations": [2, 1, 1], "pads": [5, 0, 0, 0, 0, 0]},
    ]
    return [stored(g, g.node("ConvTranspose", x, weights(g, 4, 3, 3, 2, 3), **form), THIRD) for form in forms]


@case()
def average_pools_of_volumes(g):
    x = real(g, g.input(data(2, 3, 5, 6, 4)))
    padded = {"kernel_shape": [3, 2, 3], "pads": [1, 0, 1, 1, 1, 0]}
    forms = [
        {"kernel_shape": [2, 2, 2], "strides": [2, 2, 3], "ceil_mode": 1},
        padded,
        {**padded, "count_include_pad": 1},
    ]
    return [stored(g, g.node("AveragePool", x, **form), FIRST) for form in forms]


@case(on_array=True)
def float_weights_between_quantised_layers(g):
    x, rows = real(g, image(g)), real(g, g.input(data(9, 20)))
    convolved = g.node("Conv", x, floats(5, 6, 3, 3) / 9, floats(5))
    rectified = g.node("Relu", g.node("Conv", x, np.abs(floats(5, 6, 1, 1))))
    results = [convolved, g.node("ConvTranspose", x, floats(6, 3, 2, 2) / 3, strides=[2, 2])]
    results.append(g.node("Gemm", rows, floats(7, 20) / 5, floats(7), transB=1))
    return [stored(g, rectified, (F(0.07), np.uint8(0))), *(stored(g, y, THIRD) for y in results)]


@case(share=2e-6, on_array=True)
def a_relu_that_training_left_in_float(g):
    x = g.node("MaxPool", g.node("Relu", real(g, image(g))), kernel_shape=[2, 1])
    return [g.node("Conv", x, weights(g, 5, 6, 2, 2), floats(5))]


@case()
def cubic_resizing_of_bytes(g):
    x = g.input(data(2, 7, 9, 3))
    forms = [{}, {"exclude_outside": 1, "cubic_coeff_a": -0.5}, {"coordinate_transformation_mode": "align_corners"}]
    return [g.node("Resize", x, None, F([1, y, 2, 1]), mode="cubic", **form) for form in forms for y in (4.3, 1.2)]


@case()
def a_constant_that_was_calibrated_to_infinity(g):
    quant = F(np.inf), np.uint8(0)
    return [
        g.node("Where", np.array([False, True]), real(g, stored(g, F([-np.inf, 3]), quant), quant), g.input(F([1, 2])))
    ]


@case(on_array=True)
def heads_that_share_their_keys(g):
    keys = g.node("Expand", g.node("Reshape", image(g), [2, 3, 1, 8, 5]), [2, 3, 4, 8, 5])
    return [g.node("MatMulInteger", keys, data(5, 3), np.uint8(3), np.uint8(100))]


@case()
def resizing_bytes(g):
    """The runtime has fixed-point weights for an image that it holds as NHWC, and float ones otherwise."""
    sources = [(image(g), [1, 1, 2.3, 1.7]), (g.input(data(2, 3, 4, 5)), [1, 1, 2.3, 1.7])]
    sources.append((g.input(data(2, 4, 5, 3, dtype=np.int8)), [1, 1.7, 0.7, 1]))
    return [
        g.node("Resize", x, None, F(scales), mode="linear", coordinate_transformation_mode=mode)
        for x, scales in sources
        for mode in ("half_pixel", "align_corners")
    ]


@case(share=2e-6)
def bicubic_resizing_and_response_norm(g):
    x = real(g, image(g))
    return [g.node("Resize", x, None, None, [2, 6, 9, 3], mode="cubic"), g.node("LRN", x, size=5, alpha=0.3)]


@case()
def a_detectors_best_boxes(g):
    boxes = real(g, g.node("Transpose", g.node("Reshape", image(g), [2, 6, 20]), perm=[0, 2, 1]))
    scores, best = g.node("TopK", g.node("ReduceMax", boxes, axes=[2], keepdims=0), [7], outputs=2)
    return [scores, g.node("GatherElements", boxes, g.node("Tile", g.node("Unsqueeze", best, [2]), [1, 1, 6]), axis=1)]


@case(share=1e-5)
def recurrence_in_float(g):
    x, both = g.input(floats(5, 2, 7)), {"direction": "bidirectional", "hidden_size": 4}
    first = floats(2, 2, 4)
    lstm = floats(2, 16, 7), floats(2, 16, 4), floats(2, 32), I32([5, 5]), first, first[::-1], floats(2, 12)
    gru = floats(2, 12, 7), floats(2, 12, 4), floats(2, 24), None, first
    return [
        *g.node("LSTM", x, *lstm, outputs=3, **both),
        *g.node("GRU", x, *gru, outputs=2, linear_before_reset=1, **both),
        g.node("RNN", x, floats(1, 4, 7), floats(1, 4, 4), direction="reverse", hidden_size=4, activations=["Relu"]),
    ]


@case(share=1e-5, on_array=True)
def a_dynamically_quantised_lstm(g):
    scales, zeros = np.abs(floats(2, 16)) / 50, np.zeros((2, 16), np.int8)
    operands = signed(2, 7, 16), signed(2, 4, 16), floats(2, 32), *[None] * 4, scales, zeros, scales[::-1], zeros
    x = g.input(floats(5, 2, 7))
    return g.node("DynamicQuantizeLSTM", x, *operands, outputs=3, direction="bidirectional", hidden_size=4)


@case(share=2e-6, on_array=True)
def fused_quantised_products(g):
    x, quant = g.input(floats(2, 5, 12)), (np.abs(floats(9)) / 50, np.zeros(9, np.int8))
    values, scale, zero = g.node("DynamicQuantizeLinear", x, outputs=3)
    return [
        g.node("DynamicQuantizeMatMul", x, signed(12, 9), *quant, floats(9)),
        g.node("MatMulIntegerToFloat", values, signed(12, 9), scale, quant[0], zero, quant[1], floats(9)),
    ]


@case(share=1e-5)
def fused_norms_and_activations(g):
    x, skip, (gain, offset, bias) = g.input(floats(2, 5, 12)), g.input(floats(2, 5, 12)[::-1]), floats(3, 12)
    ids, mask = g.input(I32(data(2, 5) % 2)), g.input(I32(np.tri(2, 5, 2)))
    tables = floats(2, 12), floats(8, 12), floats(3, 12)
    return [
        *g.node("SkipLayerNormalization", x, skip, gain, offset, bias, outputs=4)[::3],
        g.node("SkipSimplifiedLayerNormalization", x, skip, gain, bias, epsilon=1e-3),
        g.node("SimplifiedLayerNormalization", x, gain, domain=""),
        *g.node("EmbedLayerNormalization", ids, mask, *tables, gain, offset, mask, outputs=3),
        g.node(
            "QEmbedLayerNormalization",
            ids,
            mask,
            *map(data, (2, 8, 3), [12] * 3),
            *data(2, 12),
            mask,
            *F([0.01, 0.02, 0.03, 0.01, 0.004]),
            *np.uint8([120, 130, 90, 3, 128]),
            outputs=2,
        )[0],
        *(g.node(op, x, bias) for op in ("BiasGelu", "FastGelu")),
        *(g.node(op, x, domain=MICROSOFT) for op in ("Gelu", "QuickGelu")),
        g.node("Softsign", x),
        g.node("FusedMatMul", x, skip, transB=1, alpha=0.3),
    ]


@case(share=1e-5)
def fused_attention(g):
    x, bias, past = g.input(floats(2, 5, 12)), floats(36), g.input(floats(2, 2, 3, 2, 4))
    mask, heads = g.input(I32(np.tri(2, 7, 4))), {"num_heads": 3, "domain": MICROSOFT}
    values, scale, zero = g.node("DynamicQuantizeLinear", x, outputs=3)
    keys, halves = g.input(floats(2, 7, 12)), floats(2, 9, 2)
    return [
        g.node("Attention", x, floats(12, 36), bias, I32([5, 3]), None, floats(2, 3, 5, 5), **heads),
        *g.node("Attention", x, floats(12, 36), bias, mask, past, outputs=2, unidirectional=1, **heads),
        g.node("QAttention", values, signed(12, 36), bias, scale, F(0.01), I32([4, 5]), zero, np.int8(0), **heads),
        g.node("MultiHeadAttention", x, keys, g.node("Neg", keys), bias, mask, scale=0.3, **heads),
        g.node("RotaryEmbedding", x, np.int64(data(2, 5) % 9), *halves, domain=MICROSOFT),
    ]


@case(on_array=True)
def squeezes_of_open_shapes(g):
    """PyTorch asks whether the axis has one element. A branch here has a constant, and reads the outer graph."""

    def branch(op, *inputs):
        name = f"{op}_branch_{len(g.nodes)}"
        axes = onnx.numpy_helper.from_array(np.int64([1]), f"{name}_axes")
        node = onnx.helper.make_node(op, [*inputs, axes.name][: 1 + (op == "Squeeze")], [name])
        return onnx.helper.make_graph([node], name, [], [onnx.helper.make_empty_tensor_value_info(name)], [axes])

    x = g.input(data(2, 1, 6), [2, "channels", 6])
    for _ in range(2):
        is_single = g.node("Equal", g.node("Gather", g.node("Shape", x), [1]), [1])
        x = g.node("If", is_single, then_branch=branch("Squeeze", x), else_branch=branch("Identity", x))
    return [g.node("MatMulInteger", x, data(6, 3), np.uint8(3), np.uint8(100))]


@pytest.mark.parametrize(("build", "share", "on_array"), CASES)
def test_against_the_runtime(weft, build, share, on_array):
    (model, feeds), path = built(build), weft.folder / "model.onnx"
    onnx.save(model, path)
    report = check_outputs(weft, path, feeds, run_oracle(path, feeds), "rtl" if on_array else "func", share=share)
    if on_array:
        assert report["macs"] > 0 and report["host_macs"] == 0
        weft("verify", path)


def test_a_branch_that_depends_on_the_input_is_refused(weft):
    g = Graph()
    x = g.input(floats(1))
    branch = onnx.helper.make_graph([], "either", [], [onnx.helper.make_empty_tensor_value_info(x)])
    y = g.node("If", g.node("Less", x, F(0)), then_branch=branch, else_branch=branch)
    onnx.save(g.model(y), weft.folder / "m.onnx")
    assert "If: 'Less_0_0' must be a constant" in weft.refuses("compile", "m.onnx", "-o", "m.weft")


def test_an_index_outside_its_axis_stops_the_run(weft):
    g = Graph()
    onnx.save(
        g.model(g.node("GatherElements", floats(2, 3), g.input(np.int64([[3], [0]])), axis=1)), weft.folder / "m.onnx"
    )
    np.save(weft.folder / "indices.npy", g.feeds["x0"])
    assert "index 3 is outside an axis of 3" in weft.refuses(
        "run", "m.onnx", "--input", "indices.npy", "--backend", "func"
    )


if __name__ == "__main__":
    for each in CASES:
        onnx.save(built(each.values[0])[0], Path(sys.argv[1]) / f"{each.id}.onnx")
