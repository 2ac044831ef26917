"""DLPack capsules. A device's memory is mapped into the host's, so a tensor's data pointer is good on either."""

import ctypes
from collections.abc import Sequence
from ctypes import POINTER, Structure, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._device import ForeignMemory

_MAJOR_VERSION = 1
_READ_ONLY, _IS_COPIED = 1, 2
_KIND_OF_CODE = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}


class _Tensor(Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    ]


class _VersionedTensor(Structure):
    _fields_ = [
        ("version", c_uint32 * 2),
        ("manager", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    ]


# Own prototypes, since those on ctypes.pythonapi are shared with every other package.
_capsule_name = ctypes.PYFUNCTYPE(c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))


def _open(capsule: object) -> _VersionedTensor | _Tensor:
    name = _capsule_name(capsule)
    if name == b"dltensor":
        return _Tensor.from_address(_capsule_pointer(capsule, name))
    if name != b"dltensor_versioned":
        raise BufferError(f"expected an unused DLPack capsule, got one named {name!r}")
    managed = _VersionedTensor.from_address(_capsule_pointer(capsule, name))
    major, minor = managed.version
    if major != _MAJOR_VERSION:  # all that follows the deleter may then lie elsewhere
        raise BufferError(f"expected DLPack {_MAJOR_VERSION}.x, got a tensor of version {major}.{minor}; pass a copy")
    return managed


def export(view: NDArray[Any], device: tuple[int, int], max_version: tuple[int, int] | None, copied: bool) -> object:
    """NumPy's own capsule, which keeps the memory's owner alive, with the device and the flags put right."""
    capsule = view.__dlpack__() if max_version is None else view.__dlpack__(max_version=max_version)
    tensor = _open(capsule)
    if isinstance(tensor, _VersionedTensor):
        tensor.flags |= _IS_COPIED * copied
        tensor = tensor.tensor
    tensor.device_type, tensor.device_id = device
    return capsule


def view_of(name: str, source: Any) -> NDArray[Any]:
    """The view holds the capsule unused, so that the capsule's own destructor releases the tensor."""
    try:
        capsule = source.__dlpack__(max_version=(_MAJOR_VERSION, 0))
    except TypeError:  # a producer from before DLPack 1.0
        capsule = source.__dlpack__()
    opened = _open(capsule)
    tensor, flags = (opened.tensor, opened.flags) if isinstance(opened, _VersionedTensor) else (opened, 0)
    if tensor.code not in _KIND_OF_CODE or tensor.lanes != 1 or tensor.bits % 8:
        raise TypeError(f"{name}: expected a dtype that NumPy has, got {getattr(source, 'dtype', 'another')}; cast it")
    dtype = np.dtype(f"{_KIND_OF_CODE[tensor.code]}{tensor.bits // 8}")
    shape = tuple(tensor.shape[: tensor.ndim]) if tensor.ndim else ()
    strides = tensor.strides[: tensor.ndim] if tensor.strides else None
    pointer = (tensor.data or 0) + tensor.byte_offset
    return view_at(pointer, shape, dtype, strides, bool(flags & _READ_ONLY), (capsule, source))


def view_at(
    pointer: int,
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    strides: Sequence[int] | None,
    read_only: bool = False,
    owner: object = None,
) -> NDArray[Any]:
    """`strides` count elements."""
    if 0 in shape:
        return np.empty(shape, dtype)
    steps = tuple(step * dtype.itemsize for step in strides) if strides else None
    interface = {"shape": shape, "typestr": dtype.str, "strides": steps, "data": (pointer, read_only)}
    return np.asarray(ForeignMemory(interface, owner))
