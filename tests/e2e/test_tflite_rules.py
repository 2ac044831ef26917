"""TFLite files that break a kernel's rules, and signatures."""

import faulthandler
import multiprocessing
import resource

import numpy as np
import pytest
import tensorflow as tf
from tflite_network import Operator, Tensor, options, oracle, write

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")

STEP, OTHER = (0.5, 0), (0.25, 0)
ONE_BY_ONE = {"strideH": 1, "strideW": 1}


def fed(shape=(1, 2, 2, 2), quant=STEP, dtype=np.int8, value=1):
    return Tensor("", np.full(shape, value, dtype), quant)


def fixed(value, quant=None, dtype=np.int32, axis=0):
    return Tensor("", np.array(value, dtype), quant, axis, constant=True)


def whole(value):
    return fed((2,), None, np.int32, value)


def case(code, inputs, settings=None, quant=STEP, dtype=None, outputs=1):
    inputs = [t if isinstance(t, Tensor) else fixed(t) for t in inputs]
    results = [Tensor(f"y{i}", np.zeros((), dtype or inputs[0].dtype), quant) for i in range(outputs)]
    for i, tensor in enumerate(inputs):
        tensor.name = f"x{i}"
    return Operator(code, inputs, results, settings)


def product(code, dtype=np.int8, weights=STEP, bias=(0.25, 0), kind=None, shape=(1, 2, 2, 2), **output):
    """A right product, but for what is given."""
    settings, taps, axis = {
        "CONV_2D": (options("Conv2D", **ONE_BY_ONE), (2, 1, 1, 2), 0),
        "DEPTHWISE_CONV_2D": (options("DepthwiseConv2D", **ONE_BY_ONE), (1, 1, 1, 2), 3),
        "TRANSPOSE_CONV": (options("TransposeConv", **ONE_BY_ONE), (2, 1, 1, 2), 0),
        "FULLY_CONNECTED": (options("FullyConnected"), (2, 2), 0),
    }[code]
    x, w, b = fed((2, 2, 2, 2), dtype=dtype), fixed(np.ones(taps), weights, kind or dtype, axis), fixed([3, 4], bias)
    inputs = [shape, w, x, b] if code == "TRANSPOSE_CONV" else [x, w, b]
    return case(code, inputs, settings, dtype=output.get("result", dtype))


JOIN, BETA, PAIRS = options("Concatenation"), options("Softmax", beta=1), [[0, 0], [0, 0]]
SAME_SCALE = "must have those of 'y0'"

