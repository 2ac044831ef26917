"""Products on the array. JAX_SEEDS=300 runs every configuration, and SEED=n one."""

import json
import os
import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import weft.jax
from jax import lax
from jax_checks import equals_cpu, host_operators, matmul, on_weft, put, random
from jax_products import configuration
from weft._paths import PREFIX

SEEDS = [int(os.environ["SEED"])] if os.environ.get("SEED") else range(int(os.environ.get("JAX_SEEDS", 24)))
RNG = np.random.default_rng(0)
X, W, BIAS = random(RNG, (37, 50)), random(RNG, (50, 21)), RNG.integers(-30000, 30000, 21, np.int32)
SCALES = RNG.uniform(0.001, 0.004, 21).astype(np.float32)


def to_int8(y):
    return jnp.clip(y, -128, 127).astype(jnp.int8)


@pytest.mark.parametrize("seed", SEEDS)
def test_seeded_configuration(seed, tmp_path):
    function, arguments, macs = configuration(seed)
    equals_cpu(function, *arguments)
    counters = weft.jax.counters()
    assert (counters.macs, counters.host_macs) == (macs, 0)
    assert counters.counted_macs >= macs
    weft.jax.save(jax.jit(function).lower(*put(*arguments)).compile(), tmp_path / "p.weft")
    subprocess.run([PREFIX / "bin" / "weft", "verify", tmp_path / "p.weft"], check=True)


def test_a_large_matmul_costs_what_weft_gemm_does(tmp_path):
    command = [PREFIX / "bin" / "weft", "gemm", "--size", "256x256x256", "--report", tmp_path / "report.json"]
    subprocess.run(command, check=True, capture_output=True)
    alone = json.loads((tmp_path / "report.json").read_text())["cycles"]
    a, b = random(RNG, (2, 256, 256))
    for function in (matmul, lambda a, b: matmul(a, b.T)):
        equals_cpu(function, a, b)
        counters = weft.jax.counters()
        assert counters.counted_macs == 256**3 and host_operators() == []
        assert 256**3 / 16**2 <= counters.cycles <= 1.05 * alone


FUSED = {
    "bias": lambda y, bias: y + bias,
    "bias twice": lambda y, bias: 7 + y - BIAS,
    "saturate": lambda y, bias: to_int8(y + bias),
    "scale": lambda y, bias: to_int8(jnp.round(y * 0.002)),
    "scale with ties": lambda y, bias: to_int8(jnp.round((y + bias) / 512)),
    "two scales": lambda y, bias: to_int8(jnp.round(y * 0.03 / 11.7)),
    "relu, channels, zero": lambda y, bias: to_int8(jnp.round(jax.nn.relu(y + bias) * SCALES) - 100),
    "relu6 after the scale": lambda y, bias: jnp.round(jax.nn.relu6(y * 0.0001)).astype(jnp.uint8),
    "zero in int32": lambda y, bias: to_int8(jnp.round(y * SCALES).astype(jnp.int32) + 5),
    "cast alone": lambda y, bias: jnp.round(y * 0.004).astype(jnp.int8),
    "lax.clamp": lambda y, bias: lax.clamp(-7.0, jnp.round(y * 0.001), 9.0).astype(jnp.int8),
}

# Each is one step away from what the output pipeline computes.
NOT_FUSED = {
    "truncates": lambda y, bias: to_int8(y * 0.002),
    "wraps": lambda y, bias: jnp.clip(y, -200, 127).astype(jnp.int8),
    "ties away": lambda y, bias: to_int8(lax.round(y * 2.0**-9)),
    "zero before rounding": lambda y, bias: to_int8(jnp.round(y * 2.0**-9 + 3)),
    "half after rounding": lambda y, bias: to_int8(jnp.round(y * 0.002) + 0.5),
    "negative scale": lambda y, bias: to_int8(jnp.round(y * -0.002)),
    "bias after relu": lambda y, bias: to_int8(jnp.round((jax.nn.relu(y) + bias) * 0.002)),
    "bias by row": lambda y, bias: y + np.arange(37, dtype=np.int32)[:, None],
    "bias minus sum": lambda y, bias: bias - y,
    "scale by row": lambda y, bias: to_int8(jnp.round(y * np.linspace(1e-3, 2e-3, 37, dtype=np.float32)[:, None])),
    "bound before channel scales": lambda y, bias: to_int8(jnp.round(jnp.maximum(y, 9000) * SCALES)),
    "fractional bound": lambda y, bias: jnp.clip(jnp.round(y * 0.002), -9.5, 9.5).astype(jnp.int8),
    "zero that can wrap": lambda y, bias: to_int8(jnp.round(y * 1e6).astype(jnp.int32) + 100),
    "sum read twice": lambda y, bias: (y, to_int8(jnp.round(y * 0.002))),
}


def the_drain_did_it_all():
    return host_operators() == [] and weft.jax.report()["states"]["vector"]["run"] == 0


@pytest.mark.parametrize("name", [*FUSED, *NOT_FUSED])
def test_fusion_is_exact(name):
    epilogue = {**FUSED, **NOT_FUSED}[name]
    equals_cpu(lambda x, w, bias: epilogue(matmul(x, w), bias), X, W, BIAS)
    assert the_drain_did_it_all() == (name in FUSED)
    assert weft.jax.counters().counted_macs == 37 * 50 * 21


