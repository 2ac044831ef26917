"""The operators around the products, against JAX's CPU."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax_checks import equals_cpu, on_cpu, on_weft, random

RNG = np.random.default_rng(0)
DTYPES = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"]


def edges(dtype):
    if np.dtype(dtype).kind == "f":
        return np.array(
            [0, -0.0, 0.5, -0.5, 1.5, 2.5, -1, 127.5, 256, 2**31, -(2**31), 1e30, np.inf, -np.inf, np.nan], dtype
        )
    limits = np.iinfo(dtype)
    values = [0, 1, 2, 7, limits.bits - 1, limits.bits, limits.max, limits.max - 1, limits.min, -1, -2, -7]
    return np.array([value for value in values if value >= limits.min], dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_arithmetic_on_every_pair_of_edge_values(dtype):
    functions = [
        lax.add,
        lax.sub,
        lax.mul,
        lax.div,
        lax.rem,
        lax.max,
        lax.min,
        lax.eq,
        lax.ne,
        lax.lt,
        lax.le,
        lax.gt,
        lax.ge,
    ]
    unary = [lax.neg, jnp.abs, jnp.sign, jnp.isfinite, *(lambda x, to=to: x.astype(to) for to in [*DTYPES, "bool"])]
    if np.dtype(dtype).kind == "f":
        unary += [jnp.floor, jnp.ceil, jnp.round, lax.round, jnp.sqrt]
    else:
        functions += [jnp.bitwise_and, jnp.bitwise_or, jnp.bitwise_xor, jnp.floor_divide, jnp.remainder]
        functions += [lax.shift_left, lax.shift_right_arithmetic, lax.shift_right_logical]
        unary += [jnp.invert]
    with jax.enable_x64():
        equals_cpu(lambda x, y: [f(x, y) for f in functions] + [f(x) for f in unary], *np.meshgrid(*[edges(dtype)] * 2))


def pool(x, start, function, **options):
    return lax.reduce_window(x, np.array(start, x.dtype), function, (1, 3, 2), (1, 2, 1), **options)


MASK = RNG.random((4, 7, 6)) < 0.5
GROUPS = {
    "layout": lambda x, i: (
        x.T, x.transpose(1, 0, 2).transpose(2, 1, 0), x.reshape(7, -1), x[None, :, None], x.ravel(),
        jnp.broadcast_to(x[:, :1], (2, 4, 3, 6)), lax.broadcast_in_dim(x[0], (6, 2, 7), (2, 0)), jnp.tile(x, (2, 1, 2)),
        x.view(jnp.uint16),
    ),
    "slice and join": lambda x, i: (
        x[1:3, ::2, 5], x[::-1, :, ::-2], x[:, 3:3], jnp.concatenate([x, x[:, :0], x[:, :2]], 1), jnp.stack([x, x], 2),
        jnp.roll(x, 2, 1), jnp.split(x, 2),
    ),
    "pad": lambda x, i: (
        jnp.pad(x, ((0, 1), (2, 0), (1, 1)), constant_values=3), jnp.pad(x, 2, "reflect"),
        lax.pad(x, x[0, 0, 0], ((-1, 2, 1), (1, -3, 2), (-4, -1, 1))), lax.pad(x, x[0, 0, 0], ((-4, 2, 0),) * 3),
    ),
    "index": lambda x, i: (
        x[i], x[:, i], x[i, :, i], x.ravel()[i * 9], x[i[0, 0]], lax.dynamic_slice(x, (i[0, 1], i[1, 0], 1), (2, 3, 2)),
        jnp.take_along_axis(x[0, :2], jnp.abs(i) % 6, 1), jax.vmap(lambda row, at: row[at])(x[:2], i),
        lax.dynamic_update_slice(x, x[:2, :2, :2], (3, 1, 0)),
    ),
    "update": lambda x, i: (
        x.at[0].set(1), x.at[:, 2:5].add(x[:, :3]), x.at[-1, 1, 2:].max(0), x.at[1:].subtract(x[:3]), x.at[:].mul(x),
        [x.at[at, 1:3].set(7) for at in i.ravel()], [x.at[i[0, 0], at].min(x[0, 0]) for at in i.ravel()],
        [lax.dynamic_update_slice(x, x[:2, 3:, :5], (at, i[0, 0], 1)) for at in i.ravel()],
        lax.dynamic_update_slice_in_dim(x, x[:1], i[1, 2].astype(jnp.uint32), 0),
    ),
    "choose": lambda x, i: (
        jnp.where(x > 0, x, x[0]), jnp.where(MASK, x, 1), jnp.clip(x, -3, x[0]), jnp.tril(x), jax.nn.one_hot(i, 5),
        (x > 0) & MASK | ~(x < 9) ^ MASK[0, 0], lax.select(i[0, 0] > 0, x, -x),
    ),
    "reduce": lambda x, i: (
        x.sum(1), x.max((0, 2), keepdims=True), x.min(), (x > 0).all(0), (x > 0).any(2), i.prod(1), x[:0].sum(0),
        jnp.argmax(x, 1), jnp.argmin(x // 64, 2), jnp.argmax(x), jnp.cumsum(i, 1), lax.cummax(x, 1),
    ),
    "pool": lambda x, i: (
        pool(x, -128, lax.max, padding="SAME"), pool(x, 127, lax.min, padding="VALID", window_dilation=(1, 2, 2)),
        pool(x.astype(int), 0, lax.add, padding=((0, 0), (2, 1), (0, 3)), base_dilation=(1, 1, 2)),
    ),
    "loops": lambda x, i: (
        lax.scan(lambda carry, row: (carry + row, carry), x[0], x), lax.cond(True, jnp.negative, jnp.abs, x),
        lax.fori_loop(0, 3, lambda n, pair: (pair[1], pair[0] + pair[1]), (i, i)),
    ),
    "nothing to compute": lambda x, i: (x, x, 3, jnp.ones((2, 2)), lax.optimization_barrier(i)),
}  # fmt: skip


@pytest.mark.parametrize("dtype", ["int8", "float32"])
@pytest.mark.parametrize("name", GROUPS)
def test_operators(name, dtype):
    equals_cpu(GROUPS[name], random(RNG, (4, 7, 6), dtype), np.array([[2, -1, 9], [0, 3, -20]], np.int32))


def test_argmax_takes_the_first_nan():
    equals_cpu(lambda x: (x.argmax(1), x.argmin(1), x.max(1)), np.float32([[1, np.nan, 9, np.nan], [2, 9, 9, 2]]))


ROW = random(RNG, 100, "float32")
ROUNDINGS = {
    "multiply-add": lambda x, y: x * y + y[0],
    "subtract a product": lambda x, y: y - x * 0.3,
    "two products": lambda x, y: x * 0.3 + y * 0.7,
    "divide by a constant": lambda x, y: x / 7.3,
    "divide by a constant row": lambda x, y: x / ROW,
    "divide by a column": lambda x, y: x / y[:, :1],
    "divide twice": lambda x, y: x / y / y.T,
    "two constant factors": lambda x, y: x * 7.3 / 1.7,
    "a constant, then a row": lambda x, y: x * 1.7 * y[0],
    "a row, then a constant": lambda x, y: x * y[0] * 1.7,
    "a constant and a constant row": lambda x, y: x * 1.7 * ROW,
    "two constant terms": lambda x, y: x * y + 7.3 - 1.7,
    "exp": lambda x, y: jnp.exp(x * 7),
    "tanh": lambda x, y: jnp.tanh(x * y / 9),
    "sigmoid": lambda x, y: jax.nn.sigmoid(x),
    "short sum": lambda x, y: x[:, :32].sum(1),
    "long sum": lambda x, y: x[:20].sum(1),
    "mean": lambda x, y: x[:20, :50].mean(1),
}


@pytest.mark.parametrize("name", ROUNDINGS)
def test_floats_round_as_on_the_cpu(name):
    equals_cpu(ROUNDINGS[name], *random(RNG, (2, 100, 100), "float32"))


def test_other_float_functions_are_close():
    functions = [jax.nn.gelu, jax.nn.silu, jnp.sin, jnp.cos, jnp.expm1, jnp.square, jnp.var]
    functions += [jnp.log, jnp.log1p, lax.rsqrt, lambda x: x**1.5, jax.nn.log_softmax, jax.scipy.special.erf]
    x = np.abs(random(RNG, (10, 10), "float32"))
    results = [run(lambda x: [f(x) for f in functions], x) for run in (on_weft, on_cpu)]
    for got, expected in zip(*results, strict=True):
        np.testing.assert_allclose(got, expected, rtol=2e-6, atol=1e-6)
