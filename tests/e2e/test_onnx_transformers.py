"""What transformers bring: spelled-out operators, products in float or of 16 bits, and computed scales."""

import math
import os
import random

import numpy as np
import onnx
import pytest
from onnx import TensorProto
from onnx_oracle import Graph, check_outputs, flags, operators_of, run_oracle
from test_onnx_operators import FIRST, F, data, real, stored
from transformer_block import FORMS, Shape, write_block

WIDTH = 24
GAIN, OFFSET = data(2, WIDTH, dtype=F)
SPELLINGS = []


def check(weft, g, *outputs, share=2e-6, backend="func"):
    """Holds Weft to the runtime's float arithmetic. Returns the report, and the operators that compute."""
    path = weft.folder / "model.onnx"
    onnx.save(g.model(*outputs), path)
    report = check_outputs(weft, path, g.feeds, run_oracle(path, g.feeds, optimised=False), backend, share=share)
    return report, operators_of(weft, after="drop-tables")


def spells(*operators):
    return lambda build: SPELLINGS.append(pytest.param(build, list(operators), id=build.__name__)) or build


def mean(g, x):
    return g.node("ReduceMean", x, axes=[-1])


@spells("layer_norm")
def pytorch_layer_norm(g, x):
    away = g.node("Sub", x, mean(g, x))
    deviation = g.node("Sqrt", g.node("Add", mean(g, g.node("Pow", away, F(2))), F(1e-5)))
    return g.node("Add", g.node("Mul", g.node("Div", away, deviation), GAIN), OFFSET)


@spells("layer_norm")
def keras_layer_norm(g, x):
    centre = mean(g, x)
    away = g.node("Sub", x, centre)
    deviation = g.node("Sqrt", g.node("Add", mean(g, g.node("Mul", away, away)), F(1e-3)))
    factor = g.node("Mul", g.node("Reciprocal", deviation), GAIN)
    return g.node("Add", g.node("Mul", x, factor), g.node("Sub", OFFSET, g.node("Mul", centre, factor)))


@spells("rms_norm")
def llama_rms_norm(g, x):
    x = g.node("Cast", x, to=TensorProto.FLOAT)
    root = g.node("Sqrt", g.node("Add", mean(g, g.node("Pow", x, F(2))), F(1e-6)))
    return g.node("Mul", GAIN, g.node("Cast", g.node("Mul", x, g.node("Div", F(1), root)), to=TensorProto.FLOAT))


@spells("softmax")
def softmax(g, x):
    powers = g.node("Exp", g.node("Sub", x, g.node("ReduceMax", x, axes=[-1])))
    return g.node("Div", powers, g.node("ReduceSum", powers, [-1]))


@spells("gelu")
def pytorch_gelu(g, x):
    gate = g.node("Add", g.node("Erf", g.node("Div", x, F(math.sqrt(2)))), F(1))
    return g.node("Mul", g.node("Mul", x, gate), F(0.5))


@spells("gelu")
def gpt2_gelu(g, x):
    inner = g.node("Add", x, g.node("Mul", g.node("Pow", x, F(3)), F(0.044715)))
    gate = g.node("Add", g.node("Tanh", g.node("Mul", inner, F(math.sqrt(2 / math.pi)))), F(1))
    return g.node("Mul", g.node("Mul", x, F(0.5)), gate)


@spells("gelu")
def whole_gelu_by_tanh(g, x):
    g.opset = 20
    return g.node("Gelu", x, approximate="tanh")


def dynamic_parameters(g, x):
    """The body that the standard gives DynamicQuantizeLinear, but for its last node."""
    least = g.node("Min", g.node("ReduceMin", x, keepdims=0), F(0))
    greatest = g.node("Max", g.node("ReduceMax", x, keepdims=0), F(0))
    scale = g.node("Div", g.node("Sub", greatest, least), F(255))
    zero = g.node("Round", g.node("Clip", g.node("Sub", F(0), g.node("Div", least, scale)), F(0), F(255)))
    return scale, g.node("Cast", zero, to=TensorProto.UINT8)


@pytest.mark.parametrize(("build", "operators"), SPELLINGS)
def test_a_spelling_becomes_one_operator(weft, build, operators):
    g = Graph(13)
    assert check(weft, g, build(g, g.input(data(2, 5, WIDTH, dtype=F))))[1] == operators


