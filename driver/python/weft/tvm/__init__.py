"""Importing this gives TVM the ext_dev and vpi devices and Weft's packed functions. `Offload` is the Relax pass."""

import ctypes
import itertools
import json
import weakref
from typing import Any

import tvm
import tvm_ffi

from .._context import HOST, ContextLike, context, open_device, simulated
from .._device import Device
from .._native import Error
from .._sessions import library
from . import _packed
from ._offload import Offload
from ._placement import Placement, placement

__all__ = ["Offload", "Placement", "library_path", "placement", "reports", "target"]

# The devices derive from a C++ class, whose layout may change in any release.
_SERIES = "0.27"

_openings: weakref.WeakKeyDictionary[Device, int] = weakref.WeakKeyDictionary()
_numbers = itertools.count(1)


def target(device: ContextLike = "ext_dev") -> Any:
    """The target of functions whose tensors are on this kind of device. All but the packed calls runs on the host."""
    ctx = context(device)
    ctx.check_simulated()
    return tvm.target.Target({"kind": "ext_dev", "target_device_type": ctx.dlpack_device_type()}, host="llvm")


def library_path() -> str:
    """The library that gives TVM's runtime the devices and `weft.run`, with or without Python."""
    return library("tvm")


def reports(reset: bool = False) -> list[dict[str, Any]]:
    """The latest run of each subgraph, in the order of those runs, as `weft run --report` writes it.

    A report lasts as long as its virtual machine, or until a call with `reset`.
    """
    return [json.loads(text) for text in tvm.get_global_func("weft.reports")(reset)]


def _open_device(device: Any) -> tuple[ctypes.c_void_p, ctypes.c_void_p, int]:
    """Where work on this device's tensors runs, the options to compile with, and a number for this opening of it."""
    ctx = context(device)
    opened = open_device(simulated(None if ctx == HOST else ctx))
    options = ctypes.c_void_p(ctypes.addressof(opened.compiling))
    return opened.handle, options, _openings.setdefault(opened, next(_numbers))


def _register() -> None:
    if tvm.__version__.split(".")[:2] != _SERIES.split("."):
        raise ImportError(f"weft.tvm needs TVM {_SERIES}, got {tvm.__version__}: pip install 'apache-tvm=={_SERIES}.*'")
    try:
        ctypes.CDLL(library_path())
    except OSError as failure:
        raise ImportError(str(failure)) from None
    tvm_ffi.register_error("WeftError", Error)
    functions = {
        "weft.open_device": _open_device,
        "weft.matmul": _packed.matmul,
        "weft.dense": _packed.dense,
        "weft.conv2d": _packed.conv2d,
    }
    for name, function in functions.items():
        tvm.register_global_func(name, function, override=True)


_register()
