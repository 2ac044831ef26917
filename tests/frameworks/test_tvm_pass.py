"""The Relax pass on small graphs. Integer ones must keep TVM's result, and quantised ones stay within a step of it."""

import numpy as np
import pytest
import tvm
import weft.tvm
from numpy.testing import assert_array_equal
from tvm import relax
from tvm.relax import op
from tvm_checks import check_layers, module_of, run

rng = np.random.default_rng(2)


def matmul(a, b):
    return op.matmul(a, b, out_dtype="int32")


def conv(data, weight, **options):
    return op.nn.conv2d(data, weight, out_dtype="int32", **options)


def used_twice(emit, a, b, bias):
    sums = emit(matmul(a, b))
    return op.multiply(op.nn.relu(op.add(sums, bias)), sums)


def less(x, zeros):
    return op.subtract(x.astype("int32"), relax.const(zeros, "int32"))


A, B, BIAS = ((4, 6), "int8"), ((6, 4), "int8"), ((4,), "int32")
IMAGE, KERNEL = ((1, 4, 7, 7), "int8"), ((4, 4, 3, 3), "int8")
WINDOW = {"strides": (2, 1), "padding": (0, 1, 2, 3), "dilation": (1, 2), "groups": 2}

# The inputs, the function of them, and the operators that TVM keeps.
INTEGERS = {
    "bias first": ([A, B, BIAS], lambda _, a, b, c: op.nn.relu(op.add(c, matmul(a, b))), ""),
    "bias of a column": ([A, B, ((4, 1), "int32")], lambda _, a, b, c: op.add(matmul(a, b), c), ""),
    "constant biases": ([A, B], lambda _, a, b: matmul(a, b) + relax.const([1, 2, 3, 4]) + relax.const(9), ""),
    "used twice": ([A, B, BIAS], used_twice, ""),
    "transposed": ([B, A], lambda _, a, b: matmul(op.permute_dims(a), op.permute_dims(b)), ""),
    "widened": ([((4, 6), "uint8"), B], lambda _, a, b: op.matmul(a.astype("int32"), b.astype("int32")), ""),
    "zero points": ([A, B], lambda _, a, b: matmul(less(a, 5), less(b, [1, -2, 3, 4])), ""),
    "wrapping": ([A, B], lambda _, a, b: op.nn.relu(op.matmul(a, b, out_dtype="int16")), "nn.relu"),
    "chained": ([A, B], lambda _, a, b: matmul(op.matmul(a, b), a), ""),
    "broadcast": ([((2, 3, 6), "int8"), ((1, 6, 4), "int8")], lambda _, a, b: matmul(a, b), ""),
    "one matrix by many": ([A, ((2, 6, 4), "int8")], lambda _, a, b: matmul(a, b), ""),
    "one axis": (
        [(("n", 4, 9), "int8"), ((3, 2, 4), "int8"), ((4, 1), "int32")],
        lambda _, a, b, c: op.add(op.nn.conv1d(a, b, 2, (1, 3), 2, 2, "NCW", "WIO", out_dtype="int32"), c),
        "",
    ),
    "vectors": ([A, ((6,), "int8")], lambda _, a, b: matmul(a, b) + matmul(b, b), ""),
    "wide": ([A, B], lambda emit, a, b: op.matmul(sums := emit(matmul(a, b)), sums), "matmul"),
    "width bias": ([((1, 4, 6, 6), "int8"), KERNEL, BIAS], lambda _, a, b, c: op.add(conv(a, b), c), ""),
    "window": ([IMAGE, ((4, 2, 3, 3), "int8")], lambda _, a, b: op.nn.relu(conv(a, b, **WINDOW)), ""),
    "truncated average": (
        [IMAGE, KERNEL],
        lambda _, a, b: op.nn.avg_pool2d(conv(a, b).astype("int8").astype("int32"), 2),
        "nn.avg_pool2d",
    ),
}