def test_a_norm_is_recognised_after_a_transpose(weft):
    g = Graph(13)
    x = g.node("Transpose", g.input(data(2, WIDTH, 5, dtype=F)), perm=[0, 2, 1])
    for _ in range(2):
        x = g.node("Add", x, pytorch_layer_norm(g, x))
    report, operators = check(weft, g, x)
    assert operators.count("layer_norm") == 2 and report["host_elements"] == 0


def test_spelled_out_dynamic_quantisation_feeds_the_array(weft):
    g = Graph(13)
    x = g.input(data(2, 5, WIDTH, dtype=F))
    quant = dynamic_parameters(g, x)
    y = g.node("MatMul", real(g, stored(g, x, quant), quant), real(g, data(WIDTH, 7)))
    report, operators = check(weft, g, y)
    assert report["macs"] == 10 * WIDTH * 7 and report["host_macs"] == 0
    assert "dynamic_quantize" in operators


def test_a_computed_zero_point_of_a_transposed_operand(weft):
    g = Graph(13)
    values = g.node("DynamicQuantizeLinear", g.input(data(WIDTH, 5, dtype=F)), outputs=3)
    y = g.node("Gemm", g.node("DequantizeLinear", *values), real(g, data(WIDTH, 7)), transA=1)
    assert check(weft, g, y)[0]["host_macs"] == 0


def test_16_bit_activations_stay_on_the_device(weft):
    g, wide = Graph(21), (F(2**-10), np.int16(-300))
    x = real(g, stored(g, g.input(data(6, WIDTH, dtype=F) * 20), wide), wide)
    turned = real(g, stored(g, g.node("Transpose", x), wide), wide)
    report, _ = check(weft, g, g.node("MatMul", turned, real(g, data(6, 7))), backend="rtl")
    assert report["host_elements"] == 0
    weft("verify", "model.onnx")


def test_scales_may_be_computed_for_each_channel(weft):
    g = Graph(13)
    x = g.input(data(6, WIDTH, dtype=F))
    scales = g.node("Div", g.node("ReduceMax", g.node("Abs", x), axes=[1], keepdims=0), F(127))
    quant = scales, np.zeros(6, np.int8)
    check(weft, g, real(g, stored(g, x, quant, axis=0), quant, axis=0), share=0)


def test_products_that_were_left_in_float_run_on_the_vector_unit_or_count_as_the_hosts(weft):
    g = Graph()
    image, rows = real(g, g.input(data(2, 6, 5, 4))), g.input(data(2, 3, 7, 19, dtype=F))
    conv = g.node("Conv", image, data(20, 3, 3, 2, dtype=F), data(20, dtype=F), group=2, pads=[1, 0, 1, 1])
    scores = g.node("Div", g.node("MatMul", rows, g.node("Transpose", rows, perm=[0, 1, 3, 2])), F(3))
    mixed = g.node("MatMul", g.node("Transpose", rows, perm=[0, 1, 3, 2]), scores)
    weights_only = g.node("Gemm", g.input(data(4, 9, dtype=F)), real(g, data(11, 9)), data(11, dtype=F), transB=1)
    report, operators = check(weft, g, conv, mixed, weights_only)
    assert report["host_macs"] == 2 * 20 * 5 * 4 * 18
    assert report["macs"] == 2 * 2 * 3 * 7 * 7 * 19 + 4 * 9 * 11
    assert operators.count("float_matmul") == 3


@pytest.mark.parametrize("dtype", [np.int16, np.uint16])
def test_sixteen_bit_operands_are_planes_of_bytes_on_the_array(weft, dtype):
    g, limits = Graph(21), np.iinfo(dtype)

    def wide(*shape):
        values = np.random.default_rng(shape).integers(limits.min, limits.max + 1, shape).astype(dtype)
        return real(g, g.input(values), (F(3e-4), dtype(limits.min + 29999)))

    heavy = real(g, np.full((700, 3), 127, np.int8), (F(0.01), np.int8(-128)))  # its whole sums do not fit int32
    conv = g.node("Conv", wide(1, 3, 5, 6), real(g, data(4, 3, 3, 3)), pads=[1, 1, 1, 1])
    products = g.node("MatMul", wide(5, 700), heavy), g.node("MatMul", wide(2, 4, 9), wide(2, 9, 3)), conv
    report, operators = check(weft, g, *products, backend="rtl")
    assert report["host_macs"] == 0
    assert (operators.count("matmul"), operators.count("conv")) == (2 + 4, 2)
    weft("verify", "model.onnx")