# The oracle returns an error.
REJECTED = [
    (case("CONCATENATION", [fed(), fed(quant=OTHER)], JOIN), SAME_SCALE),
    (case("CONCATENATION", [fed(), fed(quant=(0.5, 1))], JOIN), SAME_SCALE),
    (case("CONCATENATION", [fed(quant=(0.5, 1), dtype=np.int16)], JOIN, (0.5, 1)), "zero point of int16"),
    (case("PACK", [fed(quant=OTHER, dtype=np.uint8)], options("Pack", valuesCount=1)), SAME_SCALE),
    (case("UNPACK", [fed(quant=OTHER)], options("Unpack", num=2, axis=1), outputs=2), SAME_SCALE),
    (case("EXPAND_DIMS", [fed(quant=OTHER), 0]), SAME_SCALE),
    (case("FILL", [[2], fed((), OTHER)], dtype=np.int8), SAME_SCALE),
    (case("SPACE_TO_BATCH_ND", [fed(quant=OTHER), [1, 1], PAIRS]), SAME_SCALE),
    (case("BATCH_TO_SPACE_ND", [fed(quant=OTHER), [1, 1], PAIRS]), SAME_SCALE),
    (case("MIRROR_PAD", [fed((2, 2), OTHER), PAIRS], options("MirrorPad")), SAME_SCALE),
    (case("REDUCE_MAX", [fed(quant=OTHER), [1]], options("Reducer")), SAME_SCALE),
    (case("REDUCE_MIN", [fed(quant=OTHER), [1]], options("Reducer")), SAME_SCALE),
    (case("SOFTMAX", [fed()], BETA, (1 / 255, -128)), "must have 1/256 and -128"),
    (case("SOFTMAX", [fed()], BETA, (1 / 256, 0)), "must have 1/256 and -128"),
    (case("SOFTMAX", [fed()], BETA, (1 / 256, 0), np.uint8), "is int8, but the output is uint8"),
    (case("LOG_SOFTMAX", [fed()], None, (1 / 16, 0)), "must have 1/16 and 127"),
    (case("LOGISTIC", [fed()], None, (1 / 255, -128)), "must have 1/256"),
    (case("L2_NORMALIZATION", [fed()], options("L2Norm"), (1 / 127, 0)), "must have 1/128 and 0"),
    (case("L2_NORMALIZATION", [fed(dtype=np.uint8)], options("L2Norm"), (1 / 128, 0)), "must have 1/128 and 128"),
    (case("L2_NORMALIZATION", [fed()], options("L2Norm", fusedActivationFunction=1), (1 / 128, 0)), "fused"),
    (product("CONV_2D", weights=(0.5, 3)), "'x1' has zero point 3"),
    (product("CONV_2D", weights=([0.5, 0.5], [0, 3])), "'x1' has zero point 3"),
    (product("CONV_2D", bias=(0.25, 3)), "'x2' has zero point 3"),
    (product("CONV_2D", np.uint8, weights=([0.5, 0.5], 0)), "only int8 weights"),
    (product("CONV_2D", result=np.uint8), "is int8, but the output is uint8"),
    (product("CONV_2D", np.uint8, bias=(0.3, 0)), "the bias has scale 0.3"),
    (product("DEPTHWISE_CONV_2D", kind=np.uint8), "is uint8, but the output is int8"),
    (product("FULLY_CONNECTED", bias=(0.3, 0)), "the bias has scale 0.3"),
    (product("TRANSPOSE_CONV"), "the input's batch"),
    (case("ADD", [fed(), fed(dtype=np.uint8)], options("Add")), "is uint8, but the output is int8"),
    (case("MUL", [fed(), fixed(1, STEP, np.uint8)], options("Mul")), "is uint8, but the output is int8"),
    (case("MUL", [fed(quant=(1e-5, 0))] * 2, options("Mul", fusedActivationFunction=3), (1e-9, 0)), "activation"),
    (case("RELU", [fed()], dtype=np.uint8), "is int8, but the output is uint8"),
    (case("RELU", [fed(), fed()]), "more than 1 inputs"),
    (case("PRELU", [fed((2, 1)), fixed([1, 2], STEP, np.int8)]), "the slope changes"),
    *((case(code, [fed(dtype=np.uint8)]), "no kernel for uint8") for code in ("ABS", "ELU", "EXP", "RSQRT")),
    (case("SQUARED_DIFFERENCE", [fed(dtype=np.uint8)] * 2), "no kernel for uint8"),
    (case("BATCH_MATMUL", [fed(dtype=np.uint8)] * 2, options("BatchMatMul")), "no kernel for uint8"),
    (case("DEQUANTIZE", [fed(dtype=np.int32)], None, None, np.float32), "no kernel for int32"),
    (case("DEQUANTIZE", [fed(quant=(0.5, 1), dtype=np.int16)], None, None, np.float32), "zero point of int16"),
    (case("PACK", [fed(), fed()], options("Pack", valuesCount=3)), "its options say 3"),
    (case("SPLIT", [1, fed()], options("Split", numSplits=1), dtype=np.int8, outputs=2), "its options say 1"),
    (case("SPLIT_V", [fed(), [-1, -1], 1], options("SplitV", numSplits=2), outputs=2), "more than one size"),
    (case("ARG_MAX", [fed(), 1], options("ArgMax", outputType=9), None, np.int8), "both say int32"),
    (case("SHAPE", [fed()], options("Shape"), None, np.int32), "both say int32"),
    (case("FILL", [[2], fed((2,))], dtype=np.int8), "must be a scalar"),
    (case("PAD", [fed(), [[0, 1, 1, 0], [0, 1, 1, 0]]]), "expected shape (4, 2)"),
    (case("REVERSE_V2", [fed(), [1, 1]]), "named twice"),
    (case("STRIDED_SLICE", [fed(), [0], [1], [0]], options("StridedSlice", shrinkAxisMask=1)), "a stride is 0"),
    (
        case("RESIZE_BILINEAR", [fed(), [3, 3]], options("ResizeBilinear", alignCorners=True, halfPixelCenters=True)),
        "both align_corners",
    ),
    (case("GATHER", [fed(), fed(())], options("Gather")), "indices cannot be int8"),
    (case("GATHER", [fed(), [0, -1]], options("Gather")), "the index is negative at element 1"),
    (case("GATHER", [fed(), whole([0, -1])], options("Gather")), "the index is negative at element 1"),
    (case("GATHER", [fed(), whole([0, 1])], options("Gather")), "index 1 is outside"),
    (case("GATHER_ND", [fed(), whole([0, -1])]), "the index is negative at element 1"),
    (case("GATHER_ND", [fed(), whole([1, 0])]), "index 2 is outside"),
    (case("EMBEDDING_LOOKUP", [whole([0, 2]), fed((2, 2))], dtype=np.int8), "index 2 is outside"),
    (case("FLOOR_DIV", [fed(quant=None, dtype=np.float32), fixed(0, None, np.float32)], None, None), "divisor is 0"),
    (case("FLOOR_MOD", [whole(7), whole([1, 0])], None, None), "the divisor is 0 at element 1"),
    (case("POW", [whole(2), whole([1, -1])], None, None), "exponent is negative at element 1"),
    (case("RSQRT", [fed((2,), (0.5, 3), value=[3, 2])]), "under the root is negative at element 1"),
]

