"""Well-known shapes of network as graph text, with seeded weights. Cycle counts do not depend on the values."""

import math
import random
import struct

QUANT = "(0.05:-3)"


class Network:
    """A tensor is its number. Images are NHWC, and every window pads as TensorFlow's SAME does."""

    def __init__(self, *shape: int) -> None:
        self.random = random.Random(1)
        self.shapes: list[tuple[int, ...]] = []
        self.tensors: list[str] = []
        self.layers: list[str] = []
        self.nodes: list[str] = []
        self.tensor(shape)

    def tensor(self, shape: tuple[int, ...], dtype: str = "int8", data: bytes = b"") -> int:
        number = len(self.shapes)
        self.shapes.append(shape)
        self.tensors.append(
            f'tensor %{number} "t{number}" {dtype} ({listed(shape)})' + (f" data {data.hex()}" if data else "")
        )
        return number

    def node(self, op: str, inputs: list[int], shape: tuple[int, ...], attributes: str) -> int:
        output, layer = self.tensor(shape), len(self.layers)
        self.layers.append(f'layer {layer} "{op}_{layer}" "{op}" %{output}')
        self.nodes.append(
            f"node %{output} = {op} ({listed(tuple(f'%{x}' for x in inputs))}) layer {layer} {attributes}"
        )
        return output

    def window(self, x: int, kernel: int, stride: int, channels: int) -> tuple[tuple[int, ...], str]:
        size = self.shapes[x][1]
        side = -(-size // stride)
        pad = max((side - 1) * stride + kernel - size, 0)
        pairs = {"kernel": kernel, "stride": stride, "dilation": 1, "pad_before": pad // 2, "pad_after": pad - pad // 2}
        return (1, side, side, channels), "low -128 high 127 " + " ".join(
            f"{name} ({n}, {n})" for name, n in pairs.items()
        )

    def conv(self, x: int, channels: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> int:
        shape = channels, kernel, kernel, self.shapes[x][3] // groups
        weights = self.tensor(shape, data=self.random.randbytes(math.prod(shape)))
        biases = struct.pack(f"<{channels}i", *(self.random.randint(-999, 999) for _ in range(channels)))
        scale = 1 / 74 / math.sqrt(math.prod(shape[1:]))
        scales = listed(tuple(f"{scale * self.random.uniform(0.8, 1.2):.6f}:0" for _ in range(channels)))
        output, window = self.window(x, kernel, stride, channels)
        attributes = f"{window} groups {groups} quant_a {QUANT} quant_b ({scales}) quant_out {QUANT}"
        return self.node("conv", [x, weights, self.tensor((channels,), "int32", biases)], output, attributes)

    def separable(self, x: int, channels: int, stride: int) -> int:
        return self.conv(self.conv(x, self.shapes[x][3], 3, stride, groups=self.shapes[x][3]), channels)

    def input_file(self) -> bytes:
        """A seeded input in NumPy's format."""
        header = f"{{'descr': '|i1', 'fortran_order': False, 'shape': {self.shapes[0]}}}\n".encode()
        return (
            b"\x93NUMPY\1\0"
            + struct.pack("<H", len(header))
            + header
            + self.random.randbytes(math.prod(self.shapes[0]))
        )

    def text(self) -> str:
        ends = ["inputs (%0)", *self.nodes, f"outputs (%{len(self.shapes) - 1})", "end\n"]
        return "\n".join(["graph 2", *self.tensors, *self.layers, *ends])


def listed(items: tuple[object, ...]) -> str:
    return ", ".join(map(str, items))


def mobilenet_v1(width: float, side: int, classes: int) -> Network:
    net = Network(1, side, side, 3)
    x = net.conv(0, int(32 * width), 3, 2)
    for channels, stride in [
        (64, 1),
        (128, 2),
        (128, 1),
        (256, 2),
        (256, 1),
        (512, 2),
        *[(512, 1)] * 5,
        (1024, 2),
        (1024, 1),
    ]:
        x = net.separable(x, int(channels * width), stride)
    x = net.node("mean", [x], (1, 1, 1, net.shapes[x][3]), f"low -128 high 127 quant_a {QUANT} quant_out {QUANT}")
    net.conv(x, classes)
    return net


def face_detector() -> Network:
    """A backbone like BlazeFace's: each block widens its shortcut with a pad of channels."""
    net = Network(1, 128, 128, 3)
    x = net.conv(0, 24, 5, 2)
    for channels in 24, 28, 32, 36, 42, 48, 56, 64, 72, 80, 88, 96, 96, 96, 96, 96:
        had = net.shapes[x][3]
        stride = 2 if had in (28, 42, 88) else 1
        y = net.separable(x, channels, stride)
        if stride > 1:
            x = net.node("max_pool", [x], *net.window(x, 2, 2, had))
        if channels > had:
            x = net.node("pad", [x, net.tensor((), data=b"\xfd")], net.shapes[y], f"after (0, 0, 0, {channels - had})")
        quants = f"quant_a {QUANT} quant_b {QUANT} quant_out (0.07:-3)"
        x = net.node("add", [x, y], net.shapes[y], f"low -128 high 127 {quants}")
    return net


def large_image() -> Network:
    net, x = Network(1, 1024, 1024, 3), 0
    for _ in range(4):
        x = net.conv(x, 32, 3)
    return net
