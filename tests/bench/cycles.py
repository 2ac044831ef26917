"""Cycles on `rtl` of square GEMMs and of every shared model, beside their limits and targets."""

import re
import sys
import tempfile

import measure

GEMM_UTILISATION = {64: 0.60, 256: 0.97, 1024: 0.995}
MODEL_CYCLES = {"ad01": 19_000, "resnet18": 7_550_000, "resnet50": 16_800_000, "mobilenet_v2": 1_800_000}


def row(name, result, limit, bound, target):
    cycles, host = result["cycles"], result["host_elements"]
    goal = [target, measure.verdict(cycles <= target)] if target else ["", ""]
    return [name, cycles, f"{result['utilization']:.2%}", host, round(limit), bound, f"{cycles / limit:.3f}", *goal]


def gemm_row(side):
    result, _ = measure.report(*measure.gemm(side, side, side), "--backend", "rtl")
    target = int(side**3 / measure.ARRAY**2 / GEMM_UTILISATION[side])
    return row(f"GEMM {side}^3", result, *measure.gemm_limit(side, side, side), target)


def constant_bytes(name):
    with tempfile.NamedTemporaryFile(suffix=".weft") as program:
        measure.run(measure.WEFT, "compile", measure.model_file(name), "-o", program.name)
        return int(
            re.search(r"^region 0 bytes=(\d+)", measure.run(measure.WEFT, "disasm", program.name).output, re.M)[1]
        )


def model_row(name):
    result, _ = measure.report(*measure.one_sample(name), "--backend", "rtl")
    if result["host_macs"]:
        sys.exit(f"{name} left {result['host_macs']} MACs to the host")
    limit = max((result["macs"] / measure.ARRAY**2, "array"), (constant_bytes(name) / measure.BUS, "reads"))
    return row(name, result, *limit, MODEL_CYCLES.get(name))


others = sorted(path.name for path in measure.shared("models").iterdir() if path.is_dir())
models = [*MODEL_CYCLES, *(name for name in others if name not in MODEL_CYCLES)]
rows = measure.on_all_cores(gemm_row, GEMM_UTILISATION) + measure.on_all_cores(model_row, models)
header = ["Work", "Cycles", "Utilisation", "Host elements", "Limit", "Bound by", "Over limit", "Target", ""]
sys.exit(not measure.print_table("Cycles for one sample on rtl", header, rows))
