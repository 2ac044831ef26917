"""Where ONNX Runtime's integer kernels depart from the standard, or once did, Weft follows the standard.

The expected values are those of the runtime with its optimiser off, which computes each node in float as written.
"""

import numpy as np
import onnx
import pytest
from onnx_oracle import Graph, check_outputs, run_oracle
from test_onnx_operators import FIRST, THIRD, F, data, real, stored

WEIGHT_SCALES = F([0.003, 0.002, 0.004])
UNITS = FIRST[0] * WEIGHT_SCALES
SUMS = np.int32([7000, -9000, 4000])
BIASES = {
    "own_scale": lambda g: real(g, SUMS, (F(3e-5),)),
    "own_scales": lambda g: real(g, SUMS, (UNITS * F([1, 1, 1.3]),), axis=0),
    "nearly_the_scale": lambda g: real(g, SUMS * 9, (UNITS * F(1.009),), axis=0),
    "zero_point": lambda g: real(g, SUMS, (UNITS, np.int32([0, 3000, 0])), axis=0),
    "bytes": lambda g: real(g, data(3)),
}


def check_standard(weft, g, *outputs, backend="func"):
    path = weft.folder / "model.onnx"
    onnx.save(g.model(*outputs), path)
    report = check_outputs(weft, path, g.feeds, run_oracle(path, g.feeds, optimised=False), backend)
    assert report["host_macs"] == 0


def operands(g, op, scales=WEIGHT_SCALES):
    x, weights = ((2, 4, 6, 5), (3, 4, 3, 3)) if op == "Conv" else ((40, 9), (9, 3))
    return real(g, g.input(data(*x))), real(g, data(*weights, dtype=np.int8), (scales,), axis=int(op != "Conv"))


@pytest.mark.parametrize("op", ["Conv", "Gemm"])
@pytest.mark.parametrize("bias", BIASES)
def test_a_bias_keeps_its_own_quantisation(weft, op, bias):
    g = Graph()
    check_standard(weft, g, stored(g, g.node(op, *operands(g, op), BIASES[bias](g)), (F(0.11), THIRD[1])))


def test_a_float_bias_may_be_too_large_for_the_sums(weft):
    g = Graph()
    y = g.node("Conv", *operands(g, "Conv", F([0.003, 1e-12, 0.004])), F([0, 2.5, 0]))
    check_standard(weft, g, stored(g, y, THIRD))


@pytest.mark.parametrize(("alpha", "beta"), [(2.0, 1.0), (1.0, 0.5), (-0.7, 2.0)])
def test_alpha_scales_the_product_and_beta_the_bias(weft, alpha, beta):
    g = Graph()
    y = g.node("Gemm", *operands(g, "Gemm"), real(g, SUMS, (UNITS,), axis=0), alpha=alpha, beta=beta)
    check_standard(weft, g, stored(g, y, THIRD), backend="rtl")
    weft("verify", "model.onnx")


def test_a_group_that_the_runtime_does_not_fuse_is_summed_on_the_device(weft):
    g = Graph()
    rectified = stored(g, g.node("Relu", g.node("Conv", *operands(g, "Conv"))), THIRD)
    signed = stored(g, g.node("MatMul", *operands(g, "MatMul")), (THIRD[0], np.int8(4)))
    by_row = stored(g, g.node("Gemm", *operands(g, "Gemm"), data(40, 1, dtype=F)), THIRD)
    check_standard(weft, g, rectified, signed, by_row)


@pytest.mark.parametrize("pads", [[0, 0, 0, 0], [1, 2, 1, 0]])
@pytest.mark.parametrize("quant", [(F(0.03137), FIRST[1]), None])
def test_an_average_does_not_count_what_ceil_mode_adds(weft, pads, quant):
    g = Graph(19)
    x = real(g, g.input(data(1, 5, 6, 8)), (F(1 / 32), FIRST[1]))
    y = g.node("AveragePool", x, kernel_shape=[3, 3], strides=[2, 2], pads=pads, ceil_mode=1, count_include_pad=1)
    check_standard(weft, g, stored(g, y, quant) if quant else y)


def test_a_max_pool_sees_the_zeros_of_a_pad(weft):
    g = Graph()
    padded = g.node("Pad", real(g, g.input(data(1, 5, 6, 8))), [0, 0, 1, 1, 0, 0, 1, 1])
    check_standard(weft, g, stored(g, g.node("MaxPool", padded, kernel_shape=[2, 2]), FIRST))


def test_a_sure_winner_saturates_in_version_1_graph_text(weft):
    (weft.folder / "model.graph").write_text(
        """graph 1
tensor %0 "x" int8 (1, 3)
tensor %1 "y" int8 (1, 3)
layer 0 "softmax" "Softmax" %1
inputs (%0)
node %1 = onnx_softmax (%0) layer 0 onnx low -128 high 127 quant_a (0.5:0) quant_out (0.00390625:-128)
outputs (%1)
end
"""
    )
    check_outputs(weft, "model.graph", {"x": np.int8([[-90, 100, 0]])}, {"y": np.int8([[-128, 127, -128]])})