def test_fusion_follows_the_channels_through_a_transpose():
    x, w = random(RNG, (2, 5, 21, 21)), random(RNG, (21, 5, 3, 3))

    def layer(x, along):
        y = lax.conv_general_dilated(x, w, (1, 1), "SAME", preferred_element_type=jnp.int32)
        return to_int8(jnp.round((y + BIAS.reshape(along)) * SCALES.reshape(along)))

    equals_cpu(lambda x: layer(x, (21, 1, 1)), x)
    assert the_drain_did_it_all()
    equals_cpu(lambda x: layer(x, (21, 1)), x)
    assert not the_drain_did_it_all()


@pytest.mark.parametrize("layout", ["OHWI", "HWIO"])
def test_kernels_need_no_transpose(layout):
    x, w = random(RNG, (1, 9, 8, 5)), random(RNG, [{"O": 7, "H": 3, "W": 2, "I": 5}[axis] for axis in layout])
    options = {"dimension_numbers": ("NHWC", layout, "NHWC"), "preferred_element_type": jnp.int32}
    equals_cpu(lambda x, w: lax.conv_general_dilated(x, w, (2, 1), "SAME", **options), x, w)
    assert host_operators() == []


WAYS_TO_WRITE = {
    "wraps in int8": lambda x, w: x @ w,
    "wraps in int16": lambda x, w: jnp.dot(x, w, preferred_element_type=jnp.int16),
    "float result": lambda x, w: jnp.dot(x, w, preferred_element_type=jnp.float32),
    "widened first": lambda x, w: x.astype(jnp.int32) @ w.astype(jnp.int32),
    "widened, then moved": lambda x, w: jnp.pad(x.astype(jnp.int32) - 3, ((1, 1), (0, 0)))[1:-1] @ w.astype(int)[::-1],
    "clipped, never narrowed": lambda x, w: jnp.clip(x.astype(jnp.int32) * 3, -100, 155) @ w.astype(jnp.int32),
    "int32 constant": lambda x, w: x.astype(jnp.int32) @ (W.astype(np.int32) + 9),
    "mask": lambda x, w: matmul((x > 0).astype(jnp.int32), w),
    "four bits": lambda x, w: x @ ((w.astype(jnp.int32) * 3 & 15) - 8),
    "einsum": lambda x, w: jnp.einsum("mk,kn->nm", x, w, preferred_element_type=jnp.int32),
    "vmap": lambda x, w: jax.vmap(matmul, (0, None))(x, w),
    "vmap of both": lambda x, w: jax.vmap(matmul)(x, jnp.broadcast_to(w, (37, 50, 21))),
}


@pytest.mark.parametrize("name", WAYS_TO_WRITE)
def test_ways_to_write_a_product(name):
    equals_cpu(WAYS_TO_WRITE[name], X, W)
    counters = weft.jax.counters()
    # The core's own counter also has the array's work on a transpose.
    assert counters.counted_macs >= counters.macs == 37 * 50 * 21 and counters.host_macs == 0


def less(x, zero):
    return x.astype(jnp.int32) - zero


def test_a_zero_point_that_is_an_argument_costs_one_more_row():
    for zero in (np.int32(-7), np.int32(2**31 - 5), random(RNG, (37, 1), "int32")):
        equals_cpu(lambda x, w, zero: less(x, zero) @ w, X, W, zero)
        assert weft.jax.counters().counted_macs == (37 + 1) * 50 * 21


def test_zero_points_by_channel_in_any_layout():
    x, w = random(RNG, (4, 3, 5, 2), "uint8"), random(RNG, (6, 2, 5, 3))
    zeros = random(RNG, (4, 3, 1, 2)), random(RNG, (6, 1, 1, 3))
    numbers = (([2], [2]), ([3, 1], [1, 3]))
    equals_cpu(lambda x, w, a, b: lax.dot_general(less(x, a), less(w, b), numbers), x, w, *zeros)
    equals_cpu(lambda x, w: to_int8(jnp.round((less(x, 3) @ less(w, BIAS[:, None]).T + BIAS) * 1e-6)), X, W.T)


@pytest.mark.parametrize("groups", [1, 2])
def test_zero_points_of_a_convolution_leave_its_padding_at_zero(groups):
    def layer(x, w, x_zero, w_zero):
        window = (2, 1), ((2, 1), (0, 3)), (1, 2), (2, 1)
        return lax.conv_general_dilated(less(x, x_zero), less(w, w_zero), *window, ("CHNW", "HWIO", "WNCH"), groups)

    x, w = random(RNG, (4, 7, 3, 5), "uint8"), random(RNG, (3, 2, 4 // groups, 6))
    for x_zero, w_zero in ((np.int32(131), random(RNG, 6)), (random(RNG, (3, 1)), np.int32(-3))):
        equals_cpu(layer, x, w, x_zero, w_zero)


@pytest.mark.parametrize("spatial", [0, 5])
def test_the_fewest_and_most_spatial_axes(spatial):
    x, w = random(RNG, (2, 3, *[3] * spatial)), random(RNG, (4, 3, *[2] * spatial))
    equals_cpu(lambda x, w: lax.conv(x, w, [1] * spatial, "VALID", preferred_element_type=jnp.int32), x, w)
    assert weft.jax.counters().macs == 2 * 4 * 3 * 4**spatial


def test_empty_products():
    assert not on_weft(matmul, X[:, :0], W[:0]).any()
    equals_cpu(matmul, X[:0], W)
