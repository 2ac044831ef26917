"""Weft's simulated int8 accelerator as a device for NumPy arrays. `import weft.tvm` offers it to TVM too."""

import functools
from typing import TYPE_CHECKING

from ._array import NDArray, array, empty, from_dlpack
from ._context import OTHER_KINDS, Context, context, counters, cpu, ext_dev, vpi
from ._device import Counters
from ._model import Model, Port, compile
from ._native import Error
from ._operators import bitcast, conv2d, dense, gemm, matmul
from ._sessions import left_nodes, reports
from ._waves import waves

__all__ = [
    "Context",
    "Counters",
    "Error",
    "Model",
    "NDArray",
    "Port",
    "array",
    "bitcast",
    "compile",
    "context",
    "conv2d",
    "counters",
    "cpu",
    "dense",
    "empty",
    "ext_dev",
    "from_dlpack",
    "gemm",
    "left_nodes",
    "matmul",
    "reports",
    "vpi",
    "waves",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        """weft.gpu(0) and its like fail with the list of the devices that there are."""
        if name in OTHER_KINDS:
            return functools.partial(Context, name)
        raise AttributeError(f"module 'weft' has no attribute {name!r}")
