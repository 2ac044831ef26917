"""Quantises a trained ResNet-18 with ONNX Runtime, and writes the model, a photo and the runtime's answer for it."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import skimage.data
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static
from PIL import Image, ImageOps
from safetensors.numpy import load_file

MODEL = "timm/resnet18.a1_in1k"
SIZE, CROP_FRACTION = 224, 0.95
MEAN, DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


class ResNet18:
    """Builds the float graph from the checkpoint's tensors, with each batch normalisation folded into its weights."""

    def __init__(self, checkpoint: dict[str, NDArray[Any]]) -> None:
        self.checkpoint = checkpoint
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def node(self, op: str, name: str, inputs: list[str], **attributes: Any) -> str:
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def parameters(self, name: str, weight: NDArray[Any], bias: NDArray[Any]) -> list[str]:
        names = [f"{name}.weight", f"{name}.bias"]
        self.constants += map(numpy_helper.from_array, (weight, bias), names)
        return names

    def conv(self, x: str, name: str, norm: str, stride: int) -> str:
        tensors = self.checkpoint
        gain = tensors[f"{norm}.weight"] / np.sqrt(tensors[f"{norm}.running_var"] + np.float32(1e-5))
        weight = tensors[f"{name}.weight"] * gain[:, None, None, None]
        bias = tensors[f"{norm}.bias"] - tensors[f"{norm}.running_mean"] * gain
        inputs = [x, *self.parameters(name, weight, bias)]
        return self.node("Conv", name, inputs, strides=[stride] * 2, pads=[weight.shape[-1] // 2] * 4)

    def relu(self, x: str) -> str:
        return self.node("Relu", f"{x}.relu", [x])

    def block(self, x: str, name: str, stride: int) -> str:
        y = self.relu(self.conv(x, f"{name}.conv1", f"{name}.bn1", stride))
        y = self.conv(y, f"{name}.conv2", f"{name}.bn2", 1)
        if stride > 1:
            x = self.conv(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self.relu(self.node("Add", f"{name}.add", [y, x]))

    def model(self) -> onnx.ModelProto:
        x = self.relu(self.conv("image", "conv1", "bn1", 2))
        x = self.node("MaxPool", "maxpool", [x], kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for stage in range(1, 5):
            x = self.block(x, f"layer{stage}.0", 2 if stage > 1 else 1)
            x = self.block(x, f"layer{stage}.1", 1)
        x = self.node("Flatten", "flatten", [self.node("GlobalAveragePool", "pool", [x])])
        dense = self.parameters("fc", self.checkpoint["fc.weight"], self.checkpoint["fc.bias"])
        self.node("Gemm", "logits", [x, *dense], transB=1)
        image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, ["batch", 3, SIZE, SIZE])
        logits = helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, ["batch", 1000])
        graph = helper.make_graph(self.nodes, "resnet18", [image], [logits], self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def preprocess(photo: Image.Image) -> NDArray[Any]:
    outer = int(SIZE / CROP_FRACTION)
    square = ImageOps.fit(photo.convert("RGB"), (outer, outer), Image.Resampling.BICUBIC)
    margin = (outer - SIZE) // 2
    pixels = np.asarray(square)[margin : margin + SIZE, margin : margin + SIZE] / 255
    return np.ascontiguousarray(((pixels - MEAN) / DEVIATION).transpose(2, 0, 1)[None], np.float32)


class Calibration(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, photos: Iterable[NDArray[Any]]) -> None:
        self.feeds = ({"image": preprocess(Image.fromarray(photo))} for photo in photos)

    def get_next(self) -> dict[str, NDArray[Any]] | None:
        return next(self.feeds, None)


def run(model: Path, image: NDArray[Any]) -> NDArray[Any]:
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")
    options.add_session_config_entry("session.qdqisint8allowed", "1")
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return np.asarray(session.run(None, {"image": image})[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write")
    parser.add_argument("--photo", type=Path, help="the photo to classify (default: scikit-image's cup of coffee)")
    parser.add_argument("--checkpoint", type=Path, help=f"a local model.safetensors, instead of fetching {MODEL}")
    arguments = parser.parse_args()
    try:
        photo = Image.open(arguments.photo) if arguments.photo else Image.fromarray(skimage.data.coffee())
        image = preprocess(ImageOps.exif_transpose(photo))
    except OSError as error:
        parser.error(str(error))

    folder = arguments.folder
    folder.mkdir(parents=True, exist_ok=True)
    checkpoint = load_file(arguments.checkpoint or hf_hub_download(MODEL, "model.safetensors"))
    onnx.save(ResNet18(checkpoint).model(), folder / "float.onnx")
    photos = skimage.data.chelsea(), skimage.data.astronaut(), skimage.data.rocket(), skimage.data.camera()
    quantize_static(
        folder / "float.onnx",
        folder / "model.onnx",
        Calibration(photos),
        per_channel=True,
        activation_type=QuantType.QUInt8,
    )
    np.save(folder / "input.npy", image)
    np.save(folder / "expected.npy", run(folder / "model.onnx", image))
    for name in ("float.onnx", "model.onnx"):
        print(f"{name}: ONNX Runtime's best classes are", *np.argsort(-run(folder / name, image)[0], kind="stable")[:5])


if __name__ == "__main__":
    main()
