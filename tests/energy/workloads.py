"""Small networks whose sizes follow the array's, with data like a trained network's: normal weights, and activations
that are normal or have been through a ReLU. Those in FITTED set the table, and those in HELD_OUT only test it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

WEIGHT_SPREAD, ACT_SPREAD, RELU_SPREAD = 40, 32, 56


@dataclass
class Value:
    name: str
    shape: tuple[int, ...]
    relu: bool = False

    def quant(self) -> str:
        """Real values have a spread of 1."""
        return f"({1 / RELU_SPREAD}:-128)" if self.relu else f"({1 / ACT_SPREAD}:3)"


def as_bytes(values: NDArray[Any]) -> NDArray[np.int8]:
    return np.asarray(np.clip(np.rint(values), -128, 127), np.int8)


class Network:
    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.tensors: list[str] = []
        self.nodes: list[str] = []
        self.sample: NDArray[Any] = np.zeros(0)

    def tensor(self, dtype: str, shape: tuple[int, ...], relu: bool = False, data: str = "") -> Value:
        index = len(self.tensors)
        self.tensors.append(f'tensor %{index} "t{index}" {dtype} ({", ".join(map(str, shape))}){data}')
        return Value(f"%{index}", shape, relu)

    def constant(self, data: NDArray[Any]) -> Value:
        return self.tensor(str(data.dtype), data.shape, data=f" data {data.tobytes().hex()}")

    def image(self, side: int, channels: int, relu: bool = False) -> Value:
        real = self.random.normal(size=(1, side, side, channels))
        self.sample = as_bytes(np.maximum(real, 0) * RELU_SPREAD - 128 if relu else real * ACT_SPREAD + 3)
        return self.tensor("int8", real.shape, relu)

    def floats(self, rows: int, width: int) -> Value:
        self.sample = self.random.normal(size=(rows, width)).astype(np.float32)
        return self.tensor("float32", (rows, width))

    def node(self, result: Value, operator: str, inputs: list[Value], attributes: str = "") -> Value:
        self.nodes.append(f"node {result.name} = {operator} ({', '.join(x.name for x in inputs)}) layer 0 {attributes}")
        return result

    def window(self, x: Value, kernel: int, stride: int, channels: int, relu: bool) -> tuple[Value, str]:
        side, pad = (x.shape[1] - 1) // stride + 1, kernel // 2
        y = self.tensor("int8", (1, side, side, channels), relu)
        geometry = {"kernel": kernel, "stride": stride, "pad_before": pad, "pad_after": pad}
        return y, " ".join(["low -128 high 127", *(f"{name} ({size}, {size})" for name, size in geometry.items())])

    def conv(
        self, x: Value, channels: int, kernel: int = 1, stride: int = 1, relu: bool = True, groups: int = 1
    ) -> Value:
        weights = as_bytes(self.random.normal(0, WEIGHT_SPREAD, (channels, kernel, kernel, x.shape[3] // groups)))
        spread = WEIGHT_SPREAD * (weights[0].size / (2 if x.relu else 1)) ** 0.5
        scales = ", ".join(f"{scale / spread:.6g}:0" for scale in self.random.uniform(0.7, 1.3, channels))
        bias = self.random.normal(0, spread * ACT_SPREAD / 4, channels).astype(np.int32)
        inputs = [x, self.constant(weights), self.constant(bias)]
        y, window = self.window(x, kernel, stride, channels, relu)
        quants = f"quant_a {x.quant()} quant_b ({scales}) quant_out {y.quant()}"
        return self.node(y, "conv", inputs, f"{window} groups {groups} {quants}")

    def depthwise(self, x: Value, kernel: int, stride: int = 1) -> Value:
        return self.conv(x, x.shape[3], kernel, stride, groups=x.shape[3])

    def pool(self, x: Value, operator: str, kernel: int, stride: int) -> Value:
        y, window = self.window(x, kernel, stride, x.shape[3], x.relu)
        return self.node(y, operator, [x], window)

    def add(self, a: Value, b: Value) -> Value:
        y = self.tensor("int8", a.shape)
        return self.node(
            y, "add", [a, b], f"low -128 high 127 quant_a {a.quant()} quant_b {b.quant()} quant_out {y.quant()}"
        )

    def products(self, x: Value, columns: int) -> Value:
        weights = self.constant(as_bytes(self.random.normal(0, WEIGHT_SPREAD, (columns, x.shape[-1]))))
        return self.node(self.tensor("int32", (*x.shape[:-1], columns)), "matmul", [x, weights])

    def along_rows(self, x: Value, operator: str, attributes: str = "", dtype: str = "float32") -> Value:
        return self.node(self.tensor(dtype, x.shape), operator, [x], attributes)

    def normalised(self, x: Value) -> Value:
        gain = self.constant(self.random.normal(1, 0.2, x.shape[-1]).astype(np.float32))
        return self.node(self.tensor("float32", x.shape), "layer_norm", [x, gain], "epsilon 1e-05")

    def text(self, output: Value) -> str:
        middle = [f'layer 0 "all" "ALL" {output.name}', "inputs (%0)"]
        return "\n".join(["graph 2", *self.tensors, *middle, *self.nodes, f"outputs ({output.name})", "end\n"])


def residual(g: Network, n: int) -> Value:
    x = g.conv(g.image(7, n), 2 * n, relu=False)
    return g.add(x, g.conv(x, 2 * n, relu=False))


def chain(g: Network, n: int) -> Value:
    x = g.image(2, n, relu=True)
    for _ in range(6):
        x = g.conv(x, n)
    return x


def bottleneck(g: Network, n: int) -> Value:
    x = g.conv(g.image(6, n, relu=True), n + n // 2, relu=False)
    return g.add(x, g.conv(g.depthwise(g.conv(x, 5 * n), 3), x.shape[3], relu=False))


def attention(g: Network, n: int) -> Value:
    normal = g.normalised(g.floats(n + 3, 40))
    sums = g.products(g.along_rows(normal, "quantize", "rule onnx quant_out (0.03:0)", "int8"), 24)
    return g.along_rows(g.along_rows(sums, "dequantize", "quant_a (0.0002:0)"), "softmax")


Workload = Callable[[Network, int], Value]

FITTED: dict[str, Workload] = {
    "3 x 3": lambda g, n: g.conv(g.image(7, n, relu=True), n, 3),
    "1 x 1": lambda g, n: g.conv(g.image(7, 3 * n, relu=True), 2 * n),
    "1 x 1, signed": lambda g, n: g.conv(g.image(7, 2 * n), 2 * n, relu=False),
    "first layer": lambda g, n: g.conv(g.image(10, 3), n, 3),
    "few outputs": lambda g, n: g.conv(g.image(8, 4 * n, relu=True), n // 4),
    "few inputs": lambda g, n: g.conv(g.image(8, n // 4, relu=True), 3 * n),
    "one row": lambda g, n: g.conv(g.image(1, 8 * n, relu=True), 4 * n),
    "four rows": lambda g, n: g.conv(g.image(2, 5 * n), 3 * n),
    "int32": lambda g, n: g.products(g.image(7, n), 2 * n),
    "depthwise": lambda g, n: g.depthwise(g.image(6, 4 * n, relu=True), 3),
    "depthwise, narrow": lambda g, n: g.depthwise(g.image(4, n), 5),
    "depthwise, strided": lambda g, n: g.depthwise(g.image(7, 6 * n + 1, relu=True), 3, 2),
    "maximum": lambda g, n: g.pool(g.image(9, 3 * n, relu=True), "max_pool", 3, 2),
    "residual": residual,
    "chain": chain,
    "softmax": lambda g, n: g.along_rows(g.floats(8, 2 * n), "softmax"),
    "norm": lambda g, n: g.normalised(g.floats(8, 4 * n)),
    "gelu": lambda g, n: g.along_rows(g.floats(8, 16), "gelu"),
    "quantize": lambda g, n: g.along_rows(g.floats(16, 4 * n), "quantize", "quant_out (0.03:0)", "int8"),
    "softmax of bytes": lambda g, n: g.along_rows(g.image(2, 10), "softmax", "quant_a (0.05:0)", "int8"),
}
HELD_OUT: dict[str, Workload] = {
    "bottleneck": bottleneck,
    "stem": lambda g, n: g.pool(g.conv(g.conv(g.image(13, 1), n - 1, 5, 2), 2 * n + 3, 3, 2), "max_pool", 3, 2),
    "perceptron": lambda g, n: g.conv(g.conv(g.conv(g.image(1, 9 * n + 1), 3 * n), 3 * n), 10, relu=False),
    "attention": attention,
}
