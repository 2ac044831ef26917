"""The plug-in as a JAX user meets it."""

import concurrent.futures
import gc
import json
import os
import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import weft.jax
from jax import lax
from jax.experimental import serialize_executable
from jax_checks import equals_cpu, host_operators, matmul, on_weft, put, random
from weft._paths import PREFIX

RNG = np.random.default_rng(0)
X, W = random(RNG, (20, 33)), random(RNG, (33, 18))
PRODUCT = X.astype(np.int32) @ W
EXAMPLE = Path(__file__).resolve().parents[2] / "docs" / "examples" / "jax_networks.py"


@pytest.fixture
def configure():
    """weft.jax.configure, undone after the test."""
    changed = {}

    def apply(**options):
        weft.jax.configure(**options)
        changed.update(dict.fromkeys(options))

    yield apply
    weft.jax.configure(**changed)


def test_the_core_is_listed_and_the_cpu_stays_the_default():
    assert [(device.platform, device.device_kind) for device in jax.devices("weft")] == [("weft", "Weft")]
    assert jnp.zeros(3).device.platform == jax.default_backend() == "cpu"
    with jax.default_device(weft.jax.device()):
        assert (jnp.arange(4) + jnp.ones(4, int)).device.platform == "weft"
        np.testing.assert_array_equal(jax.jit(matmul)(X, W), PRODUCT)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int32", "float32"])
def test_arrays_go_there_and_back(dtype):
    whole = random(RNG, (4, 5, 6), dtype)
    for array in (whole, whole.T, whole[::2, ::-1, 1], np.broadcast_to(whole[0], (3, 5, 6)), whole[0, 0, 0], whole[:0]):
        (there,) = put(array)
        cpu = jax.device_put(there, jax.devices("cpu")[0])
        for copy in (there, there.copy(), cpu, *put(cpu), jax.device_put(there, there.device, may_alias=False)):
            np.testing.assert_array_equal(np.asarray(copy), array, strict=True)


@pytest.mark.parametrize("rows", [0, 3])
def test_arrays_with_gaps_or_no_elements_come_back_whole(rows):
    whole = np.arange(rows * 20, dtype=np.int32).reshape(rows, 4, 5)
    for view in whole, whole.T, whole[:, ::-2, 1:]:
        np.testing.assert_array_equal(*put(view), view, strict=True)


def test_memory_is_given_back():
    def in_use():
        jax.clear_caches()
        gc.collect()
        return weft.jax.device().memory_stats()["bytes_in_use"]

    before = in_use()
    x, w = put(X, W)
    result = jax.jit(matmul, donate_argnums=1)(x, w)
    assert in_use() >= before + X.nbytes + PRODUCT.nbytes
    x.delete()
    with pytest.raises(RuntimeError, match="deleted"):
        matmul(x, x.T)
    del result, w
    assert in_use() == before


