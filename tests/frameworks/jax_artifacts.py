"""StableHLO artifacts of the test programs. As a script, writes them into a folder, for the fuzzer to start from."""

import sys
from pathlib import Path

import jax
import numpy as np
from jax_products import configuration
from jaxlib._jax import mlir
from test_jax_operators import GROUPS
from test_jax_products import BIAS, FUSED, W, X, matmul


def artifact(function, *arguments):
    return mlir.serialize_portable_artifact(jax.jit(function).lower(*arguments).as_text(), "1.0.0")


def artifacts():
    for seed in range(20):
        function, arguments, _ = configuration(seed)
        yield artifact(function, *arguments)
    for function in GROUPS.values():
        yield artifact(function, np.zeros((4, 7, 6), np.float32), np.zeros((2, 3), np.int32))
    for epilogue in FUSED.values():
        yield artifact(lambda x, w, bias, epilogue=epilogue: epilogue(matmul(x, w), bias), X, W, BIAS)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for index, content in enumerate(artifacts()):
        (folder / f"{index}.mlirbc").write_bytes(content)
