"""Loads libweft and turns its statuses into exceptions.

Functions have no declared argument types, so callers pass ctypes objects for all that is wider than an int.
"""

import ctypes
import json
import operator
import os
import reprlib
from collections.abc import Callable
from typing import Any, SupportsIndex

from ._paths import PREFIX
from ._structs import weft_config

PathLike = str | os.PathLike[str]

BAD_INPUT, INTERRUPTED = 1, 8


class Error(RuntimeError):
    """The device faulted or timed out, a file or simulator failed, or a result did not pass a check."""


def _load() -> ctypes.CDLL:
    path = PREFIX / "lib" / "libweft.so.1"
    if not path.exists():
        raise ImportError(f"{path} is missing: run `make` in the checkout, or set WEFT_BUILD to its build folder")
    return ctypes.CDLL(str(path))


lib = _load()
lib.weft_last_error.restype = ctypes.c_char_p
lib.weft_config_built.restype = weft_config
lib.weft_device_allocated_bytes.restype = ctypes.c_uint64
lib.weft_device_backend.restype = ctypes.c_char_p
lib.weft_device_config.restype = ctypes.POINTER(weft_config)
lib.weft_ops_compilations.restype = ctypes.c_int64
lib.weft_program_input_alias.restype = lib.weft_program_output_alias.restype = ctypes.c_char_p

# By weft_status. The rest are an Error.
_EXCEPTIONS: dict[int, type[BaseException]] = {
    BAD_INPUT: ValueError,
    2: NotImplementedError,
    3: MemoryError,
    INTERRUPTED: KeyboardInterrupt,
}


def check(status: int) -> None:
    """Raises what a libweft function's result stands for."""
    if status != 0:
        raise _EXCEPTIONS.get(status, Error)(lib.weft_last_error().decode(errors="replace"))


def read_json(function: Callable[..., int], *arguments: object) -> Any:
    """Calls a libweft function whose last argument receives JSON text."""
    text = ctypes.c_char_p()
    check(function(*arguments, ctypes.byref(text)))
    try:
        return json.loads(text.value or b"null")
    finally:
        ctypes.CDLL(None).free(text)


def integer(name: str, value: SupportsIndex, bits: int = 31, signed: bool = False) -> int:
    """Checks a whole number for a C field, since ctypes would drop its high bits in silence."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name}: expected an integer, got {value!r}") from None
    least = -(1 << bits) if signed else 0
    if not least <= number < 1 << bits:
        raise ValueError(f"{name}: expected an integer from {least} to {(1 << bits) - 1}, got {number}")
    return number


def c_path(path: PathLike) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError(f"the path {reprlib.repr(path)} holds a null byte")
    return encoded
