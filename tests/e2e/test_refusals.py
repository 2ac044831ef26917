"""Refusals count every node and give its real cause, and `weft info` describes what Weft cannot run."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx_oracle import Graph, check_outputs
from test_onnx import refusal as onnx_refusal
from test_tflite import refusal
from tflite_network import Network, Operator, Tensor, options, write

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")

DENSE = options("FullyConnected")


def narrow(name, shape=(1, 4), **fields):
    return Tensor(name, np.zeros(shape, np.int8), (0.5, 0), **fields)


def real(name, shape=(1, 4), dtype=np.float32, **fields):
    return Tensor(name, np.zeros(shape, dtype), **fields)


def model_of(x, *steps, callees=()):
    """A step is (code, inputs, output) and perhaps options. The last output is the model's."""
    operators = [Operator(code, inputs, [y], *(rest or [None])) for code, inputs, y, *rest in steps]
    return write([x], operators, operators[-1].outputs, callees=callees)


def test_operators_and_types_are_named(weft):
    text, x, y, z = narrow("text", kind="STRING"), narrow("x"), narrow("y"), narrow("z", kind="FLOAT8_E4M3FN")
    steps = ("CAST", [text], x), ("STABLEHLO_SORT", [x], y), ("CAST", [y], z), ("CAST", [z], narrow("last"))
    message = refusal(weft, model_of(text, *steps))
    assert "4 nodes are not supported" in message
    assert "CAST: has a tensor of string: 'x'" in message
    assert "STABLEHLO_SORT: unsupported operator: 'y'" in message
    assert "CAST: has a tensor of float8_e4m3fn: 'z', 'last'" in message


def test_a_node_is_not_blamed_for_an_earlier_one(weft):
    """The shape would have been a constant. The last node breaks a rule of its own."""
    x, y, shape, twice = narrow("x"), narrow("y"), real("shape", 2, np.int32), real("twice", 2, np.int32)
    steps = ("UNIQUE", [Network().constant([2, 1])], shape), ("ADD", [shape, shape], twice), ("RESHAPE", [x, twice], y)
    message = refusal(weft, model_of(x, *steps, ("LOGISTIC", [x], narrow("gate"))))
    assert "2 nodes are not supported" in message
    assert "1 more could not be checked" in message
    assert "RESHAPE" not in message
    assert "LOGISTIC: the output has scale 0.5" in message


def test_the_nodes_of_a_refused_branch_are_counted(weft):
    holds, x, y = real("holds", 1, np.bool_), narrow("x", constant=True), narrow("y")
    inner, result = narrow("inner"), narrow("result")
    branches = [([inner], [Operator(code, [inner], [result], None)], [result]) for code in ("RELU", "RFFT2D")]
    choice = "IF", [holds, x], y, options("If", thenSubgraphIndex=1, elseSubgraphIndex=2)
    message = refusal(weft, model_of(holds, choice, callees=branches))
    assert "2 nodes are not supported" in message
    assert "RFFT2D: unsupported operator: 'result'" in message


def test_float16_weights_make_a_float_model(weft):
    x, stored, weights = real("x"), real("stored", (3, 4), np.float16, constant=True), real("weights", (3, 4))
    steps = ("DEQUANTIZE", [stored], weights), ("FULLY_CONNECTED", [x, weights], real("y", (1, 3)), DENSE)
    message = refusal(weft, model_of(x, *steps))
    assert "1 node is not supported" in message
    assert "representative_dataset" in message


def test_a_quantised_model_is_not_called_float(weft):
    """Its one quantised product is refused, and its float one could run."""
    x, y, z = narrow("x"), narrow("y"), real("z")
    steps = [
        ("FULLY_CONNECTED", [x, narrow("w", (4, 4), constant=True)], y, options("FullyConnected", weightsFormat=1))
    ]
    steps += [("DEQUANTIZE", [y], z), ("FULLY_CONNECTED", [z, real("v", (4, 4), constant=True)], real("last"), DENSE)]
    message = refusal(weft, model_of(x, *steps))
    assert "1 node is not supported" in message
    assert "float" not in message


def test_info_describes_a_tflite_model_that_cannot_run(weft):
    x, y, z = narrow("x", open_axes=(0,)), narrow("y"), narrow("z", kind="STRING")
    (weft.folder / "model.tflite").write_bytes(model_of(x, ("Mine", [x], y), ("Mine", [y], z)))
    shown = weft("info", "model.tflite").stdout
    assert 'input  "x": int8 of shape (?, 4), scale 0.5, zero point 0' in shown
    assert 'output "z": string of shape (1, 4)' in shown
    assert "2 CUSTOM Mine" in shown
    assert "CUSTOM Mine: unsupported operator: 'y', 'z'" in shown
    (weft.folder / "model.tflite").write_bytes(model_of(x, ("LOGISTIC", [x], y)))
    broken = weft("info", "model.tflite", status=2)
    assert "1 LOGISTIC" in broken.stdout and "must have 1/256" in broken.stderr


