"""Builds ONNX models, and runs them in ONNX Runtime and in Weft."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

MICROSOFT = "com.microsoft"


class Graph:
    """Collects nodes. An input of a node is a value's name, an array for a constant, or None to leave it out."""

    def __init__(self, opset=17):
        self.opset = opset
        self.nodes, self.constants, self.inputs, self.feeds = [], [], [], {}

    def input(self, array, shape=None):
        name = f"x{len(self.inputs)}"
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        self.inputs.append(helper.make_tensor_value_info(name, kind, shape or array.shape))
        self.feeds[name] = array
        return name

    def name_of(self, value):
        if value is None or isinstance(value, str):
            return value or ""
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def node(self, op, *inputs, outputs=1, domain=None, **attributes):
        name = f"{op}_{len(self.nodes)}"
        results = [f"{name}_{i}" for i in range(outputs)]
        if domain is None:
            domain = "" if onnx.defs.has(op) else MICROSOFT
        inputs = [self.name_of(value) for value in inputs]
        self.nodes.append(helper.make_node(op, inputs, results, name, domain=domain, **attributes))
        return results if outputs > 1 else results[0]

    def model(self, *outputs):
        declared = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", self.inputs, declared, self.constants)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid(MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def run_oracle(path, feeds, signed=False, optimised=True):
    """ONNX Runtime's outputs by name. `signed` says that the activations are int8."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    options.add_session_config_entry("session.qdqisint8allowed", "1")
    # Without VNNI this turns weights into uint8, so that sums with uint8 inputs do not saturate. Sums with int8 inputs
    # are exact without it, and have no kernel for such weights.
    options.add_session_config_entry("session.x64quantprecision", "0" if signed else "1")
    session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, feeds), strict=True))


def flags(folder, flag, arrays):
    """Saves each array, and returns the arguments that pass it to `weft run` by name."""
    arguments = []
    for i, (name, array) in enumerate(arrays.items()):
        path = folder / f"{flag}{i}.npy"
        np.save(path, array)
        arguments += [f"--{flag}", f"{name}={path}"]
    return arguments


def check_outputs(weft, path, feeds, expected, backend="func", ulps=0, share=0):
    """Runs Weft, compares its outputs here rather than by --expect, and returns the report.

    `share` allows a difference of that part of an output's greatest value.
    """
    files = {name: weft.folder / f"output{i}.npy" for i, name in enumerate(expected)}
    outputs = [word for name, file in files.items() for word in ("--output", f"{name}={file}")]
    report = weft.report("run", path, *flags(weft.folder, "input", feeds), *outputs, "--backend", backend)
    for name, file in files.items():
        if ulps:
            np.testing.assert_array_max_ulp(np.load(file), expected[name], ulps)
        elif share and expected[name].dtype.kind == "f":
            allowed = share * np.abs(expected[name]).max(where=np.isfinite(expected[name]), initial=0)
            np.testing.assert_allclose(np.load(file), expected[name], 0, allowed, err_msg=name, strict=True)
        else:
            np.testing.assert_array_equal(np.load(file), expected[name], err_msg=name, strict=True)
    return report


def check_model(weft, model, feeds, signed=False, backend="func", ulps=0):
    """Holds Weft to ONNX Runtime on a model, and returns Weft's report."""
    path = weft.folder / "model.onnx"
    onnx.save(model, path)
    return check_outputs(weft, path, feeds, run_oracle(path, feeds, signed), backend, ulps)


def operators_of(weft, path="model.onnx", after="import"):
    """The operators of the graph after a pass."""
    done = weft("compile", path, "-o", "model.weft", "--dump-after", after)
    return [line.split()[3] for line in (done.stdout + done.stderr).splitlines() if line.startswith("node ")]
