"""The execution provider in ONNX Runtime's stock wheel, against the runtime's own CPU provider and `weft run`."""

import concurrent.futures
import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import weft as package
import weft.ort as provider
from onnx import TensorProto, helper
from onnx_networks import Network
from onnx_oracle import Graph, run_oracle

pytestmark = pytest.mark.usefixtures("shared_device")

SCALE, ZERO = np.float32(0.05), np.uint8(120)


def random_bytes(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


def real(g, x, scale=SCALE):
    return g.node("DequantizeLinear", x, scale, ZERO)


def conv(g, x, channels=4, **attributes):
    weights = real(g, random_bytes(4, channels, 3, 3), np.float32(0.002))
    return g.node("QuantizeLinear", g.node("Conv", real(g, x), weights, **attributes), SCALE, ZERO)


def unknown(g, x):
    """An operator that the runtime has and Weft lacks."""
    return g.node("QuantizeLinear", g.node("Shrink", real(g, x), lambd=0.3), SCALE, ZERO)


def check(folder, model, *feeds, **options):
    """Holds the provider to the CPU on each set of inputs, and returns its session."""
    onnx.save(model, folder / "model.onnx")
    session = provider.session(folder / "model.onnx", **options)
    for arrays in feeds:
        for got, want in zip(
            session.run(None, arrays), run_oracle(folder / "model.onnx", arrays).values(), strict=True
        ):
            np.testing.assert_array_equal(got, want, strict=True)
    return session


def products():
    """How many each part has on the array."""
    return sorted(sum(layer["macs"] > 0 for layer in report["layers"]) for report in package.reports())


def left(*reasons):
    return [node["op"] for node in package.left_nodes() if any(reason in node["reason"] for reason in reasons)]


@pytest.mark.parametrize("name", ["shapes_onnx", "mnist_onnx", "resnet8_onnx_qdq", "conv_onnx_u8u8"])
def test_a_model_has_the_bits_and_cycles_of_weft_run(weft, model, on_inputs, name, tmp_path):
    want = weft.report("run", *on_inputs(name), "--samples", 1, "--output", "y.npy", "--backend", "cycle")
    session = provider.session(model(name), backend="cycle", report=tmp_path / "part.json")
    (got,) = session.run(None, {session.get_inputs()[0].name: np.load(model(name).with_name("input.npy"))[:1]})
    np.testing.assert_array_equal(got, np.load(tmp_path / "y.npy"), strict=True)
    counters = package.counters()
    assert (counters.calls, counters.cycles, counters.macs) == (1, want["cycles"], want["macs"])
    assert package.reports() == [json.loads((tmp_path / "part.json").read_text())]
    assert package.left_nodes() == []


@pytest.mark.parametrize("name", ["minilm_published", "minilm_static", "minilm_16x8"])
def test_minilm(model, name):
    if not (Path(os.environ.get("MODELS", "")) / name).is_dir():
        pytest.skip(f"needs MODELS=DIR, with {name} in it")
    feeds = {key: array[:1] for key, array in np.load(model(name).with_name("input.npz")).items()}
    (got,) = provider.session(model(name)).run(None, feeds)
    assert package.counters().calls == 1 and package.left_nodes() == []
    np.testing.assert_array_equal(got, package.compile(model(name), inputs=feeds)(feeds).asnumpy(), strict=True)


@pytest.mark.parametrize("seed", range(1, 8))
def test_random_network(tmp_path, seed):
    network, path = Network(seed), tmp_path / "model.onnx"
    network.save(path)
    results = provider.session(path).run(None, network.feeds)
    for got, want in zip(results, run_oracle(path, network.feeds, network.signed).values(), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)
    assert package.counters().macs > 0 and package.left_nodes() == []


def test_an_unknown_node_stays_on_the_cpu_with_a_residual_around_it(tmp_path):
    g = Graph()
    first = conv(g, g.input(random_bytes(1, 3, 9, 9)), 3)
    second = conv(g, conv(g, unknown(g, first), pads=[1] * 4), pads=[1] * 4)
    total = g.node("QuantizeLinear", g.node("Add", real(g, first), real(g, second)), SCALE, ZERO)
    session = check(tmp_path, g.model(total), g.feeds)
    assert products() == [1, 2] and package.counters().host_macs == 0
    assert left("no such operator") == ["Shrink"]
    assert sorted(left("serves")) == ["DequantizeLinear", "QuantizeLinear"]
    assert session.get_providers()[0] == "WeftExecutionProvider"


def test_refusals_that_hide_behind_others_are_found(tmp_path):
    g = Graph()
    x = g.input(random_bytes(1, 4, 12, 12))
    for _ in range(3):
        x = g.node("MaxPool", conv(g, x), kernel_shape=[2, 2], outputs=2, storage_order=1)
        x = g.node("Add", x[0], g.node("Cast", x[1], to=TensorProto.UINT8))
    session = check(tmp_path, g.model(conv(g, x)), g.feeds)
    assert session and products() == [1] * 4 and [node["op"] for node in package.left_nodes()] == ["MaxPool"] * 3


def test_nodes_are_left_by_name_or_operator(tmp_path):
    g = Graph()
    y = conv(g, conv(g, g.input(random_bytes(1, 4, 8, 8))))
    session = check(tmp_path, g.model(y), g.feeds, leave="Relu, Conv_2")
    assert session and products() == [1] and left("`leave`") == ["Conv"]
    session = check(tmp_path, g.model(y), g.feeds, leave="Conv")
    assert session and products() == []


def test_each_shape_of_an_open_input_has_its_program(tmp_path):
    g = Graph()
    y = conv(g, unknown(g, conv(g, g.input(random_bytes(1, 4, 8, 8), ["n", 4, "h", "w"]))))
    shapes = [(1, 4, 5, 5 + i) for i in range(9)] + [(3, 4, 6, 5), (1, 4, 5, 5), (3, 4, 6, 5)]
    session = check(tmp_path, g.model(y), *({"x0": random_bytes(*shape)} for shape in shapes))
    assert package.counters().calls == 2 * len(shapes) and len(package.reports()) == 2 * 8
    with pytest.raises(Exception, match=r"Weft: .*node 'Conv_2'"):
        session.run(None, {"x0": random_bytes(1, 4, 2, 2)})


def test_a_branch_runs_on_weft_and_its_condition_on_the_cpu(tmp_path):
    g = Graph()
    first = conv(g, g.input(random_bytes(1, 4, 8, 8)))
    condition, outer = g.input(np.array(True)), len(g.nodes)
    branches = {}
    for key, layer in ("then_branch", conv), ("else_branch", unknown):
        result = helper.make_tensor_value_info(layer(g, first), TensorProto.UINT8, None)
        branches[key] = helper.make_graph(g.nodes[outer:], key, [], [result])
        del g.nodes[outer:]
    branches["else_branch"].node[-1].output[0] = branches["else_branch"].output[0].name = "other"
    session = check(tmp_path, g.model(g.node("If", condition, **branches)), g.feeds, g.feeds | {"x1": np.array(False)})
    assert session and package.counters().calls == 3 and left("subgraph") == ["If"]


def test_initialisers_that_are_also_inputs_are_compiled_in():
    g = Graph()
    model = g.model(conv(g, g.input(random_bytes(1, 4, 8, 8))))
    model.graph.input.extend(helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in g.constants)
    session = provider.session(model.SerializeToString())
    (got,) = session.run(None, g.feeds | {"c0": random_bytes(4, 4, 3, 3)})
    assert package.counters().macs == 36 * 4 * 36
    np.testing.assert_array_equal(got, package.compile(model.SerializeToString())(g.feeds).asnumpy())
    with pytest.raises(Exception, match="'c0' is compiled in"):
        session.run(None, g.feeds | {"c0": random_bytes(4, 4, 3, 3) // 2})


def test_a_part_may_read_a_value_of_unknown_rank(tmp_path):
    g = Graph()
    reshaped = g.node("Reshape", conv(g, g.input(random_bytes(1, 4, 8, 8))), g.input(np.array([4, 36]), ["rank"]))
    y = g.node("QGemm", reshaped, SCALE, ZERO, random_bytes(36, 5), SCALE, ZERO, None, np.float32(1), ZERO)
    strings = g.node("Cast", real(g, y), to=TensorProto.STRING)
    session = check(tmp_path, g.model(y, strings), g.feeds)
    assert session and products() == [1, 1] and (left("constant"), left("lacks")) == (["Reshape"], ["Cast"])


def test_a_float_model_is_left_with_a_warning(tmp_path, capfd):
    g = Graph()
    x = g.input(random_bytes(1, 4, 8, 8).astype(np.float32))
    check(tmp_path, g.model(g.node("Relu", g.node("Conv", x, np.ones((2, 4, 3, 3), np.float32)))), g.feeds)
    assert package.counters().calls == 0 and sorted(left("quantised")) == ["Conv", "Relu"]
    assert "Weft takes 0 of 2 nodes" in capfd.readouterr().err


def test_options_choose_the_core(root, tmp_path):
    g = Graph()
    model = g.model(conv(g, g.input(random_bytes(1, 4, 8, 8))))
    sessions = [
        check(tmp_path, model, g.feeds, backend="cycle", config=root / "docs/examples/small.cfg"),
        check(tmp_path, model, g.feeds, backend="cycle", array_size=4, config=root / "docs/examples/small.cfg"),
        check(tmp_path, model, g.feeds, backend="rtl", lockstep=True, stall_seed=5),
    ]
    cores = [(report["backend"], report["config"]["array_size"]) for report in package.reports()]
    assert cores == [("cycle", 8), ("cycle", 4), ("rtl", package.ext_dev(0).config["array_size"])]
    assert package.counters().calls == len(sessions) and package.ext_dev(0).backend == "func"
    with pytest.raises(Exception, match="there is no option 'colour'"):
        provider.session(model.SerializeToString(), colour="red")
    with pytest.raises(Exception, match="only for LiteRT"):
        provider.session(model.SerializeToString(), oracle="litert")


def test_a_session_follows_ext_dev_0_into_its_waves(tmp_path):
    g = Graph()
    session = check(tmp_path, g.model(conv(g, g.input(random_bytes(1, 4, 8, 8)))), g.feeds)
    package.ext_dev(0).configure("rtl")
    with package.waves(tmp_path / "run.vcd", cycles=(0, 20)):
        session.run(None, g.feeds)
    assert "clk_i" in (tmp_path / "run.vcd").read_text() and package.counters().cycles > 0


def test_threads_share_a_session(tmp_path):
    g = Graph()
    model = g.model(conv(g, g.input(random_bytes(1, 4, 8, 8), [1, 4, 8, "w"])))
    feeds = [{"x0": random_bytes(1, 4, 8, 3 + i % 10)} for i in range(20)]
    session = check(tmp_path, model)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for arrays, (got,) in zip(feeds, pool.map(lambda arrays: session.run(None, arrays), feeds), strict=True):
            np.testing.assert_array_equal(got, *run_oracle(tmp_path / "model.onnx", arrays).values())


def test_the_runtimes_own_calls_load_it(model):
    onnxruntime.register_execution_provider_library("another name", provider.library_path())
    options = onnxruntime.SessionOptions()
    devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name == "WeftExecutionProvider"]
    options.add_provider_for_devices(devices[-1:], {"backend": "cycle"})
    session = onnxruntime.InferenceSession(model("shapes_onnx"), options)
    session.run(None, {session.get_inputs()[0].name: np.load(model("shapes_onnx").with_name("input.npy"))[:1]})
    del session, options, devices
    onnxruntime.unregister_execution_provider_library("another name")
    assert package.counters().cycles > 0


def declarations(folder):
    """C conditions that hold if ONNX Runtime's headers agree with what the provider declares."""
    calls, header = (re.sub("//.*", "", (folder / name).read_text()) for name in ("calls.def", "abi.h"))
    for place, result, name, parameters in re.findall(r"^CALL\((\d+), (.+?), (\w+), (\(.*\))\)$", calls, re.MULTILINE):
        yield f"offsetof(OrtApi, {name}) == {place} * sizeof(void *)"
        yield f"__builtin_types_compatible_p(__typeof__(((OrtApi *)0)->{name}), {result} (*){parameters})"
    yield from (f"{name} == {value}" for name, value in re.findall(r"(\w+) = (\d+)", header))
    for name, fields in re.findall(r"struct (\w+) \{(.*?)\}", header, re.DOTALL):
        yield f"sizeof({name}) {'>=' if name in ('OrtApiBase', 'OrtEpApi') else '=='} sizeof(struct ours_{name})"
        for field in re.findall(r"\(\*(\w+)\)", fields) + re.findall(r"(\w+);", fields):
            yield f"offsetof({name}, {field}) == offsetof(struct ours_{name}, {field})"
            types = (f"__typeof__((({kind} *)0)->{field})" for kind in (name, f"struct ours_{name}"))
            yield f"__builtin_types_compatible_p({', '.join(types)})"


def test_the_declarations_are_the_runtimes(root, build, tmp_path):
    headers = build / "onnxruntime/include/onnxruntime/core/session"
    if not headers.is_dir():
        pytest.skip("needs ONNX Runtime's headers, which `make test` fetches if micromamba is installed")
    structs = re.findall(r"struct (\w+ \{.*?\})", (root / "driver/ort/abi.h").read_text(), re.DOTALL)
    checks = [f'_Static_assert({check}, "{check}");' for check in declarations(root / "driver/ort")]
    assert len(checks) > 150
    lines = ["#include <stddef.h>", '#include "onnxruntime_c_api.h"', "typedef unsigned ort_enum;"]
    (tmp_path / "abi.c").write_text("\n".join(lines + [f"struct ours_{text};" for text in structs] + checks))
    subprocess.run(["gcc", "-fsyntax-only", "-I", headers, tmp_path / "abi.c"], check=True)