def test_the_work_after_a_product_stays_in_its_shape(weft):
    g = Graph()
    x = g.input(data(6, WIDTH, dtype=F))
    heads = []
    for seed in (0, 1):
        y = g.node("MatMul", real(g, stored(g, x, FIRST)), real(g, data(WIDTH, 8 + 4 * seed)))
        y = g.node("Transpose", g.node("Reshape", g.node("Div", y, F(7)), [6, 4, -1]), perm=[1, 0, 2])
        heads.append(stored(g, g.node("Abs", y), (F(0.11), np.uint8(0))))
    chain = ["matmul", "convert", "binary", "unary", "quantize", "reshape", "transpose"]
    assert check(weft, g, *heads, share=0)[1] == ["quantize", *chain, *chain]


def test_bytes_reach_the_array_through_what_the_runtime_does_not_fuse(weft):
    g = Graph()
    flat = g.node("Flatten", g.node("Gather", real(g, g.input(data(4, 3, 8))), [2, 0]))
    assert check(weft, g, g.node("MatMul", flat, real(g, data(WIDTH, 5))))[0]["host_macs"] == 0


def random_step(g, pick, values):
    """One more node on the latest values, all of which have 24 elements."""
    x, shape = pick(values[-3:])
    kind = pick(
        ["reshape", "reshape", "transpose", "unary", "scalar", "vector", "pair", "softmax", "product", "requantise"]
    )
    if kind == "reshape":
        shape = pick([(24,), (4, 6), (6, 4), (2, 2, 6), (2, 3, 4), (1, 24), (24, 1), (4, 1, 6)])
        return g.node("Reshape", x, shape), shape
    if kind == "transpose":
        return g.node("Transpose", x), shape[::-1]
    last, wide = shape[-1], (F(2**-10), np.int16(5))
    build = {
        "unary": lambda: g.node(pick(["Neg", "Abs", "Tanh"]), x),
        "scalar": lambda: g.node(pick(["Mul", "Div", "Add"]), x, F(pick([2, 0.5]))),
        "vector": lambda: g.node(
            "Sub", *pick([tuple, reversed])((x, data(*pick([(last,), (shape[0], *[1] * len(shape[1:]))]), dtype=F)))
        ),
        "pair": lambda: g.node("Sub", x, pick([name for name, other in values if other == shape])),
        "softmax": lambda: g.node("Softmax", x, axis=pick([0, -1])),
        "product": lambda: g.node("MatMul", x, data(last, last, dtype=F) / F(last)),
        "requantise": lambda: real(g, stored(g, x, wide), wide),
    }
    return build[kind](), shape


@pytest.mark.parametrize("seed", range(int(os.environ.get("NETWORKS", "16"))))
def test_moving_and_sharing_nodes_changes_no_result(weft, seed):
    g, pick = Graph(21), random.Random(seed).choice
    values = [(real(g, g.input(data(4, 6).astype(np.int16) - np.int16(99)), (F(0.03),)), (4, 6))]
    for _ in range(25):
        values.append(random_step(g, pick, values))
    check(weft, g, *(g.node("Add", name, F(9)) for name, _ in values[-1::-4]), share=1e-3)
    weft("run", "model.onnx", *flags(weft.folder, "input", g.feeds), "--dump-layers", "layers.npz", "--backend", "func")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [Shape(19, 40, 5, False), Shape(33, 48, 2, True)], ids=["encoder", "decoder"])
def test_a_whole_block_runs_on_the_device(weft, shape, form):
    write_block(weft.folder, shape, form)
    run = "run", "model.onnx", "--input", "input.npz", "--output"
    report = weft.report(*run, "rtl.npy", "--backend", "rtl")
    assert (report["host_elements"], report["host_macs"]) == (0, 0)
    assert weft.report(*run, "cycle.npy", "--backend", "cycle")["cycles"] == report["cycles"]
    ours, exact, oracle = (np.load(weft.folder / f"{name}.npy") for name in ("rtl", "float", "expected"))
    assert np.linalg.norm(ours - exact) < 1.1 * np.linalg.norm(oracle - exact)
    weft("verify", "model.onnx")
    weft("check", "model.onnx", "--input", "input.npz")
