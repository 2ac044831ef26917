"""ONNX's recurrent models as streams, against one run of the runtime over the whole sequence, or a loop around it."""

import numpy as np
import onnx
import pytest
from onnx_oracle import Graph, run_oracle
from test_onnx_exporters import floats, signed
from test_onnx_operators import F, data, real, stored

STEPS, WIDTH = 6, 4
FINE = F(0.01), np.uint8(128)


def recurrent(g, op, x, *first, **attributes):
    gates = {"RNN": 1, "GRU": 3, "LSTM": 4}[op] * WIDTH
    operands = floats(1, gates, WIDTH), floats(1, gates, WIDTH)[:, ::-1], floats(1, 2 * gates), None, *first
    return g.node(op, x, *operands, outputs=2 + (op == "LSTM"), hidden_size=WIDTH, **attributes)


def streamed(weft, path, x, *flags):
    np.save(weft.folder / "x.npy", x)
    weft("run", path, "--input", "x0=x.npy", "--output", "y.npz", "--stream", *flags)
    return np.load(weft.folder / "y.npz")


@pytest.mark.parametrize("op", ["RNN", "GRU", "LSTM"])
def test_a_stream_is_one_long_sequence(weft, op):
    g, x = Graph(), floats(STEPS, 1, WIDTH)
    inner = g.node("Squeeze", recurrent(g, op, g.input(x, ["steps", 1, WIDTH]), floats(1, 1, WIDTH))[0], [1])
    y = recurrent(g, op, inner)[0]
    onnx.save(g.model(y), weft.folder / "m.onnx")
    whole = run_oracle(weft.folder / "m.onnx", g.feeds)[y]
    weft("compile", "m.onnx", "--stream", "-o", "m.weft")
    for path in "m.onnx", "m.weft":
        np.testing.assert_allclose(streamed(weft, path, x)[y], whole, 0, 2e-6)
    weft("verify", "m.weft", "--model", "m.onnx", "--stream")
    weft("run", "m.onnx", "--input", "x.npy", "--output", "afresh.npy")
    afresh = [run_oracle(weft.folder / "m.onnx", {"x0": step[None]})[y] for step in x]
    np.testing.assert_allclose(np.load(weft.folder / "afresh.npy"), np.concatenate(afresh), 0, 2e-6)


def fed_back(path, x, state, y, following):
    results = []
    for step in x:
        outputs = run_oracle(path, {"x0": step[None], "x1": state})
        results.append(outputs[y])
        state = outputs[following]
    return np.concatenate(results)


def test_exported_state_is_fed_back(weft):
    """One input holds both of the LSTM's states, and the output is quantised."""
    g, x, first = Graph(), floats(STEPS, 1, WIDTH), floats(2, 1, WIDTH)
    y, *last = recurrent(g, "LSTM", g.input(x[:1]), *g.node("Split", g.input(first), outputs=2))
    state = real(g, stored(g, g.node("Concat", *last, axis=0), FINE), FINE)
    onnx.save(g.model(y, state), path := weft.folder / "m.onnx")
    np.testing.assert_allclose(streamed(weft, path, x)[y], fed_back(path, x, 0 * first, y, state), 0, 2e-6)
    np.save(weft.folder / "first.npy", first)
    got = streamed(weft, path, x, "--input", "x1=first.npy")[y]
    np.testing.assert_allclose(got, fed_back(path, x, first, y, state), 0, 2e-6)


def test_any_input_can_be_named_as_state(weft):
    g, x, zeros = Graph(), data(STEPS, 3), np.zeros((1, 5), np.uint8)
    joined = g.node("Concat", g.input(x[:1]), g.input(zeros), axis=1)
    y, kept = (
        g.node("MatMulInteger", joined, data(8, 2), np.uint8(3), np.uint8(9)),
        g.node("Slice", joined, [0], [5], [1]),
    )
    onnx.save(g.model(y, kept), path := weft.folder / "m.onnx")
    np.testing.assert_array_equal(
        streamed(weft, path, x, "--state", f"x1={kept}")[y], fed_back(path, x, zeros, y, kept)
    )
    assert "--state INPUT=OUTPUT" in weft.refuses("compile", path, "--stream", "-o", "m.weft")
    for pair, cause in (f"x1={y}", "but the output int32"), (f"x9={kept}", "no input"), ("x1", "expected INPUT=OUTPUT"):
        assert cause in weft.refuses("compile", path, "--state", pair, "-o", "m.weft")


def test_a_backward_pass_has_no_state_to_stream(weft):
    g = Graph()
    onnx.save(
        g.model(recurrent(g, "GRU", g.input(floats(2, 1, WIDTH)), direction="reverse")[0]), weft.folder / "m.onnx"
    )
    assert "no state to stream" in weft.refuses("compile", "m.onnx", "--stream", "-o", "m.weft")


def test_weights_that_fit_are_loaded_once(weft):
    g, quant = Graph(), (F([0.01]), np.int8([0]))
    operands = signed(1, 16, 192), signed(1, 48, 192), *[None] * 5, *quant, *quant
    y = g.node("DynamicQuantizeLSTM", g.input(floats(9, 1, 16)), *operands, hidden_size=48)
    onnx.save(g.model(y), weft.folder / "m.onnx")
    assert weft.weight_bytes("m.onnx") == 192 * (16 + 48)
