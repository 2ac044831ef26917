"""A quantised MLP, CNN and attention block in ordinary jax.numpy, run on Weft and compared with JAX's CPU."""

import jax
import jax.numpy as jnp
import numpy as np
import weft.jax
from jax import lax

rng = np.random.default_rng(0)


def int8(*shape):
    return rng.integers(-128, 128, shape, np.int8)


def layer(*shape):
    """Weights, a bias and a scale for each output channel."""
    outputs, depth = shape[-1], np.prod(shape[:-1])
    scales = rng.uniform(0.5, 1.5, outputs) / (60 * np.sqrt(depth))
    return int8(*shape), rng.integers(-5000, 5000, outputs, np.int32), scales.astype(np.float32)


def einsum(subscripts, a, b):
    return jnp.einsum(subscripts, a, b, preferred_element_type=jnp.int32)


def requantize(sums, scale):
    return jnp.clip(jnp.round(sums * scale), -128, 127).astype(jnp.int8)


def dense(x, parameters, activation=lambda sums: sums):
    weights, bias, scales = parameters
    return requantize(activation(einsum("...k,kn->...n", x, weights) + bias), scales)


def conv(x, parameters, stride=1, groups=1):
    weights, bias, scales = parameters
    sums = lax.conv_general_dilated(
        x,
        weights,
        (stride, stride),
        "SAME",
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
        feature_group_count=groups,
        preferred_element_type=jnp.int32,
    )
    return requantize(jax.nn.relu(sums + bias), scales)


MLP = [layer(100, 64), layer(64, 40), layer(40, 10)]
CNN = [layer(3, 3, 3, 16), layer(3, 3, 1, 16), layer(1, 1, 16, 16), layer(3, 3, 16, 24), layer(24, 10)]
ATTENTION = [layer(32, 32) for _ in range(4)]


def mlp(x):
    logits = dense(dense(dense(x, MLP[0], jax.nn.relu), MLP[1], jax.nn.relu), MLP[2])
    return logits, jnp.argmax(logits, axis=-1)


def cnn(images):
    x = conv(images, CNN[0])
    x = lax.reduce_window(x, np.int8(-128), lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    block = conv(conv(x, CNN[1], groups=16), CNN[2])
    x = requantize(x.astype(jnp.int32) + block, 0.5)
    x = conv(x, CNN[3], stride=2)
    return dense(jnp.round(x.mean(axis=(1, 2))).astype(jnp.int8), CNN[4])


def attention(x, heads=2):
    batch, tokens, _ = x.shape
    q, k, v = (dense(x, parameters).reshape(batch, tokens, heads, -1) for parameters in ATTENTION[:3])
    scores = einsum("bqhd,bkhd->bhqk", q, k) * 0.0004 / jnp.sqrt(q.shape[-1])
    causal = jnp.tril(jnp.ones((tokens, tokens), bool))
    weights = jnp.round(jax.nn.softmax(jnp.where(causal, scores, -1e9)) * 255).astype(jnp.uint8)
    mixed = requantize(einsum("bhqk,bkhd->bqhd", weights, v), 1 / 255)
    return requantize(x.astype(jnp.int32) + dense(mixed.reshape(x.shape), ATTENTION[3]), 0.5)


NETWORKS = {mlp: int8(8, 100), cnn: int8(2, 16, 16, 3), attention: int8(2, 24, 32)}

if __name__ == "__main__":
    for network, x in NETWORKS.items():
        expected = jax.jit(network)(x)
        result = jax.jit(network)(jax.device_put(x, weft.jax.device()))
        jax.tree.map(np.testing.assert_array_equal, result, expected)
        counters = weft.jax.counters(reset=True)
        cost = f"{counters.macs} MACs in {counters.cycles} cycles, {counters.host_elements} elements on the host"
        print(f"{network.__name__}: equal to the CPU, {cost}")
