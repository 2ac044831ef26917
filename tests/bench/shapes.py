"""Usage: shapes.py [BACKEND]. Shows that DeepBench's device GEMMs and 200 seeded shapes stay near their limits."""

import csv
import random
import sys

import measure

BACKEND = sys.argv[1] if len(sys.argv) > 1 else "rtl"
SLOPE, SLACK = 1.25, 500
SEEDED, SHOWN = 200, 5


def deepbench_shapes():
    with measure.shared("workloads/deepbench_inference_gemm.csv").open() as file:
        return [
            tuple(int(row[key]) for key in "mnk") for row in csv.DictReader(file) if row["set"] == "inference_device"
        ]


def seeded_shapes(most):
    """Sides from 16 to `most`, of which seven in eight are odd."""
    generator = random.Random(1)

    def side():
        length = generator.randrange(16, most + 1)
        return length | 1 if length < most and generator.random() < 0.75 else length

    return [(side(), side(), side()) for _ in range(SEEDED)]


def share_and_row(shape):
    result, _ = measure.report(*measure.gemm(*shape), "--backend", BACKEND)
    cycles, (limit, bound) = result["cycles"], measure.gemm_limit(*shape)
    allowed = int(SLOPE * limit + SLACK)
    name, over = "x".join(map(str, shape)), f"{cycles / limit:.3f}"
    return cycles / allowed, [name, cycles, round(limit), bound, over, allowed, measure.verdict(cycles <= allowed)]


header = ["M x N x K", "Cycles", "Limit", "Bound by", "Over limit", "Allowed", ""]
rows = [row for _, row in measure.on_all_cores(share_and_row, deepbench_shapes())]
met = measure.print_table(f"DeepBench's device GEMMs on {BACKEND}", header, rows)


def seeded_table(most, binding):
    ranked = sorted(measure.on_all_cores(share_and_row, seeded_shapes(most)), reverse=True)
    misses = sum(share > 1 for share, _ in ranked)
    title = (
        f"Sides from 16 to {most:,} on {BACKEND}: {SEEDED - misses} of {SEEDED} are within {SLOPE} x limit + {SLACK}"
    )
    note = "" if binding else " (no target: latency weighs most here)"
    return measure.print_table(title + note, header, [row for _, row in ranked[: misses + SHOWN]]) or not binding


sys.exit(not all([met, seeded_table(1024, binding=True), seeded_table(128, binding=False)]))
