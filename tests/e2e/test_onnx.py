"""ONNX models through `weft run`: whole ones, ONNX's own node tests, random networks, and files to refuse."""

import os
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx_networks import Network
from onnx_oracle import Graph, check_model, check_outputs, flags, operators_of, run_oracle

SEEDS = [int(os.environ["SEED"])] if os.environ.get("SEED") else range(1, int(os.environ.get("NETWORKS", "56")) + 1)
NODE_TESTS = Path(onnx.__file__).parent / "backend/test/data/node"
INTEGER_TESTS = sorted(
    path.name for start in ("convinteger", "matmulinteger", "qlinear") for path in NODE_TESTS.glob(f"test_{start}*")
)
FLOAT_KINDS = (
    "attention|rotary|rms|gru|lstm|rnn|simple_rnn|top_k|tri[lu]|cumsum|gather_elements|gathernd|lrn|resize|maxpool_3d"
)
# These are refused. For the last, ONNX Runtime gives Weft's answer too.
LEFT_OUT = "expanded|fp16|padded_kv|antialias|tf_crop|downsample_scales_.*_align_corners"
FLOAT_TESTS = sorted(
    path.name
    for path in NODE_TESTS.iterdir()
    if re.match(f"test_({FLOAT_KINDS})", path.name) and not re.search(LEFT_OUT, path.name)
)
PRODUCTS = {"Conv", "Gemm", "MatMul", "QGemm", "ConvInteger", "MatMulInteger"}
ON_DEVICE = {
    *("Add", "MaxPool", "GlobalAveragePool", "Pad", "Concat"),
    *("Relu", "Clip", "LeakyRelu", "Sigmoid", "Tanh", "HardSwish", "HardSigmoid"),
}
SCALE, ZERO = np.float32(0.05), np.uint8(120)


