"""Holds the Relax pass to TVM's own results, a layer at a time."""

import numpy as np
import onnx
import tflite
import tvm
import weft.tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx
from tvm.relax.frontend.tflite import from_tflite

QUICK_TARGET = tvm.target.Target({"kind": "llvm", "opt-level": 0})


def imported(path):
    if path.suffix == ".onnx":
        return from_onnx(onnx.load(path))
    return from_tflite(tflite.Model.GetRootAsModel(path.read_bytes()))


def module_of(types, body):
    """`types` are (shape, dtype), where "n" is a symbolic extent. `body` takes an `emit` and the parameters."""
    batch = tvm.tirx.Var("n", "int64")
    shapes = [relax.TensorType([batch if n == "n" else n for n in shape], dtype) for shape, dtype in types]
    parameters = [relax.Var(f"x{i}", ty) for i, ty in enumerate(shapes)]
    builder = relax.BlockBuilder()
    with builder.function("main", parameters):
        with builder.dataflow():
            result = builder.emit_output(body(builder.emit, *parameters))
        builder.emit_func_output(result)
    return builder.get()


def run(module, *inputs):
    """The outputs, as a list."""
    result = relax.VirtualMachine(tvm.compile(module, QUICK_TARGET), tvm.cpu())["main"](
        *map(tvm.runtime.tensor, inputs)
    )
    return [tensor.numpy() for tensor in ([result] if hasattr(result, "numpy") else result)]


def _opened(module, forced):
    """It returns its 8-bit values before its own outputs. If `forced`, their readers get parameters in their place."""
    function = module["main"]
    (block,) = function.body.blocks
    parameters, bindings, shown = list(function.params), [], []
    for binding in block.bindings:
        ty, value = binding.var.ty, binding.value
        if str(getattr(ty, "dtype", "")) in ("int8", "uint8"):
            shown.append(relax.Var("shown", ty))
            bindings.append(relax.VarBinding(shown[-1], value))
            parameters += [relax.Var("forced", ty)] * forced
            binding = relax.VarBinding(binding.var, (parameters if forced else shown)[-1])
        bindings.append(binding)
    result = function.body.body
    types = list(getattr(result.ty, "fields", [result.ty]))
    own = [relax.TupleGetItem(result, i) for i in range(len(types))] if hasattr(result.ty, "fields") else [result]
    body = relax.SeqExpr([relax.DataflowBlock(bindings)], relax.Tuple([*shown, *own]))
    opened = module.clone()
    opened["main"] = relax.Function(parameters, body, relax.TupleType([v.ty for v in shown] + types)).with_attr(
        "global_symbol", "main"
    )
    return relax.transform.Normalize()(opened), len(shown)


def check_layers(module, *inputs):
    """Each layer must be within a step of what TVM makes of the same bytes. Returns the placement and the counters."""
    offloaded = weft.tvm.Offload()(module)
    assert relax.analysis.check_well_formed(offloaded)
    outputs, counters = run(offloaded, *inputs), weft.counters()
    opened, count = _opened(module, forced=False)
    ours = run(weft.tvm.Offload()(opened), *inputs)
    theirs = run(_opened(module, forced=True)[0], *inputs, *ours[:count])
    for index, (got, wanted) in enumerate(zip(ours, theirs, strict=True)):
        slack = 1 if index < count else 2e-5 * np.abs(wanted).max() if wanted.dtype.kind == "f" else 0
        np.testing.assert_allclose(got.astype(float), wanted.astype(float), 0, slack, err_msg=f"value {index}")
    for got, wanted in zip(outputs, ours[count:], strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)
    return weft.tvm.placement(offloaded), counters
