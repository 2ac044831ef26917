"""Cycles and external bytes on `rtl` of square GEMMs and of networks, beside their limits and targets."""

import re
import sys
import tempfile
from pathlib import Path

import measure
import networks

# The most cycles, and the most megabytes over the memory port.
TARGETS = {
    "GEMM 64^3": (1_520, None),
    "GEMM 256^3": (67_560, None),
    "GEMM 1024^3": (4_215_380, None),
    "resnet18": (7_250_000, 15),
    "resnet50": (16_250_000, 48),
    "mobilenet_v2": (1_320_000, 5),
    "ad01": (19_000, None),
    "resnet8": (51_230, None),
    "kws": (13_000, None),
    "MobileNetV1 0.25, 96 x 96": (48_750, None),  # 60% of the array
}
LEFT_OUT = "TRANSPOSE", "SOFTMAX"  # of the targets
SEEDED = {
    "MobileNetV1 0.25, 96 x 96": networks.mobilenet_v1(0.25, 96, 2),
    "Face detector, 128 x 128": networks.face_detector(),
}


def row(name, result, limit, bound):
    cycles, megabytes = result["cycles"], measure.megabytes(result)
    counted = [layer for layer in result["layers"] if layer["op"] not in LEFT_OUT]
    own_cycles, own_megabytes = sum(layer["cycles"] for layer in counted), sum(map(measure.megabytes, counted))
    most_cycles, most_megabytes = TARGETS.get(name, (None, None))
    met = most_cycles and own_cycles <= most_cycles and own_megabytes <= (most_megabytes or own_megabytes)
    goal = [most_cycles, most_megabytes or "", measure.verdict(met)] if most_cycles else ["", "", ""]
    share = f"{result['utilization']:.2%}"
    return [name, cycles, share, result["host_elements"], round(limit), bound, f"{megabytes:.2f}", *goal]


def gemm_row(side):
    result, _ = measure.report(*measure.gemm(side, side, side), "--backend", "rtl")
    return row(f"GEMM {side}^3", result, *measure.gemm_limit(side, side, side))


def constant_bytes(model):
    return int(
        re.search(r"^region 0 bytes=(\d+)", measure.run(measure.WEFT, "disasm", "--brief", model).output, re.M)[1]
    )


def network_row(name, model, arguments):
    result, _ = measure.report(*arguments, "--backend", "rtl")
    if result["host_macs"]:
        sys.exit(f"{name} left {result['host_macs']} MACs to the host")
    limit = max((result["macs"] / measure.ARRAY**2, "array"), (constant_bytes(model) / measure.BUS, "reads"))
    return row(name, result, *limit)


def shared_row(name):
    measure.run(measure.WEFT, "verify", measure.model_file(name))
    return network_row(name, measure.model_file(name), measure.one_sample(name))


def seeded_row(name):
    """With no oracle's output to expect, `weft check` compares the run with the interpreter, and verifies it."""
    with tempfile.TemporaryDirectory() as folder:
        model, image = Path(folder) / "model.graph", Path(folder) / "input.npy"
        model.write_text(SEEDED[name].text())
        image.write_bytes(SEEDED[name].input_file())
        measure.run(measure.WEFT, "check", model, "--input", image, "--backend", "rtl")
        return network_row(name, model, ("run", model, "--input", image))


shared = [path.name for path in measure.shared("models").iterdir() if path.is_dir()]
rows = measure.on_all_cores(gemm_row, (64, 256, 1024))
rows += measure.on_all_cores(shared_row, sorted(shared, key=lambda name: (name not in TARGETS, name)))
rows += measure.on_all_cores(seeded_row, SEEDED)
header = ["Work", "Cycles", "Utilisation", "Host elements", "Limit", "Bound by", "MB", "Target", "Target MB", ""]
sys.exit(not measure.print_table("One sample on rtl", header, rows))
