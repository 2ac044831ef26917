"""Operators, models, counters and waves of the weft package."""

import concurrent.futures
import itertools
import os
import signal
import threading

import numpy as np
import pytest
import weft
from numpy.testing import assert_array_equal


def product(a, b):
    return np.asarray(a, np.int32) @ np.asarray(b, np.int32)


def convolve(data, weight, strides, padding, dilation, groups):
    """NHWC and OHWI, tap by tap."""
    data = np.pad(data.astype(np.int32), ((0, 0), *padding, (0, 0)))
    spans = [(taps - 1) * step + 1 for taps, step in zip(weight.shape[1:3], dilation, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(data, spans, (1, 2))
    windows = windows[:, :: strides[0], :: strides[1], :, :: dilation[0], :: dilation[1]]
    parts = zip(np.split(windows, groups, 3), np.split(weight.astype(np.int32), groups), strict=True)
    return np.concatenate([np.einsum("nyxihw,ohwi->nyxo", *part) for part in parts], 3)


def test_examples(example, model, tmp_path, capsys):
    example("dense.py")
    example("model.py", model("sine"), model("sine").with_name("input.npy"), tmp_path / "w.fst")
    assert (tmp_path / "w.fst").stat().st_size > 0
    assert " device " in capsys.readouterr().out


def test_the_manual(manual):
    manual("guides/python.md")


def test_dense_takes_any_mix_of_host_and_device_arrays(func, random):
    operands = random(3, 17), random(5, 17), random(5, dtype="int32")
    expected = product(operands[0], operands[1].T) + operands[2]
    for places in itertools.product((weft.cpu(), func), repeat=3):
        result = weft.dense(*(weft.array(values, ctx=ctx) for values, ctx in zip(operands, places, strict=True)))
        assert result.ctx == (func if func in places else weft.cpu())
        assert_array_equal(result.asnumpy(), expected, strict=True)
    counters = func.counters()
    assert (counters.calls, counters.macs, counters.host_macs, counters.cycles) == (8, 8 * 3 * 17 * 5, 0, None)
    assert counters.compilations == 1


def test_dense_options(func, random):
    data, weight = random(2, 3, 9, dtype="uint8"), random(4, 9)
    sums = product(data, weight.T)
    assert_array_equal(weft.dense(data, weight, activation="relu"), np.maximum(sums, 0))
    assert_array_equal(weft.dense(data, weight, None, "int8"), sums.clip(-128, 127))
    assert_array_equal(weft.dense(data[0, 0], weight), sums[0, 0])
    assert weft.dense(data[:0], weight).shape == (0, 3, 4)


def test_strided_and_overlapping_arrays_are_not_misread(func, random):
    values, weight = random(8, 12), random(6, 4)
    for whole in (values, weft.array(values, ctx=func)):
        out = weft.array(np.zeros((4, 8), np.int32), ctx=func)
        weft.dense(whole[::-2, 1::2], weight.T, out=out[:, ::2])
        assert_array_equal(out.asnumpy()[:, ::2], product(values[::-2, 1::2], weight))
        assert not out.asnumpy()[:, 1::2].any()
        assert_array_equal(weft.dense(whole[3:], whole[1:3]), product(values[3:], values[1:3].T))
    bias = random(2, dtype="int32")
    assert_array_equal(weft.dense(values, values[:2], bias.astype(">i4")), product(values, values[:2].T) + bias)
    assert_array_equal(weft.dense(values, values, out=np.empty((8, 8), ">i4")), product(values, values.T))
    c = weft.array(np.ones((8, 8), np.int32), ctx=func)
    assert_array_equal(weft.gemm(values, values, c, out=c), product(values, values.T) + 1)


def test_matmul(func, random):
    a, b = random(2, 3, 5), random(2, 5, 4)
    broadcasts = (a[0], b), (a[0, 0], b), (a, b[:1]), (a[:, None], weft.array(b, ctx=func))
    for left, right in ((a, b), (a, b[0]), (a[0, 0], b[0]), (a, b[0, :, 0]), *broadcasts):
        assert_array_equal(weft.matmul(left, right), product(left, right))
    assert_array_equal(weft.matmul(a.mT, b.mT, transpose_a=True, transpose_b=True), product(a, b))
    with pytest.raises(ValueError, match=r"b: expected batch axes that broadcast with \(2,\)"):
        weft.matmul(a, random(3, 5, 4))


def test_a_product_of_two_vectors_takes_a_bias(func, random):
    a, b, bias = random(5), random(5), np.int32([7])
    assert weft.matmul(a, b, bias).asnumpy() == product(a, b) + 7
    assert weft.gemm(a, b, bias=bias, dimension_numbers=(([0], [0]), ((), ()))).asnumpy() == product(a, b) + 7


def test_gemm_options(func, random):
    a, b, c, bias = random(3, 2, 7), random(7, 5, 2), random(2, 3, 5, dtype="int32"), random(5, dtype="int32")
    options = {"dimension_numbers": (([2], [0]), ([1], [2])), "precision": "highest"}
    sums = np.einsum("mbk,knb->bmn", a.astype(np.int32), b.astype(np.int32))
    result = weft.gemm(a, b, c, alpha=3, beta=-2, bias=bias, activation="relu", **options)
    assert_array_equal(result, np.maximum(3 * sums - 2 * c + bias, 0))
    assert_array_equal(weft.gemm(a, b, alpha=0.25, out_dtype="float32", **options), sums / 4)
    with pytest.raises((ValueError, NotImplementedError), match="imag"):
        weft.gemm(a, b, alpha=1j, **options)
    with pytest.raises((ValueError, NotImplementedError), match="algorithm"):
        weft.gemm(a, b, algorithm=999, **options)
    with pytest.raises(ValueError, match="has length 2, .* set dimension_numbers"):
        weft.gemm(a, b)


def test_conv2d_options(func, random):
    data, weight, bias = random(2, 9, 8, 6), random(4, 3, 2, 3), random(4, dtype="int32")
    window = {"strides": (2, 1), "padding": ((1, 0), (2, 3)), "dilation": (1, 2), "groups": 2}
    sums = convolve(data, weight, **window)
    side = random(*sums.shape)
    result = weft.conv2d(data, weight, bias, result_scale=2, side_input=side, side_input_scale=3, **window)
    assert_array_equal(result, 2 * sums + 3 * side.astype(np.int32) + bias)

    window["padding"] = (1, 2, 0, 3)
    layouts = {"data_layout": "NCHW", "kernel_layout": "HWIO"}
    result = weft.conv2d(data.transpose(0, 3, 1, 2), weight.transpose(1, 2, 3, 0), bias, **layouts, **window)
    assert_array_equal(result, (sums + bias).transpose(0, 3, 1, 2))
    with pytest.raises(ValueError, match="side"):
        weft.conv2d(data, weight, side_input_scale=2, **window)


def test_bitcast_copies_only_if_a_byte_moves(func, random):
    values = random(3, 1, 4)
    source = weft.array(values, ctx=func)
    view, copy = weft.bitcast(source, (2, 1, 0), (2, 0, 1)), weft.bitcast(source, (2, 1, 0), (0, 2, 1))
    assert_array_equal(view, values.transpose(1, 0, 2))
    assert_array_equal(weft.bitcast(copy, (0, 2, 1), (2, 1, 0)), values)
    source.copyfrom(np.zeros_like(values))
    assert not view.asnumpy().any()
    assert_array_equal(copy, values.transpose(1, 2, 0))


def ones(*shape, dtype="int8"):
    return np.ones(shape, dtype)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"out": ones(2, 4, dtype="int64")}, TypeError, "out: expected int32, got int64; create it with dtype='int32'"),
        ({"out": ones(4, 2, dtype="int32")}, ValueError, r"out: expected shape \(2, 4\), got \(4, 2\); create it"),
        ({"out": np.broadcast_to(np.int32(0), (2, 4))}, ValueError, "out: expected a writable array"),
        ({"out": [[0] * 4] * 2}, TypeError, "out: expected an array, got list"),
        (
            {"data": ones(2, 3, dtype="float32")},
            TypeError,
            "data: expected int8 or uint8, got float32; scale, round and",
        ),
        ({"data": None}, TypeError, "data: expected an array of numbers, got NoneType"),
        ({"weight": ones(3, 4)}, ValueError, r"weight: expected shape \(out_dim, 3\) .* got \(3, 4\); transpose it"),
        ({"weight": ones(3)}, ValueError, r"weight: expected 2 axes \(out_dim, in_dim\), got shape \(3,\)"),
        ({"bias": ones(4, dtype="int64")}, TypeError, "bias: expected int32, got int64; .*NumPy's default"),
        ({"bias": ones(1, 4, dtype="int32")}, ValueError, r"bias: expected shape \(4,\), got \(1, 4\); reshape it"),
        ({"out_dtype": "int64"}, TypeError, "out_dtype: expected int32"),
        ({"out_dtype": "int33"}, TypeError, "out_dtype: expected a dtype, got 'int33'"),
        ({"activation": "gelu"}, ValueError, "activation: expected one of None, 'relu', 'relu6', got 'gelu'"),
        ({"ctx": "cpu"}, ValueError, "ctx: expected a simulated device"),
    ],
)
def test_a_wrong_argument_is_named_with_its_fix(func, arguments, error, message):
    with pytest.raises(error, match=message):
        weft.dense(**{"data": ones(2, 3), "weight": ones(4, 3), **arguments})
    assert func.counters().calls == 0


