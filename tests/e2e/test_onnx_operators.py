"""Small graphs for the operators and fusions that the random networks lack, against ONNX Runtime.

As a script, this writes them into a folder as seeds for the fuzzer.
"""

import os
import random
import re
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx_oracle import Graph, check_model, check_outputs

F = np.float32
FIRST, SECOND, THIRD = (F(0.043), np.uint8(117)), (F(0.031), np.uint8(90)), (F(0.067), np.uint8(140))
SHARE = F(1 / 256), np.uint8(0)
CASES = []


def case(build):
    CASES.append(build)
    return build


def data(*shape, dtype=np.uint8):
    arrays = np.random.default_rng(shape)
    if dtype == F:
        return arrays.normal(0, 2, shape).astype(F)
    return arrays.integers(0, 256, shape).astype(dtype)


def real(g, x, quant=FIRST, **attributes):
    return g.node("DequantizeLinear", x, *quant, **attributes)


def stored(g, x, quant=SECOND, **attributes):
    return g.node("QuantizeLinear", x, *quant, **attributes)


def weights(g, *shape):
    return real(g, data(*shape), (F(0.003), np.uint8(125)))


def image(g):
    """Bytes [2, 6, 4, 5] that lie in NHWC order inside Weft."""
    return stored(g, g.node("Conv", real(g, g.input(data(2, 3, 4, 5))), weights(g, 6, 3, 1, 1)), FIRST)


def all_bytes(g):
    return g.input(np.arange(256, dtype=np.uint8).reshape(16, 16))


@case
def add_rounds_as_the_runtime_on_every_pair(g):
    a = g.input(np.arange(256, dtype=np.uint8).reshape(256, 1))
    b = g.node("Transpose", a)
    wide_a, wide_b = (g.node("Expand", x, [256, 256]) for x in (a, b))
    # With scales in simple ratios, many sums lie next to a tie, where the order of the roundings decides.
    quants = [((F(s), FIRST[1]), (F(0.07), SECOND[1]), (F(0.06), THIRD[1])) for s in (0.03, 0.07)]
    pairs = [(wide_a, wide_b), (a, wide_b), (wide_b, a)]
    return [g.node("QLinearAdd", x, *p, y, *q, *r) for p, q, r in quants for x, y in pairs]


@case
def float_activations(g):
    x = g.input(data(6, 37, dtype=F))
    simple = ("Sigmoid", "Tanh", "Relu", "LeakyRelu", "HardSigmoid", "HardSwish", "Neg", "Abs", "Sign", "Floor", "Ceil")
    results = [g.node(op, x) for op in (*simple, "Round", "Identity", "Dropout")]
    return [*results, g.node("Sqrt", g.node("Abs", x)), g.node("Clip", x, None, F(1))]


@case
def float_arithmetic(g):
    x, row = real(g, image(g)), data(5, dtype=F)
    results = [g.node(op, x, row) for op in ("Add", "Sub", "Mul", "Div", "Sum", "Max", "Min", "PRelu")]
    tests = [g.node(op, x, F(0)) for op in ("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")]
    logic = g.node("Or", g.node("And", tests[2], g.node("Not", tests[0])), g.node("Less", x, row))
    gain, offset, mean, variance = np.abs(data(4, 6, dtype=F))
    normal = g.node("BatchNormalization", x, gain, offset, mean, variance)
    return [*results, *tests, normal, g.node("Where", logic, x, row), g.node("Cast", x, to=TensorProto.INT8)]


@case
def a_chain_on_bytes_becomes_a_table(g):
    x = g.node("Div", g.node("Cast", all_bytes(g), to=TensorProto.FLOAT), F(255))
    x = g.node("Mul", g.node("Sub", x, F(0.45)), F(4.4))
    return [stored(g, g.node("Mul", x, g.node("Tanh", x))), g.node("Clip", all_bytes(g), np.uint8(9), np.uint8(99))]


@case
def library_functions_by_table(g):
    g.opset = 18
    x = real(g, all_bytes(g))
    positive = g.node("Add", g.node("Abs", x), F(0.3))
    results = [g.node(op, positive) for op in ("Exp", "Log", "Erf", "Reciprocal")]
    results += [g.node(op, x) for op in ("Sin", "Cos", "Elu", "Selu", "Softplus", "Mish")]
    results += [g.node("Elu", x, alpha=0.3), g.node("Selu", x, alpha=2.0, gamma=0.7)]
    return [stored(g, y) for y in (*results, g.node("Pow", x, np.int64(2)))]


