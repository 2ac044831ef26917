"""Hands arrays to libweft, and decides which device a call runs on."""

from collections.abc import Mapping

import numpy as np

from ._array import DTYPE_CODES, NDArray, empty, pointer_of
from ._context import HOST, Context, ContextLike, context, open_device, simulated
from ._structs import DTYPES, MAX_RANK, weft_argument, weft_type


def place(arrays: Mapping[str, NDArray | None], ctx: ContextLike | None, fallback: Context | None = None) -> Context:
    """The one device that the arrays and `ctx` name. Host arrays go with any."""
    chosen, reason = (None, "") if ctx is None else (context(ctx), "ctx is")
    for name, array in arrays.items():
        if array is None or array.ctx == HOST:
            continue
        if chosen is None:
            chosen, reason = array.ctx, f"{name} is on"
        elif array.ctx != chosen:
            raise ValueError(
                f"{name}: expected an array on {chosen} or the host, since {reason} {chosen}, got one on {array.ctx}; "
                f"move it to {chosen} with .copyto()"
            )
    return simulated(chosen or fallback)


def home(arrays: Mapping[str, NDArray | None]) -> Context:
    """Where a new result goes: it stays on the device if an operand is there."""
    return next((array.ctx for array in arrays.values() if array is not None and array.ctx != HOST), HOST)


def type_of(name: str, array: NDArray) -> weft_type:
    code = DTYPE_CODES.get(array.dtype if array.dtype.isnative else array.dtype.newbyteorder("="))
    if code is None:
        raise TypeError(f"{name}: expected one of {', '.join(DTYPES)}, got {array.dtype}; convert it with astype()")
    if len(array.shape) > MAX_RANK:
        raise ValueError(f"{name}: expected at most {MAX_RANK} axes, got shape {array.shape}; reshape it")
    return weft_type(code, len(array.shape), array.shape)


def shape_of(type_: weft_type) -> tuple[int, ...]:
    return tuple(type_.shape[: type_.rank])


def is_plain(array: NDArray) -> bool:
    """Whether libweft can use the memory as it is."""
    flags = array._view.flags
    return flags.c_contiguous and flags.aligned and array.dtype.isnative


def plain(array: NDArray) -> NDArray:
    return array if is_plain(array) else array.copyto(HOST)


def stand_in(result: NDArray, operands: list[NDArray]) -> NDArray:
    """`result`, or else a new array to write and then copy to it."""
    if is_plain(result) and not any(np.may_share_memory(result._view, operand._view) for operand in operands):
        return result
    return empty(result.shape, result.dtype)


def argument(name: str, array: NDArray) -> weft_argument:
    """`array` is plain, and the caller keeps it alive."""
    made = weft_argument()
    made.tensor.type = type_of(name, array)
    pointer = pointer_of(array._view)
    if array.ctx == HOST or array._view.size == 0:
        made.tensor.data = pointer
    else:
        made.address = open_device(array.ctx).address_of(pointer)
    return made
