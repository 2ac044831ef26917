"""Contexts, arrays and DLPack."""

import copy
import ctypes
import gc
import os
import re
import subprocess
import sys

import numpy as np
import pytest
import weft
from numpy.testing import assert_array_equal
from weft import _structs


def test_structs_agree_with_the_c_headers(build, tmp_path):
    checks = [f"WEFT_MAX_RANK == {_structs.MAX_RANK}", f"WEFT_DTYPE_COUNT == {len(_structs.DTYPES)}"]
    checks += [f"WEFT_{name.upper()} == {code}" for code, name in enumerate(_structs.DTYPES)]
    for name, struct in vars(_structs).items():
        if name.startswith("weft_"):
            checks.append(f"sizeof({name}) == {ctypes.sizeof(struct)}")
            checks += [f"offsetof({name}, {field}) == {getattr(struct, field).offset}" for field, _ in struct._fields_]
    source = tmp_path / "layout.c"
    lines = ['#include "weft.h"', *(f'_Static_assert({c}, "{c}");' for c in checks)]
    source.write_text("\n".join(lines))
    subprocess.run(["gcc", "-fsyntax-only", "-I", build / "include", source], check=True)


def test_the_package_imports_only_numpy():
    code = "import sys, weft; assert not {'tvm', 'tvm_ffi', 'jax'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_program_that_exits_leaves_no_simulator():
    code = (
        "import os, subprocess, weft; held = weft.empty(1, ctx=weft.vpi(0).configure(config={'array_size': 4}));"
        "print(subprocess.getoutput(f'grep -l \"^PPid:.{os.getpid()}$\" /proc/[0-9]*/status'))"
    )
    statuses = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
    children = re.findall(r"^/proc/\d+", statuses, re.MULTILINE)
    assert children and not any(map(os.path.exists, children))


def test_contexts_compare_by_name():
    assert weft.context("vpi:2") == weft.context("vpi", 2) == weft.vpi(2) != weft.ext_dev(2)
    assert [repr(ctx) for ctx in (weft.cpu(), weft.ext_dev(), weft.vpi(1))] == ["cpu(0)", "ext_dev(0)", "vpi(1)"]


@pytest.mark.parametrize("kind", ["gpu", "opencl", "metal", "cuda"])
def test_another_kind_of_device_lists_the_three(kind):
    for ask in (lambda: getattr(weft, kind)(0), lambda: weft.context(kind), lambda: weft.empty(1, ctx=kind)):
        with pytest.raises(ValueError, match=rf"'{kind}'.*weft\.cpu\(\).*weft\.ext_dev\(n\).*weft\.vpi\(n\)"):
            ask()


@pytest.mark.parametrize("dtype", _structs.DTYPES)
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3, 5)])
def test_arrays_copy_both_ways(func, random, dtype, shape):
    values = random(*shape).astype(dtype)
    there = weft.array(values, ctx=func)
    assert (there.shape, there.dtype, there.ctx) == (shape, dtype, func)
    back = there.copyto(weft.cpu())
    assert back.ctx == weft.cpu()
    assert_array_equal(back.asnumpy(), values, strict=True)
    assert_array_equal(weft.empty(shape, dtype, func).copyfrom(back).asnumpy(), values, strict=True)


def test_strided_and_big_endian_sources_keep_their_values(func, random):
    values = random(6, 8, dtype="int32")
    for source in (values.T, values[::-2, 1::3], values.astype(">i4"), np.broadcast_to(values[0], (3, 8))):
        assert_array_equal(weft.array(source, ctx=func).asnumpy(), source)


def test_array_and_asnumpy_copy(func):
    for ctx in (weft.cpu(), func):
        values = np.arange(4)
        held = weft.array(values, ctx=ctx)
        values[0] = held.asnumpy()[1] = copy.deepcopy(held)[2] = 9
        assert held.asnumpy().tolist() == [0, 1, 2, 3]


def test_copies_refuse_to_change_values(func):
    target = weft.empty((2, 3), "int8", func)
    with pytest.raises(TypeError, match=r"source: expected int8, got int64; convert it with .astype\('int8'\)"):
        target.copyfrom(np.zeros((2, 3), np.int64))
    with pytest.raises(ValueError, match=r"source: expected shape \(2, 3\), got \(3, 2\); transpose it"):
        target.copyfrom(np.zeros((3, 2), np.int8))
    with pytest.raises(TypeError, match="target: expected int8, got int64; create it with dtype='int8'"):
        target.copyto(np.zeros((2, 3), np.int64))
    with pytest.raises(TypeError, match=r"dtype: expected a dtype, got ext_dev.*; pass a device as ctx="):
        weft.array([1], func)
    for values, lost in (([1, 300], "300"), ([0.5], "0.5"), ([float("nan")], "nan")):
        with pytest.raises(ValueError, match=f"arr: expected values that int8 holds, got {lost}"):
            weft.array(values, "int8")
    assert target.copyfrom([[1, 2, 3], [4, 5, 6]])[1, 2].asnumpy() == 6


