"""Host operators give the same bits on a 32-bit processor with no floating-point unit, and another C library."""

import re
import subprocess

import numpy as np
import pytest
from conftest import BUILD, ROOT
from soc_replay import differences, without_vector_unit

COUNT = 40
CHOICES = (ROOT / "driver/base/kernels/choices.h").read_text()
INEXACT = {"exp", "expm1", "log", "log1p", "tanh", "logistic", "sin", "cos", "erf", "power"}
DTYPES = ["int8", "uint8", "int16", "int32", "uint32", "int64", "uint64", "float32", "float64"]


def check_on_the_host(folder, model, inputs):
    assert not differences(folder, without_vector_unit(folder, model), "--input", inputs)


def choices(kind):
    return re.findall(r"X\(\w+, (\w+)\)", re.search(rf"#define {kind}_CHOICES.*?CHOICES\({kind}\)", CHOICES, re.S)[0])


def values(dtype, rng):
    if "int" in dtype:
        info = np.iinfo(dtype)
        corners = np.array([0, 1, 2, 31, 33, info.min, info.max], dtype)
        rest = rng.integers(info.min, info.max, COUNT - len(corners), dtype)
    else:
        info = np.finfo(dtype)
        corners = np.array([0, -0.0, 0.5, -2.5, np.inf, -np.inf, np.nan, info.max, info.smallest_subnormal], dtype)
        rest = (rng.normal(size=COUNT - len(corners)) * 4.0 ** rng.integers(-3, 4, COUNT - len(corners))).astype(dtype)
    return rng.permutation(np.concatenate([corners, rest]))


def nodes(dtype):
    """The output's dtype, the operator, the number of inputs and the attributes."""
    unary, binary = choices("array_unary"), choices("array_binary")
    if "int" in dtype:
        unary = unary[: unary.index("not") + 1]
    else:
        unary.remove("not")
        binary = [name for name in binary if name not in ("and", "or", "xor") and "shift" not in name]
        yield dtype, "fma", 3, ""
    # docs/reference/firmware.md names this exception.
    left_out = INEXACT if dtype == "float64" else set()
    yield from ((dtype, "unary", 1, f"function {name}") for name in unary if name.split("_")[0] not in left_out)
    yield from ((dtype, "binary", 2, f"function {name}") for name in binary if name not in left_out)
    yield from (("bool", "compare", 2, f"function {name}") for name in choices("array_comparison"))
    yield from ((other, "convert", 1, "") for other in DTYPES)


def graph(dtype, all_nodes):
    tensors = [f'tensor %{i} "{name}" {dtype} ({COUNT})' for i, name in enumerate("abc")]
    lines = []
    for i, (result, op, inputs, attributes) in enumerate(all_nodes, 3):
        tensors.append(f'tensor %{i} "{op} {attributes} {result}" {result} ({COUNT})')
        lines.append(f"node %{i} = {op} ({', '.join(['%0', '%1', '%2'][:inputs])}) layer 0 {attributes}")
    outputs = ", ".join(f"%{i}" for i in range(3, len(tensors)))
    head = ["graph 2", *tensors, 'layer 0 "all" "ALL" _', "inputs (%0, %1, %2)"]
    return "\n".join([*head, *lines, f"outputs ({outputs})", "end", ""])


@pytest.mark.parametrize("dtype", ["int8", "uint32", "int64", "float32", "float64"])
def test_each_function_of_elements(tmp_path, dtype):
    rng = np.random.default_rng(DTYPES.index(dtype))
    (tmp_path / "m.graph").write_text(graph(dtype, nodes(dtype)))
    np.savez(tmp_path / "x.npz", **{name: values(dtype, rng) for name in "abc"})
    check_on_the_host(tmp_path, "m.graph", "x.npz")


def test_softmax_and_gelu(tmp_path):
    all_nodes = [("float32", op, 1, f"rule {rule}") for op in ("softmax", "log_softmax") for rule in ("tflite", "onnx")]
    all_nodes += [("float32", "gelu", 1, flag) for flag in ("", "by_tanh")]
    (tmp_path / "m.graph").write_text(graph("float32", all_nodes))
    np.savez(tmp_path / "x.npz", **dict.fromkeys("abc", np.random.default_rng(1).normal(0, 2, COUNT).astype("f")))
    check_on_the_host(tmp_path, "m.graph", "x.npz")


def test_the_other_operators(tmp_path):
    np.save(tmp_path / "x.npy", np.random.default_rng(2).integers(-30, 30, (1, 2, 3, 2), np.int8))
    check_on_the_host(tmp_path, ROOT / "tests/formats/1/operators.graph", "x.npy")


def test_no_kernel_calls_a_function_that_libraries_round_differently():
    done = subprocess.run(
        ["riscv64-unknown-elf-nm", "-u", BUILD / "lib/soc/libweft_rt.a"], capture_output=True, text=True
    )
    inexact = r"fmaf?|(a?(sin|cos|tan)h?|atan2|exp(2|m1)?|log(2|10|1p)?|pow|erfc?|cbrt|hypot)f"
    assert "memcpy" in done.stdout and not re.findall(rf"\b(?:{inexact})\b", done.stdout)
