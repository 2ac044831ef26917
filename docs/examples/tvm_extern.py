"""A dense layer as te.extern, with TVM adding the bias. The tensors are on the host, or on a simulated device.

Usage: tvm_extern.py [cpu | ext_dev | vpi]
"""

import sys

import numpy as np
import tvm
import weft.tvm
from tvm import te

kind = sys.argv[1] if len(sys.argv) > 1 else "ext_dev"
batch, in_dim, out_dim = 4, 24, 10

a = te.placeholder((batch, in_dim), "int8", name="A")
b = te.placeholder((out_dim, in_dim), "int8", name="B")
bias = te.placeholder((out_dim,), "int32", name="bias")
product = te.extern(
    (batch, out_dim),
    [a, b],
    lambda ins, outs: tvm.tirx.call_packed("weft.dense", ins[0], ins[1], outs[0]),
    dtype="int32",
    name="product",
)
result = te.compute((batch, out_dim), lambda i, j: product[i, j] + bias[j], name="result")
target = "llvm" if kind == "cpu" else weft.tvm.target(kind)
dense = tvm.compile(te.create_prim_func([a, b, bias, result]), target=target)

rng = np.random.default_rng(0)
values = [rng.integers(-128, 128, [int(n) for n in tensor.shape]).astype(str(tensor.dtype)) for tensor in (a, b, bias)]
device = getattr(tvm, kind)(0)
out = tvm.runtime.empty((batch, out_dim), "int32", device)
dense(*(tvm.runtime.tensor(array, device) for array in values), out)

np.testing.assert_array_equal(out.numpy(), values[0].astype("int32") @ values[1].T + values[2])
print(weft.counters(None if kind == "cpu" else device))
