"""Waveforms of a block of calls."""

import contextlib
import ctypes
import os
from collections.abc import Iterator
from typing import Any

from ._context import ContextLike, open_device, simulated
from ._native import BAD_INPUT, PathLike, c_path, check, lib
from ._structs import weft_waves_options

Window = int | tuple[int | None, int | None] | str | None


def _text(value: Window) -> bytes:
    ends = value if isinstance(value, tuple) else (value,)
    return ":".join("" if end is None else str(end) for end in ends).encode()


def start_waves(
    handle: ctypes.c_void_p,
    path: PathLike,
    *,
    layer: Window = None,
    instructions: Window = None,
    cycles: Window = None,
    scope: str | None = None,
    limit: int | str | None = None,
    on_error: int | None = None,
) -> None:
    options = weft_waves_options(path=c_path(path))
    settings = {
        b"layer": layer,
        b"instructions": instructions,
        b"cycles": cycles,
        b"scope": scope,
        b"limit": limit,
        b"on-error": on_error,
    }
    # The options point into these.
    texts = {key: _text(value) for key, value in settings.items() if value is not None}
    for key, text in texts.items():
        check(lib.weft_waves_set(ctypes.byref(options), key, text))
    status = lib.weft_device_start_waves(handle, ctypes.byref(options))
    if status == BAD_INPUT and os.environ.get("WEFT_WAVES") and b"already" in lib.weft_last_error():
        raise ValueError("$WEFT_WAVES already records this device; unset it to record a `with waves(...)` block")
    check(status)


@contextlib.contextmanager
def waves(path: PathLike, ctx: ContextLike | None = None, **options: Any) -> Iterator[None]:
    """Writes an .fst or .vcd file of what `ctx` does inside the block, where calls on host arrays also run on it.

    One of `layer`, `instructions` and `cycles` may give a window, as a number or (first, last). `scope` and `limit` are
    as on the command line. `on_error` keeps only that many cycles before a failure.
    """
    where = simulated(ctx)
    device = open_device(where)
    with device.lock:
        start_waves(device.handle, path, **options)
    try:
        with where:
            yield
    finally:
        with device.lock:
            status = lib.weft_device_stop_waves(device.handle) if device.handle else 0
    if status == BAD_INPUT and ctx is None and b"nothing ran" in (message := lib.weft_last_error()):
        raise ValueError(f"{where}: {message.decode()}; if the arrays are on another device, pass that one as ctx")
    check(lib.weft_error_at(status, b"%s", repr(where).encode()))
