"""The TFLite operators around a network's products: logic, indexing, ranking, detection and float layers."""

import numpy as np
import pytest
from test_tflite import compare, compare_network, refusal, weights
from tflite_network import Network, Operator, Tensor, options, oracle, write
from tflite_random import SAME, VALID, Generator

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")

COMPARISONS = "EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL"


def run(weft, model, **inputs):
    (weft.folder / "model.tflite").write_bytes(model)
    np.savez(weft.folder / "x.npz", **inputs)
    weft("run", "model.tflite", "--backend", "func", "--input", "x.npz", "--output", "y.npz")
    return dict(np.load(weft.folder / "y.npz"))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.float32])
def test_comparisons_and_choices(weft, dtype):
    net, ramp = Network(), np.arange(256).astype(dtype)
    quants = [(0.003, 7), (0.0047, 90)] if ramp.itemsize == 1 else [None, None]
    a, b = net.input(ramp.reshape(256, 1), quants[0]), net.input(ramp.reshape(1, 256), quants[1])
    holds = {code: net.add(code, [a, b], dtype=np.bool_) for code in COMPARISONS}
    either = net.add(
        "LOGICAL_OR", [net.add("LESS", [a, b], dtype=np.bool_), net.add("LOGICAL_NOT", [holds["NOT_EQUAL"]])]
    )
    both = net.add("LOGICAL_AND", [either, net.input(np.arange(256) % 3 > 0)])
    for code in "REDUCE_ALL", "REDUCE_ANY":
        net.add(code, [net.add("LESS", [a, b], dtype=np.bool_), [0]], options("Reducer"))
    chosen = net.add("SELECT_V2", [both, a, net.constant(ramp[7:8], a.quant)], like=a)
    other = net.input(np.resize(ramp[::-1], (256, 256)), a.quant)
    net.add("SELECT", [net.input(np.arange(256) % 5 > 2), chosen, other], like=a)
    compare_network(weft, net)


@pytest.mark.parametrize("dtype", [np.int16, np.int32, np.float32])
def test_divisions_that_round_down(weft, dtype):
    net, step = Network(), 0.3 if dtype == np.float32 else 1
    a = net.input((np.arange(-20, 21).reshape(-1, 1) * step).astype(dtype))
    b = net.input((np.int32([-7, -2, -1, 1, 3, 5]) * step).astype(dtype))
    net.add("FLOOR_DIV", [a, b])
    net.add("FLOOR_MOD", [a, b])
    compare_network(weft, net)


def test_indexing(weft):
    make = Generator(1, np.int8)
    net, x = make.net, make.net.input(make.values((3, 4, 5, 6)), (0.1, 2))

    def indices(*shape):
        return net.input(make.rng.integers(0, 3, shape).astype(np.int32))

    for axis, shared, shape in (1, 1, (3, 2)), (2, 1, (3,)), (3, 2, (3, 4, 2, 2)), (-2, -1, (3, 4, 7)):
        net.add("GATHER", [x, indices(*shape)], options("Gather", axis=axis, batchDims=shared))
    for shape in (2,), (5, 1), (2, 3, 3), (7, 4):
        net.add("GATHER_ND", [x, indices(*shape)])
    net.add("EMBEDDING_LOOKUP", [indices(9), x], like=x)
    for scales in 0.3, [0.1, 0.7, 0.013]:
        net.add("EMBEDDING_LOOKUP", [indices(9), net.constant(make.values((3, 8)), (scales, 0))], dtype=np.float32)
    for start in [1, 0, 2, 3], [-4, 9, 1, 5]:
        update = net.input(make.values((2, 1, 3, 2)), x.quant)
        net.add("DYNAMIC_UPDATE_SLICE", [x, update, net.input(np.int32(start))])
    compare_network(weft, net)


def test_sums_and_shapes(weft):
    net = Network()
    x, whole = net.input(weights(3, 4, 5)), net.input(np.arange(24, dtype=np.int32).reshape(2, 3, 4))
    for axis, exclusive, reverse in (0, False, False), (1, True, False), (-1, False, True), (1, True, True):
        net.add("CUMSUM", [whole, axis], options("Cumsum", exclusive=exclusive, reverse=reverse))
    net.add("ADD_N", [x, net.add("NEG", [net.add("ABS", [x])]), net.add("SQUARE", [x]), net.add("ZEROS_LIKE", [x])])
    net.add("BROADCAST_TO", [x, net.add("BROADCAST_ARGS", [net.constant([2, 1, 1, 5]), [3, 4, 1]])])
    # The reference kernels lack CUMSUM.
    compare_network(weft, net, "rtl", kernels="BUILTIN_WITHOUT_DEFAULT_DELEGATES")