@case
def float_sums_keep_the_runtimes_order(g):
    x, rows = real(g, image(g)), g.input(data(9, 37, dtype=F))
    short = [g.node("ReduceSum", g.input(data(5, length, dtype=F)), [1]) for length in (3, 6, 9, 13)]
    means = [g.node("ReduceMean", x, axes=axes) for axes in ([2, 3], [3], [1, 2, 3], [0, 1, 2, 3])]
    return [*short, *means, g.node("ReduceSum", rows, [0]), g.node("ReduceMean", rows, axes=[-1], keepdims=0)]


@case
def a_mean_between_convolutions_sums_in_nhwc(g):
    """One mean in four is a tie, which the order decides."""
    x = stored(g, g.node("Conv", real(g, g.input(data(1, 3, 2, 2))), weights(g, 600, 3, 1, 1)), FIRST)
    mean = stored(g, g.node("ReduceMean", real(g, x), axes=[2, 3]), FIRST)
    each = real(g, np.ones((600, 1, 1, 1), np.uint8), (F(1), np.uint8(0)))
    return [stored(g, g.node("Conv", real(g, mean), each, group=600), FIRST)]


@case
def reductions_of_bytes(g):
    x = image(g)
    odd = g.node("ReduceMean", real(g, x), axes=[3]), g.node("ReduceMean", real(g, x), axes=[2, 3], keepdims=0)
    greatest = g.node("ReduceMax", real(g, x), axes=[2, 3], keepdims=0)
    return [
        stored(g, odd[0], FIRST),
        stored(g, odd[1], (F(0.03137), FIRST[1])),
        stored(g, greatest),
        g.node("ReduceMax", x, axes=[1]),
    ]


@case
def multiplies_round_as_the_runtime_on_every_pair(g):
    a, b = (g.input(pairs.astype(np.uint8)) for pairs in np.mgrid[:256, :256])
    return [g.node("QLinearMul", a, *FIRST, b, *SECOND, F(s), THIRD[1]) for s in np.geomspace(0.01, 0.3, 12)]


@case
def normalising(g):
    g.opset = 20
    x = g.input(data(2, 6, 37, dtype=F))
    return [stored(g, y, THIRD) for y in (g.node("LogSoftmax", x), g.node("Gelu", real(g, all_bytes(g))))]


@case
def sums_over_a_middle_axis(g):
    shapes = (30, 10, 16), (5, 11, 3), (2, 103, 7), (1, 30, 9)
    return [g.node("ReduceMean", g.input(data(*shape, dtype=F)), axes=[1]) for shape in shapes]


@case
def softmax_with_sure_winners_and_ties(g):
    """Row n has n equal winners, so the first saturates and many others share an even number of steps."""
    results = []
    for dtype, length, steps in [(np.int8, 10, 256), (np.int8, 64, 255), (np.uint8, 64, 255), (np.uint8, 1, 255)]:
        low = np.iinfo(dtype).min
        x = g.input((np.tri(length) * 255 + low).astype(dtype))
        for scale in np.geomspace(0.15, 1.5, 6):
            results.append(g.node("QLinearSoftmax", x, F(scale), dtype(3), F(1 / steps), dtype(low), opset=13))
    return results


@case
def normalising_images(g):
    x, rows = real(g, image(g)), g.input(data(2, 6, 37, dtype=F))
    lengths = [g.node("ReduceL2", y, axes=axes) for y, axes in [(x, [1]), (x, [2, 3]), (rows, [-1])]]
    return [*lengths, *(g.node("InstanceNormalization", y, *data(2, 6, dtype=F)) for y in (x, rows))]


@case
def index_arithmetic(g):
    x, divisors = g.input(np.arange(-9, 9).reshape(-1, 1)), np.int64([4, -4, 1])
    bounds = np.int64([2, 11, 3]), np.int32([5, -2, -2]), F([0.1, 3, 0.3])
    odd = g.node("Xor", g.node("Less", x, divisors), g.node("Greater", x, np.int64(-6)))
    return [*(g.node("Mod", x, divisors, fmod=f) for f in (0, 1)), *(g.node("Range", *b) for b in bounds), odd]


