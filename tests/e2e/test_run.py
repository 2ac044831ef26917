"""What `weft run` makes of users' files."""

import io
import os
import pty
import re
import resource
import signal
import subprocess

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

FUNC = ("--backend", "func")


@pytest.fixture
def shapes(model):
    """The model, two of its inputs and their outputs."""
    path = model("shapes")
    return path, np.load(path.with_name("input.npy"))[:2], np.load(path.with_name("expected.npy"))[:2]


def npy_bytes(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def npz_bytes(save, *arrays, **named):
    stream = io.BytesIO()
    save(stream, *arrays, **named)
    return stream.getvalue()


SAVED_FORMS = {
    "version 2": lambda x: npy_bytes(x, (2, 0)),
    "version 3": lambda x: npy_bytes(x, (3, 0)),
    "Fortran order": lambda x: npy_bytes(np.asfortranarray(x)),
    "big-endian": lambda x: npy_bytes(x.astype(">f4")),
    "float64": lambda x: npy_bytes(x.astype(np.float64)),
    "big-endian Fortran float64": lambda x: npy_bytes(np.asfortranarray(x.astype(">f8"))),
    "float16": lambda x: npy_bytes(x.astype(np.float16)),
    "an extra batch axis": lambda x: npy_bytes(x[:, None]),
    "npz": lambda x: npz_bytes(np.savez, x),
    "compressed npz": lambda x: npz_bytes(np.savez_compressed, pictures=x),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_ordinary_files_give_the_clean_result(weft, model, form):
    path = model("shapes_onnx")
    (weft.folder / "my pictures=1.npy").write_bytes(SAVED_FORMS[form](np.load(path.with_name("input.npy"))[:3]))
    weft("run", path, "--input", "my pictures=1.npy", "--output", "the result.npy", *FUNC)
    expected = np.load(path.with_name("expected.npy"))[:3]
    np.testing.assert_array_equal(np.load(weft.folder / "the result.npy"), expected, strict=True)


def test_no_channel_axis(weft, model):
    path = model("sine")
    np.save(weft.folder / "x.npy", np.load(path.with_name("input.npy"))[:, 0])
    weft("run", path, "--input", "x.npy", "--expect", path.with_name("expected.npy"), *FUNC)


def test_no_batch_axis(weft, shapes):
    path, inputs, outputs = shapes
    np.save(weft.folder / "x.npy", inputs[1])
    np.save(weft.folder / "e.npy", outputs[1])
    assert "matches in 1 sample" in weft("run", path, "--input", "x.npy", "--expect", "e.npy", *FUNC).stdout


DOUBTFUL_FORMS = {
    "looks like NCHW": lambda x: npy_bytes(x.transpose(0, 3, 1, 2)),
    "expected int8 of shape (1, 32, 32, 3), got uint8 of shape (2, 32, 32, 3)": lambda x: npy_bytes(x.view(np.uint8)),
    "add --quantize-input": lambda x: npy_bytes(x.astype(np.float32)),
    "astype(numpy.int8)": lambda x: npy_bytes(x.astype(np.int64)),
    "got int8 of shape (2, 3072)": lambda x: npy_bytes(x.reshape(2, -1)),
    "has no samples": lambda x: npy_bytes(x[:0]),
    "truncated": lambda x: npy_bytes(x)[:-1],
    "truncated in its header": lambda x: npy_bytes(x)[:40],
    "more than one array": lambda x: npy_bytes(x) * 2,
    "truncated or damaged": lambda x: npz_bytes(np.savez_compressed, x)[:-30],
    "CRC error": lambda x: npz_bytes(np.savez, x).replace(x.tobytes()[:64], bytes(64)),
    "too many arrays": lambda x: npz_bytes(np.savez, x, x),
    "pickled": lambda x: npy_bytes(np.array([{}, []], object)),
    "structured": lambda x: npy_bytes(np.zeros(2, "i1,i1")),
    "dtype '<c8'": lambda x: npy_bytes(x.astype(np.complex64)),
    "2 GiB": lambda x: npy_bytes(x).replace(b"(2, 32, 32, 3)", b"(99999, 99999)"),
    "not a .npy or .npz file": lambda x: b"1,2,3\n",
    "empty": lambda x: b"",
}


@pytest.mark.parametrize("message", DOUBTFUL_FORMS)
def test_doubtful_files_are_refused_with_the_cause(weft, shapes, message):
    path, inputs, _ = shapes
    (weft.folder / "x.npy").write_bytes(DOUBTFUL_FORMS[message](inputs))
    refusal = weft.refuses("run", path, "--input", "x.npy", "--output", "y.npy", "--report", "r.json", *FUNC)
    assert refusal.startswith("weft: --input") and message in refusal
    assert [file.name for file in weft.folder.iterdir()] == ["x.npy"]


def test_bad_models_are_named(weft, model):
    (weft.folder / "lfs.onnx").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n")
    assert "Git LFS pointer" in weft.refuses("compile", "lfs.onnx", "-o", "p.weft")
    (weft.folder / "cut.tflite").write_bytes(model("shapes").read_bytes()[:20000])
    assert "cut.tflite" in weft.refuses("compile", "cut.tflite", "-o", "p.weft")
    assert not (weft.folder / "p.weft").exists()


def test_quantize_input(weft, model):
    path = model("sine")
    stored = np.load(path.with_name("input.npy"))
    scale, zero = map(float, re.search(r"scale (\S+), zero point (\S+)", weft("info", path).stdout).groups())
    np.save(weft.folder / "x.npy", (stored[:, 0].astype(float) - zero + np.resize([-0.4, 0.4], 256)) * scale)
    arguments = ("run", path, "--input", "x.npy", "--quantize-input", *FUNC)
    assert not weft(*arguments, "--expect", path.with_name("expected.npy")).stderr
    weft("extract", path, "--input", "x.npy", "--quantize-input", "--layer", 0, "--sample", 9)
    np.testing.assert_array_equal(np.load(weft.folder / "layer0/input.npy"), stored[9:10])
    np.save(weft.folder / "x.npy", [1.0, 100.0])
    assert "clipped 1 of 2 values" in weft(*arguments).stderr
    np.save(weft.folder / "x.npy", [1.0, np.nan])
    assert "element 1 is not a number" in weft.refuses(*arguments)


def test_expect_names_the_first_wrong_element(weft, shapes):
    path, inputs, outputs = shapes
    np.save(weft.folder / "x.npy", inputs)
    wrong = outputs.copy()
    wrong[1, [4, 7]] ^= 1
    np.save(weft.folder / "e.npy", wrong)
    arguments = ("run", path, "--input", "x.npy", "--expect", "e.npy", *FUNC)
    message = weft.refuses(*arguments, status=1)
    assert "2 of 20 values differ, first in sample 1 at element (0, 4)" in message
    assert f"expected {wrong[1, 4]}, got {outputs[1, 4]}" in message
    weft(*arguments, "--samples", 1)
    np.save(weft.folder / "e.npy", outputs[:1])
    assert "expected 2 samples, as in the input, got 1" in weft.refuses(*arguments)


def test_expect_names_the_first_wrong_layer(weft, on_inputs):
    arguments = ("run", *on_inputs("shapes"), "--samples", 1, *FUNC, "--expect")
    oracle = arguments[1].with_name("layers_sample0.npz")
    done = weft(*arguments, oracle)
    assert "10 of 10 layers match" in done.stdout and "changed the schedule" in done.stderr
    layers = dict(np.load(oracle))
    layers["op06_CONV_2D"][0, 0, 0, 0] ^= 1
    layers["op03_ADD"][0, 5, 6, 7] ^= 1
    np.savez_compressed(weft.folder / "e.npz", **dict(reversed(layers.items())))
    message = weft.refuses(*arguments, "e.npz", status=1)
    assert "layer 3, ADD" in message and "element (0, 5, 6, 7)" in message
    np.savez(weft.folder / "e.npz", op03_CONV_2D=layers["op03_ADD"], op00_CONV_2D=layers["op00_CONV_2D"])
    assert "no output or layer has this name" in weft.refuses(*arguments, "e.npz")


def test_onnx_layers_are_dumped_as_nchw(weft, on_inputs):
    arguments = ("run", *on_inputs("shapes_onnx"), "--samples", 2, *FUNC)
    weft(*arguments, "--dump-layers", "layers.npz")
    layers = np.load(weft.folder / "layers.npz")
    # Each operator's 8-bit result belongs to the QuantizeLinear after it.
    before, after = layers["op35_QuantizeLinear"], layers["op38_QuantizeLinear"]
    pooled = before.reshape(2, 48, 1, 4, 1, 4).max(axis=(3, 5))
    assert pooled.any()
    np.testing.assert_array_equal(after, pooled)
    assert "layers match in 2 samples" in weft(*arguments, "--expect", "layers.npz").stdout


@pytest.fixture
def two_by_two(weft):
    """Saves a model of two products, and arrays for its inputs, of which a zero point must become a constant."""
    value = helper.make_tensor_value_info
    graph = helper.make_graph(
        [
            helper.make_node("MatMulInteger", ["a", "b", "zero"], ["p"]),
            helper.make_node("MatMulInteger", ["a", "b"], ["q"]),
        ],
        "products",
        [
            value("a", TensorProto.UINT8, [2, 5]),
            value("b", TensorProto.INT8, [5, 3]),
            value("zero", TensorProto.UINT8, []),
        ],
        [value(name, TensorProto.INT32, [2, 3]) for name in "pq"],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), weft.folder / "m.onnx")
    random = np.random.default_rng(2)
    a, b = random.integers(0, 256, (6, 5), np.uint8), random.integers(-128, 128, (5, 3), np.int8)
    inputs = {"a": a, "b": b, "zero": np.uint8(9)}
    for name, array in inputs.items():
        np.save(weft.folder / f"{name}.npy", array)
    np.savez(weft.folder / "inputs.npz", **inputs)
    return {"p": (a.astype(np.int32) - 9) @ b, "q": a.astype(np.int32) @ b}


NAMED = ("--input", "zero=zero.npy", "--input", "b=b.npy", "--input", "a=a.npy")


def test_several_inputs_and_outputs(weft, two_by_two):
    assert weft.report("run", "m.onnx", *NAMED, "--output", "q=q.npy", "--output", "p=p.npy")["samples"] == 3
    weft("run", "m.onnx", "--input", "inputs.npz", "--output", "all.npz", "--expect", "q=q.npy")
    for name, expected in two_by_two.items():
        np.testing.assert_array_equal(np.load(weft.folder / f"{name}.npy"), expected, strict=True)
        np.testing.assert_array_equal(np.load(weft.folder / "all.npz")[name], expected, strict=True)
    weft("compile", "m.onnx", "--input", "zero=zero.npy", "-o", "m.weft")
    weft("run", "m.weft", *NAMED[2:], "--expect", "all.npz")
    weft("run", "m.onnx", "-i", "a.npy", "-i", "b.npy", "-i", "zero.npy", "--expect", "all.npz")


def test_wrong_names_list_the_right_ones(weft, two_by_two):
    assert '"b", int8 of shape (5, 3)' in weft.refuses("run", "m.onnx", *NAMED, "--input", "c=a.npy")
    assert "too few arrays" in weft.refuses("run", "m.onnx", *NAMED[:4])
    assert '"a" is given twice' in weft.refuses("run", "m.onnx", *NAMED, "--input", "a=a.npy")
    assert '"q", int32 of shape (2, 3)' in weft.refuses("run", "m.onnx", *NAMED, "--output", "y.npy")
    assert 'nothing named "r"' in weft.refuses("run", "m.onnx", *NAMED, "--output", "r=y.npy")
    np.save(weft.folder / "a.npy", np.zeros((5, 5), np.uint8))
    assert "not a whole number of batches" in weft.refuses("run", "m.onnx", *NAMED)


def test_jobs_change_neither_results_nor_cycles(weft, on_inputs):
    arguments = ("run", *on_inputs("shapes"), "--samples", 5, "--mem-stall-seed", 3)
    one = weft.report(*arguments, "--output", "y.npy")
    three = weft.report(*arguments, "--jobs", 3, "--expect", "y.npy")
    assert one | {"sim_seconds": 0} == three | {"sim_seconds": 0}
    assert "sample 0: " in weft.refuses(*arguments, "--jobs", 3, "--max-cycles", 100, status=1)


def test_compiler_views(weft, model):
    path = model("mobilenet_v2")
    dump = weft("compile", path, "--dump-after", "import", "--dump-after", "fold-pads").stdout
    before, after = dump.split("# after fold-pads\n")
    assert before.count("= pad ") > after.count("= pad ")
    assert "fold-pads" in weft.refuses("compile", path, "--dump-after", "nothing")
    assert "fold-pads" in weft.refuses("compile", path, "--disable-pass", "nothing", "--explain")
    (weft.folder / "plain.cfg").write_text("vector_lanes = 0\n")
    assert "on the host" in weft("compile", model("shapes_onnx"), "--explain", "--config", "plain.cfg").stdout


def test_disabling_a_pass_costs_cycles_and_changes_no_result(weft, on_inputs):
    arguments = ("run", *on_inputs("shapes"), "--samples", 1)
    usual = weft.report(*arguments, "--output", "y.npy")
    unfused = weft.report(*arguments, "--disable-pass", "fuse", "--expect", "y.npy")
    assert usual["layers"][3]["cycles"] == 0 < unfused["layers"][3]["cycles"]


def test_a_failed_write_keeps_the_old_file(weft, on_inputs):
    (weft.folder / "y.npy").write_text("old")
    done = subprocess.run(
        [weft.path, "run", *on_inputs("shapes"), *FUNC, "--output", "y.npy"],
        cwd=weft.folder,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024)),
    )
    assert done.returncode == 2 and "cannot write" in done.stderr and "y.npy" in done.stderr
    assert [file.read_text() for file in weft.folder.iterdir()] == ["old"]


def test_a_long_run_shows_progress_and_stops_on_ctrl_c(weft, on_inputs):
    terminal, stderr = pty.openpty()
    command = [weft.path, "run", *on_inputs("shapes"), "--mem-latency", "5000", "--output", "y.npy"]
    with subprocess.Popen(command, cwd=weft.folder, stderr=stderr) as process:
        os.close(stderr)
        shown = b""
        while b"%" not in shown:
            shown += os.read(terminal, 100)
        process.send_signal(signal.SIGINT)
        while b"interrupted" not in shown:
            shown += os.read(terminal, 100)
        assert process.wait() == 130
    os.close(terminal)
    assert shown.startswith(b"\r[") and not list(weft.folder.iterdir())