@pytest.mark.parametrize("dtype", [np.int8, np.float32, np.int64])
def test_top_k_keeps_the_order_of_equals(weft, dtype):
    values = np.random.default_rng(3).integers(-9, 9, (2, 3, 50)).astype(dtype)
    x, operators = Tensor("x", values, (0.1, 0) if dtype == np.int8 else None), []
    for k in 1, 2, 7, 50:
        results = [Tensor(f"values{k}", values, x.quant), Tensor(f"indices{k}", np.zeros((), np.int32))]
        operators.append(Operator("TOPK_V2", [x, Tensor(f"k{k}", np.int32(k), constant=True)], results, None))
    compare(weft, write([x], operators, [t for operator in operators for t in operator.outputs]), {"x": values})


def test_the_logarithm_of_bytes(weft):
    make = Generator(2, np.int8)
    for spread in np.geomspace(0.02, 50, 8):
        x = make.net.input(np.arange(256).astype(np.int8), make.quant(spread))
        make.net.add("LOG", [x], quant=make.quant(2))
    assert {layer["where"] for layer in compare_network(weft, make.net)["layers"]} == {"device"}


def test_float_layers(weft):
    net = Network()
    x = net.input(weights(2, 7, 6, 5) * 12)
    for code in "AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D":
        for padding, fused in (SAME, 0), (VALID, 2):
            window = {"filterHeight": 3, "filterWidth": 4, "strideH": 2, "strideW": 1}
            net.add(code, [x], options("Pool2D", padding=padding, fusedActivationFunction=fused, **window))
    net.add("LEAKY_RELU", [x], options("LeakyRelu", alpha=0.3))
    net.add("PRELU", [x, net.constant(weights(5))])
    net.add("HARD_SWISH", [x])
    net.add("L2_NORMALIZATION", [x], options("L2Norm"))
    for approximate in False, True:
        y = net.add("GELU", [x], options("Gelu", approximate=approximate))
        net.add("QUANTIZE", [y], quant=(0.05, -100), dtype=np.int8)
    compare_network(weft, net)
    y = Tensor("y", x.value)
    elu = run(weft, write([x], [Operator("ELU", [x], [y], None)], [y]), **{x.name: x.value})["y"]
    np.testing.assert_allclose(elu, np.where(x.value < 0, np.expm1(np.float64(x.value)), x.value), rtol=1e-7)


def detector(dtype, background=1, **settings):
    """The model and its inputs. Boxes crowd each other, and the scores of bytes tie."""
    rng, boxes, classes = np.random.default_rng(5), 60, 4
    settings = {
        **{"max_detections": 12, "max_classes_per_detection": 1, "num_classes": classes, "nms_iou_threshold": 0.4},
        **{"nms_score_threshold": 0.3, "y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0, **settings},
    }

    def tensor(name, real, scale, zero):
        if dtype == np.float32:
            return Tensor(name, np.float32(real))
        return Tensor(name, np.clip(np.rint(real / scale) + zero, 0, 255).astype(dtype), (scale, zero))

    anchors = tensor("anchors", np.hstack([rng.random((boxes, 2)), rng.uniform(0.3, 0.6, (boxes, 2))]), 1 / 255, 0)
    anchors.constant = True
    inputs = [
        tensor("encodings", rng.normal(0, 1, (1, boxes, 6)), 0.03, 128),
        tensor("scores", rng.random((1, boxes, classes + background)), 1 / 64, 3),
    ]
    outputs = [Tensor(name, np.zeros((), np.float32)) for name in ("boxes", "classes", "best", "count")]
    operator = Operator("TFLite_Detection_PostProcess", [*inputs, anchors], outputs, settings)
    return write(inputs, [operator], outputs), {t.name: t.value for t in inputs}


@pytest.mark.parametrize(
    ("dtype", "settings"),
    [
        (np.uint8, {}),
        (np.float32, {"background": 0, "max_classes_per_detection": 3}),
        (np.float32, {"nms_score_threshold": 0.97}),
        (np.uint8, {"use_regular_nms": True}),
        (np.float32, {"use_regular_nms": True, "detections_per_class": 2}),
        (np.uint8, {"use_regular_nms": True, "nms_score_threshold": 0.95, "max_detections": 40}),
    ],
)
def test_detection(weft, dtype, settings):
    """The oracle may leave unused places unwritten, and Weft writes 0."""
    model, inputs = detector(dtype, **settings)
    got, expected = run(weft, model, **inputs), oracle(model, list(inputs.values()))
    np.testing.assert_array_equal(got["count"], expected["count"], strict=True)
    used = int(expected["count"][0]) * settings.get("max_classes_per_detection", 1)
    assert used > 2
    for name in "boxes", "classes", "best":
        expected[name][:, used:] = 0
        np.testing.assert_array_equal(got[name], expected[name], name, strict=True)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"num_classes": 2}, "expected scores for 2 classes"),
        ({"max_detections": 0}, "max_detections is 0, outside 1 to"),
        ({"y_scale": "ten"}, "y_scale is missing, or is no number"),
        ({"nms_iou_threshold": 0.0}, "nms_iou_threshold must be over 0"),
    ],
)
def test_a_detector_with_wrong_options_is_refused(weft, settings, cause):
    assert cause in refusal(weft, detector(np.float32, **settings)[0])