def test_a_wrong_layout_or_device_is_named_with_its_fix(func, device):
    with pytest.raises(ValueError, match="weight: expected 8 input channels .* got 3 .* set data_layout"):
        weft.conv2d(ones(1, 3, 8, 8), ones(4, 3, 3, 3))
    with pytest.raises(ValueError, match=r"weight: expected an array on .* since data is on .* move it to .*copyto"):
        weft.dense(weft.array(ones(2, 3), ctx=func), weft.array(ones(4, 3), ctx=device("func")))


def test_ext_dev_and_vpi_agree_from_two_threads(device, random):
    operands = random(3, 20), random(5, 20), random(5, dtype="int32")
    contexts = [device(backend, latency=4) for backend in ("rtl", "vpi")]
    with concurrent.futures.ThreadPoolExecutor() as pool:
        for result in pool.map(lambda ctx: weft.dense(*(weft.array(x, ctx=ctx) for x in operands)), contexts):
            assert_array_equal(result, product(operands[0], operands[1].T) + operands[2])
    assert contexts[0].counters().cycles == contexts[1].counters().cycles > 0


def test_threads_share_devices(device, random):
    contexts = [device("rtl"), device("rtl")]
    jobs = [(contexts[i % 2], random(1 + i % 3, 16), random(8, 16)) for i in range(60)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda job: weft.dense(weft.array(job[1], ctx=job[0]), job[2]), jobs)
    for (_, data, weight), result in zip(jobs, results, strict=True):
        assert_array_equal(result, product(data, weight.T))
    assert [ctx.counters().calls for ctx in contexts] == [30, 30]


