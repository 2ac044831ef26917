"""StableHLO artifacts of the test programs. As a script, writes them into a folder, for the fuzzer to start from."""

import sys
from pathlib import Path

import jax
import numpy as np
from jax_checks import artifact, matmul
from jax_products import configuration
from test_jax_control import FLOWS
from test_jax_operators import GROUPS
from test_jax_products import BIAS, FUSED, W, X


def artifacts():
    for seed in range(20):
        function, arguments, _ = configuration(seed)
        yield artifact(function, *arguments)
    for function in GROUPS.values():
        yield artifact(function, np.zeros((4, 7, 6), np.float32), np.zeros((2, 3), np.int32))
    for function in FLOWS.values():
        yield artifact(function, np.zeros((4, 16), np.int8), np.int32(0))
    yield artifact(lambda x: (jax.numpy.lexsort((x, -x)), jax.lax.top_k(x, 2), x.at[x.astype(int)].add(1)), np.ones(5))
    for epilogue in FUSED.values():
        yield artifact(lambda x, w, bias, epilogue=epilogue: epilogue(matmul(x, w), bias), X, W, BIAS)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for index, content in enumerate(artifacts()):
        (folder / f"{index}.mlirbc").write_bytes(content)
