"""The packed functions. Each takes two operands, an optional bias and the int32 output as tensors, and then options.

Options may also stand before the output, which is where Relax's call_dps_packed leaves them.
"""

from typing import Any

import numpy as np

from .. import _operators
from .._array import NDArray
from .._context import from_dlpack_device
from .._dlpack import view_at
from .._structs import DTYPES

_MATMUL_OPTIONS = {"transpose_a": False, "transpose_b": False, "relu": False}
_DENSE_OPTIONS = {"relu": False}
_CONV2D_OPTIONS = {
    **dict.fromkeys(("stride_h", "stride_w"), 1),
    **dict.fromkeys(("pad_top", "pad_left", "pad_bottom", "pad_right"), 0),
    **dict.fromkeys(("dilation_h", "dilation_w", "groups"), 1),
    "data_layout": "NCHW",
    "kernel_layout": "OIHW",
    "out_layout": "",
    "relu": False,
}


def _borrow(name: str, tensor: Any) -> Any:
    """call_packed passes bare DLTensors, which last for the call. TVM crashes if asked to export one by DLPack."""
    if tensor.__chandle__():
        return tensor
    if tensor.dtype not in DTYPES:
        raise TypeError(f"{name}: expected an integer tensor, got {tensor.dtype}; cast it")
    view = view_at(tensor.data_ptr(), tensor.shape, np.dtype(str(tensor.dtype)), tensor.strides)
    return NDArray(view, from_dlpack_device(*tensor.__dlpack_device__()))


def _split(
    function: str, operands: tuple[str, str], arguments: tuple[Any, ...], defaults: dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """The inputs, and the output and options as keywords."""
    tensors = [value for value in arguments if hasattr(value, "__dlpack__")]
    scalars = [value for value in arguments if value is not None and not hasattr(value, "__dlpack__")]
    if len(tensors) not in (3, 4) or len(scalars) > len(defaults):
        raise TypeError(
            f"expected weft.{function}({', '.join(operands)}, [bias], out) and then at most {', '.join(defaults)}; "
            f"got {len(tensors)} tensors and {len(scalars)} other arguments"
        )
    options = dict(defaults)
    for (name, default), value in zip(defaults.items(), scalars, strict=False):
        kind = str if isinstance(default, str) else int
        if not isinstance(value, kind):
            raise TypeError(f"{name}: expected {kind.__name__}, got {value!r}; the options are {', '.join(defaults)}")
        options[name] = value
    relu = options.pop("relu")
    inputs = [_borrow(*named) for named in zip((*operands, "bias"), tensors[:-1], strict=False)]
    return inputs, {**options, "out": _borrow("out", tensors[-1]), "activation": "relu" if relu else None}


def matmul(*arguments: Any) -> None:
    inputs, options = _split("matmul", ("a", "b"), arguments, _MATMUL_OPTIONS)
    _operators.matmul(*inputs, **options)


def dense(*arguments: Any) -> None:
    inputs, options = _split("dense", ("data", "weight"), arguments, _DENSE_OPTIONS)
    _operators.dense(*inputs, **options)


def conv2d(*arguments: Any) -> None:
    inputs, options = _split("conv2d", ("data", "weight"), arguments, _CONV2D_OPTIONS)
    strides = [options.pop(f"stride_{axis}") for axis in "hw"]
    dilation = [options.pop(f"dilation_{axis}") for axis in "hw"]
    padding = [options.pop(f"pad_{side}") for side in ("top", "left", "bottom", "right")]
    _operators.conv2d(*inputs, strides=strides, padding=padding, dilation=dilation, **options)
