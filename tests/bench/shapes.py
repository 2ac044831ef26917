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
        return [tuple(int(row[key]) for key in "mnk") for row in csv.DictReader(file) if row["set"] == "inference_device"]


def seeded_shapes():
    """Sides from 16 to 1,024, seven in eight odd. They are even in the logarithm, since cliffs lie at the small end."""
    generator = random.Random(1)

    def side():
        length = int(16 * 64 ** generator.random())
        return length | 1 if generator.random() < 0.75 else length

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

seeded = sorted(measure.on_all_cores(share_and_row, seeded_shapes()), reverse=True)
misses = sum(share > 1 for share, _ in seeded)
title = f"{SEEDED - misses} of {SEEDED} seeded shapes are within {SLOPE} x limit + {SLACK} on {BACKEND}. The closest:"
met &= measure.print_table(title, header, [row for _, row in seeded[: misses + SHOWN]])
sys.exit(not met)