def test_calls_leave_no_device_memory(func, random):
    data, weight = weft.array(random(4, 16), ctx=func), random(4, 16)
    weft.dense(data, weight)
    before = func.counters().allocated_bytes
    for _ in range(20):
        weft.dense(data, weight)
    assert func.counters().allocated_bytes == before


def test_ctrl_c_stops_a_call_and_the_device_carries_on(device, random):
    ctx = device("rtl", latency=100_000)
    alarm = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    operand = random(1024, 1024)
    alarm.start()
    with pytest.raises(KeyboardInterrupt):
        weft.dense(operand, operand, ctx=ctx)
    signal.signal(signal.SIGINT, previous)
    assert ctx.counters().calls == 0
    assert weft.dense(ones(1, 3), ones(1, 3), ctx=ctx).asnumpy() == 3


@pytest.mark.parametrize("name", ["shapes", "shapes_onnx"])
def test_a_compiled_model_gives_the_oracles_result(func, model, name, tmp_path):
    inputs, expected = (np.load(model(name).with_name(file))[:3] for file in ("input.npy", "expected.npy"))
    compiled = weft.compile(model(name))
    assert_array_equal(compiled(inputs).asnumpy(), expected, strict=True)
    assert compiled.report()["macs"] == func.counters().macs > 0
    assert compiled.report()["host_elements"] == func.counters().host_elements == 0

    compiled.save(tmp_path / "saved model.weft")
    result = weft.compile(tmp_path / "saved model.weft")(**{compiled.inputs[0].name: weft.array(inputs[0], ctx=func)})
    assert result.ctx == func
    assert_array_equal(result, expected[:1])
    del compiled, result
    assert func.counters().allocated_bytes == 0


def test_scales_that_are_inputs_are_fixed_at_compile_time(func, random):
    scales = {f"{name}_scale": np.float32([scale]) for name, scale in (("a", 1), ("b", 1), ("y", 1024))}
    zeros = {f"{name}_zero_point": np.uint8([0]) for name in "aby"}
    compiled = weft.compile(
        "/usr/share/libonnx-testdata/data/node/test_qlinearmatmul_2D/model.onnx", inputs=scales | zeros
    )
    a, b = random(2, 4, dtype="uint8"), random(4, 3, dtype="uint8")
    for result in (compiled(a, b=b), compiled({"b": b, "a": a})):
        assert_array_equal(result, np.rint(product(a, b) / 1024))


