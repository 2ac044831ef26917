"""Importing this gives TVM the ext_dev and vpi devices, and the packed functions weft.matmul, .dense and .conv2d."""

import ctypes
from typing import Any

import tvm

from .._context import ContextLike, context, open_device
from .._paths import PREFIX
from . import _packed
from ._offload import Offload

__all__ = ["Offload", "target"]

# The devices derive from a C++ class, whose layout may change in any release.
_SERIES = "0.27"


def target(device: ContextLike = "ext_dev") -> Any:
    """The target of functions whose tensors are on this kind of device. All but the packed calls runs on the host."""
    ctx = context(device)
    ctx.check_simulated()
    return tvm.target.Target({"kind": "ext_dev", "target_device_type": ctx.dlpack_device_type()}, host="llvm")


def _register() -> None:
    if tvm.__version__.split(".")[:2] != _SERIES.split("."):
        raise ImportError(f"weft.tvm needs TVM {_SERIES}, got {tvm.__version__}: pip install 'apache-tvm=={_SERIES}.*'")
    library = PREFIX / "lib" / "libweft_tvm.so"
    if not library.exists():
        raise ImportError(f"{library} is missing: run `make venv` in the checkout")
    functions = {
        "weft.open_device": lambda device: open_device(context(device)).handle,
        "weft.matmul": _packed.matmul,
        "weft.dense": _packed.dense,
        "weft.conv2d": _packed.conv2d,
    }
    for name, function in functions.items():
        tvm.register_global_func(name, function, override=True)
    ctypes.CDLL(str(library)).weft_tvm_register_devices()


_register()
