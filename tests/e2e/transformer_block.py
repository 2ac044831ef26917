"""Writes a transformer block with seeded weights, in the three quantised forms that keep a transformer's accuracy.

Usage: transformer_block.py FOLDER, for the blocks of `make bench-transformers`.
"""

import logging
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx_networks import Samples
from onnx_oracle import Graph, run_oracle
from onnxruntime.quantization import QuantType, quantize_dynamic, quantize_static

F = np.float32
STATIC_FORMS = {
    "static": {"extra_options": {"OpTypesToExcludeOutputQuantization": ["MatMul"]}},
    "16x8": {"activation_type": QuantType.QInt16, "extra_options": {"UseQDQContribOps": True}},
}
FORMS = [*STATIC_FORMS, "dynamic"]


class Shape(NamedTuple):
    tokens: int
    width: int
    heads: int
    decoder: bool  # normalises before each half, and masks the future


def float_block(shape):
    g, random = Graph(), np.random.default_rng(shape)
    tokens, width, heads, decoder = shape

    def noise(*size, spread=1.0):
        return random.normal(0, spread, size).astype(F)

    def dense(x, inputs, outputs):
        return g.node(
            "Add", g.node("MatMul", x, noise(inputs, outputs, spread=inputs**-0.5)), noise(outputs, spread=0.1)
        )

    def norm(x):
        return g.node("LayerNormalization", x, 1 + noise(width, spread=0.1), noise(width, spread=0.1))

    def attention(x):
        query, key, value = (
            g.node("Transpose", g.node("Reshape", dense(x, width, width), [1, tokens, heads, -1]), perm=order)
            for order in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
        )
        scores = g.node("Div", g.node("MatMul", query, key), F((width // heads) ** 0.5))
        if decoder:
            scores = g.node("Add", scores, np.triu(np.full((tokens, tokens), -1e4, F), 1))
        mixed = g.node("Transpose", g.node("MatMul", g.node("Softmax", scores), value), perm=[0, 2, 1, 3])
        return dense(g.node("Reshape", mixed, [1, tokens, width]), width, width)

    def feed_forward(x):
        hidden = dense(x, width, 4 * width)
        gate = g.node("Add", g.node("Erf", g.node("Div", hidden, F(2**0.5))), F(1))
        return dense(g.node("Mul", g.node("Mul", hidden, gate), F(0.5)), 4 * width, width)

    x = g.input(noise(1, tokens, width))
    for half in attention, feed_forward:
        x = g.node("Add", x, half(norm(x))) if decoder else norm(g.node("Add", x, half(x)))
    model = g.model(x)
    model.graph.output[0].type.CopyFrom(g.inputs[0].type)
    return model, g.feeds


def write_block(folder, shape, form):
    """Leaves model.onnx, input.npz, and the outputs of the runtime: expected.npy for it, float.npy unquantised."""
    path, (model, feeds) = folder / "model.onnx", float_block(shape)
    onnx.save(model, path)
    np.savez(folder / "input.npz", **feeds)
    np.save(folder / "float.npy", *run_oracle(path, feeds).values())
    logging.disable(logging.WARNING)
    if form == "dynamic":
        quantize_dynamic(path, path, ["MatMul"], per_channel=True)
    else:
        options = STATIC_FORMS[form]
        quantize_static(path, path, Samples([feeds]), op_types_to_quantize=["MatMul"], per_channel=True, **options)
    np.save(folder / "expected.npy", *run_oracle(path, feeds, signed=form != "dynamic").values())


if __name__ == "__main__":
    for shape in Shape(197, 256, 4, False), Shape(77, 512, 8, True), Shape(51, 312, 12, True):
        for form in FORMS:
            kind = "decoder" if shape.decoder else "encoder"
            folder = Path(sys.argv[1]) / f"{kind}_{shape.tokens}x{shape.width}x{shape.heads}_{form}"
            folder.mkdir(parents=True, exist_ok=True)
            write_block(folder, shape, form)
