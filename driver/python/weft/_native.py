"""Loads libweft and turns its statuses into exceptions."""

import ctypes

from ._paths import PREFIX


class Error(RuntimeError):
    """The device faulted or timed out, a simulator died, or a result failed a check."""


def _load() -> ctypes.CDLL:
    path = PREFIX / "lib" / "libweft.so.0"
    if not path.exists():
        raise ImportError(f"{path} is missing: run `make` in the checkout, or set WEFT_BUILD to its build folder")
    return ctypes.CDLL(str(path))


lib = _load()
lib.weft_last_error.restype = ctypes.c_char_p

# By weft_status. The rest are an Error.
_EXCEPTIONS: dict[int, type[BaseException]] = {
    1: ValueError,
    2: NotImplementedError,
    3: MemoryError,
    8: KeyboardInterrupt,
}


def check(status: int) -> None:
    """Raises what a libweft function's result stands for."""
    if status != 0:
        raise _EXCEPTIONS.get(status, Error)(lib.weft_last_error().decode(errors="replace"))
