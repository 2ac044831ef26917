"""The ONNX front end writes Clip, Pad and auto_pad as functions of TIR. This finds out what such a function was."""

from typing import Any

import tvm
import tvm_ffi
from tvm import relax, topi

_NUMBER = tvm.tirx.IntImm | tvm.tirx.FloatImm


def _stored_value(function: Any) -> Any:
    statement = function.body
    while statement is not None and not isinstance(statement, tvm.tirx.BufferStore):
        statement = getattr(statement, "block", None) or getattr(statement, "body", None)
    return None if statement is None else statement.value


def _guess_pad(value: Any, argument: Any, result: Any) -> tuple[list[int], list[int], float] | None:
    """The value is a choice between a load and the fill, or the load alone if nothing is added."""
    load, fill = value.args[1:] if len(getattr(value, "args", ())) == 3 else (value, tvm.tirx.IntImm("int32", 0))
    before = [getattr(index, "b", 0) for index in getattr(load, "indices", ())]
    if not isinstance(fill, _NUMBER) or not len(before) == argument.ty.ndim == len(result):
        return None
    extents = zip(result, argument.ty.shape.values, before, strict=True)
    after = [tvm.sym.Analyzer().simplify(new - old - cells) for new, old, cells in extents]
    if not all(isinstance(cells, int | tvm.tirx.IntImm) for cells in before + after):
        return None
    return [*map(int, before)], [*map(int, after)], fill.value


def _is(function: Any, compute: Any, *arguments: Any) -> bool:
    """A guess counts only if TOPI makes the same function of it."""
    made = relax.utils.gen_call_tir_inputs(compute, *arguments)[0]
    return bool(tvm_ffi.structural_equal(made.with_attrs(dict(function.attrs)), function))


def recognize(function: Any, arguments: list[Any], shape: Any) -> tuple[str, tuple[Any, ...]] | None:
    """The name and the numbers: ("pad", (widths, fill)), or "maximum" or "minimum" with its bound unless a tensor."""
    value = _stored_value(function)
    if not all(isinstance(getattr(argument.ty, "shape", None), relax.ShapeExpr) for argument in arguments):
        return None
    if isinstance(value, tvm.tirx.Max | tvm.tirx.Min):
        name = "maximum" if isinstance(value, tvm.tirx.Max) else "minimum"
        bound = (value.b.value,) if isinstance(value.b, _NUMBER) else ()
        if len(arguments) + len(bound) == 2 and _is(function, getattr(topi, name), *arguments, *bound):
            return name, bound
    if len(arguments) == 1 and (pad := _guess_pad(value, arguments[0], shape)):
        widths = [cells for sides in zip(*pad[:2], strict=True) for cells in sides]
        return ("pad", (widths, pad[2])) if _is(function, topi.nn.pad, *arguments, *pad) else None
    return None