# The oracle ends its process.
FATAL = [
    (case("DIV", [whole(7), whole([1, 0])], options("Div"), None), "the divisor is 0 at element 1"),
    (case("DIV", [whole(7), [0, 1]], options("Div"), None), "the divisor is 0 at element 0"),
    (case("ADD", [fed(), fed()], options("Add"), (2.0**-20, 0)), "scale is too small"),
    (case("SQUARED_DIFFERENCE", [fed(), fed()], None, (2.0**-14, 0)), "scale is too small"),
    (case("SOFTMAX", [fed(quant=(2.0**-26, 0))], BETA, (1 / 256, -128)), "over 2^-26"),
]

# The oracle runs these, but passes over a part of the file or leaves its output unwritten.
MISREAD = [
    (product("DEPTHWISE_CONV_2D", weights=(0.5, 3)), "'x1' has zero point 3"),
    (product("TRANSPOSE_CONV", weights=([0.5, 0.5], [0, 3]), shape=(2, 2, 2, 2)), "has zero point 3"),
    (product("FULLY_CONNECTED", weights=([0.5, 0.5], [0, 3])), "'x1' has zero point 3"),
    (product("FULLY_CONNECTED", kind=np.uint8), "is uint8, but the output is int8"),
    (case("PADV2", [fed((2, 2)), PAIRS, fixed(1, OTHER, np.int8)]), SAME_SCALE),
    (case("PAD", [fed((2, 2)), PAIRS], None, (0.5, 200)), "zero point 200 is outside int8"),
]

# Each lies next to a rule, on its right side.
ACCEPTED = [
    case("SOFTMAX", [fed()], BETA, (1.0009 / 256, -128)),
    case("SOFTMAX", [fed(dtype=np.uint8)], BETA, (1 / 255, 0)),
    case("SOFTMAX", [fed(quant=(2.0**-25, 0))], BETA, (1 / 256, -128)),
    case("LOGISTIC", [fed()], None, (1 / 256, -100)),
    case("ADD", [fed(value=0), fed(value=0)], options("Add"), (2.0**-19, 0)),
    case("MUL", [fed(value=99), fixed(99, STEP, np.int8)], options("Mul", fusedActivationFunction=3), (13, 0)),
    product("FULLY_CONNECTED", bias=(0.259, 0)),
    product("CONV_2D", bias=(0.3, 0)),
    case("RESHAPE", [fed(quant=OTHER), [8]]),
    case("MAXIMUM", [fed(quant=OTHER), fed(value=3)]),
    case("AVERAGE_POOL_2D", [fed(quant=(0.1, 5))], options("Pool2D", filterHeight=2, filterWidth=2, **ONE_BY_ONE)),
    case("PAD", [fed((2, 2), (0.5, 300), np.int16), [[0, 1], [1, 0]]], None, (0.5, 300)),
    case("GATHER", [fed((2,), value=[5, 6]), fed((2,), None, np.int16, [1, 0])], options("Gather")),
    case("DIV", [whole(7), whole([-2, 3])], options("Div"), None),
    case("POW", [whole(-3), whole([0, 3])], None, None),
    case("RSQRT", [fed((2,), (0.5, 3), value=[3, 9])], None, (0.01, 0)),
]


def prepare(weft, operator):
    """Returns the oracle's arguments, and the command's."""
    inputs = [t for t in dict.fromkeys(operator.inputs) if not t.constant]
    model = write(inputs, [operator], operator.outputs)
    (weft.folder / "model.tflite").write_bytes(model)
    np.savez(weft.folder / "x.npz", **{t.name: t.value for t in inputs})
    kernels = "BUILTIN_WITHOUT_DEFAULT_DELEGATES" if operator.code == "ELU" else "BUILTIN_REF"
    command = "run", "model.tflite", "--backend", "func", "--input", "x.npz", "--output", "y.npz"
    return (model, [t.value for t in inputs], kernels), command


