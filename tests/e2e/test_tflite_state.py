"""TFLite models that keep state from run to run, or call other subgraphs."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from test_tflite import compare, refusal
from tflite_network import Network, Operator, Tensor, options, stream, write
from tflite_random import Generator

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")


def oracle_stream(model, samples, kernels="BUILTIN_REF"):
    return np.concatenate([y for outputs in stream(model, ([x] for x in samples), kernels) for y in outputs.values()])


def check_stream(weft, model, samples, *flags, kernels="BUILTIN_REF"):
    (weft.folder / "model.tflite").write_bytes(model)
    np.save(weft.folder / "x.npy", np.concatenate(samples))
    np.save(weft.folder / "stream.npy", oracle_stream(model, samples, kernels))
    return weft.report("run", "model.tflite", "--input", "x.npy", "--expect", "stream.npy", "--stream", *flags)


def handle(name):
    made = Tensor(f"{name}_handle", np.zeros((), np.int32), kind="RESOURCE")
    return made, Operator("VAR_HANDLE", [], [made], options("VarHandle", container="", sharedName=name))


def delay_line(initialised=True):
    """Weighs the input and the two before it. `older` takes what `newer` held, so the order of the copies matters."""
    make = Generator(1, np.int8)
    net, x = make.net, make.net.input(make.values((1, 8)), (0.05, 3))
    setup, held, handles = [], [], []
    for name in "newer", "older":
        (first, opens_first), (later, opens_later) = handle(name), handle(name)
        setup += [
            opens_first,
            Operator("ASSIGN_VARIABLE", [first, net.constant(make.values((1, 8)), x.quant)], [], None),
        ]
        held.append(Tensor(name, x.value, x.quant))
        handles.append(later)
        net.operators += [opens_later, Operator("READ_VARIABLE", [later], held[-1:], None)]
    joined = net.add("CONCATENATION", [x, *held], options("Concatenation", axis=1))
    y = make.product("FULLY_CONNECTED", joined, (5, 24), 0, options("FullyConnected"))
    writes = [Operator("ASSIGN_VARIABLE", list(pair), [], None) for pair in zip(handles, (x, held[0]), strict=True)]
    once = [Operator("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=1))] if initialised else []
    model = write([x], once + net.operators + writes, [y], callees=[([], setup, [])])
    return model, [make.values((1, 8)) for _ in range(5)]


def test_samples_start_afresh_unless_streamed(weft):
    model, samples = delay_line()
    check_stream(weft, model, samples)
    np.save(weft.folder / "afresh.npy", np.concatenate([oracle_stream(model, [sample]) for sample in samples]))
    assert not np.array_equal(np.load(weft.folder / "afresh.npy"), np.load(weft.folder / "stream.npy"))
    weft("run", "model.tflite", "--input", "x.npy", "--expect", "afresh.npy", "--jobs", "2")
    assert "leave out --jobs" in weft("run", "model.tflite", "-i", "x.npy", "--stream", "-j", "2", status=2).stderr
    weft("verify", "model.tflite")
    weft("check", "model.tflite")


def test_stored_programs_keep_their_state(weft):
    check_stream(weft, *delay_line(), "--backend", "func")
    weft("compile", "model.tflite", "-o", "model.weft")
    (weft.folder / "model.s").write_text(weft("disasm", "model.weft").stdout)
    for program in "model.weft", "model.s":
        weft("run", program, "--input", "x.npy", "--expect", "stream.npy", "--stream", "--backend", "func")
    assert 'state  "older/state": int8' in weft("info", "model.weft").stdout


def test_a_variable_needs_a_first_value(weft):
    assert "nothing writes the variable 'newer/state'" in refusal(weft, delay_line(initialised=False)[0])


def tensor(name, like):
    return Tensor(name, like.value, like.quant)


def loop(limit):
    """Applies a dense layer while a counter is under the limit, which may be an input."""
    make = Generator(2, np.int8)
    x, count = make.net.input(make.values((2, 8)), (0.05, 3)), Tensor("count", np.int32(0))
    y = make.product("FULLY_CONNECTED", x, (8, 8), 0, options("FullyConnected"))
    again = make.net.add("QUANTIZE", [y], quant=x.quant)
    more = make.net.add("ADD", [count, 1])
    holds, carried = Tensor("holds", np.bool_(True)), [count, limit, x]
    bound = tensor("bound", limit)
    condition = [count, bound, x], [Operator("LESS", [count, bound], [holds], None)], [holds]
    body = [count, bound, x], make.net.operators, [more, bound, again]
    results = [tensor(f"{t.name}_after", t) for t in carried]
    settings = options("While", condSubgraphIndex=1, bodySubgraphIndex=2)
    turns = Operator("WHILE", [make.net.constant(0), limit, x], results, settings)
    return write([x] if limit.constant else [x, limit], [turns], results[2:], callees=[condition, body]), x


@pytest.mark.parametrize("turns", [0, 3])
def test_loops_are_unrolled(weft, turns):
    model, x = loop(Network().constant(turns))
    assert compare(weft, model, {x.name: x.value}, "--backend", "func")["macs"] == turns * 2 * 8 * 8


def test_loops_that_cannot_be_unrolled(weft):
    assert "depends on the model's inputs" in refusal(weft, loop(Tensor("limit", np.int32(3)))[0])
    assert "more than" in refusal(weft, loop(Network().constant(2**31 - 1))[0])


@pytest.mark.parametrize("holds", [False, True])
def test_a_constant_condition_picks_a_branch(weft, holds):
    x = Tensor("x", np.float32([-1.5, 2]))
    y = tensor("y", x)
    branches = [([x], [Operator(code, [x], [y], None)], [y]) for code in ("NEG", "SQUARE")]

    def choice(first):
        settings = options("If", thenSubgraphIndex=first, elseSubgraphIndex=2 * first)
        return [Operator("IF", [Network().constant(np.array([holds])), x], [y], settings)]

    assert "subgraphs recurse" in refusal(weft, write([x], choice(0), [y]))
    compare(weft, write([x], choice(1), [y], callees=branches), {"x": x.value}, "--backend", "func")


def test_a_composite_runs_as_its_subgraph(weft):
    x = Tensor("x", np.float32([-1.5, 2]))
    y, settings = tensor("y", x), options("StableHLOComposite", name="odml.square", decompositionSubgraphIndex=1)
    callee = [x], [Operator("SQUARE", [x], [y], None)], [y]
    (weft.folder / "model.tflite").write_bytes(
        write([x], [Operator("STABLEHLO_COMPOSITE", [x], [y], settings)], [y], callees=[callee])
    )
    np.save(weft.folder / "x.npy", x.value)
    np.save(weft.folder / "y.npy", x.value**2)
    weft("run", "model.tflite", "--backend", "func", "-i", "x.npy", "--expect", "y.npy")


def weights(make, shape, scale, dtype=np.int8):
    return make.net.constant(
        make.values(shape, dtype).clip(-np.iinfo(dtype).max), (scale * make.rng.uniform(0.5, 1.5), 0)
    )


def biases(make, count):
    return make.net.constant(make.rng.integers(-3000, 3000, count).astype(np.int32), (1e-4, 0))


def as_real(tensor):
    return tensor and replace(tensor, value=tensor.real.astype(np.float32), quant=None)


def as_int16(tensor):
    return replace(tensor, value=tensor.value.astype(np.int16) * 256, quant=(tensor.quant[0] / 256, 0))


def retyped(operator, kind, weights):
    """The model of an int8 operator, with activations and biases for another kernel. Only a hybrid keeps `weights`."""
    inputs, y = list(operator.inputs), operator.outputs[0]
    if kind in ("float", "hybrid"):
        inputs = [t if kind == "hybrid" and i in weights else as_real(t) for i, t in enumerate(inputs)]
        y = as_real(y)
    if kind == "int16":
        inputs[0], inputs[18], y = as_int16(inputs[0]), as_int16(inputs[18]), as_int16(y)
        inputs[12:16] = [replace(t, value=t.value.astype(np.int64) * 256, quant=None) for t in inputs[12:16]]
    net = Network()
    # A model needs one quantised product.
    if kind == "float":
        one = net.constant(np.ones((1, inputs[0].shape[-1]), np.int8), (1, 0))
        net.add("FULLY_CONNECTED", [inputs[0], one], options("FullyConnected"))
    x = inputs[0]
    samples = [np.random.default_rng(i).permutation(x.value.ravel()).reshape(x.shape) for i in range(4)]
    return write([x], [*net.operators, replace(operator, inputs=inputs, outputs=[y])], [y]), samples


def lstm(
    kind="int8",
    cell_bits=0,
    clip=0.0,
    width=None,
    coupled=False,
    peepholes=False,
    norms=False,
    cells=20,
    steps=3,
    sequences=5,
    **settings,
):
    make = Generator(abs(cell_bits), np.int8)
    x = Tensor("x", make.values((sequences, steps, 7)), (0.02, -9))
    batch, gates = x.shape[settings.get("timeMajor", False)], [not coupled, True, True, True]
    output_quant = (0.011, 4) if width else (0.0075, -3)
    peephole = (5e-3, np.int8) if kind == "hybrid" else (2e-5, np.int16)
    inputs = [x, *(weights(make, (cells, 7), 0.01) if used else None for used in gates)]
    inputs += [weights(make, (cells, width or cells), 0.01) if used else None for used in gates]
    inputs += [weights(make, (cells,), *peephole) if used and peepholes else None for used in gates[:3]]
    inputs += [biases(make, cells) if used else None for used in gates]
    inputs += [weights(make, (width, cells), 0.004), biases(make, width)] if width else [None, None]
    inputs.append(Tensor("h", np.zeros((batch, width or cells), np.int8), output_quant, variable=True))
    inputs.append(Tensor("c", np.zeros((batch, cells), np.int16), (2.0 ** (cell_bits - 15), 0), variable=True))
    inputs += [weights(make, (cells,), 5e-5, np.int16) if used and norms else None for used in gates]
    between = [Tensor(f"sum_{i}", np.zeros(0, np.int16), (3e-4 * (i + 1), 0)) for i in range(4)]
    between.append(Tensor("hidden", np.zeros(0, np.int8), (0.0075, -3)))
    settings = {"fusedActivationFunction": 4, "cellClip": clip, "projClip": clip} | settings
    y = Tensor("y", np.zeros((sequences, steps, width or cells), np.int8), output_quant)
    operator = Operator(
        "UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [y], options("UnidirectionalSequenceLSTM", **settings), between
    )
    return retyped(operator, kind, {*range(1, 12), 16})


@pytest.mark.parametrize(
    "form",
    [
        {"cell_bits": 1, "clip": 0.7, "timeMajor": True},
        {"cell_bits": 4, "coupled": True},
        {"cell_bits": 6, "peepholes": True},
        {"cell_bits": 3, "width": 9, "clip": 1.2},
        {"cell_bits": 2, "norms": True, "peepholes": True},
        {"cell_bits": 3, "norms": True, "coupled": True, "width": 9},
    ],
    ids=str,
)
def test_lstm(weft, form):
    assert check_stream(weft, *lstm(**form), "--backend", "func")["host_macs"] == 0


@pytest.mark.parametrize(
    "form", [{"cell_bits": 1, "clip": 0.7}, {"cell_bits": -1}, {"cell_bits": 5, "timeMajor": True}], ids=str
)
def test_int16_lstm(weft, form):
    assert check_stream(weft, *lstm("int16", **form), "--backend", "func", kernels="MICRO")["host_macs"] == 0


@pytest.mark.parametrize(
    ("kind", "form"),
    [
        ("float", {"fusedActivationFunction": 3, "clip": 0.7, "timeMajor": True}),
        ("float", {"norms": True, "peepholes": True, "coupled": True, "width": 9}),
        ("hybrid", {"peepholes": True, "width": 9, "clip": 1.2}),
        ("hybrid", {"asymmetricQuantizeInputs": True, "norms": True}),
    ],
    ids=str,
)
def test_lstm_of_floats(weft, kind, form):
    """A hybrid quantises its state at every step, where the last bit of a float can move a value by a step."""
    tolerance = 3e-3 if kind == "hybrid" else 2e-5
    assert check_stream(weft, *lstm(kind, **form), "--backend", "func", "--tolerance", tolerance)["host_macs"] == 0


def test_an_lstm_with_a_small_cell(weft):
    """TensorFlow skips the tanh of such a cell. tflite-micro does not, but its gates come from a table."""
    model, samples = lstm(cell_bits=-1, steps=1)
    check_stream(weft, model, samples[:1], "--backend", "func", "--tolerance", 1, kernels="MICRO")
    assert np.abs(oracle_stream(model, samples[:1]).astype(int) - np.load(weft.folder / "stream.npy")).max() > 20


def test_lstm_on_the_core(weft):
    check_stream(weft, *lstm())
    assert "in 1 device step" in weft("verify", "model.tflite").stdout


def test_weights_that_fit_are_loaded_once(weft):
    """The larger LSTM's recurrent weights take two thirds of their SRAM."""
    for cells, sequences in (20, 5), (128, 1):
        (weft.folder / "model.tflite").write_bytes(lstm(cells=cells, steps=8, sequences=sequences)[0])
        assert 1 <= weft.weight_bytes("model.tflite") / (4 * cells * (7 + cells)) < 1.3
    (weft.folder / "model.tflite").write_bytes(loop(Network().constant(9))[0])
    assert weft.weight_bytes("model.tflite") == 8 * 8


