"""Usage: vela.py VELA. Prints Arm Vela's estimates for an Ethos-U85 with 256 MACs."""

import csv
import sys
import tempfile
from pathlib import Path

import measure

MODELS = "resnet18", "resnet50", "mobilenet_v2", "resnet8", "kws", "ad01"
SYSTEM = ["--accelerator-config", "ethos-u85-256", "--config", Path(__file__).resolve().with_name("vela.ini")]
SYSTEM += ["--system-config", "Like_Weft", "--memory-mode", "Like_Weft"]


def estimate(name):
    with tempfile.TemporaryDirectory() as folder:
        measure.run(sys.argv[1], measure.model_file(name), *SYSTEM, "--output-dir", folder)
        return next(csv.DictReader(next(Path(folder).glob("*summary*.csv")).read_text().splitlines()))


def row(name):
    theirs = estimate(name)
    return [name, int(theirs["cycles_total"]), f"{int(theirs['dram_total_bytes']) / 1e6:.2f}"]


header = ["Model", "Estimated cycles", "Estimated MB"]
measure.print_table("Vela's estimates for an Ethos-U85 with 256 MACs", header, measure.on_all_cores(row, MODELS))
