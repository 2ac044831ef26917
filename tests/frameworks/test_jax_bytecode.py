"""Damaged and outsized StableHLO, handed straight to PJRT_Client_Compile: JAX itself would refuse most of it."""

import ctypes
import re
from pathlib import Path

import jax
import numpy as np
import pytest
import weft
from jax_checks import artifact, matmul
from jaxlib.mlir.dialects import stablehlo
from test_jax_products import BIAS, FUSED, W, X
from weft._native import lib

CALLS = re.findall(r"^[A-Z_]+\((\w+)", (Path(__file__).parents[2] / "driver/pjrt/calls.def").read_text(), re.MULTILINE)
TABLE_HEADER_WORDS = 5
WHOLE = artifact(lambda x, w, bias: FUSED["relu, channels, zero"](matmul(x, w), bias).argmax(0), X, W, BIAS)


def call(name, *fields):
    """For calls whose fields are all words. Returns the error and the fields."""
    table = ctypes.CFUNCTYPE(ctypes.POINTER(ctypes.c_void_p))(("weft_pjrt_api", lib))()
    arguments = (ctypes.c_size_t * (2 + len(fields)))(8 * (2 + len(fields)), 0, *fields)
    function = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(table[TABLE_HEADER_WORDS + CALLS.index(name)])
    return function(arguments), arguments[2:]


def refusal(code):
    """The message, or None if it compiles."""
    code, kind = (ctypes.create_string_buffer(text, len(text)) for text in (code, b"mlir"))
    program = (ctypes.c_size_t * 6)(48, 0, ctypes.addressof(code), len(code), ctypes.addressof(kind), len(kind))
    error, (*_, executable) = call("Client_Compile", 0, ctypes.addressof(program), 0, 0, 0)
    if not error:
        call("LoadedExecutable_Destroy", executable)
        return None
    message = ctypes.string_at(*call("Error_Message", error, 0, 0)[1][1:]).decode(errors="replace")
    call("Error_Destroy", error)
    return message


def test_an_artifact_compiles_without_jax():
    model = weft.compile(artifact(matmul, X, W))
    np.testing.assert_array_equal(model(X, W).asnumpy(), X.astype(np.int32) @ W.astype(np.int32), strict=True)


def test_every_truncation_is_refused():
    assert refusal(WHOLE) is None
    assert all(refusal(WHOLE[:size]) for size in range(len(WHOLE)))
    assert "not MLIR bytecode" in refusal(b"module { }")
    assert "version 7" in refusal(WHOLE[:4] + b"\x0f" + WHOLE[5:])


def test_a_changed_byte_compiles_or_gets_a_message():
    changes = np.random.default_rng(0).integers(0, 256, len(WHOLE)).tolist()
    results = [refusal(WHOLE[:at] + bytes([byte]) + WHOLE[at + 1 :]) for at, byte in enumerate(changes)]
    assert "" not in results and len(set(results)) > 20


def module(*functions):
    scalar = "tensor<i32>"
    text = "\n".join(
        f"func.func @{name}(%x: {scalar}) -> {scalar} {{ %a = call @{callee}(%x) : ({scalar}) -> {scalar}\n"
        f"%b = call @{callee}(%a) : ({scalar}) -> {scalar}\n return %b : {scalar} }}"
        for name, callee in functions
    )
    last = f"func.func @last(%x: {scalar}) -> {scalar} {{ return %x : {scalar} }}"
    return stablehlo.serialize_portable_artifact_str(f"{text}\n{last}", "1.0.0")


def test_recursion_is_refused():
    assert "nest deeper than the limit of 256" in refusal(module(("main", "main")))


def test_calls_that_double_forty_times_are_refused():
    names = ["main", *(f"f{level}" for level in range(40)), "last"]
    assert "more than 1048576 steps" in refusal(module(*zip(names, names[1:], strict=False)))


@pytest.mark.parametrize("depth, refused", [(20, False), (40, True)])
def test_regions_nest_up_to_a_limit(depth, refused):
    def nest(x, level=depth):
        return jax.lax.cond(True, lambda: nest(x, level - 1), lambda: x) if level else x + 1

    # XLA's own serialiser would fold the constant conditions away.
    message = refusal(stablehlo.serialize_portable_artifact_str(jax.jit(nest).lower(1).as_text(), "1.0.0"))
    assert "limit of 32" in message if refused else message is None