def test_an_open_height_and_width_take_the_input_size(weft):
    make = Generator(3, np.int8)
    x = make.net.input(make.values((1, 9, 7, 3)), make.quant())
    y = make.product("CONV_2D", x, (5, 3, 3, 3), 0, options("Conv2D", padding=SAME, strideH=2, strideW=1))
    image, x.value, x.open_axes = x.value, x.value[:, :1, :1], (0, 1, 2)
    model = make.net.model()
    for given, samples in (image, 1), (image[0], 1), (np.concatenate([image] * 3), 3):
        np.testing.assert_array_equal(run(weft, model, **{x.name: given})[y.name], np.concatenate([y.value] * samples))
    np.save(weft.folder / "deep.npy", make.values((1, 9, 7, 4)))
    assert "expected int8 of shape (1, 9, 7, 3)" in weft.refuses("run", "model.tflite", "--input", "deep.npy")


def test_products_that_were_left_in_float(weft):
    """Small whole numbers, so that the order of the roundings does not matter."""
    make = Generator(1, np.int8)
    net, window = make.net, {"padding": SAME, "strideH": 2, "strideW": 1, "fusedActivationFunction": 1}

    def whole(*shape):
        return net.constant(make.rng.integers(-9, 10, shape).astype(np.float32))

    x = net.input(whole(2, 5, 4, 3).value)
    net.add("CONV_2D", [x, whole(7, 3, 2, 3), whole(7)], options("Conv2D", **window))
    net.add(
        "DEPTHWISE_CONV_2D", [x, whole(1, 3, 3, 6), whole(6)], options("DepthwiseConv2D", **window, depthMultiplier=2)
    )
    net.add(
        "TRANSPOSE_CONV", [[2, 10, 4, 5], whole(5, 3, 3, 3), x, whole(5)], options("TransposeConv", **window), like=x
    )
    net.add("FULLY_CONNECTED", [x, whole(9, 12), whole(9)], options("FullyConnected", fusedActivationFunction=3))
    net.add("BATCH_MATMUL", [x, whole(4, 6)], options("BatchMatMul", adjX=True))
    assert "representative_dataset" in refusal(weft, net.model())
    make.product("FULLY_CONNECTED", net.input(make.values((1, 8)), (0.1, 0)), (4, 8), 0, options("FullyConnected"))
    np.savez(weft.folder / "x.npz", **{t.name: t.value for t in net.inputs})
    np.savez(weft.folder / "y.npz", **{t.name: t.value for t in net.outputs})
    (weft.folder / "model.tflite").write_bytes(net.model())
    report = weft.report("run", "model.tflite", "--backend", "func", "--input", "x.npz", "--expect", "y.npz")
    assert [layer["host_macs"] > 0 for layer in report["layers"]] == [True] * 3 + [False] * 3