def samples(random, types):
    return [random(*(3 if n == "n" else n for n in shape), dtype=dtype) for shape, dtype in types]


def left_by(placement):
    return " ".join(sorted({layer["op"] for layer in placement.left}))


@pytest.mark.parametrize("name", INTEGERS)
def test_integers_keep_tvms_result(func, random, name):
    types, body, left = INTEGERS[name]
    module, values = module_of(types, body), samples(random, types)
    offloaded = weft.tvm.Offload()(module)
    assert left_by(weft.tvm.placement(offloaded)) == left
    assert_array_equal(run(offloaded, *values)[0], run(module, *values)[0], strict=True)
    assert func.counters().calls == 1 and func.counters().macs > 0


def real(x, scale=0.03, zero=-5, axis=0):
    return op.dequantize(x, relax.const(scale, "float32"), relax.const(zero, "int32"), axis)


def stored(x, scale=0.05, zero=7, dtype="int8"):
    return op.quantize(x, relax.const(scale, "float32"), relax.const(zero, "int32"), 0, dtype)


def weights(*shape, axis=0):
    scales = rng.uniform(0.001, 0.003, shape[axis])
    return real(relax.const(rng.integers(-127, 128, shape, np.int8)), scales, 0, axis)


def floats(*shape):
    return relax.const(rng.standard_normal(shape), "float32")


def convolved(x):
    return op.nn.conv2d(real(x), weights(4, 4, 3, 3), padding=1)


def skip_over_tvm(emit, x):
    first = emit(real(stored(convolved(x))))
    return stored(op.add(first, convolved(stored(op.atan(first)))), 0.1)


def halves(emit, x):
    parts = emit(op.split(real(stored(convolved(x))), [1], 1))
    return stored(op.concat([parts[1], op.strided_slice(real(x), [1], [-3], [9], [2]), parts[0]], 1))


def integer_average(_, x):
    return op.nn.avg_pool2d(x.astype("int32"), 3, 2, 1).astype("int8")


# A function of an NCHW image, the operators that do its work on the core, and those that TVM keeps.
LAYERS = {
    "relu6": (lambda _, x: stored(op.clip(convolved(x) + floats(4, 1, 1), 0, 6), zero=-100), "conv", ""),
    "clamped bytes": (lambda _, x: op.clip(stored(convolved(x), zero=99, dtype="uint8"), 99, 130), "conv", ""),
    "bias by pixel": (lambda _, x: stored(convolved(x) + floats(7, 7)), "conv dequantize binary quantize", ""),
    "fine output": (lambda _, x: stored(convolved(x) + floats(1), 1e-5), "conv dequantize binary quantize", ""),
    "float result": (lambda _, x: op.nn.leakyrelu(convolved(x)), "conv dequantize binary", ""),
    "pool before quantise": (
        lambda _, x: stored(op.nn.max_pool2d(convolved(x), 2, 2, 0, 1, True)),
        "conv max_pool",
        "",
    ),
    "transposed": (
        lambda _, x: stored(op.nn.conv2d_transpose(real(x), weights(4, 3, 3, 2, axis=1), (2, 3), (1, 0, 2, 1), 1)),
        "spread conv",
        "",
    ),
    "flattened": (lambda _, x: stored(op.matmul(op.nn.batch_flatten(real(x)), weights(196, 5, axis=1))), "matmul", ""),
    "scales along the sum": (
        lambda _, x: op.matmul(real(stored(real(x))), weights(7, 5)),
        "table dequantize",
        "matmul",
    ),
    "hard swish": (lambda e, x: stored((r := e(real(x))) * op.clip(r + relax.const(3.0), 0, 6)), "table", ""),
    "gate": (lambda _, x: stored(real(x) * real(stored(op.mean(real(x), (2, 3), True)))), "mean multiply", ""),
    "difference": (lambda _, x: stored(real(x) - real(stored(convolved(x)))), "conv subtract", ""),
    "ties": (lambda _, x: stored(op.nn.avg_pool2d(real(x), 2, 2, 0, 1, True), 0.03, -5), "average_pool", ""),
    "padding counts": (
        lambda _, x: stored(op.nn.avg_pool2d(real(x), 2, 1, 1, 1, False, True), 0.01),
        "average_pool",
        "",
    ),
    "integer average": (integer_average, "average_pool", ""),
    "axes apart": (lambda _, x: stored(op.max(real(stored(op.sum(real(x), (1, 3)), 1)), 1)), "mean max_pool table", ""),
    "alpha": (lambda _, x: stored(op.matmul(real(x) * relax.const(0.4), weights(7, 5, axis=1))), "matmul", ""),
    "float reductions": (
        lambda e, x: op.mean(y := e(convolved(x)), (1, 3), True) - op.min(y) * op.sum(y, (0, 1, 3), True),
        "conv dequantize reduce binary",
        "",
    ),
    "float pool": (lambda _, x: op.nn.max_pool2d(convolved(x), 2), "conv dequantize", "nn.max_pool2d"),
    "channel softmax": (lambda _, x: op.nn.softmax(convolved(x), 1), "conv dequantize softmax", ""),
    "norm": (lambda _, x: op.nn.layer_norm(convolved(x), floats(7), floats(7), 3), "conv dequantize layer_norm", ""),
    "prelu": (lambda _, x: op.nn.prelu(op.nn.gelu(convolved(x)), floats(4), 1), "conv dequantize gelu binary", ""),
    "no recipe": (lambda _, x: op.exp(real(stored(convolved(x)))), "conv dequantize", "exp"),
    "halves": (halves, "conv slice table concat", ""),
    "skip over TVM": (skip_over_tvm, "conv dequantize quantize binary", "atan"),
}