@case
def reductions(g):
    x = real(g, image(g), (F(0.25), FIRST[1]))  # sums of these are exact in any order
    means = g.node("ReduceMean", x, axes=[2], keepdims=0), g.node("ReduceSum", x, [1, -1])
    extremes = g.node("ReduceMax", x, axes=[2, 3]), g.node("ReduceMin", x, keepdims=0), g.node("GlobalMaxPool", x)
    places = g.node("ArgMax", x, axis=1, keepdims=0), g.node("ArgMin", x, axis=-1, select_last_index=1)
    pools = [g.node("AveragePool", x, kernel_shape=[2, 2], pads=[1, 0, 0, 1], count_include_pad=i) for i in (0, 1)]
    falling = g.node("MaxPool", g.node("Neg", x), kernel_shape=[3, 2], strides=[2, 2], ceil_mode=1)
    return [*means, *extremes, *places, *pools, falling, g.node("ReduceProd", g.node("Shape", x))]


@case
def picking_from_an_image(g):
    x = image(g)
    slices = g.node("Slice", x, [1, -1], [5, -99], [1, 3], [2, -2]), g.node("Slice", x, [1], [2**62])
    gathers = g.node("Gather", x, [[0, -1], [2, 2]], axis=1), g.node("Gather", x, np.int32(1), axis=-1)
    splits = *g.node("Split", x, [1, 5], axis=1, outputs=2), *g.node("Split", x, axis=2, outputs=2)
    return [*slices, *gathers, *splits]


@case
def padding(g):
    x, cells = real(g, image(g)), [0, 1, 2, 0, 0, 0, 1, 3]
    modes = [g.node("Pad", x, cells, mode=mode) for mode in ("constant", "edge", "reflect")]
    return [*modes, g.node("Pad", x, cells, F(0.1234)), g.node("Pad", x, [0, 0, -1, 1, 0, -2, 0, 0])]


@case
def resizing(g):
    x = image(g)
    modes = ("half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel")
    roundings = ("round_prefer_floor", "floor", "round_prefer_ceil", "ceil")
    return [
        g.node("Resize", x, None, *size, coordinate_transformation_mode=mode, nearest_mode=rounding)
        for size in ([F([1, 1, 2, 2])], [None, [2, 6, 7, 3]])
        for mode, rounding in zip(modes, roundings, strict=True)
    ]


@case
def resizing_linearly(g):
    x = real(g, image(g))
    return [
        g.node("Resize", x, None, *size, coordinate_transformation_mode=mode, mode="linear")
        for size in ([F([1, 1, 2, 2])], [None, [2, 6, 7, 3]], [None, [2, 6, 4, 1]], [F([1, 2, 1.5, 1])])
        for mode in ("half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel")
    ]


@case
def tiles_and_blocks(g):
    x = real(g, g.node("Tile", image(g), [1, 2, 1, 2]))
    spread = [g.node("DepthToSpace", x, blocksize=2, mode=mode) for mode in ("DCR", "CRD")]
    return [*spread, g.node("SpaceToDepth", x, blocksize=2)]


@case
def reshaping_an_image(g):
    x = image(g)
    shuffled = g.node("Transpose", g.node("Reshape", x, [2, 2, 3, 4, 5]), perm=[0, 2, 1, 3, 4])
    taller = g.node("Squeeze", g.node("Unsqueeze", x, [0, 3]), [0])
    fill = g.node("ConstantOfShape", g.node("Shape", x, start=2), value=helper.make_tensor("", 1, [1], [1.5]))
    flat = g.node("Flatten", x, axis=2)
    products = [
        g.node("MatMulInteger", a, data(20, 3), FIRST[1], FIRST[1]) for a in (flat, g.node("Reshape", x, [-1, 20]))
    ]
    return [g.node("Reshape", shuffled, [2, 6, 4, 5]), taller, g.node("Mul", real(g, x), fill), *products]


@case
def vectors_and_batches_of_matrices(g):
    vector, batch = g.input(data(7)), g.input(data(2, 1, 7, 7))
    pairs = (vector, data(7, 3)), (batch, data(7)), (vector, vector), (batch, data(3, 7, 2)), (data(4, 7), batch)
    return [g.node("MatMulInteger", a, b, FIRST[1], SECOND[1]) for a, b in pairs]