def test_the_scale_of_an_lstms_cell(weft):
    assert "from 2^-27 to 2^-9" in refusal(weft, lstm(cell_bits=7)[0])


@pytest.mark.parametrize(
    ("kind", "rank", "memory"), [("int8", 1, 1), ("int8", 2, 5), ("float", 2, 5), ("hybrid", 2, 5)]
)
def test_svdf(weft, kind, rank, memory):
    make, filters = Generator(rank, np.int8), 6 * rank
    x, y = Tensor("x", make.values((2, 10)), (0.02, -9)), Tensor("y", np.zeros((2, 6), np.int8), (0.1, 5))
    history = Tensor("history", np.zeros((2, filters * memory), np.int16), (2e-4, 0), variable=True)
    times = weights(make, (filters, memory), *((0.01, np.int8) if kind == "hybrid" else (3e-5, np.int16)))
    inputs = [x, weights(make, (filters, 10), 0.01), times, biases(make, 6), history]
    operator = Operator("SVDF", inputs, [y], options("SVDF", rank=rank, fusedActivationFunction=1))
    model, samples = retyped(operator, kind, {1, 2})
    check_stream(weft, model, samples * 2, "--backend", "func", "--tolerance", 0 if kind == "int8" else 2e-5)


def test_svdf_with_an_int8_state(weft):
    make = Generator(1, np.int8)
    x, y = Tensor("x", make.values((2, 10)), (0.02, -9)), Tensor("y", np.zeros((2, 6), np.int8), (0.1, 5))
    history = Tensor("history", np.zeros((2, 24), np.int8), (0.04, 11), variable=True)
    times = make.net.constant(make.values((6, 4)), (0.0025, 0))
    inputs = [x, weights(make, (6, 10), 0.01), times, biases(make, 6), history]
    model = write([x], [Operator("SVDF", inputs, [y], options("SVDF", rank=1, fusedActivationFunction=1))], [y])
    check_stream(weft, model, [make.values(x.shape) for _ in range(8)], "--backend", "func", kernels="MICRO")


if __name__ == "__main__":
    # Seeds for the fuzzer.
    seeds = {"variables": delay_line(), "loop": loop(Network().constant(2)), "int16": lstm("int16", cells=4, steps=2)}
    seeds |= {
        kind: lstm(kind, cells=4, steps=2, norms=True, peepholes=True, width=4) for kind in ("int8", "float", "hybrid")
    }
    for name, (content, _) in seeds.items():
        (Path(sys.argv[1]) / f"{name}.tflite").write_bytes(content)
