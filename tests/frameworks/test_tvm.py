"""TVM's devices and the packed functions, with the real TVM."""

import concurrent.futures
import os
import re
import subprocess
import sys

import numpy as np
import pytest
import tvm
import weft.tvm
from numpy.testing import assert_array_equal
from tvm.runtime import empty, tensor


def packed(name):
    return tvm.get_global_func(f"weft.{name}")


@pytest.mark.parametrize("kind", ["cpu", "ext_dev", "vpi"])
def test_extern_example(example, kind):
    ctx = weft.vpi(0).configure(latency=4) if kind == "vpi" else weft.ext_dev(0)
    ctx.reset_counters()
    example("tvm_extern.py", kind)
    assert ctx.counters().macs == 4 * 24 * 10 and ctx.counters().cycles > 0


def test_the_manual(manual):
    manual("guides/tvm.md")


def test_relax_example(example):
    example("tvm_relax.py")
    macs = 2 * (12 * 12 * 16 * 27 + 2 * 2 * 32 * 144 + 10 * 128)
    assert (weft.counters().calls, weft.counters().macs, weft.counters().host_macs) == (2, 2 * macs, 0)


def test_tensors_live_in_simulated_memory(func, random):
    values, device = random(5, 7), tvm.ext_dev(func.index)
    assert device.exist and device.device_name == "Weft func"
    held = tensor(values, device)
    assert func.counters().allocated_bytes >= values.size
    assert_array_equal(held.copyto(device).copyto(tvm.cpu()).numpy(), values)
    assert_array_equal(held._create_view((7,), relative_byte_offset=14).numpy(), values[2])
    assert empty((0,), "int8", device).numpy().size == 0
    del held
    assert func.counters().allocated_bytes == 0


def test_dlpack_shares_device_memory_both_ways(func, random):
    values = random(4, 4)
    ours = weft.array(values, ctx=tvm.ext_dev(func.index))
    theirs = tvm.runtime.from_dlpack(ours)
    assert theirs.device == tvm.ext_dev(func.index)
    theirs.copyfrom(values.T)
    assert_array_equal(ours, values.T)
    del ours
    assert_array_equal(theirs.numpy(), values.T)

    theirs = tensor(values, theirs.device)
    ours = weft.from_dlpack(theirs._create_view((4,), relative_byte_offset=4))
    del theirs
    assert ours.ctx == func
    assert_array_equal(ours, values[1])
    del ours
    assert func.counters().allocated_bytes == 0


@pytest.mark.parametrize("on_device", [False, True])
def test_packed_functions(func, random, on_device):
    device = tvm.ext_dev(func.index) if on_device else tvm.cpu()

    def call(name, inputs, shape, *options):
        out = empty(shape, "int32", device)
        packed(name)(*(tensor(values, device) for values in inputs), out, *options)
        return out.numpy()

    a, b, bias = random(3, 17), random(5, 17), random(5, dtype="int32")
    sums = a.astype(np.int32) @ b.T
    assert_array_equal(call("dense", [a, b, bias], (3, 5)), sums + bias)
    assert_array_equal(call("dense", [a, b], (3, 5), True), np.maximum(sums, 0))
    assert func.counters().compilations == 2
    assert_array_equal(call("matmul", [a, b, bias], (3, 5), False, True), sums + bias)
    assert func.counters().compilations == 2
    assert_array_equal(call("matmul", [a, b.T], (3, 5)), sums)
    assert_array_equal(call("conv2d", [a[..., None, None], b[..., None, None]], (3, 5, 1, 1))[..., 0, 0], sums)


def test_packed_functions_name_a_wrong_argument(func, device, random):
    a, out = tensor(random(2, 3), tvm.ext_dev(func.index)), empty((2, 2), "int32")
    for arguments, error, message in (
        ((a, a, tensor(np.zeros((2, 2), int))), TypeError, "out: expected int32, got int64; create it with dtype"),
        ((a, a, empty((2, 2), "int8")), TypeError, "out: expected int32, got int8"),
        ((a, tensor(random(3, 2)), out), ValueError, r"weight: expected shape \(out_dim, 3\)"),
        ((a, a.copyto(tvm.ext_dev(device("func").index)), out), ValueError, "weight: expected an array on ext_dev"),
        ((a, out), TypeError, r"expected weft.dense\(data, weight, \[bias\], out\)"),
        ((a, a, out, "yes"), TypeError, "relu: expected int"),
    ):
        with pytest.raises(error, match=message):
            packed("dense")(*arguments)


def test_packed_functions_take_strided_tensors(func, random):
    a, out = random(6, 8), np.zeros((4, 3), np.int32)
    packed("dense")(a[::2, :4], a[:4, ::2], out.T)
    assert_array_equal(out.T, a[::2, :4].astype(np.int32) @ a[:4, ::2].T)


def test_two_devices_from_two_threads(device, random):
    def square(job):
        ctx, values = job
        a, out = tensor(values, tvm.ext_dev(ctx.index)), empty((4, 4), "int32", tvm.ext_dev(ctx.index))
        packed("dense")(a, a, out)
        assert_array_equal(out.numpy(), values.astype(np.int32) @ values.T)

    contexts = [device("rtl"), device("func")]
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        list(pool.map(square, [(ctx, random(4, 9)) for ctx in contexts * 20]))
    assert [ctx.counters().calls for ctx in contexts] == [20, 20]


def test_the_environment_records_tvm_and_jax(tmp_path):
    script = """if True:
        import jax, numpy as np, pytest, tvm, weft.jax, weft.tvm
        ones = np.ones((2, 2), "int8")
        a, out = tvm.runtime.tensor(ones, tvm.ext_dev()), tvm.runtime.empty((2, 2), "int32", tvm.ext_dev())
        tvm.get_global_func("weft.dense")(a, a, out)
        jax.device_put(ones, weft.jax.device()) @ ones
        print(weft.counters().cycles, weft.jax.counters().cycles)
        for waves in (weft.waves, weft.jax.waves):
            with pytest.raises(ValueError, match="WEFT_WAVES already records"), waves("block.vcd"):
                pass
        with pytest.warns(match="nothing ran"):
            weft.ext_dev(1).configure("rtl").close()
        with pytest.raises(ValueError, match="needs the rtl or vpi"):
            weft.ext_dev(1).configure("func")
    """
    environment = {**os.environ, "WEFT_WAVES": "w.vcd", "WEFT_BACKEND": "rtl"}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment)
    for name, cycles in zip(("w.vcd", "w.1.vcd"), printed.split(), strict=True):
        last_time = re.findall(r"^#(\d+)$", (tmp_path / name).read_text(), re.MULTILINE)[-1]
        assert int(last_time) >= 10 * int(cycles) > 0
