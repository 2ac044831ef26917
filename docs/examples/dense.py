"""A dense layer on the Verilated core, from NumPy and from arrays that stay on the device."""

import numpy as np
import weft

rng = np.random.default_rng(0)
data = rng.integers(-128, 128, (8, 64), dtype=np.int8)
weight = rng.integers(-128, 128, (32, 64), dtype=np.int8)
bias = rng.integers(-1000, 1000, 32, dtype=np.int32)
expected = data.astype(np.int32) @ weight.T + bias

np.testing.assert_array_equal(weft.dense(data, weight, bias).asnumpy(), expected)

ctx = weft.ext_dev(0)
on_device = [weft.array(values, ctx=ctx) for values in (data, weight, bias)]
ctx.reset_counters()
result = weft.dense(*on_device)
assert result.ctx == ctx
np.testing.assert_array_equal(result.asnumpy(), expected)
print(ctx.counters())
