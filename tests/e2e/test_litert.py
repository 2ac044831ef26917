"""The external delegate in LiteRT's stock wheel, against the interpreter's own reference kernels and `weft run`."""

import subprocess

import numpy as np
import pytest
import tensorflow as tf
import weft as package
import weft.litert as litert
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from test_tflite_heads import detector
from test_tflite_state import delay_line, loop, lstm
from tflite_network import Operator, Tensor, options, write
from tflite_random import Generator, random_network

pytestmark = [
    pytest.mark.usefixtures("shared_device"),
    pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning"),
]


def interpreters(model, kernels="BUILTIN_REF", **settings):
    """With the delegate, and without."""
    return [
        Interpreter(
            model_content=model, experimental_delegates=used, experimental_op_resolver_type=OpResolverType[kernels]
        )
        for used in ([litert.delegate(oracle="litert", **settings)], [])
    ]


def invoke(interpreter, inputs):
    for details, value in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.resize_tensor_input(details["index"], value.shape)
    interpreter.allocate_tensors()
    for details, value in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(details["index"], value)
    interpreter.invoke()
    return [interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()]


def check(pair, *inputs):
    for got, want in zip(*(invoke(interpreter, inputs) for interpreter in pair), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


def left():
    return [node["op"] for node in package.left_nodes()]


def dense(make, x, outputs):
    return make.product("FULLY_CONNECTED", x, (outputs, x.shape[-1]), 0, options("FullyConnected"))


@pytest.mark.parametrize("name", ["shapes", "kws", "ad01", "micro_speech"])
def test_a_model_has_the_bits_and_cycles_of_weft_run(weft, model, on_inputs, name, tmp_path):
    want = weft.report("run", *on_inputs(name), "--samples", 1, "--output", "y.npy", "--backend", "cycle")
    interpreter = Interpreter(str(model(name)), experimental_delegates=[litert.delegate(backend="cycle")])
    (got,) = invoke(interpreter, [np.load(model(name).with_name("input.npy"))[:1]])
    np.testing.assert_array_equal(got, np.load(tmp_path / "y.npy"), strict=True)
    assert package.counters().cycles == want["cycles"] and left() == []
    assert [report["layers"] for report in package.reports()] == [want["layers"]]


def test_tensorflows_interpreter_loads_it(model):
    delegate = tf.lite.experimental.load_delegate(litert.library_path())
    interpreter = tf.lite.Interpreter(str(model("shapes")), experimental_delegates=[delegate])
    (got,) = invoke(interpreter, [np.load(model("shapes").with_name("input.npy"))[:1]])
    np.testing.assert_array_equal(got, np.load(model("shapes").with_name("expected.npy"))[:1])
    assert package.counters().macs > 0


@pytest.mark.parametrize("seed", range(1, 13))
def test_random_network(seed):
    net = random_network(seed)
    check(interpreters(net.model()), *(tensor.value for tensor in net.inputs))
    assert package.counters().calls == 1 and left() == []


def test_the_options_that_random_networks_lack():
    make = Generator(1, np.int8)
    net = make.net
    x, whole = net.input(make.values((1, 4, 6, 8)), (0.05, 3)), net.input(make.values((3, 4)).astype(np.int32))
    outputs = [
        net.add("RESIZE_BILINEAR", [x, [7, 9]], options("ResizeBilinear", halfPixelCenters=True)),
        net.add("RESIZE_NEAREST_NEIGHBOR", [x, [7, 9]], options("ResizeNearestNeighbor", alignCorners=True)),
        net.add("MIRROR_PAD", [x, [[0, 0], [1, 2], [2, 1], [0, 0]]], options("MirrorPad", mode=1)),
        net.add("DEPTH_TO_SPACE", [x], options("DepthToSpace", blockSize=2)),
        net.add("ARG_MAX", [x, 3], options("ArgMax", outputType=4), dtype=np.int64),
        net.add("GELU", [x], options("Gelu", approximate=True)),
        net.add("CUMSUM", [whole, 1], options("Cumsum", reverse=True)),
        net.add("CAST", [whole], options("Cast", inDataType=2, outDataType=0), dtype=np.float32),
        *net.add_many("UNPACK", [whole], 4, options("Unpack", num=4, axis=1)),
    ]
    model = write(net.inputs, net.operators, outputs)
    check(interpreters(model, "BUILTIN_WITHOUT_DEFAULT_DELEGATES"), x.value, whole.value)
    assert package.counters().calls == 1 and left() == []


def test_a_custom_operator_in_the_middle():
    make = Generator(2, np.int8)
    net, x = make.net, make.net.input(make.values((1, 16)), (0.05, 3))
    first = dense(make, x, 64)
    sound = net.add("DEQUANTIZE", [net.add("RESHAPE", [first, [64, 1]])], dtype=np.float32)
    spectrum = net.add("AudioSpectrogram", [sound], {"window_size": 16, "stride": 16, "magnitude_squared": False})
    steps = net.add("QUANTIZE", [spectrum], quant=(float(spectrum.value.max()) / 255, -128), dtype=np.int8)
    y = net.add("ADD", [dense(make, net.add("RESHAPE", [steps, [1, -1]]), 64), first], options("Add"))
    pair = interpreters(write([x], net.operators, [y]))
    check(pair, x.value)
    assert left() == ["CUSTOM AudioSpectrogram"]
    assert [report["macs"] for report in package.reports()] == [16 * 64, 36 * 64]


def test_the_custom_operator_that_weft_has():
    model, inputs = detector(np.uint8)
    check(interpreters(model), *inputs.values())
    assert package.counters().calls == 1 and left() == []


def test_inputs_can_be_resized():
    make = Generator(3, np.int8)
    x = make.net.input(make.values((1, 1, 1, 3)), (0.05, 3))
    y = make.product("CONV_2D", x, (4, 1, 1, 3), 0, options("Conv2D", strideW=1, strideH=1))
    pooled = Tensor("pooled", y.value, y.quant)
    window = options("Pool2D", padding=1, strideW=1, strideH=1, filterWidth=3, filterHeight=3)
    x.open_axes = (0, 1, 2)
    pair = interpreters(write([x], [*make.net.operators, Operator("MAX_POOL_2D", [y], [pooled], window)], [pooled]))
    for shape in (1, 5, 4, 3), (2, 3, 7, 3), (1, 5, 4, 3):
        check(pair, make.values(shape))
    assert [report["samples"] for report in package.reports()] == [2, 1] and left() == []


def test_the_interpreter_holds_an_lstms_state():
    model, samples = lstm(cell_bits=3)
    pair = interpreters(model)
    for sample in samples[:2]:
        check(pair, sample)
    package.ext_dev(0).configure("func")
    check(pair, samples[2])
    for interpreter in pair:
        interpreter.reset_all_variables()
    check(pair, samples[3])
    assert package.counters().calls == 2 and left() == []


def test_resources_stay_with_the_interpreter():
    model, samples = delay_line()
    pair = interpreters(model)
    for sample in samples:
        check(pair, sample)
    assert package.counters().macs == len(samples) * 5 * 24 and set(left()) == {
        f"builtin {n}" for n in (129, 142, 143, 144)
    }


def test_the_body_of_a_loop_runs_on_weft():
    model, x = loop(Tensor("limit", np.int32(0)))
    check(interpreters(model), x.value, np.array(3, np.int32))
    assert package.counters().macs == 3 * 2 * 8 * 8


def test_float_products_and_named_nodes_are_left():
    make = Generator(4, np.int8)
    x = make.net.input(make.values((2, 8)), (0.05, 3))
    y = make.net.add("LOGISTIC", [dense(make, x, 4)], quant=(1 / 256, -128))
    check(interpreters(write([x], make.net.operators, [y]), leave="LOGISTIC"), x.value)
    assert package.left_nodes() == [{"name": y.name, "op": "LOGISTIC", "reason": "the option `leave` names it"}]

    real, weights = Tensor("x", np.ones((2, 8), np.float32)), Tensor("w", np.ones((4, 8), np.float32), constant=True)
    y = Tensor("y", np.ones((2, 4), np.float32))
    product = Operator("FULLY_CONNECTED", [real, weights, None], [y], options("FullyConnected"))
    check(interpreters(write([real], [product], [y])), real.value)
    assert package.counters().calls == 1 and left() == ["FULLY_CONNECTED"]


@pytest.mark.parametrize(("key", "value"), [("backend", "gpu"), ("oracle", "delphi"), ("denylist_file", "absent.csv")])
def test_a_bad_option_is_refused_at_once(key, value):
    with pytest.raises(ValueError, match=value):
        litert.delegate(**{key: value})


# As gcc lays out tflite/core/c/common.h of LiteRT on x86-64. A size is given where the delegate depends on it.
LAYOUTS = {
    "TfLiteTensor": "112 data 8 dims 16 allocation_type 32 bytes 40 name 56 is_variable 77 quantization.type 80 "
    "quantization.params 88 sparsity 96 dims_signature 104",
    "TfLiteAffineQuantization": "24 zero_point 8 quantized_dimension 16",
    "TfLiteNode": "- outputs 8 intermediates 16 user_data 32 builtin_data 40 custom_initial_data 48 "
    "custom_initial_data_size 56",
    "TfLiteRegistration": "88 free 8 prepare 16 invoke 24 builtin_code 40 custom_name 48 version 56",
    "TfLiteDelegateParams": "32 nodes_to_replace 8 input_tensors 16 output_tensors 24",
    "TfLiteContext": "- GetExecutionPlan 8 tensors 16 ResizeTensor 32 ReportError 40 GetNodeAndRegistration 56 "
    "ReplaceNodeSubsetsWithDelegateKernels 64 PreviewDelegatePartitioning 152",
    "TfLiteDelegate": "56 Prepare 8 flags 40 opaque_delegate_builder 48",
}


def test_every_field_is_where_litert_has_it(root):
    checks = []
    for name, layout in LAYOUTS.items():
        size, *words = layout.split()
        checks += [f"sizeof({name}) == {size}"] * (size != "-")
        checks += [f"offsetof({name}, {field}) == {at}" for field, at in zip(words[::2], words[1::2], strict=True)]
    source = '#include "driver/litert/abi.h"\n' + "".join(f'_Static_assert({check}, "{check}");' for check in checks)
    subprocess.run(["gcc", "-fsyntax-only", "-I", root, "-x", "c", "-"], input=source, text=True, check=True)