def random_bytes(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


def conv(g, x, inputs, outputs, **attributes):
    weights = random_bytes(outputs, inputs, 3, 3)
    return g.node("QLinearConv", x, SCALE, ZERO, weights, np.float32(0.001), ZERO, SCALE, ZERO, **attributes)


def refusal(weft, model):
    (weft.folder / "model.onnx").write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    message = weft.refuses("compile", "model.onnx", "-o", "model.weft")
    assert not list(weft.folder.glob("*.weft*"))
    return message


@pytest.mark.parametrize("name", ["shapes_onnx", "mnist_onnx", "resnet8_onnx_qdq", "conv_onnx_u8u8"])
def test_a_model_has_a_layer_for_each_node(weft, model, name):
    path = model(name)
    arrays = ("--input", path.parent / "input.npy", "--expect", path.parent / "expected.npy")
    report = weft.report("run", path, *arrays, "--backend", "func")
    nodes = onnx.load(path).graph.node
    assert [(layer["name"], layer["op"]) for layer in report["layers"]] == [
        (node.name or node.output[0], node.op_type) for node in nodes
    ]
    assert {layer["where"] for layer in report["layers"] if layer["macs"]} == {"device"}


@pytest.mark.parametrize(("name", "transposes"), [("shapes_onnx", 1), ("mnist_onnx", 0), ("resnet8_onnx_qdq", 1)])
def test_the_layout_changes_at_most_once(weft, model, name, transposes):
    operators = operators_of(weft, model(name))
    assert "conv" in operators
    assert operators.count("transpose") == transposes


def test_the_node_tests_are_found():
    assert len(INTEGER_TESTS) >= 12 and len(FLOAT_TESTS) >= 150


def run_node_test(weft, name, backend, share=0):
    path = NODE_TESTS / name / "model.onnx"
    graph = onnx.load(path).graph

    def arrays(kind, values):
        files = [path.parent / f"test_data_set_0/{kind}_{i}.pb" for i in range(len(values))]
        loaded = [numpy_helper.to_array(onnx.load_tensor(file)) for file in files]
        widened = [array.astype(np.float32) if array.dtype == np.float16 else array for array in loaded]
        return {value.name: array for value, array in zip(values, widened, strict=True)}

    return check_outputs(weft, path, arrays("input", graph.input), arrays("output", graph.output), backend, share=share)


@pytest.mark.parametrize("name", FLOAT_TESTS)
def test_onnx_node_test_in_float(weft, name):
    run_node_test(weft, name, "func", share=1e-5)


@pytest.mark.parametrize("name", INTEGER_TESTS)
def test_onnx_node_test(weft, name):
    report = run_node_test(weft, name, "rtl")
    assert report["macs"] > 0
    assert report["cycles"] > 0
    assert report["host_macs"] == 0


@pytest.mark.parametrize("seed", SEEDS)
def test_random_network(weft, seed):
    network, path = Network(seed), weft.folder / "model.onnx"
    network.save(path)
    expected = run_oracle(path, network.feeds, network.signed)
    report = check_outputs(weft, path, network.feeds, expected, "rtl" if seed % 4 == 0 else "func")
    assert report["host_macs"] == 0
    # The quantisers leave some operators in float, as the hand-quantised forms never do.
    on_device = PRODUCTS if network.is_float else PRODUCTS | ON_DEVICE
    for layer in report["layers"]:
        if layer["op"].removeprefix("QLinear") in on_device:
            assert layer["where"] == "device", layer
    weft("verify", path)


def test_layers_are_dumped_in_the_models_layout(weft):
    g = Graph()
    first = conv(g, g.input(random_bytes(1, 3, 8, 7)), 3, 5)
    pooled = g.node("MaxPool", first, kernel_shape=[2, 2])
    last = conv(g, pooled, 5, 4)
    onnx.save(g.model(first, pooled, last), weft.folder / "all.onnx")
    onnx.save(g.model(last), weft.folder / "model.onnx")
    weft("run", "model.onnx", *flags(weft.folder, "input", g.feeds), "--dump-layers", "layers.npz")
    dumped = np.load(weft.folder / "layers.npz")
    for name, want in zip(sorted(dumped), run_oracle(weft.folder / "all.onnx", g.feeds).values(), strict=True):
        np.testing.assert_array_equal(dumped[name], want, strict=True)


def test_open_dimensions_come_from_the_input(weft):
    g = Graph()
    x = conv(g, g.input(random_bytes(3, 2, 6, 9), ["batch", 2, "height", None]), 2, 4)
    batch = g.node("Unsqueeze", g.node("Gather", g.node("Shape", x), np.int64(0)), [0])
    flat = g.node("Reshape", x, g.node("Concat", batch, [-1], axis=0))
    y = g.node("MatMulInteger", flat, random_bytes(112, 5), ZERO, ZERO)
    assert check_model(weft, g.model(y), g.feeds)["macs"] == 3 * (112 * 18 + 112 * 5)
    assert "open dimensions of 'x0' were taken as 1" in refusal(weft, g.model(y))


def test_several_inputs_and_outputs_out_of_order(weft):
    g = Graph()
    a, b = g.input(random_bytes(1, 2, 5, 5)), g.input(random_bytes(1, 4, 3, 3))
    y = conv(g, a, 2, 4)
    total = g.node("QLinearAdd", y, SCALE, ZERO, b, SCALE, ZERO, np.float32(0.07), ZERO)
    copy, constant = g.node("Identity", total), g.node("Constant", value_ints=[4, 2])
    g.nodes.reverse()
    model = g.model(copy, y, total, constant)
    model.graph.output.append(model.graph.input[1])
    report = check_model(weft, model, g.feeds)
    assert [layer["op"] for layer in report["layers"]][:4] == ["Constant", "Identity", "QLinearAdd", "QLinearConv"]


def external_model(folder):
    g = Graph()
    model = g.model(conv(g, g.input(random_bytes(1, 2, 5, 5)), 2, 4))
    folder.mkdir()
    onnx.save(model, folder / "model.onnx", save_as_external_data=True, location="weights", size_threshold=60)
    return g.feeds, onnx.load(folder / "model.onnx", load_external_data=False)


def test_external_data(weft):
    feeds, _ = external_model(weft.folder / "inner")
    path = weft.folder / "inner/model.onnx"
    assert (path.parent / "weights").stat().st_size == 72
    check_outputs(weft, path, feeds, run_oracle(path, feeds))
    weft.refuses("compile", path, "-o", path.parent / "weights")
    assert (path.parent / "weights").stat().st_size == 72


def test_external_data_linked_as_in_a_hubs_cache(weft):
    blobs, snapshot = weft.folder / "blobs", weft.folder / "snapshots/main"
    feeds, model = external_model(blobs)
    expected = run_oracle(blobs / "model.onnx", feeds)
    snapshot.mkdir(parents=True)
    for name, blob in [("model.onnx", "1"), ("weights", "2")]:
        (blobs / name).rename(blobs / blob)
        (snapshot / name).symlink_to(f"../../blobs/{blob}")
    check_outputs(weft, snapshot / "model.onnx", feeds, expected)

    (weft.folder / "outside").write_bytes(bytes(72))
    (snapshot / "link").symlink_to("../../outside")
    (entry,) = (entry for data in model.graph.initializer for entry in data.external_data if entry.key == "location")
    for location in ("link", "../../blobs/2"):
        entry.value = location
        (blobs / "1").write_bytes(model.SerializeToString())
        assert "inside the model's folder" in weft.refuses("compile", snapshot / "model.onnx", "-o", "model.weft")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("location", "../outside", "inside the model's folder"),
        ("location", "link", "inside the model's folder"),
        ("location", "{folder}/outside", "inside the model's folder"),
        ("location", "missing", "No such file"),
        ("location", "pipe", "not a regular file"),
        ("offset", "1", "too few for 72"),
        ("offset", "-1", "not a number of bytes"),
        ("length", "71", "the shape needs 72"),
    ],
)
def test_bad_external_data(weft, key, value, message):
    inner = weft.folder / "inner"
    _, model = external_model(inner)
    (weft.folder / "outside").write_bytes(bytes(72))
    (inner / "link").symlink_to("../outside")
    os.mkfifo(inner / "pipe")
    (entry,) = (entry for tensor in model.graph.initializer for entry in tensor.external_data if entry.key == key)
    entry.value = value.format(folder=weft.folder)
    (inner / "model.onnx").write_bytes(model.SerializeToString())
    assert message in weft.refuses("compile", "inner/model.onnx", "-o", "model.weft")


