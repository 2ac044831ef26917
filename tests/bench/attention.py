"""Cycles, host work and accuracy of transformers. Usage: attention.py BACKEND"""

import sys

import measure
import numpy as np

# The most cycles, and the most elements left to the host.
TARGETS = {
    "encoder_block": (985_000, 0),
    "minilm_static": (8_000_000, 400_000),
    "minilm_16x8": (15_000_000, 400_000),
    "minilm_published": (16_000_000, 400_000),
}
COSINE_MARGIN = 0.005
BACKEND = sys.argv[1]


def row(name, result, accuracy, accurate):
    cycles, on_host = result["cycles"], result["host_elements"]
    most_cycles, most_on_host = TARGETS.get(name, (None, on_host))
    met = accurate and cycles <= (most_cycles or cycles) and on_host <= most_on_host and not result["host_macs"]
    return [name, cycles, f"{result['utilization']:.1%}", on_host, accuracy, most_cycles or "", measure.verdict(met)]


def cosine(a, b):
    return np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b)


def float_row(folder):
    files = "--input", folder / "input.npz", "--output", folder / "output.npz"
    result, _ = measure.report("run", folder / "model.onnx", *files, "--backend", BACKEND)
    exact, ours = np.load(folder / "float.npy"), next(iter(np.load(folder / "output.npz").values()))
    own, oracle = cosine(ours, exact), cosine(np.load(folder / "expected.npy"), exact)
    return row(folder.name, result, f"{own:.5f} ({oracle:.5f})", own >= oracle - COSINE_MARGIN)


block, _ = measure.report(*measure.one_sample("encoder_block"), "--backend", BACKEND)
rows = [row("encoder_block", block, "exact", True)]
rows += measure.on_all_cores(float_row, sorted(path.parent for path in measure.MADE.glob("*/float.npy")))
header = ["Model", "Cycles", "Utilisation", "Host elements", "Cosine to float (ONNX Runtime's)", "Target", ""]
sys.exit(not measure.print_table(f"Transformers on {BACKEND}", header, rows))