def test_ahead_of_time_and_reloaded_in_another_process(tmp_path):
    sharding = jax.sharding.SingleDeviceSharding(weft.jax.device())
    shapes = [jax.ShapeDtypeStruct(array.shape, array.dtype, sharding=sharding) for array in (X, W)]
    compiled = jax.jit(lambda x, w: jnp.maximum(matmul(x, w), 0) // 3).lower(*shapes).compile()
    assert compiled.cost_analysis()["macs"] == 20 * 33 * 18
    np.testing.assert_array_equal(compiled(*put(X, W)), np.maximum(PRODUCT, 0) // 3)
    (tmp_path / "saved").write_bytes(pickle.dumps((serialize_executable.serialize(compiled), X, W)))
    reload = """if True:
        import pickle, jax, weft.jax
        from jax.experimental.serialize_executable import deserialize_and_load
        saved, x, w = pickle.load(open("saved", "rb"))
        loaded = deserialize_and_load(*saved, backend="weft", execution_devices=jax.devices("weft"))
        print(loaded(x, w).tolist() if weft.jax.counters().calls == 0 and loaded(x, w).device.platform == "weft" else 0)
        assert weft.jax.counters().cycles is None
    """
    environment = {**os.environ, "WEFT_BACKEND": "func"}
    printed = subprocess.check_output([sys.executable, "-c", reload], cwd=tmp_path, env=environment)
    assert json.loads(printed) == (np.maximum(PRODUCT, 0) // 3).tolist()


def test_a_saved_program_runs_from_the_command_line(tmp_path):
    weft.jax.save(jax.jit(lambda x: matmul(x, W)).lower(*put(X)).compile(), tmp_path / "p.weft")
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "y.npy", PRODUCT)
    subprocess.run(
        [PREFIX / "bin" / "weft", "run", "p.weft", "-i", "x.npy", "--expect", "y.npy"], cwd=tmp_path, check=True
    )
    with pytest.raises(ValueError, match="it is for cpu"):
        weft.jax.save(jax.jit(matmul).lower(X, W).compile(), tmp_path / "cpu.weft")
    with pytest.raises(TypeError, match="compiled: expected an executable"):
        weft.jax.save(jax.jit(matmul), tmp_path / "function.weft")


def test_the_packages_operators_take_jaxs_arrays_and_options(func):
    x, w, result = put(X, W.T, PRODUCT)
    for precision in (None, lax.Precision.HIGHEST, ("HIGH", lax.Precision.DEFAULT)):
        np.testing.assert_array_equal(weft.gemm(x, w, precision=precision), PRODUCT)
    with pytest.raises(ValueError, match="out: expected a writable array"):
        weft.dense(x, w, out=result)
    image, kernel, strides = random(RNG, (1, 2, 8, 7)), random(RNG, (3, 2, 2, 4)), np.array([3, 2])
    for padding in ("SAME", "valid"):
        expected = lax.conv_general_dilated(image, kernel, strides, padding, None, (3, 1), preferred_element_type="i4")
        options = {"strides": strides, "dilation": (3, 1), "data_layout": "NCHW", "kernel_layout": "OIHW"}
        np.testing.assert_array_equal(weft.conv2d(image, kernel, padding=padding, **options), expected)


def test_a_damaged_executable_is_refused():
    client = weft.jax.device().client
    saved = client.serialize_executable(jax.jit(matmul).lower(*put(X, W)).compile().runtime_executable())
    for damaged in (saved.replace(b"weft pjrt 1", b"weft pjrt 2"), saved[:-9] + bytes(9)):
        with pytest.raises(jax.errors.JaxRuntimeError, match="INVALID_ARGUMENT"):
            client.deserialize_executable(damaged, [weft.jax.device()], None)


def test_arrays_and_functions_follow_the_core_to_another_back_end(configure):
    x, w = put(X, W)
    function, cycles = jax.jit(matmul), []
    for options in ({"backend": "rtl"}, {"backend": "func"}, {"backend": "rtl"}, {"latency": 200}):
        configure(**options)
        weft.jax.counters(reset=True)
        np.testing.assert_array_equal(function(x, w), PRODUCT)
        cycles.append(weft.jax.counters().cycles)
        assert weft.jax.report()["cycles"] == cycles[-1]
    assert cycles[1] is None and cycles[0] == cycles[2] < cycles[3]
    for options in ({"backend": "gpu"}, {"latency": -1}, {"colour": 1}):
        with pytest.raises((ValueError, NotImplementedError), match="gpu|latency|colour"):
            configure(**options)
    configure(backend="func")
    with pytest.raises(ValueError, match="a stall seed needs"):
        configure(stall_seed=3)
    np.testing.assert_array_equal(function(x, w), PRODUCT)


def test_the_log_feeds_the_tuner_and_its_file_the_compiler(configure, tmp_path):
    def algorithm():
        np.testing.assert_array_equal(on_weft(matmul, X, W), PRODUCT)
        return weft.jax.report()["layers"][0]["algorithm"]

    configure(operator_log=tmp_path / "log")
    usual = algorithm()
    configure(operator_log=None)
    (record,) = map(json.loads, (tmp_path / "log").read_text().splitlines())
    assert (record["algorithm"], record["cycles"]) == (usual, weft.jax.counters().cycles)
    assert record["input"]["shape"] == list(X.shape) and record["result"]["address"]
    command = [PREFIX / "bin" / "weft", "tune", "log", "--backend", "rtl", "-o", "tuned"]
    subprocess.run(command, cwd=tmp_path, check=True)
    configure(tuning_file=tmp_path / "tuned")
    algorithm()
    assert weft.jax.counters().cycles <= record["cycles"]

    def table(name, *algorithms):
        rows = "".join(f"{record['fingerprint']},*,*,*,{algorithm},\n" for algorithm in algorithms)
        (tmp_path / name).write_text(f"version,1\nfingerprint,config,rtl,compiler,algorithm,note\n{rows}")
        return tmp_path / name

    configure(tuning_file=None, denylist_file=table("barred", usual))
    assert (other := algorithm()) != usual
    configure(denylist_file=None, tuning_file=table("chosen", other))
    assert algorithm() == other
    configure(algorithm=usual)
    assert algorithm() == usual
    configure(algorithm=None, tuning_file=None, denylist_file=table("all", *range(1, 9)))
    with pytest.raises(jax.errors.JaxRuntimeError, match="barred"):
        algorithm()


def test_waves(tmp_path):
    with weft.jax.waves(tmp_path / "matmul.vcd", cycles=(0, 20)):
        on_weft(matmul, X, W)
        with pytest.raises(weft.Error, match="configure it first"):
            weft.jax.configure(backend="func")
    assert "$enddefinitions" in (text := (tmp_path / "matmul.vcd").read_text()) and text.count("\n#") > 20


def test_threads_take_turns():
    function = jax.jit(matmul)
    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda n: np.asarray(function(*put(np.roll(X, n, 0), W))), range(20)))
    np.testing.assert_array_equal(results, [np.roll(PRODUCT, n, 0) for n in range(20)])


