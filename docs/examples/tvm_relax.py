"""A quantised convolutional network in Relax, run by TVM alone and with its products on the core."""

import numpy as np
import tvm
import weft.tvm
from tvm import relax
from tvm.relax import op

rng = np.random.default_rng(0)


def weights(*shape):
    return relax.const(rng.integers(-128, 128, shape, dtype=np.int8))


def biases(*shape):
    return relax.const(rng.integers(-5000, 5000, shape, dtype=np.int32))


def requantize(sums, shift):
    return op.astype(op.clip(op.right_shift(sums, relax.const(shift, "int32")), -128, 127), "int8")


def network():
    image = relax.Var("image", relax.TensorType((2, 12, 12, 3), "int8"))
    layouts = {"data_layout": "NHWC", "kernel_layout": "OHWI", "out_dtype": "int32"}
    builder = relax.BlockBuilder()
    with builder.function("main", [image]):
        with builder.dataflow():
            x = op.nn.conv2d(image, weights(16, 3, 3, 3), padding=1, **layouts)
            x = requantize(op.nn.relu(op.add(x, biases(16))), 9)
            x = op.nn.max_pool2d(x, pool_size=2, strides=2, layout="NHWC")
            x = op.nn.conv2d(x, weights(32, 3, 3, 16), strides=2, **layouts)
            x = requantize(op.nn.relu(op.add(x, biases(32))), 10)
            x = op.matmul(op.reshape(x, (2, 128)), op.permute_dims(weights(10, 128)), out_dtype="int32")
            logits = builder.emit_output(op.add(x, biases(10)))
        builder.emit_func_output(logits)
    return builder.get()


def run(module, image, target, device):
    machine = relax.VirtualMachine(tvm.compile(module, target=target), device, memory_cfg="naive")
    return machine["main"](tvm.runtime.tensor(image, device)).numpy()


module = network()
image = rng.integers(-128, 128, (2, 12, 12, 3), dtype=np.int8)
expected = run(module, image, "llvm", tvm.cpu())

offloaded = weft.tvm.Offload()(module)
weft.ext_dev(0).reset_counters()
np.testing.assert_array_equal(run(offloaded, image, "llvm", tvm.cpu()), expected)
np.testing.assert_array_equal(run(offloaded, image, weft.tvm.target("ext_dev"), tvm.ext_dev(0)), expected)
print(expected)
print(weft.counters())
