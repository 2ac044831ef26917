"""A segmentation head, upsampling and an LSTM, in TFLite with seeded weights, and what each leaves the host."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import WEFT, megabytes, report, run
from test_tflite_state import lstm
from tflite_network import options, oracle
from tflite_random import SAME, Generator


def deeplab(dtype):
    make = Generator(1, dtype)
    x = make.net.input(make.values((1, 33, 33, 256)), make.quant())
    y = make.product("CONV_2D", x, (21, 1, 1, 256), 0, options("Conv2D", padding=SAME, strideH=1, strideW=1))
    y = make.net.add("RESIZE_BILINEAR", [y, [513, 513]], options("ResizeBilinear", alignCorners=True))
    make.net.add("ARG_MAX", [y, 3], options("ArgMax", outputType=4), dtype=np.int64)
    return make.net.model(), [x.value]


def doubled(code, kind):
    make = Generator(1, np.int8)
    x = make.net.input(make.values((1, 64, 64, 64)), make.quant())
    make.net.add(code, [x, [128, 128]], options(kind, halfPixelCenters=True))
    return make.net.model(), [x.value]


WORK = {
    "DeepLab's head, int8": (deeplab(np.int8), 0),
    "DeepLab's head, uint8": (deeplab(np.uint8), 0),
    "Bilinear doubling": (doubled("RESIZE_BILINEAR", "ResizeBilinear"), 0),
    "Nearest doubling": (doubled("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"), 0),
    "LSTM": (lstm(cells=128, steps=30, sequences=1), 2 * 128),
}

print("| Work | Cycles | Host elements | MB |\n|---|--:|--:|--:|")
for name, ((model, samples), allowed) in WORK.items():
    with tempfile.TemporaryDirectory() as folder:
        path, x, y = (Path(folder) / file for file in ("model.tflite", "x.npy", "y.npy"))
        path.write_bytes(model)
        np.save(x, samples[0])
        np.save(y, *oracle(model, samples[:1]).values())
        result, _ = report("run", path, "--input", x, "--expect", y, "--backend", "rtl")
        run(WEFT, "verify", path)
    print(f"| {name} | {result['cycles']:,} | {result['host_elements']} | {megabytes(result):.2f} |", flush=True)
    if result["host_elements"] > allowed:
        sys.exit(f"{name} leaves over {allowed} elements to the host")