@case
def gemm_forms(g):
    x, bias = real(g, g.input(data(4, 9))), np.int32([700, -900, 40])
    biased = real(g, bias, (FIRST[0] * F(0.003),))
    gemms = g.node("Gemm", x, weights(g, 4, 3), biased, transA=1), g.node("Gemm", x, weights(g, 9, 3), alpha=0.5)
    to_float = g.node("Gemm", x, weights(g, 3, 9), biased, transB=1), g.node("MatMul", x, weights(g, 9, 2))
    return [*(stored(g, y) for y in gemms), *to_float]


@case
def weights_quantised_in_the_graph(g):
    g.opset = 13
    quant = F([0.02, 0.03, 0.05]), np.uint8([128, 120, 131])
    fake = real(g, stored(g, data(3, 9, dtype=F), quant, axis=0), quant, axis=0)
    y = g.node("MatMul", real(g, g.input(data(4, 9))), g.node("Transpose", fake, perm=[1, 0]))
    scale = g.node("Constant", value=helper.make_tensor("", TensorProto.FLOAT, [], [0.4]))
    return [stored(g, y, (scale, FIRST[1]))]


@case
def quantisers_move_across_pools_and_reshapes(g):
    x = g.node("MaxPool", real(g, image(g)), kernel_shape=[2, 2])
    x = g.node("Conv", g.node("Pad", x, [0, 0, 1, 1, 0, 0, 1, 1]), weights(g, 4, 6, 3, 3))
    x = g.node("MaxPool", g.node("Clip", x, F(0), F(6)), kernel_shape=[2, 2])
    return [stored(g, g.node("Reshape", x, [2, -1]), (F(6 / 256), np.uint8(0)))]


@case
def two_pairs_in_a_row_merge(g):
    x = real(g, stored(g, g.input(data(300, dtype=F)), FIRST), FIRST)
    return [real(g, stored(g, x, SECOND), SECOND)]


@case
def pairs_merge_across_nodes_that_do_nothing(g):
    idle = [("Identity",), ("Dropout",), ("Mul", F(1)), ("Div", F(1)), ("Add", F(0)), ("Sub", F(0))]
    pairs = [real(g, stored(g, g.input(data(300 + i, dtype=F)), FIRST)) for i in range(len(idle) + 1)]
    between = [g.node(op, x, *extra) for x, (op, *extra) in zip(pairs, idle, strict=False)]
    between.append(g.node("Cast", g.node("Identity", pairs[-1]), to=TensorProto.FLOAT))
    return [real(g, stored(g, x), SECOND) for x in between]


@case
def other_quantised_types(g):
    g.opset = 21
    x, along = g.input(data(3, 40, dtype=F)), (F([0.02, 0.03, 0.05]), np.int8([0, 5, -7]))
    wide = F(0.001), np.int16(300)
    return [real(g, stored(g, x, along, axis=0), along, axis=0), real(g, stored(g, x, wide), wide)]


@case
def contributed_operators(g):
    x, y = g.input(data(2, 5, 4, 3)), g.input(data(2, 5, 4, 3)[::-1])
    chosen = g.node("QLinearWhere", data(4, 3) > 99, x, *FIRST, y, *SECOND, *THIRD)
    mean = g.node("QLinearGlobalAveragePool", x, *FIRST, *SECOND, channels_last=1)
    pool = g.node("QLinearAveragePool", x, *FIRST, *SECOND, kernel_shape=[3, 3], channels_last=1)
    shares = [g.node("QLinearSoftmax", x, *FIRST, F(1 / 255), np.uint8(0), axis=1, opset=opset) for opset in (11, 13)]
    return [chosen, mean, pool, *shares]


@case
def attributes_of_old_opsets(g):
    g.opset = 10
    x = real(g, g.input(data(1, 3, 4)))
    x = g.node("Pad", g.node("Clip", x, min=-1.0, max=2.0), pads=[0, 0, 1, 0, 1, 0], value=0.5)
    return [x, stored(g, g.node("Softmax", g.node("Squeeze", g.node("Unsqueeze", x, axes=[1]), axes=[0])), SHARE)]


def built(build):
    g = Graph()
    return g.model(*build(g)), g.feeds


@pytest.mark.parametrize("build", CASES, ids=lambda build: build.__name__)
def test_operators(weft, build):
    assert check_model(weft, *built(build))["host_macs"] == 0