def test_arrays_answer_as_numpys_do(func):
    values = weft.array(np.arange(6), ctx=func).reshape(2, 3)
    assert (values.shape, values.ndim, values.size) == ((2, 3), 2, 6)
    assert values[0, 1] and not values[0, :1]


def test_a_view_shares_its_owners_memory_and_never_frees_it(func):
    owner = weft.array(np.arange(12, dtype=np.int8), ctx=func)
    held = func.counters().allocated_bytes
    assert held > 0
    owner.reshape((3, 4))[1].copyfrom([0, 0, 0, 0])
    through_dlpack = weft.from_dlpack(owner)
    through_dlpack[0] = 50
    del through_dlpack
    owner.__dlpack__()  # a capsule that nobody takes
    assert func.counters().allocated_bytes == held
    assert owner.asnumpy().tolist() == [50, 1, 2, 3, 0, 0, 0, 0, 8, 9, 10, 11]

    view = weft.from_dlpack(owner[8:])
    del owner
    gc.collect()
    assert (view.ctx, view.asnumpy().tolist()) == (func, [8, 9, 10, 11])
    del view
    assert func.counters().allocated_bytes == 0


def test_dlpack_with_numpy(func, random):
    values = random(4, 6)
    view = weft.from_dlpack(values[:, ::2])
    view[0, 1] = 77
    assert values[0, 2] == 77
    assert np.shares_memory(np.from_dlpack(view), values)

    there = weft.array(values, ctx=func)
    assert there.__dlpack_device__() == (12, func.index)
    assert_array_equal(np.from_dlpack(there, device="cpu"), values)
    with pytest.raises(BufferError, match="only as a copy"):
        np.from_dlpack(there, device="cpu", copy=False)


def dlpack_header(capsule):
    """As dlpack.h lays it out: the major and minor version, two pointers and the flags, in 32-bit words."""
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return (ctypes.c_uint32 * 8).from_address(
        pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    )


def test_dlpack_flags_a_copy(func):
    there = weft.array([1, 2], "int8", func)
    for options, flags in (({}, 0), ({"copy": False}, 0), ({"copy": True}, 2), ({"dl_device": (1, 0)}, 2)):
        capsule = there.__dlpack__(max_version=(1, 0), **options)
        assert dlpack_header(capsule)[6] == flags


def test_dlpack_refuses_another_major_version():
    class Producer:
        def __init__(self, *version):
            self.version, self.values = version, np.arange(3)

        def __dlpack_device__(self):
            return 1, 0

        def __dlpack__(self, **options):
            capsule = self.values.__dlpack__(**options)
            dlpack_header(capsule)[:2] = self.version
            return capsule

    assert weft.from_dlpack(Producer(1, 99)).asnumpy().tolist() == [0, 1, 2]
    later = Producer(2, 0)
    references = sys.getrefcount(later.values)
    with pytest.raises(BufferError, match=r"expected DLPack 1.x, got a tensor of version 2\.0"):
        weft.from_dlpack(later)
    gc.collect()
    remaining = sys.getrefcount(later.values)
    assert remaining == references  # its deleter ran


def test_a_device_does_not_close_under_its_arrays(device):
    ctx = device("func")
    held = weft.array([1, 2], "int8", ctx)
    with pytest.raises(weft.Error, match="arrays still hold"):
        ctx.configure("rtl")
    assert held.asnumpy().tolist() == [1, 2]
    del held
    assert ctx.configure("func", config={"array_size": 8}).config["array_size"] == 8


def test_bad_options_are_named(device):
    for options, message in (
        ({"config": {"size": 4}}, "expected parameters among array_size"),
        ({"config": {"array_size": 5}}, "array_size"),
        ({"latency": 2**32 + 1}, "latency: expected an integer from 0"),
        ({"stall_seed": 3}, "a stall seed needs the rtl, cycle or vpi back end"),
        ({"core": "size8.so"}, "a Verilated core needs the rtl back end"),
    ):
        with pytest.raises(ValueError, match=message):
            device("func", **options)
    with pytest.raises(ValueError, match="unknown back end"):
        device("fpga")
    with pytest.raises(MemoryError):
        weft.empty(1 << 21, "int8", device("func", memory_bytes=1 << 20))
