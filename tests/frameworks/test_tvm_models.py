"""Whole models through TVM's own front ends and the Relax pass."""

import logging
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
import tvm
import tvm_ffi
import weft.tvm
from numpy.testing import assert_array_equal
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx
from tvm_checks import QUICK_TARGET, check_layers, imported, run


def first_sample(path):
    return np.load(path.parent / "input.npy")[:1]


@pytest.mark.parametrize("name", ["shapes", "shapes_onnx", "sine", "kws", "resnet8", "ad01", "resnet8_onnx_qdq"])
def test_a_model_is_one_subgraph_that_costs_what_weft_run_does(device, model, name):
    path = model(name)
    with device("cycle"):
        offloaded = weft.tvm.Offload()(imported(path))
        run(offloaded, first_sample(path))
        ours, native = weft.counters(), weft.compile(path)
        native(first_sample(path))
    placement = weft.tvm.placement(offloaded)
    assert (len(placement.subgraphs), placement.left, ours.host_elements) == (1, [], 0)
    assert ours.macs == native.report()["macs"] and ours.cycles <= 1.1 * native.report()["cycles"]


@pytest.mark.parametrize("name", ["shapes", "shapes_onnx", "kws"])
def test_each_layer_is_within_a_step(func, model, name):
    check_layers(imported(model(name)), first_sample(model(name)))


def onnx_module(text, **weights):
    model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["" : 19]> ' + text)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(values, name) for name, values in weights.items())
    return from_onnx(model)


QUANTISED = "<float s = {0.05}, float small = {0.002}, int8 z = {-3}, float lo = {0}, float hi = {2}"


def test_what_the_onnx_front_end_writes_as_tir(func, random):
    module = onnx_module(
        f"""g (int8[N, 3, 7, 7] x) => (int8[N, 4, 6, 4] y) {QUANTISED}, int64[8] pads = {{0, 0, 1, 0, 0, 0, 1, 0}}> {{
            a = DequantizeLinear(x, s, z)
            k = DequantizeLinear(w, small)
            b = Conv <auto_pad = "SAME_UPPER", strides = [2, 2]> (a, k)
            c = Clip(b, lo, hi)
            d = Pad(c, pads)
            y = QuantizeLinear(d, s, z)
        }}""",
        w=random(4, 3, 3, 3),
    )
    placement, counters = check_layers(module, random(2, 3, 7, 7))
    assert [layer["op"] for layer in placement.subgraphs[0]] == ["transpose", "pad", "conv", "transpose", "pad"]
    assert (placement.left, counters.host_elements) == ([], 0)


def test_dynamic_quantisation(func, random):
    module = onnx_module(
        """g (float[5, 24] x) => (float[5, 8] y) <uint8 z = {120}> {
            q, scale, zero = DynamicQuantizeLinear(x)
            sums = MatMulInteger(q, w, zero, z)
            real = Cast <to = 1> (sums)
            y = Mul(real, scale)
        }""",
        w=random(24, 8, dtype="uint8"),
    )
    placement, counters = check_layers(module, random(5, 24) / np.float32(9))
    assert (placement.products_taken, placement.left, counters.macs) == (1, [], 5 * 24 * 8)


def test_it_says_what_it_left_and_why(func, random, caplog):
    module = onnx_module(
        f"""g (int8[4, 4] x) => (int8[4, 4] y) {QUANTISED}> {{
            a = DequantizeLinear(x, s, z)
            k = DequantizeLinear(w, small)
            b = MatMul(a, k)
            c = Atan(b)
            d = MatMul(c, k)
            q = QuantizeLinear(d, s, z)
            e = DequantizeLinear(q, s, z)
            f = MatMul(e, k)
            y = QuantizeLinear(f, s, z)
        }}""",
        w=random(4, 4),
    )
    with caplog.at_level(logging.WARNING, "weft.tvm"):
        offloaded = weft.tvm.Offload()(module)
    assert caplog.messages == [str(weft.tvm.placement(offloaded))]
    assert "Weft took 2 of 3 products in 2 subgraph(s), and left 2 operator(s)" in caplog.text
    assert re.search(r"atan \(lv\d\): the pass does not know this operator", caplog.text)
    assert re.search(r"matmul \(lv\d\): its left operand is float32", caplog.text)
    weft.tvm.reports(reset=True)
    run(offloaded, random(4, 4))
    assert [report["macs"] for report in weft.tvm.reports()] == [64, 64]


def test_it_warns_if_it_took_nothing(model):
    floats = onnx_module("g (float[2, 2] x) => (float[2, 2] y) { y = MatMul(x, x) }")
    with pytest.warns(match="(?s)took nothing.*its left operand is float32"):
        assert tvm_ffi.structural_equal(weft.tvm.Offload()(floats)["main"], floats["main"])
    with pytest.warns(match="(?s)took nothing.*an earlier LegalizeOps"):
        weft.tvm.Offload()(relax.transform.LegalizeOps()(imported(model("sine"))))
    with pytest.raises(ValueError, match="the result of weft.tvm.Offload"):
        weft.tvm.placement(floats)


def test_a_module_runs_on_any_core(device, model):
    path = model("sine")
    offloaded, x = weft.tvm.Offload()(imported(path)), first_sample(path)
    machine = relax.VirtualMachine(tvm.compile(offloaded, QUICK_TARGET), tvm.cpu())
    ctx, results = device("func"), []
    for options in ({}, {"config": {"array_size": 8, "vector_lanes": 0}}):
        with ctx.configure("cycle", **options):
            results.append(machine["main"](tvm.runtime.tensor(x)).numpy())
        report = weft.tvm.reports()[-1]
        assert (report["config"], report["cycles"]) == (ctx.config, ctx.counters().cycles)
    there = tvm.ext_dev(ctx.index)
    machine = relax.VirtualMachine(tvm.compile(offloaded, weft.tvm.target()), there, memory_cfg="naive")
    results.append(machine["main"](tvm.runtime.tensor(x, there)).numpy())
    assert ctx.counters().calls == 2
    assert_array_equal(results[1:], results[:-1])


def test_the_example_exports_a_module_that_needs_no_python(example, model, root, build, tmp_path, capsys):
    path, exported, program = model("shapes"), tmp_path / "shapes.so", tmp_path / "deploy"
    weft.ext_dev(0).reset_counters()
    example("tvm_model.py", path, path.parent / "input.npy", exported)
    printed = capsys.readouterr().out

    folders = [Path(package.__file__).parent for package in (tvm, tvm_ffi)] + [Path(build)]
    flags = [flag for at in folders for flag in (f"-I{at}/include", f"-L{at}/lib", f"-Wl,-rpath,{at}/lib")]
    libraries = ["-Wl,--no-as-needed", weft.tvm.library_path(), "-lweft", "-ltvm_runtime", "-ltvm_ffi"]
    source = root / "docs/examples/tvm_deploy.cpp"
    subprocess.run(["c++", "-std=c++17", source, *flags, *libraries, "-o", program], check=True)
    assert b"python" not in subprocess.check_output(["ldd", program]).lower().replace(b"/python3.", b"")

    x = first_sample(path)
    x.tofile(tmp_path / "x")
    environment = {**os.environ, "WEFT_BACKEND": "rtl", "WEFT_WAVES": "w.vcd", "WEFT_WAVES_OPTIONS": "cycles=0:20"}
    command = [program, exported, "x", "y", "int8", *map(str, x.shape)]
    counted = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert str(np.fromfile(tmp_path / "y", np.int8)) in printed and f" {counted.split(',')[0]}\n" in printed
    assert "\n#100\n" in (tmp_path / "w.vcd").read_text()