@pytest.mark.parametrize("name", LAYERS)
def test_layers_stay_within_a_step(func, random, name):
    body, taken, left = LAYERS[name]
    placement, counters = check_layers(module_of([(("n", 4, 7, 7), "int8")], body), random(2, 4, 7, 7))
    assert {layer["op"] for layers in placement.subgraphs for layer in layers} - {"transpose", "reshape"} == {
        *taken.split()
    }
    assert (left_by(placement), counters.calls, counters.host_macs) == (left, len(placement.subgraphs), 0)


def test_one_module_takes_any_batch(func, random):
    module = module_of([(("n", 6), "int8"), B], lambda _, a, b: op.flatten(matmul(a, b)))
    main = relax.VirtualMachine(tvm.compile(weft.tvm.Offload()(module), "llvm"), tvm.cpu())["main"]
    for rows in (3, 1, 0, 3):
        a, b = random(rows, 6), random(6, 4)
        assert_array_equal(main(*map(tvm.runtime.tensor, (a, b))).numpy(), (a.astype(np.int32) @ b).ravel())


def test_blocks_and_branches(func, random):
    a, flag = relax.Var("a", relax.TensorType((4, 4), "int8")), relax.Var("flag", relax.TensorType((), "bool"))
    builder = relax.BlockBuilder()
    with builder.function("main", [a, flag]):
        with builder.dataflow():
            inside = builder.emit_output(matmul(op.add(a, a), a))
        outside = builder.emit(op.nn.relu(matmul(a, a)))
        builder.emit_func_output(relax.If(flag, op.subtract(inside, outside), matmul(a, op.permute_dims(a))))
    offloaded = weft.tvm.Offload()(builder.get())
    assert relax.analysis.check_well_formed(offloaded)

    x = random(4, 4)
    wide = x.astype(np.int32)
    assert_array_equal(run(offloaded, x, np.array(True))[0], (x + x).astype(np.int32) @ x - np.maximum(wide @ x, 0))
    assert_array_equal(run(offloaded, x, np.array(False))[0], wide @ x.T)
    assert func.counters().calls == 2 + 3