def test_all_unsupported_nodes_are_listed_at_once(weft):
    g = Graph()
    x = g.node("DequantizeLinear", g.input(random_bytes(1, 2, 4, 4)), SCALE, ZERO)
    smooth = g.node("Resize", x, None, np.float32([1, 1, 2, 2]), mode="cubic", antialias=1)
    y = g.node("Hardmax", g.node("Relu", g.node("Einsum", g.node("Hardmax", smooth), equation="...")))
    message = refusal(weft, g.model(y))
    assert "4 nodes are not supported" in message
    assert "'Hardmax_2', 'Hardmax_5'" in message
    assert "'Einsum_3'" in message
    assert "antialiasing" in message
    assert "quantize_static" not in message


@pytest.mark.parametrize("opset", [7, 17])
def test_a_float_model_is_told_how_to_quantise(weft, opset):
    g = Graph(opset)
    y = g.node("Conv", g.input(np.zeros((1, 1, 4, 4), np.float32)), np.ones((1, 1, 3, 3), np.float32))
    assert "quantize_static" in refusal(weft, g.model(y))


def test_a_scale_without_a_value_is_named(weft):
    message = refusal(weft, (NODE_TESTS / "test_qlinearconv/model.onnx").read_bytes())
    assert "'x_scale' must be a constant" in message


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ([("b", "a"), ("a", "b")], "a cycle through"),
        ([("a", "a")], "a cycle through 'a'"),
        ([("nowhere", "a")], "reads 'nowhere', which nothing defines"),
        ([("x0", "a"), ("x0", "a")], "'a' is defined twice"),
        ([("x0", "b")], "nothing defines the output 'a'"),
    ],
)
def test_a_broken_graph_is_refused(weft, edges, message):
    g = Graph()
    g.input(np.zeros(2, np.float32))
    g.nodes = [helper.make_node("Relu", [source], [result]) for source, result in edges]
    assert message in refusal(weft, g.model("a"))


@pytest.mark.parametrize(
    ("op", "shapes", "attributes", "message"),
    [
        ("DepthToSpace", [(1, 4, 2, 2)], {"blocksize": 2, "mode": "crd"}, "unknown mode"),
        ("Attention", [(1, 3, 2, 4), (1, 2, 2, 4), (1, 2, 2, 4)], {}, "3 heads cannot share 2"),
        ("Sum", [(2,), None, (2,)], {}, "input 1 is missing"),
    ],
)
def test_a_node_with_no_meaning_is_refused(weft, op, shapes, attributes, message):
    g = Graph(23)
    inputs = [shape and g.input(np.zeros(shape, np.float32)) for shape in shapes]
    assert message in refusal(weft, g.model(g.node(op, *inputs, domain="", **attributes)))


def field(number, payload):
    """A length-prefixed protobuf field, with the length padded to four bytes."""
    size = len(payload)
    return (
        bytes([number << 3 | 2, size & 127 | 128, size >> 7 & 127 | 128, size >> 14 & 127 | 128, size >> 21]) + payload
    )


def test_deep_nesting_is_refused(weft):
    graph = b""
    for _ in range(5000):
        graph = field(1, field(5, field(6, graph)))  # a node's attribute's graph
    assert "nest more than 64 deep" in refusal(weft, b"\x08\x08" + field(7, graph))


@pytest.mark.parametrize(
    ("scale", "attributes", "message"), [(5e6, 0, "becomes too long"), (2, 65, "more than 64 attributes")]
)
def test_a_small_file_cannot_ask_for_long_work(weft, scale, attributes, message):
    g = Graph()
    y = g.node(
        "Resize", g.input(random_bytes(1, 4)), None, np.float32([1, scale]), **{f"a{i}": 0 for i in range(attributes)}
    )
    assert message in refusal(weft, g.model(y))


def test_only_a_real_float_counts_as_four_bytes(weft):
    g = Graph()
    x = g.input(random_bytes(1, 1), shape=(2**14, 2**15))
    onnx.save(g.model(g.node("MatMulInteger", x, random_bytes(2**15, 1))), weft.folder / "model.onnx")
    assert operators_of(weft) == ["matmul"]
    (weft.folder / "model.weft").unlink()
    message = refusal(weft, g.model(g.node("DequantizeLinear", x, SCALE, ZERO)))
    assert "float32 of shape (16384, 32768) is past the limit of 2 GiB" in message


def test_a_truncated_file_is_refused(weft, model):
    assert "truncated" in refusal(weft, model("shapes_onnx").read_bytes()[:5000])


def test_a_long_chain_imports(weft):
    g = Graph()
    x = g.input(random_bytes(4))
    for _ in range(20000):
        x = g.node("Identity", x)
    g.nodes.reverse()
    onnx.save(g.model(x), weft.folder / "model.onnx")
    assert operators_of(weft) == ["reshape"]