def after_an_unknown_operator():
    g = Graph()
    first = g.node("Mine", g.input(np.zeros((1, 2, 4, 4), np.float32), ("batch", 2, 4, 4)), domain="com.example")
    return g.model(g.node("Resize", first, None, np.float32([1, 1, 2, 2]), mode="cubic", antialias=1)), first


def test_onnx_nodes_after_a_refused_one(weft):
    model, first = after_an_unknown_operator()
    message = onnx_refusal(weft, model)
    assert "com.example.Mine: no such operator" in message
    assert "1 more could not be checked" in message
    model.graph.value_info.append(helper.make_tensor_value_info(first, TensorProto.FLOAT, ("batch", 2, 4, 4)))
    message = onnx_refusal(weft, model)
    assert "2 nodes are not supported" in message
    assert "antialiasing" in message and "checked" not in message


def test_onnx_types_are_named(weft):
    g = Graph(21)
    g.inputs.append(helper.make_tensor_value_info("x", TensorProto.BFLOAT16, (4,)))
    g.constants.append(helper.make_tensor("w", TensorProto.INT4, (2,), [1, 2]))
    message = onnx_refusal(weft, g.model(g.node("Relu", "x"), g.node("DequantizeLinear", "w", np.float32(1))))
    assert "Relu: input 'x': bfloat16 is not supported" in message
    assert "DequantizeLinear: int4 is not supported" in message


def test_every_product_of_a_float_onnx_model_is_counted(weft):
    g = Graph()
    x = g.input(np.zeros((1, 4), np.float32))
    for _ in range(3):
        x = g.node("MatMul", x, np.ones((4, 4), np.float32))
    assert "3 nodes are not supported" in onnx_refusal(weft, g.model(x))


def test_info_describes_an_onnx_model_that_cannot_run(weft):
    onnx.save(after_an_unknown_operator()[0], weft.folder / "model.onnx")
    shown = weft("info", "model.onnx").stdout
    assert 'input  "x0": float32 of shape (batch, 2, 4, 4)' in shown
    assert "1 Resize" in shown and "com.example.Mine: no such operator" in shown


SIGNS = np.int8([[-100, -1, 0, 1, 77]])


@pytest.mark.parametrize("scale", [1e-14, 1e-40])
def test_a_tiny_scale_saturates(weft, scale):
    """TensorFlow runs these with a shift that C++ leaves undefined, so the definition is the judge."""
    x, one = Tensor("x", SIGNS, (0.05, 0)), Tensor("one", np.int8([1]), (0.01, 0), constant=True)
    other = Tensor("other", np.ones((1, 5), np.int8), (0.01, 0), constant=True)
    weights = Tensor("w", np.eye(5, dtype=np.int8), ([0.01] * 5, 0), constant=True)
    steps = ("FULLY_CONNECTED", [x, weights], DENSE), ("MUL", [x, one], None), ("MUL", [x, other], None)
    steps += ("QUANTIZE", [x], None), ("MEAN", [x, Network().constant([0])], options("Reducer", keepDims=True))
    operators = [
        Operator(code, reads, [Tensor(f"y{i}", SIGNS, (scale, 3))], o) for i, (code, reads, o) in enumerate(steps)
    ]
    (weft.folder / "model.tflite").write_bytes(write([x], operators, [operator.outputs[0] for operator in operators]))
    np.save(weft.folder / "x.npy", SIGNS)
    np.savez(weft.folder / "y.npz", **{f"y{i}": np.int8([[-128, -128, 3, 127, 127]]) for i in range(len(steps))})
    for oracle in "tflite", "litert":
        weft("run", "model.tflite", "--oracle", oracle, "-i", "x.npy", "--expect", "y.npz")
        weft("verify", "model.tflite", "--oracle", oracle)


@pytest.mark.parametrize(("op", "other"), [("MatMul", np.eye(5)), ("Mul", np.ones(5))])
def test_a_tiny_scale_in_onnx(weft, op, other):
    """ONNX Runtime's Mul overflows int32 here."""
    g, zero = Graph(), np.int8(0)
    operands = (g.node("DequantizeLinear", x, np.float32(0.05), zero) for x in (g.input(SIGNS), np.int8(other)))
    y = g.node("QuantizeLinear", g.node(op, *operands), np.float32(1e-14), zero)
    onnx.save(g.model(y), weft.folder / "model.onnx")
    check_outputs(weft, "model.onnx", g.feeds, {y: np.int8([[-128, -128, 0, 127, 127]])})
    weft("verify", "model.onnx")
