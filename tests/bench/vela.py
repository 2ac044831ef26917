"""Usage: vela.py VELA. Prints Arm Vela's estimates for an Ethos-U85 with 256 MACs beside Weft's counts."""

import csv
import sys
import tempfile
from pathlib import Path

import measure

MODELS = "resnet18", "resnet50", "mobilenet_v2", "resnet8", "kws", "ad01"
SYSTEM = (
    "--config",
    Path(__file__).resolve().with_name("vela.ini"),
    "--system-config",
    "Like_Weft",
    "--memory-mode",
    "Like_Weft",
)


def estimate(name):
    with tempfile.TemporaryDirectory() as folder:
        measure.run(
            sys.argv[1],
            measure.model_file(name),
            "--accelerator-config",
            "ethos-u85-256",
            *SYSTEM,
            "--output-dir",
            folder,
        )
        return next(csv.DictReader(next(Path(folder).glob("*summary*.csv")).read_text().splitlines()))


def row(name):
    ours, _ = measure.report(*measure.one_sample(name), "--backend", "rtl")
    theirs = estimate(name)
    counted = [ours["cycles"], f"{measure.megabytes(ours):.2f}", ours["host_elements"]]
    return [name, *counted, int(theirs["cycles_total"]), f"{int(theirs['dram_total_bytes']) / 1e6:.2f}"]


header = ["Model", "Weft cycles", "Weft MB", "Weft's host elements", "Vela's estimated cycles", "Vela's estimated MB"]
title = (
    "Weft's counts on rtl, and Vela's estimates for Ethos-U85-256, which include the work that Weft leaves to the host"
)
measure.print_table(title, header, measure.on_all_cores(row, MODELS))