def label(value):
    return getattr(value, "code", value)


@pytest.mark.parametrize(("operator", "cause"), REJECTED + FATAL + MISREAD, ids=label)
def test_a_broken_rule_is_refused(weft, operator, cause):
    assert cause in weft.refuses(*prepare(weft, operator)[1])
    assert not (weft.folder / "y.npz").exists()


@pytest.mark.parametrize("operator", [operator for operator, _ in REJECTED], ids=label)
def test_the_oracle_rejects_it_too(weft, operator):
    with pytest.raises((RuntimeError, ValueError), match=r"(?i)node number"):
        oracle(*prepare(weft, operator)[0])


@pytest.mark.parametrize("operator", [operator for operator, _ in FATAL], ids=label)
def test_the_oracle_dies_of_it(weft, operator):
    def die(*arguments):
        faulthandler.disable()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        oracle(*arguments)

    child = multiprocessing.get_context("fork").Process(target=die, args=prepare(weft, operator)[0])
    child.start()
    child.join()
    assert child.exitcode < 0


@pytest.mark.parametrize("operator", ACCEPTED, ids=label)
def test_a_kept_rule_gives_the_oracles_bits(weft, operator):
    arguments, command = prepare(weft, operator)
    weft(*command)
    np.testing.assert_array_equal(np.load(weft.folder / "y.npz")["y0"], oracle(*arguments)["y0"], strict=True)


A, B = np.float32([1, 2, 3]), np.float32([10, 30, 20])


@pytest.fixture(scope="module")
def with_signatures(tmp_path_factory):
    """with_signatures(key=function) is what the converter makes of a saved model with these functions of a and b."""

    def convert(**functions):
        module, folder = tf.Module(), str(tmp_path_factory.mktemp("saved"))
        specs = [tf.TensorSpec(A.shape, name=name) for name in "ab"]
        module.functions = {key: tf.function(f, specs, autograph=False) for key, f in functions.items()}
        tf.saved_model.save(module, folder, {key: f.get_concrete_function() for key, f in module.functions.items()})
        return tf.lite.TFLiteConverter.from_saved_model(folder, list(functions)).convert()

    return convert


def arithmetic(a, b):
    gap = a - b
    return {"gap": gap, "gap_again": gap, "ratio": a / b, "b": a}


def save_inputs(weft, model):
    (weft.folder / "model.tflite").write_bytes(model)
    np.savez(weft.folder / "x.npz", b=B, a=A)


def test_signatures_name_ports_and_choose_a_subgraph(weft, with_signatures):
    model = with_signatures(other=lambda a, b: {"sum": a + b}, serving_default=arithmetic)
    save_inputs(weft, model)
    np.savez(weft.folder / "y.npz", **arithmetic(A, B))
    weft("compile", "model.tflite", "-o", "model.weft")
    weft("disasm", "model.weft", "-o", "model.s")
    for path in "model.tflite", "model.weft", "model.s":
        done = weft("run", path, "--input", "x.npz", "--expect", "y.npz", "--output", "ratio=ratio.npy")
        assert done.stdout.count("matches") == 4
        np.testing.assert_array_equal(np.load(weft.folder / "ratio.npy"), A / B)
    assert '"serving_default_a:0" or "a"' in weft("info", "model.tflite").stdout
    np.savez(weft.folder / "old.npz", **{"other_a:0": A, "b": B})
    weft("run", "model.tflite", "--signature", "other", "--input", "old.npz", "--output", "sum=sum.npy")
    np.testing.assert_array_equal(np.load(weft.folder / "sum.npy"), A + B)
    assert "no signature 'third'; name one of" in weft.refuses("info", "model.tflite", "--signature", "third")
    assert "already compiled" in weft.refuses("info", "model.weft", "--signature", "other")
    assert "needs a TFLite model" in weft.refuses("gemm", "--size", "1x1x1", "--signature", "other")


def test_without_a_default_only_a_sole_signature_is_chosen(weft, with_signatures):
    save_inputs(weft, with_signatures(first=arithmetic))
    weft("run", "model.tflite", "--input", "x.npz", "--output", "gap=gap.npy")
    np.testing.assert_array_equal(np.load(weft.folder / "gap.npy"), A - B)
    save_inputs(weft, with_signatures(first=arithmetic, second=arithmetic))
    message = weft.refuses("run", "model.tflite", "--input", "x.npz")
    assert "no signature 'serving_default'" in message
    assert "'first'" in message
    assert "'second'" in message