@pytest.mark.parametrize("name", ["shapes", "shapes_onnx"])
def test_a_model_compiles_from_bytes(func, model, name, tmp_path):
    inputs, expected = (np.load(model(name).with_name(file))[:2] for file in ("input.npy", "expected.npy"))
    content = bytearray(model(name).read_bytes())
    compiled = weft.compile(content)
    content.clear()
    compiled.save(tmp_path / "model.weft")
    for each in compiled, weft.compile((tmp_path / "model.weft").read_bytes()):
        assert_array_equal(each(inputs).asnumpy(), expected, strict=True)


def test_state_lasts_until_it_is_reset(func):
    running_sum = weft.compile(b"""graph 2
        tensor %0 "x" int32 (1) tensor %1 "sum" int32 (1)
        tensor %2 "next" int32 (1) tensor %3 "first" int32 (1) data 64000000
        layer 0 "next" "ADD" %2
        inputs (%0, %1) node %2 = binary (%0, %1) layer 0 function add outputs (%2, %2, %3) state 1 end""")
    assert (len(running_sum.inputs), len(running_sum.outputs)) == (1, 1)
    assert_array_equal(running_sum(np.int32([1, 2])), [101, 103])
    assert_array_equal(running_sum(np.int32([4])), [107])
    running_sum.reset()
    assert_array_equal(running_sum(np.int32([4])), [104])


def test_a_signature_names_the_ports(func, model):
    inputs, expected = (np.load(model("sine").with_name(file)) for file in ("input.npy", "expected.npy"))
    compiled = weft.compile(model("sine"), signature="serving_default")
    (port,) = compiled.inputs
    assert (port.name, port.alias) == ("serving_default_angle:0", "angle")
    assert compiled.outputs[0].alias == "output_0"
    assert_array_equal(compiled(angle=inputs), expected)
    with pytest.raises(TypeError, match="expected the inputs"):
        compiled({port.name: inputs, port.alias: inputs})
    with pytest.raises(ValueError, match="no signature 'other'; name one of 'serving_default'"):
        weft.compile(model("sine"), signature="other")
    with pytest.raises(ValueError, match="only TFLite files have signatures"):
        weft.compile(model("shapes_onnx"), signature="other")


def test_the_oracle_reaches_the_compiler(func, model):
    weft.compile(model("sine"), oracle="litert")
    with pytest.raises(ValueError, match="litert is only for TFLite files"):
        weft.compile(model("shapes_onnx"), oracle="litert")


def test_a_model_refuses_wrong_inputs(func, model, tmp_path):
    compiled = weft.compile(model("shapes"))
    with pytest.raises(TypeError, match=r"expected int8, got float64; quantise it as round\(x / 0\.\d+\) (\+ -|- )128"):
        compiled(np.zeros(compiled.inputs[0].shape))
    with pytest.raises(ValueError, match=r"expected shape \(1, 32, 32, 3\).* got \(1, 3, 32, 32\); transpose it"):
        compiled(ones(1, 3, 32, 32))
    with pytest.raises(TypeError, match="expected the inputs"):
        compiled()
    with pytest.raises(TypeError, match="model: expected the path or bytes .* got ndarray"):
        weft.compile(ones(1))
    with pytest.raises(ValueError, match="^the model file is empty"):
        weft.compile(b"")
    with pytest.raises((weft.Error, ValueError), match="absent.tflite"):
        weft.compile(tmp_path / "absent.tflite")


def test_waves_cover_their_block(device, tmp_path):
    ctx, path = device("rtl"), tmp_path / "my waves.vcd"
    with weft.waves(path, ctx, cycles=(5, 9), scope="fetch"):
        weft.dense(ones(2, 3), ones(4, 3))
    text = path.read_text()
    assert "#90\n" in text and "#200\n" not in text and "module drain" not in text
    with pytest.raises(ValueError, match="nothing ran"), weft.waves(path, ctx):
        pass
    with pytest.raises(ValueError, match="pass that one as ctx"), device("rtl"), weft.waves(path):
        weft.dense(weft.array(ones(2, 3), ctx=ctx), ones(4, 3))
    with pytest.raises(ValueError, match="no waves"), weft.waves(path, device("func")):
        pass


def test_an_output_is_fed_back_as_state(func):
    tensors = "".join(f'tensor %{i} "{name}" int32 (1)\n' for i, name in enumerate(["x", "before", "sum"]))
    nodes = 'layer 0 "add" "Add" %2\ninputs (%0, %1)\nnode %2 = binary (%0, %1) layer 0 function add\noutputs (%2)\n'
    model = weft.compile(f"graph 2\n{tensors}{nodes}end\n".encode(), state={"before": "sum"})
    assert [model(np.int32([x])).asnumpy()[0] for x in (3, 4, 5)] == [3, 7, 12]
    model.reset()
    assert model(np.int32([2])).asnumpy() == 2
