"""Holds `cycle` to `rtl` on every model of $MODELS, at the array sizes given and three latencies, event by event."""

import re
import subprocess
import sys
import tempfile
from itertools import product

import measure

LATENCIES = 1, 64, 200


def compare(point):
    model, size, latency = point
    with tempfile.NamedTemporaryFile("w", suffix=".cfg") as config:
        print(f"array_size = {size}\nlatency = {latency}", file=config, flush=True)
        core = measure.BUILD / "cores" / f"plain{size}.so"
        command = [measure.WEFT, "diverge", model, "--config", config.name, "--core", core]
        done = subprocess.run(command, capture_output=True, text=True)
    agreed = re.fullmatch(r"cycle and rtl agree in all [\d,]+ events: ([\d,]+) cycles\n", done.stdout)
    if not agreed:
        print(f"{model}, size {size}, latency {latency}: {done.stdout}{done.stderr}", file=sys.stderr)
    return agreed[1] if agreed else measure.verdict(False)


models, sizes = sorted(measure.shared("models").glob("*/model.*")), sys.argv[1:]
cells = iter(measure.on_all_cores(compare, list(product(models, sizes, LATENCIES))))
rows = [[model.parent.name, size, *(next(cells) for _ in LATENCIES)] for model, size in product(models, sizes)]
header = ["Model", "Array", *(f"Latency {latency}" for latency in LATENCIES)]
sys.exit(not (measure.print_table("Cycles, the same on cycle and rtl", header, rows) and rows))
