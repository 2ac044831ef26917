"""Writes the classifier as ONNX, quantises it with ONNX Runtime, and asks that what it should give."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization
from shapes import SHAPES, SIDE, Array


def float_model(network: Any) -> onnx.ModelProto:
    """The layers of train.classifier, on NCHW pictures."""
    nodes: list[onnx.NodeProto] = []
    constants: list[onnx.TensorProto] = []

    def node(op: str, name: str, *inputs: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(op, inputs, [name], name=name, **attributes))
        return name

    def weights(name: str, *axes: int) -> tuple[str, str]:
        kernel, bias = network.get_layer(name).get_weights()
        constants.append(numpy_helper.from_array(kernel.transpose(axes), f"{name}.kernel"))
        constants.append(numpy_helper.from_array(bias, f"{name}.bias"))
        return f"{name}.kernel", f"{name}.bias"

    def conv(name: str, x: str, axes: tuple[int, ...] = (3, 2, 0, 1), group: int = 1) -> str:
        strides = network.get_layer(name).strides
        return node("Conv", name, x, *weights(name, *axes), strides=strides, group=group, auto_pad="SAME_UPPER")

    def relu(x: str) -> str:
        return node("Relu", f"{x}.relu", x)

    stem = relu(conv("stem", "picture"))
    x = relu(node("Add", "join", stem, conv("branch2", relu(conv("branch1", stem)))))
    x = relu(conv("depthwise", x, (2, 3, 0, 1), network.get_layer("stem").filters))
    x = relu(conv("shrink", relu(conv("pointwise", x))))
    x = node("Flatten", "flatten", node("MaxPool", "pool", x, kernel_shape=network.get_layer("pool").pool_size))
    node("Softmax", "scores", node("Gemm", "dense", x, *weights("dense", 0, 1)))
    picture = helper.make_tensor_value_info("picture", TensorProto.FLOAT, [1, 3, SIDE, SIDE])
    scores = helper.make_tensor_value_info("scores", TensorProto.FLOAT, [1, len(SHAPES)])
    graph = helper.make_graph(nodes, "shapes", [picture], [scores], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


class Calibration:
    def __init__(self, pictures: Array) -> None:
        self.feeds = ({"picture": picture[None]} for picture in pictures)

    def get_next(self) -> dict[str, Array] | None:
        return next(self.feeds, None)


def open_oracle(path: Path) -> Any:
    """Without these entries the result depends on the processor, and some int8 convolutions run in float."""
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")
    options.add_session_config_entry("session.qdqisint8allowed", "1")
    return onnxruntime.InferenceSession(path, options)


def write(folder: Path, network: Any, calibration: Array, inputs: Array) -> None:
    calibration, inputs = (np.ascontiguousarray(x.transpose(0, 3, 1, 2)) for x in (calibration, inputs))
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "model.onnx"
    quantization.quantize_static(
        float_model(network), path, Calibration(calibration), activation_type=quantization.QuantType.QUInt8
    )
    oracle = open_oracle(path)
    np.save(folder / "input.npy", inputs)
    np.save(folder / "expected.npy", np.concatenate([oracle.run(None, {"picture": x[None]})[0] for x in inputs]))
