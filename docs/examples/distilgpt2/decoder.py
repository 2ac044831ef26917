"""One step of a GPT-2 decoder as an ONNX model whose cache has a fixed length, and the loop that runs it."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic


class Decoder:
    """Takes a token, its position, and the keys and values of each block. Gives logits, and new keys and values."""

    def __init__(self, checkpoint: dict[str, np.ndarray], heads: int, length: int) -> None:
        self.tensors = {name.removeprefix("transformer."): value for name, value in checkpoint.items()}
        self.heads, self.length = heads, length
        self.width = self.tensors["wte.weight"].shape[1]
        self.blocks = sum(name.endswith("ln_1.weight") for name in self.tensors)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.caches: dict[str, tuple[str, list[int]]] = {}

    def node(self, op: str, *operands: str | np.ndarray, **attributes: Any) -> str:
        name = f"{op}_{len(self.nodes)}"
        inputs = [x if isinstance(x, str) else f"{name}.{i}" for i, x in enumerate(operands)]
        self.constants += (
            numpy_helper.from_array(x, n) for x, n in zip(operands, inputs, strict=True) if not isinstance(x, str)
        )
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def reshape(self, x: str, *shape: int) -> str:
        return self.node("Reshape", x, np.array(shape))

    def dense(self, x: str, name: str, columns: slice = slice(None)) -> str:
        product = self.node("MatMul", x, self.tensors[f"{name}.weight"][:, columns])
        return self.node("Add", product, self.tensors[f"{name}.bias"][columns])

    def norm(self, x: str, name: str) -> str:
        return self.node("LayerNormalization", x, self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"])

    def remember(self, name: str, new: str, axis: int) -> str:
        """The cache with `new` at this position, which counts along axis 1 or 2."""
        shape = [self.heads, self.width // self.heads]
        places = np.arange(self.length).reshape(-1, *[1] * (2 - axis))
        new = self.reshape(new, *shape[:axis], 1, *shape[axis:])
        cache = self.node("Where", self.node("Equal", places, "position"), new, name)
        self.caches[name] = cache, [*shape[:axis], self.length, *shape[axis:]]
        return cache

    def attention(self, x: str, name: str, mask: str) -> str:
        query, key, value = (
            self.dense(x, f"{name}.c_attn", slice(i * self.width, (i + 1) * self.width)) for i in range(3)
        )
        query = self.node("Mul", query, np.array((self.width // self.heads) ** -0.5, np.float32))
        scores = self.node("MatMul", self.reshape(query, self.heads, 1, -1), self.remember(f"{name}.keys", key, 2))
        shares = self.node("Softmax", self.node("Add", scores, mask))
        mixed = self.node("MatMul", shares, self.remember(f"{name}.values", value, 1))
        return self.dense(self.reshape(mixed, 1, -1), f"{name}.c_proj")

    def model(self) -> onnx.ModelProto:
        words = self.tensors["wte.weight"]
        x = self.node(
            "Add", self.node("Gather", words, "token"), self.node("Gather", self.tensors["wpe.weight"], "position")
        )
        future = self.node("Greater", np.arange(self.length), "position")
        mask = self.node("Where", future, np.array(-np.inf, np.float32), np.array(0, np.float32))
        for block in (f"h.{i}" for i in range(self.blocks)):
            x = self.node("Add", x, self.attention(self.norm(x, f"{block}.ln_1"), f"{block}.attn", mask))
            hidden = self.node(
                "Gelu", self.dense(self.norm(x, f"{block}.ln_2"), f"{block}.mlp.c_fc"), approximate="tanh"
            )
            x = self.node("Add", x, self.dense(hidden, f"{block}.mlp.c_proj"))
        logits = self.node("MatMul", self.norm(x, "ln_f"), words.T)
        port, real = helper.make_tensor_value_info, onnx.TensorProto.FLOAT
        inputs = [port(name, onnx.TensorProto.INT64, [1]) for name in ("token", "position")]
        inputs += (port(name, real, shape) for name, (_, shape) in self.caches.items())
        outputs = [port(name, real, shape) for name, shape in [(logits, [1, len(words)]), *self.caches.values()]]
        graph = helper.make_graph(self.nodes, "decoder", inputs, outputs, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)

    def save_quantized(self, path: Path) -> None:
        quantize_dynamic(self.model(), path, ["MatMul"], per_channel=True, weight_type=QuantType.QInt8)


def generate(
    step: Callable[..., Sequence[Any]], caches: Sequence[Any], prompt: Sequence[int], count: int
) -> Iterator[int]:
    """The likeliest next token, `count` times. The caches pass from step to step unread."""
    tokens = list(prompt)
    for position in range(len(prompt) + count - 1):
        logits, *caches = step(np.array([tokens[position]]), np.array([position]), *caches)
        if position + 1 == len(tokens):
            tokens.append(int(np.from_dlpack(logits, device="cpu").argmax()))
            yield tokens[-1]
