"""Control flow on data, and donation."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import weft.jax
from jax import lax
from jax.experimental import serialize_executable
from jax_checks import artifact, equals_cpu, matmul, on_weft, put, random

RNG = np.random.default_rng(5)
X, W = random(RNG, (4, 16)), random(RNG, (16, 16))
MACS = 4 * 16 * 16


@pytest.fixture(autouse=True)
def backend():
    weft.jax.configure(backend="cycle")
    yield
    weft.jax.configure(backend=None)


def layer(x):
    return jnp.clip(jnp.round(matmul(x, W) * 0.003), -128, 127).astype(jnp.int8)


def repeat(x, times):
    return lax.fori_loop(0, times, lambda _, y: layer(y), x)


def collatz(n):
    def step(state):
        return lax.cond(state[0] % 2 == 0, lambda n: n // 2, lambda n: 3 * n + 1, state[0]), state[1] + 1

    return lax.while_loop(lambda state: state[0] > 1, step, (n + 1, 0))


FLOWS = {
    "swap": lambda x, n: lax.while_loop(lambda s: s[2] < n, lambda s: (s[1], s[0], s[2] + 1), (x, -x, 0)),
    "switch": lambda x, n: lax.switch(n - 1, [layer, lambda y: y, lambda y: jnp.ones_like(y)], x),
    "a choice in a loop": lambda x, n: collatz(n),
    "a loop in a choice": lambda x, n: lax.cond(n > 0, repeat, lambda y, _: y, x, n),
    "a loop in a loop": lambda x, n: lax.fori_loop(0, n, lambda i, y: repeat(y, i) + x, x),
    "a choice in a scan": lambda x, n: lax.scan(lambda c, r: (lax.cond(r[0] > n, layer, abs, c), c[0]), x, W[:5]),
    "a choice in a condition": lambda x, n: lax.while_loop(
        lambda i: lax.cond(i < n, lambda: 9, lambda: 0) > i, lambda i: i + 1, 0
    ),
    "values that pass by": lambda x, n: (y := layer(x), repeat(y, n), y, x, 7),
    "batched": lambda x, n: jax.vmap(collatz)(n + jnp.arange(3)),
}


@pytest.mark.parametrize("name", FLOWS)
def test_control_flow_equals_the_cpu(name):
    for n in (0, 2, 5):
        equals_cpu(FLOWS[name], X, np.int32(n))


def test_a_loop_too_long_to_unroll_is_the_hosts():
    def turn(i, total):
        return functools.reduce(lambda value, term: value + term * i, range(100), total)

    weft.jax.configure(backend="func")
    equals_cpu(lambda total: lax.fori_loop(0, 1000, turn, total), np.int32(1))
    assert max(layer["runs"] for layer in weft.jax.report()["layers"]) == 1001


def test_only_the_branch_that_is_taken_runs():
    for taken in (True, False):
        equals_cpu(lambda x, flag: lax.cond(flag, layer, jnp.negative, x), X, taken)
        assert (weft.jax.counters().calls, weft.jax.counters().macs) == (1, MACS * taken)


def test_a_loop_counts_each_turn_and_keeps_its_constants():
    equals_cpu(repeat, X, 3)
    counters, report = weft.jax.counters(), weft.jax.report()
    (product,) = (layer for layer in report["layers"] if layer["macs"])
    assert (product["runs"], product["macs"], product["where"]) == (3, 3 * MACS, "device")
    assert (report["samples"], report["macs"], report["cycles"]) == (1, counters.macs, counters.cycles)
    assert report["cycles"] == sum(layer["cycles"] for layer in report["layers"]) > 0
    assert report["utilization"] == 3 * MACS / (256 * report["cycles"])
    weft.jax.configure(backend="func")
    assert weft.jax.report() == report


def bytes_in_use():
    return weft.jax.device().memory_stats()["bytes_in_use"]


def test_a_flow_is_serialised_but_is_not_one_program(tmp_path):
    compiled = jax.jit(repeat, donate_argnums=0).lower(*put(X, 2)).compile()
    loaded = serialize_executable.deserialize_and_load(*serialize_executable.serialize(compiled), backend="weft")
    x, times = put(X, 2)
    np.testing.assert_array_equal(loaded(x, times), layer(layer(X)))
    assert x.is_deleted()
    with pytest.raises(NotImplementedError, match="depends on data, so it is 4 programs"):
        weft.jax.save(compiled, tmp_path / "loop.weft")

    with pytest.raises(NotImplementedError, match="stablehlo.while.*depends on data.*run it through JAX"):
        weft.compile(artifact(repeat, X, 2))

    client = weft.jax.device().client
    saved = client.serialize_executable(compiled.runtime_executable())
    counts = saved.index(b"weft flow 1\0") + 12
    for at in (counts, counts + 8, counts + 12, counts + 24, len(saved) - 4):
        with pytest.raises(jax.errors.JaxRuntimeError, match="INVALID_ARGUMENT"):
            client.deserialize_executable(saved[:at] + b"\x7f" + saved[at + 1 :], [weft.jax.device()], None)


@pytest.mark.filterwarnings("error")
def test_donation_frees_the_argument(tmp_path):
    step = jax.jit(lambda kept, x: layer(x) + kept, donate_argnums=1)
    kept, x = put(X, X)
    expected = on_weft(step.__wrapped__, X, X)
    result = step(kept, x)
    assert x.is_deleted() and not kept.is_deleted()
    np.testing.assert_array_equal(result, expected)
    before, earlier = bytes_in_use(), result
    result = step(kept, earlier)
    assert bytes_in_use() == before
    with pytest.raises((RuntimeError, ValueError), match="deleted"):
        step(kept, earlier)
    weft.jax.save(step.lower(kept, result).compile(), tmp_path / "step.weft")
    np.testing.assert_array_equal(weft.compile(tmp_path / "step.weft")(X, X), expected)


def test_the_manual(manual):
    weft.jax.configure(backend="rtl")
    manual("guides/jax.md")