@pytest.mark.parametrize("centre", [0, 4000])
def test_layer_normalisation_of_every_length_is_close_to_exact(weft, centre):
    """Far from zero, the mean square less the squared mean would cancel to nothing, or to less than nothing."""
    g, exact = Graph(17), {}
    for shape in (1,), (3,), (7,), (8,), (11,), (12,), (15,), (384,), (6, 37):
        x, (gain, offset) = data(40, *shape, dtype=F) + F(centre), data(2, *shape, dtype=F)
        axes, wide = tuple(range(1, x.ndim)), x.astype(np.float64)
        normal = (wide - wide.mean(axes, keepdims=True)) / np.sqrt(wide.var(axes, keepdims=True) + 0.01)
        y = g.node("LayerNormalization", g.input(x), gain, offset, axis=1, epsilon=0.01)
        exact[y] = (normal * gain + offset).astype(F)
    onnx.save(g.model(*exact), weft.folder / "model.onnx")
    check_outputs(weft, "model.onnx", g.feeds, exact, share=5e-7)


def test_float_softmax(weft):
    """Weft has its own exp, and sums in another order than the runtime."""
    g = Graph()
    x = g.input(data(6, 37, dtype=F))
    model = g.model(g.node("Softmax", x), g.node("Softmax", x, axis=0))
    check_model(weft, model, g.feeds, ulps=8)


def add_between_convolutions(seed):
    """An add of operands that broadcast. What comes before and after it decides the runtime's layout."""
    g, pick = Graph(), random.Random(seed).choice
    unit, whole = (F(1), np.uint8(128)), (1, 12, 12, 12)

    def copied(x, shape):
        each = np.full((shape[1], 1, 1, 1), 129, np.uint8)
        return g.node("QLinearConv", x, *unit, each, *unit, *unit, group=shape[1])

    def operand(shape, kinds):
        values = np.random.default_rng([seed, len(g.nodes), *shape]).integers(0, 256, shape, np.uint8)
        kind = pick(kinds)
        return values if kind == "constant" else g.input(values) if kind == "input" else copied(g.input(values), shape)

    small = operand(
        pick([(1, 12, 1, 1), (1, 12, 12, 1), (1, 1, 12, 12), (1, 1, 1, 12)]), ["constant", "input", "image"]
    )
    large = operand(whole, ["input", "image", "image"])
    a, b = pick([(small, large), (small, large), (large, small)])
    y = g.node("QLinearAdd", a, F(0.07), np.uint8(168), b, F(0.09), np.uint8(79), F(0.08), np.uint8(173))
    y = pick([lambda: y, lambda: copied(y, whole), lambda: g.node("Flatten", y)])()
    return g.model(y, *pick([[], [], [g.node("Flatten", large)]])), g.feeds


@pytest.mark.parametrize("seed", range(int(os.environ.get("NETWORKS", "24"))))
def test_a_broadcast_add_rounds_as_in_the_runtimes_layout(weft, seed):
    check_model(weft, *add_between_convolutions(seed))


def test_tables_run_on_the_device(weft):
    report = check_model(weft, *built(a_chain_on_bytes_becomes_a_table), backend="rtl")
    assert {layer["where"] for layer in report["layers"]} == {"device"}


@pytest.mark.parametrize("build", [reductions_of_bytes, multiplies_round_as_the_runtime_on_every_pair])
def test_exact_reductions_and_multiplies_run_on_the_device(weft, build):
    layers = check_model(weft, *built(build))["layers"]
    assert {layer["where"] for layer in layers if "Reduce" in layer["op"] or "Mul" in layer["op"]} == {"device"}
    weft("verify", "model.onnx")


def test_a_quantised_swish_is_one_table_in_the_drains(weft):
    g = Graph()
    x = image(g)
    gate = stored(g, g.node("Sigmoid", real(g, x)), SHARE)
    swish = stored(g, g.node("Mul", real(g, x), real(g, gate, SHARE)))
    layers = check_model(weft, g.model(swish), g.feeds, backend="rtl")["layers"]
    # The last layer has the transpose to NCHW.
    assert [layer["op"] for layer in layers[:-1] if layer["cycles"]] == ["Conv"]
    assert {layer["where"] for layer in layers if layer["op"] in ("Sigmoid", "Mul")} == {"device"}


def test_the_manual_lists_every_operator(root):
    known = set(re.findall(r'\{"(\w+)",\s+onnx_import', (root / "compiler/import/onnx/operators.c").read_text()))
    assert "QLinearConv" in known
    assert known <= set(re.findall(r"(\w+)`", (root / "docs/reference/onnx-operators.md").read_text()))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for each in CASES:
        onnx.save(built(each)[0], folder / f"{each.__name__}.onnx")
