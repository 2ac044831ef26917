"""Arrays in the host's memory or a device's."""

import math
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np
import numpy.typing as npt

from . import _dlpack
from ._context import HOST, Context, ContextLike, context, from_dlpack_device, open_device
from ._native import integer
from ._structs import DTYPES, MAX_RANK

_ALIGNMENT = 64  # TVM takes no less
_BYTES_LIMIT = 1 << 31
DTYPE_CODES = {np.dtype(name): code for code, name in enumerate(DTYPES)}


class NDArray:
    """An array on a context. Make one with `array`, `empty` or `from_dlpack`.

    Memory lasts until the array, its views and the tensors that were made of it through DLPack are all gone.
    """

    __slots__ = ("_ctx", "_view")

    def __init__(self, view: npt.NDArray[Any], ctx: Context) -> None:
        self._view = view
        self._ctx = ctx

    @property
    def shape(self) -> tuple[int, ...]:
        return self._view.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._view.dtype

    @property
    def ndim(self) -> int:
        return self._view.ndim

    @property
    def size(self) -> int:
        return self._view.size

    @property
    def ctx(self) -> Context:
        return self._ctx

    def __repr__(self) -> str:
        return f"<weft.NDArray {self.dtype} {self.shape} on {self.ctx}>\n{self._view}"

    def __reduce__(self) -> tuple[Any, ...]:
        return array, (self.asnumpy(), None, self.ctx)

    def __len__(self) -> int:
        return len(self._view)

    def __bool__(self) -> bool:
        return bool(self._view)

    def __getitem__(self, index: Any) -> "NDArray":
        """A view, by integers and slices."""
        indices = index if isinstance(index, tuple) else (index,)
        if not all(isinstance(i, int | np.integer | slice) or i is None or i is ... for i in indices):
            raise TypeError(f"index: expected integers and slices, got {index!r}; index the result of asnumpy()")
        # With an ellipsis NumPy gives a view even of one element.
        return NDArray(self._view[indices if ... in indices else (*indices, ...)], self.ctx)

    def __setitem__(self, index: Any, source: Any) -> None:
        self[index].copyfrom(source)

    def reshape(self, shape: int | Sequence[int], *more: int) -> "NDArray":
        """A view with another shape."""
        extents: Any = (shape, *more) if more else shape
        if not self._view.flags.c_contiguous:
            raise ValueError("expected a contiguous array, got a strided view; make it contiguous with copyto(ctx)")
        return NDArray(self._view.reshape(extents), self.ctx)

    def asnumpy(self) -> npt.NDArray[Any]:
        """A copy in the host's memory."""
        return self._view.copy()

    def copyfrom(self, source: Any) -> "NDArray":
        """Fills this array from one of the same dtype and shape, or from lists of numbers. Returns this array."""
        typed = hasattr(source, "dtype") or hasattr(source, "__dlpack__")
        values = borrow("source", source) if typed else NDArray(_convert("source", source, self.dtype), HOST)
        expect("source", values, [self.dtype.newbyteorder("=")], self.shape)
        self._view[...] = values._view
        return self

    def copyto(self, target: "NDArray | ContextLike") -> "NDArray":
        """Copies into an array of the same dtype and shape, or into a new one on a context. Returns that array."""
        if not hasattr(target, "__dlpack__"):
            return empty(self.shape, self.dtype, context(target)).copyfrom(self)
        return output("target", target, [self.dtype.newbyteorder("=")], self.shape).copyfrom(self)

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> npt.NDArray[Any]:
        if self.ctx != HOST and copy is False:
            raise ValueError(f"an array on {self.ctx} reaches NumPy only as a copy; use asnumpy()")
        return np.array(self._view, dtype) if copy or self.ctx != HOST else np.asarray(self._view, dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.ctx.dlpack_device_type(), self.ctx.index

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        # Every call has ended when it returns, so no stream needs waiting for.
        ctx = self.ctx if dl_device is None else from_dlpack_device(*dl_device)
        if ctx != self.ctx and copy is False:
            raise BufferError(f"an array on {self.ctx} reaches {ctx} only as a copy")
        source = self.copyto(ctx) if copy or ctx != self.ctx else self
        return _dlpack.export(source._view, source.__dlpack_device__(), max_version, copied=source is not self)


def empty(
    shape: SupportsIndex | Sequence[SupportsIndex], dtype: npt.DTypeLike = "float32", ctx: ContextLike = HOST
) -> NDArray:
    """A new array whose contents are not set."""
    extents = tuple(integer("shape", n) for n in (shape if isinstance(shape, Sequence) else (shape,)))
    element, where = dtype_of("dtype", dtype).newbyteorder("="), context(ctx)
    size = math.prod(extents) * element.itemsize
    if element not in DTYPE_CODES:
        raise TypeError(f"dtype: expected one of {', '.join(DTYPES)}, got {element}; convert with astype()")
    if len(extents) > MAX_RANK or size > _BYTES_LIMIT:
        raise ValueError(f"shape: expected at most {MAX_RANK} axes and 2 GiB, got {extents} of {element}; split it")
    if where != HOST:
        return NDArray(open_device(where).allocate(extents, element, size), where)
    raw = np.empty(size + _ALIGNMENT, np.uint8)
    return NDArray(np.ndarray(extents, element, raw, -pointer_of(raw) % _ALIGNMENT), HOST)


def array(arr: Any, dtype: npt.DTypeLike | None = None, ctx: ContextLike = HOST) -> NDArray:
    """A copy of `arr` on `ctx`. A `dtype` converts the elements, unless an integer one cannot hold them."""
    values = borrow("arr", arr)._view
    if dtype is not None:
        values = _convert("arr", values, dtype_of("dtype", dtype))
    return empty(values.shape, values.dtype, ctx).copyfrom(values)


def from_dlpack(source: Any) -> NDArray:
    """A view of another library's tensor, which must be on the host or one of Weft's devices."""
    if not hasattr(source, "__dlpack__"):
        raise TypeError(f"source: expected an object with __dlpack__, got {type(source).__name__}; use weft.array")
    return borrow("source", source)


def pointer_of(view: npt.NDArray[Any]) -> int:
    return int(view.__array_interface__["data"][0])


def dtype_of(name: str, value: npt.DTypeLike) -> np.dtype[Any]:
    try:
        return np.dtype(value)
    except TypeError:
        fix = "pass a device as ctx=" if hasattr(value, "dlpack_device_type") else "use one such as 'int32'"
        raise TypeError(f"{name}: expected a dtype, got {value!r}; {fix}") from None


def _convert(name: str, source: Any, dtype: np.dtype[Any]) -> npt.NDArray[Any]:
    values = np.asarray(source)
    with np.errstate(invalid="ignore"):
        converted = values.astype(dtype, copy=False)
    if dtype.kind in "iu" and converted is not values and (lost := converted != values).any():
        raise ValueError(
            f"{name}: expected values that {dtype} holds, got {values[lost][0]}; round and clip them first"
        )
    return converted


def borrow(name: str, value: Any) -> NDArray:
    """Any kind of array as an NDArray, which shares its memory where it can."""
    if isinstance(value, NDArray):
        return value
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        values = np.asarray(value)
        if values.dtype.kind not in "biufc":
            raise TypeError(f"{name}: expected an array of numbers, got {type(value).__name__} of {values.dtype}")
        return NDArray(values, HOST)
    try:
        ctx = from_dlpack_device(*value.__dlpack_device__())
    except ValueError as error:
        raise ValueError(f"{name}: {error}; copy the tensor to the host first") from None
    except BufferError:  # JAX keeps DLPack from arrays on its plug-ins. They never change, so a copy stands for one.
        values = np.array(value)
        values.flags.writeable = False
        return NDArray(values, HOST)
    view = _dlpack.view_of(name, value)
    if ctx != HOST and view.size and open_device(ctx).address_of(pointer_of(view)) is None:
        raise ValueError(f"{name}: expected memory of Weft's {ctx}, got another library's; copy it through the host")
    return NDArray(view, ctx)


def expect(
    name: str,
    value: NDArray,
    dtypes: Sequence[np.dtype[Any]],
    shape: tuple[int, ...] | None = None,
    *,
    written: bool = False,
) -> None:
    """Refuses another dtype or shape, and says how to get the right one."""
    if value.dtype not in dtypes and value.dtype.newbyteorder("=") not in dtypes:
        fix = f"create it with dtype='{dtypes[0]}'" if written else f"convert it with .astype('{dtypes[0]}')"
        if not written and value.dtype.kind == "f" and dtypes[0].kind in "iu":
            fix = f"scale, round and clip it, then {fix}"
        if value.dtype in (np.int64, np.float64):
            fix += f" ({value.dtype} is NumPy's default)"
        raise TypeError(f"{name}: expected {' or '.join(map(str, dtypes))}, got {value.dtype}; {fix}")
    if shape is not None and value.shape != shape:
        if written:
            fix = "create it with that shape"
        elif sorted(value.shape) == sorted(shape):
            fix = "transpose it"
        else:
            fix = "reshape it" if math.prod(value.shape) == math.prod(shape) else "pass an array of that shape"
        raise ValueError(f"{name}: expected shape {shape}, got {value.shape}; {fix}")


def output(name: str, value: Any, dtypes: Sequence[np.dtype[Any]], shape: tuple[int, ...]) -> NDArray:
    """Checks an array that a result is to be written to."""
    if not hasattr(value, "__dlpack__"):
        raise TypeError(f"{name}: expected an array, got {type(value).__name__}; create one with weft.empty")
    result = borrow(name, value)
    expect(name, result, dtypes, shape, written=True)
    if not result._view.flags.writeable:
        raise ValueError(f"{name}: expected a writable array, got a read-only one; create one with weft.empty")
    return result
