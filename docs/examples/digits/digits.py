"""Trains a small classifier of handwritten digits, quantises it to int8, and runs it on the simulated core.

The data is the UCI "Optical Recognition of Handwritten Digits" set (E. Alpaydin and C. Kaynak) that scikit-learn ships.
"""

import argparse
import json
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

HIDDEN_WIDTHS = (128, 64)
BATCH = 90  # The array reuses each weight once for every row, so a batch keeps it busy.
TEST_IMAGES = 4 * BATCH

Array = NDArray[Any]


@dataclass(frozen=True)
class Quantization:
    """real = scale x (stored - zero)"""

    scale: np.float32
    zero: np.int8

    @classmethod
    def covering(cls, values: Array) -> "Quantization":
        low, high = min(values.min(), 0.0), max(values.max(), 0.0)
        scale = np.float32((high - low) / 255)
        return cls(scale, np.int8(round(-128 - low / scale)))

    def store(self, steps: Array) -> Array:
        """Rounds values that are already in units of `scale`."""
        stored: Array = np.clip(np.rint(steps) + int(self.zero), -128, 127).astype(np.int8)
        return stored


@dataclass(frozen=True)
class Dense:
    """An int8 dense layer. A ReLU needs no code: the range of its output starts at 0."""

    weights: Array
    weight_scale: np.float32
    bias: Array
    input: Quantization
    output: Quantization

    def __call__(self, stored: Array) -> Array:
        sums = (stored.astype(np.int32) - int(self.input.zero)) @ self.weights.astype(np.int32) + self.bias
        return self.output.store(sums.astype(np.float32) * (self.input.scale * self.weight_scale / self.output.scale))


def quantize(network: MLPClassifier, images: Array) -> list[Dense]:
    """Chooses each layer's scales from the values that it sees on these images."""
    layers: list[Dense] = []
    values, source = images, Quantization.covering(images)
    for weights, bias in zip(network.coefs_, network.intercepts_, strict=True):
        values = values @ weights + bias
        if len(layers) < len(HIDDEN_WIDTHS):
            values = np.maximum(values, 0)
        scale = np.float32(np.abs(weights).max() / 127)
        whole_bias = np.rint(bias / (source.scale * scale)).astype(np.int32)
        result = Quantization.covering(values)
        layers.append(Dense(np.rint(weights / scale).astype(np.int8), scale, whole_bias, source, result))
        source = result
    return layers


def to_onnx(layers: list[Dense]) -> onnx.ModelProto:
    """The layers in ONNX's QDQ form, from int8 images to int8 scores."""
    nodes: list[onnx.NodeProto] = []
    constants: list[onnx.TensorProto] = []

    def constant(value: Any) -> str:
        constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(constants)}"))
        return constants[-1].name

    def node(op: str, name: str, *inputs: str) -> str:
        nodes.append(helper.make_node(op, inputs, [name], name=name))
        return name

    def real(name: str, stored: str, scale: np.float32, zero: Any) -> str:
        return node("DequantizeLinear", name, stored, constant(scale), constant(zero))

    stored = "images"
    for number, layer in enumerate(layers, 1):
        name = f"dense{number}"
        x = real(f"{name}/input", stored, layer.input.scale, layer.input.zero)
        weights = real(f"{name}/weights", constant(layer.weights), layer.weight_scale, np.int8(0))
        bias = real(f"{name}/bias", constant(layer.bias), layer.input.scale * layer.weight_scale, np.int32(0))
        sums = node("Gemm", name, x, weights, bias)
        stored = node("QuantizeLinear", f"{name}/output", sums, *map(constant, (layer.output.scale, layer.output.zero)))
    images = helper.make_tensor_value_info("images", TensorProto.INT8, [BATCH, layers[0].weights.shape[0]])
    scores = helper.make_tensor_value_info(stored, TensorProto.INT8, [BATCH, layers[-1].weights.shape[1]])
    graph = helper.make_graph(nodes, "digits", [images], [scores], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def prepare(folder: Path) -> tuple[Array, float]:
    """Writes the model, the test images and NumPy's scores for them. Returns their labels and the float accuracy."""
    pixels, labels = load_digits(return_X_y=True)
    train, test, train_labels, test_labels = train_test_split(
        pixels / 16, labels, test_size=TEST_IMAGES, stratify=labels, random_state=0
    )
    network = MLPClassifier(HIDDEN_WIDTHS, max_iter=500, random_state=0).fit(train, train_labels)
    layers = quantize(network, train)
    onnx.save(to_onnx(layers), folder / "digits.onnx")
    stored = layers[0].input.store(test / layers[0].input.scale)
    np.save(folder / "images.npy", stored)
    for layer in layers:
        stored = layer(stored)
    np.save(folder / "expected.npy", stored)
    return test_labels, network.score(test, test_labels)


def run(*command: str | Path) -> None:
    print("$", shlex.join(map(str, command)), flush=True)
    if status := subprocess.run(command, check=False).returncode:
        raise SystemExit(status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weft", type=Path, help="the weft command")
    parser.add_argument("folder", type=Path, help="where the model, the results and the waveform go")
    arguments = parser.parse_args()
    folder: Path = arguments.folder
    folder.mkdir(parents=True, exist_ok=True)
    print("Training and quantising the classifier", flush=True)
    labels, float_accuracy = prepare(folder)

    classify = (arguments.weft, "run", folder / "digits.onnx", "--backend", "rtl", "--input", folder / "images.npy")
    scores, report, page, waves = (folder / n for n in ("scores.npy", "report.json", "report.html", "digits.fst"))
    run(*classify, "--expect", folder / "expected.npy", "--output", scores, "--report", report, "--html", page)
    run(*classify, "--samples", "1", "--quiet", "--waves", waves)

    cost = json.loads(report.read_text())
    accuracy = (np.load(scores).argmax(axis=1) == labels).mean()
    print(f"\naccuracy     {accuracy:.1%} of {len(labels)} unseen digits ({float_accuracy:.1%} before quantising)")
    print(f"cycles       {cost['cycles']:,}, or {cost['cycles'] / len(labels):.0f} a digit in batches of {BATCH}")
    print(f"utilisation  {cost['utilization']:.1%}")
    print(f"on the host  {cost['host_elements']:,} elements, which take no cycles")
    print(f"waveform     {waves}")
    print(f"report       {page}")


if __name__ == "__main__":
    main()
