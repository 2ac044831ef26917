"""Each setting takes effect or is refused."""

import numpy as np
import pytest

GEMM = ("gemm", "--size", "8x8x8", "--quiet")
FLOATS = 'graph 1\ntensor %0 "x" float32 (2)\ntensor %1 "y" float32 (2)\nlayer 0 "l" "RESHAPE" %1\ninputs (%0)\n'
FLOATS += "node %1 = reshape (%0) layer 0\noutputs (%1)\nend\n"


@pytest.mark.parametrize(
    ("variable", "value", "backend"),
    [
        ("WEFT_WAVES", "w.fst", "func"),
        ("WEFT_WAVES", "w.fst", "cycle"),
        ("WEFT_WAVES_OPTIONS", "cycles=1:9", "rtl"),
        ("WEFT_PLUSARGS", "+bug=1", "cycle"),
        ("WEFT_NETLIST", "core.v", "rtl"),
        ("WEFT_VPI_TIMEOUT", "5", "func"),
    ],
)
def test_a_variable_with_no_effect_is_refused(weft, variable, value, backend):
    assert f"${variable} " in weft.refuses(*GEMM, "--backend", backend, env={variable: value})
    weft(*GEMM, "--backend", backend, env={variable: ""})


@pytest.fixture
def graph(weft, root):
    np.save(weft.folder / "x.npy", np.arange(18, dtype="int8").reshape(1, 3, 3, 2))
    return root / "tests/formats/1/model.graph"


def test_a_flag_with_no_effect_is_refused(weft, graph):
    assert "a stall seed needs" in weft.refuses(*GEMM, "--backend", "func", "--mem-stall-seed", 0)
    assert "a power-on seed needs" in weft.refuses(*GEMM, "--backend", "vpi", "--power-on-seed", 3)
    assert "--seed needs --size" in weft.refuses("gemm", "--a", "x.npy", "--b", "x.npy", "--seed", 2)
    assert "needs --input" in weft.refuses("check", graph, "--quantize-input")
    run = ("--input", "x.npy", "--backend", "func")
    assert "--tolerance needs --expect" in weft.refuses("run", graph, *run, "--tolerance", 1)
    weft("run", graph, *run, "--mem-latency", 9)  # the compiler schedules for it
    assert "already compiled" in weft.refuses("run", graph.with_name("program.weft"), *run, "--mem-latency", 9)


def test_real_values_are_quantised_whatever_their_dtype(weft, graph):
    np.save(weft.folder / "stored.npy", np.load(weft.folder / "x.npy") * 2 + 1)  # scale 0.5, zero point 1
    weft("run", graph, "--backend", "func", "--input", "stored.npy", "--output", "y.npy")
    weft("run", graph, "--backend", "func", "--input", "x.npy", "--expect", "y.npy", status=1)
    weft("run", graph, "--backend", "func", "--input", "x.npy", "--expect", "y.npy", "--quantize-input")


def test_check_runs_without_data_and_without_timing(weft, graph):
    assert "no values compared" in weft("check", graph, "--backend", "cycle", "--timing-only").stdout
    assert "the program on func agrees" in weft("check", graph, "--backend", "func").stdout


def test_diverge_gives_the_variables_to_rtl_alone(weft, graph):
    weft("diverge", graph, "--power-on-seed", 1, env={"WEFT_WAVES": "w.vcd", "WEFT_WAVES_OPTIONS": "cycles=0:9"})
    assert (weft.folder / "w.vcd").stat().st_size


@pytest.mark.parametrize(
    ("dtype", "got", "expected", "largest", "enough"),
    [
        ("int8", [-128, 5], [127, 6], "255", 255),
        ("int64", [2**62, 0], [2**62 + 1, 0], "1", 1),
        ("float32", [1, np.nan], [1.25, np.nan], "0.25", 0.25),
        ("float32", [1, 2], [1, np.nan], "inf", None),
    ],
)
def test_a_tolerance_is_an_absolute_difference(weft, dtype, got, expected, largest, enough):
    (weft.folder / "m.graph").write_text(FLOATS.replace("float32", dtype))
    np.save(weft.folder / "x.npy", np.array(got, dtype))
    np.save(weft.folder / "e.npy", np.array(expected, dtype))
    run = ("run", "m.graph", "--backend", "func", "--input", "x.npy", "--expect", "e.npy")
    assert f"the largest difference is {largest}\n" in weft.refuses(*run, status=1)
    assert "1 of 2 values differ by more" in weft.refuses(*run, "--tolerance", 0.99 * (enough or 1e30), status=1)
    if enough:
        assert f"the largest difference is {largest}\n" in weft(*run, "--tolerance", enough).stdout
    for bad in "-1", "nan", "inf", "0,5", "":
        assert "expected 0 or more" in weft.refuses(*run, f"--tolerance={bad}")


def test_a_mismatch_names_the_oracle(weft, on_inputs):
    model, *inputs = on_inputs("sine")
    np.save(weft.folder / "e.npy", np.load(model.with_name("expected.npy")) ^ 1)
    message = weft.refuses("run", model, *inputs, "--backend", "func", "--expect", "e.npy", status=1)
    assert "BUILTIN_REF" in message and "ONNX" not in message and "--tolerance" in message
