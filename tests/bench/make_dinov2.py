"""Writes DINOv2-small as PyTorch exports it and ONNX Runtime quantises it, with a made-up image and both answers."""

import sys
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from transformers import AutoModel

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
y, x = np.mgrid[:224, :224] / 224
planes = np.sin(9 * x + 4 * y * y), np.cos(14 * x * y), np.where(np.hypot(x - 0.5, y - 0.4) < 0.25, 1, -1)
image = (np.stack(planes) + np.random.default_rng(0).normal(0, 0.1, (1, 3, 224, 224))).astype(np.float32)
network = AutoModel.from_pretrained("facebook/dinov2-small", attn_implementation="eager", return_dict=False).eval()
torch.onnx.export(
    network, (torch.from_numpy(image),), folder / "float.onnx", input_names=["image"], opset_version=14, dynamo=False
)
quantize_dynamic(folder / "float.onnx", folder / "model.onnx", weight_type=QuantType.QInt8, per_channel=True)
np.savez(folder / "input.npz", image=image)
for model, answer in ("float.onnx", "float.npy"), ("model.onnx", "expected.npy"):
    np.save(folder / answer, onnxruntime.InferenceSession(folder / model).run(None, {"image": image})[0])
