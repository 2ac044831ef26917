"""Sorting, scattering, resizing and normalising, against JAX's CPU."""

import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import weft.jax
from jax import lax
from jax_checks import artifact, equals_cpu, host_operators, on_cpu, on_weft, random
from weft._paths import PREFIX

RNG = np.random.default_rng(6)


@pytest.fixture(autouse=True)
def backend():
    weft.jax.configure(backend="func")
    yield
    weft.jax.configure(backend=None)


def with_ties(dtype):
    values = random(RNG, (12,), dtype)
    if values.dtype.kind == "f":
        values[:6] = 0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf
    return RNG.choice(values, (3, 20, 4))


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint32", "bool"])
def test_sorting(dtype):
    def sorts(x, y):
        ranks = jnp.argsort(x, 1), jnp.argsort(x, 0, descending=True), jnp.lexsort((x, y), 1)
        return *ranks, jnp.sort(x), lax.sort((y, x, y + 1), 1, num_keys=2), lax.top_k(x.reshape(3, 80), 50)

    equals_cpu(sorts, with_ties(dtype), with_ties("int8") // 64)


def test_what_is_built_on_sorting():
    def others(x):
        row = jnp.sort(x[0])
        empty = jnp.sort(x[:, :0]), lax.top_k(x, 0)
        return jnp.searchsorted(row, x[1]), jnp.median(x, 1), jnp.unique(x, size=9), lax.top_k(x, 2, axis=0), empty

    equals_cpu(others, random(RNG, (4, 9), "float32"))


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_scattering(dtype):
    def scatters(x, i, j, y):
        by_rows = [getattr(x.at[i], way)(y) for way in ("add", "subtract", "multiply", "min", "max")]
        others = x.at[i, j].add(y[:, 0]), x.at[:, j].add(y.T[:5], mode="clip"), x.at[i, 1:4].add(y[:, :3])
        unique = x.at[::2, jnp.array([4, 1])].set(y[0, :2]), x.at[...].add(x), x.at[i[:0]].add(y[:0])
        batched = jax.vmap(lambda row, at: row.at[at].add(row[:2]))(x, j[:10].reshape(5, 2))
        return by_rows, others, unique, batched, jax.ops.segment_sum(y, i, 4), jnp.bincount(j, length=5)

    rows, columns = RNG.integers(-7, 8, (2, 30), np.int32)  # they repeat, and some are outside
    equals_cpu(scatters, random(RNG, (5, 6), dtype), rows, columns, random(RNG, (30, 6), dtype))


@pytest.mark.parametrize("method", ["nearest", "bilinear", "cubic", "lanczos3"])
def test_resizing(method):
    def resize(x, y):
        return [jax.image.resize(image, (2, 13, 5, 3), method) for image in (x, y)]

    images = random(RNG, (2, 6, 11, 3), "float32"), random(RNG, (2, 7, 5, 3), "uint8")
    for got, expected in zip(on_weft(resize, *images), on_cpu(resize, *images), strict=True):
        np.testing.assert_allclose(got, expected, atol=2e-6 * np.abs(expected).max(), strict=True)
    assert weft.jax.counters().host_macs == 0


GAIN = random(RNG, (48,), "float32")


def mean(x, axes=-1):
    return x.mean(axes, keepdims=True)


def as_flax_does(x):
    variance = jnp.maximum(0, mean(x * x) - mean(x) ** 2)
    return (x - mean(x)) * (lax.rsqrt(variance + 1e-6) * GAIN) + GAIN


# Each with the whole operator that it becomes, if any.
NORMS = {
    "softmax": (jax.nn.softmax, "softmax"),
    "layer": (lambda x: (x - mean(x)) / jnp.sqrt(x.var(-1, keepdims=True) + 1e-5) * GAIN + 1, "layer_norm"),
    "layer by rsqrt": (lambda x: (c := x - mean(x)) * lax.rsqrt(mean(c**2) + 1e-5), "layer_norm"),
    "rms": (lambda x: x * lax.rsqrt(mean(jnp.square(x)) + 1e-6) * GAIN, "rms_norm"),
    "masked softmax": (lambda x: jax.nn.softmax(x, where=np.tri(20, 48, dtype=bool)), None),
    "softmax of columns": (lambda x: jax.nn.softmax(x, 1), None),
    "flax": (as_flax_does, None),
    "standardize": (lambda x: jax.nn.standardize(x, (0, 2)), None),
    "rows of one": (lambda x: x / (mean(abs(x[..., :1])) + 1), None),
    "length": (lambda x: x / jnp.linalg.norm(x, axis=-1, keepdims=True), None),
}


@pytest.mark.parametrize("name", NORMS)
def test_normalising_is_the_vector_units(name, tmp_path, device):
    function, whole = NORMS[name]
    x = random(RNG, (3, 20, 48), "float32")
    got, expected = on_weft(function, x), on_cpu(function, x)
    np.testing.assert_allclose(got, expected, 2e-6, 5e-7 * np.abs(expected).max())
    assert (host_operators(), weft.jax.counters().host_elements) == ([], 0)
    assert not whole or whole in [layer["op"] for layer in weft.jax.report()["layers"]]
    weft.jax.save(jax.jit(function).lower(jax.device_put(x, weft.jax.device())).compile(), tmp_path / "f.weft")
    subprocess.run([PREFIX / "bin/weft", "verify", tmp_path / "f.weft"], check=True)
    with device("func", config={"vector_lanes": 0}):
        np.testing.assert_array_equal(weft.compile(artifact(function, x))(x), got)