NETWORK_MACS = [
    8 * (100 * 64 + 64 * 40 + 40 * 10),
    2 * (16 * 16 * 16 * 27 + 8 * 8 * 16 * (9 + 16) + 4 * 4 * 24 * 144 + 24 * 10),
    2 * (4 * 24 * 32 * 32 + 2 * 24 * 24 * 32),
]


@pytest.mark.parametrize("index, macs", list(enumerate(NETWORK_MACS)), ids=["mlp", "cnn", "attention"])
def test_example_networks(index, macs):
    network, x = list(runpy.run_path(str(EXAMPLE))["NETWORKS"].items())[index]
    result = jax.tree.leaves(equals_cpu(network, x))[0]
    assert len(np.unique(result)) > 10, "a result that has collapsed would prove little"
    counters = weft.jax.counters()
    assert (counters.macs, counters.host_macs) == (macs, 0) and counters.counted_macs >= macs
    assert index != 0 or host_operators() == []


def test_the_library_loads_without_the_package():
    script = "import jax; print(jax.device_put(20, jax.devices('weft')[0]) + 22)"
    environment = {**os.environ, "PJRT_NAMES_AND_LIBRARY_PATHS": f"weft:{PREFIX}/lib/libweft_pjrt.so"}
    hide_package = "import sys; sys.modules['jax_plugins'] = None; "
    assert subprocess.check_output([sys.executable, "-c", hide_package + script], env=environment) == b"42\n"


def convolve(x, w):
    return lax.conv(x[None, None], w[None, None, :3, :3], (1, 1), "SAME")


REFUSALS = {
    "float matmul": (
        lambda x, w: (x * 0.5) @ (w * 0.5),
        r"dot_general at .*test_jax_device.py:\d+: .*float32.*Quantise.*highest",
    ),
    "float convolution": (lambda x, w: convolve(x * 0.5, w * 0.5), "convolution.*float32.*Quantise"),
    "wide matmul": (lambda x, w: x.astype(int) @ (w.astype(int) * 2), "dot_general.*right operand is int32.*Keep both"),
    "inexact sum": (
        lambda x, w: jnp.dot(jnp.tile(x, 32), jnp.tile(w, (32, 1)), preferred_element_type=jnp.float32),
        "1056 terms.*float32.*preferred_element_type=int32",
    ),
    "scatter": (lambda x, w: x.at[w[0]].apply(jnp.negative), "stablehlo.scatter.*by set or by one operator"),
    "a zero point a term": (lambda x, w: (x.astype(int) - x[0]) @ w, "left operand is int32.*same for all terms"),
    "a zero point a pixel": (lambda x, w: convolve(x.astype(int) - x[0], w.astype(int)), "same for all terms"),
    "custom call": (lambda x, w: jax.ffi.ffi_call("my_kernel", x)(x), "custom_call.*target my_kernel"),
    "bfloat16": (lambda x, w: x.astype(jnp.bfloat16), "convert.*no bfloat16.*use"),
    "complex": (lambda x, w: x * 1j, "no complex"),
    "endless": (lambda x, w: lax.while_loop(lambda y: True, lambda y: y + 1, x), "more than"),
    "reducer": (lambda x, w: lax.reduce(x, np.int8(0), lambda a, b: a * b + 1, (0,)), "reduces only by"),
    "rank": (lambda x, w: x.reshape(20, 33, *[1] * 7), "limit of 8"),
    "size": (lambda x, w: jnp.tile(x, (1 << 11, 1 << 11)), "2 GiB"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_names_its_cause_and_leaves_the_device_usable(name):
    function, message = REFUSALS[name]
    with pytest.raises(jax.errors.JaxRuntimeError, match=message):
        on_weft(function, X, W)
    np.testing.assert_array_equal(on_weft(matmul, X, W), PRODUCT)


def test_widening_outside_jit_is_explained():
    x, w = put(X, W)
    with pytest.raises(jax.errors.JaxRuntimeError, match="left operand is int32.*only inside jax.jit"):
        x.astype(int) @ w


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "complex64", "int4"])
def test_an_array_of_another_type_is_refused(dtype):
    with pytest.raises(jax.errors.JaxRuntimeError, match="Weft has no .* arrays; use"):
        put(jnp.zeros(3, dtype))


def test_host_work_shows_in_the_counters_and_the_cost_analysis():
    x = jax.device_put(np.ones((3, 5), np.float32), weft.jax.device())
    compiled = jax.jit(lambda x: jax.numpy.sin(x).reshape(15)).lower(x).compile()
    weft.jax.counters(reset=True)
    compiled(x), compiled(x)
    assert (compiled.cost_analysis()["host_elements"], weft.jax.counters().host_elements) == (15, 30)
