"""What the JAX tests share. JAX's own CPU back end is the oracle."""

import jax
import jax.numpy as jnp
import numpy as np
import weft.jax
from jaxlib._jax import mlir


def random(rng, shape, dtype="int8"):
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return (rng.normal(size=shape) * 5).astype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def matmul(x, w):
    return jnp.matmul(x, w, preferred_element_type=jnp.int32)


def put(*arrays):
    return jax.device_put(arrays, weft.jax.device())


def artifact(function, *arguments):
    return mlir.serialize_portable_artifact(jax.jit(function).lower(*arguments).as_text(), "1.0.0")


def on_cpu(function, *arguments):
    return jax.jit(function)(*jax.device_put(arguments, jax.devices("cpu")[0]))


def on_weft(function, *arguments):
    """Also resets the counters first, so that they show this call alone."""
    weft.jax.counters(reset=True)
    results = jax.jit(function)(*put(*arguments))
    assert all(result.devices() == {weft.jax.device()} for result in jax.tree.leaves(results))
    return results


def equals_cpu(function, *arguments):
    """Returns the result on Weft."""
    results = on_weft(function, *arguments)
    pairs = zip(jax.tree.leaves(results), jax.tree.leaves(on_cpu(function, *arguments)), strict=True)
    for index, (got, expected) in enumerate(pairs):
        np.testing.assert_array_equal(np.asarray(got), np.asarray(expected), f"result {index}", strict=True)
    return results


def host_operators():
    """What the latest call computed on the host. A reshape computes nothing."""
    return [
        layer["op"] for layer in weft.jax.report()["layers"] if layer["where"] == "host" and layer["op"] != "reshape"
    ]
