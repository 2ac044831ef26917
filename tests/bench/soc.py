"""Prints the figures of docs/reference/soc.md: each model's cost to the core and the processor, and code size."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

BUILD, MODELS = Path(os.environ["WEFT_BUILD"]), Path(os.environ["MODELS"]).resolve()
EXAMPLE = Path("docs/examples/firmware.c").resolve()


def run(folder: str, *command: str | Path) -> str:
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout


def print_model(folder: str, name: str) -> None:
    model = next((MODELS / name).glob("model.*"))
    arrays = "--input", model.with_name("input.npy"), "--expect", model.with_name("expected.npy")
    run(folder, BUILD / "bin/weft-soc", model, *arrays, "--samples", "1", "--report", "r.json")
    report = json.loads(Path(folder, "r.json").read_text())
    operators = sum(layer["host_cycles"] for layer in report["layers"] if layer["where"] == "host")
    speed = (report["cycles"] + report["host_cycles"]) / report["sim_seconds"]
    figures = report["cycles"], report["host_cycles"], operators, report["host_elements"], report["load_cycles"]
    print(f"| `{name}` |", " | ".join(f"{figure:,}" for figure in figures), f"|  ({speed:,.0f} cycles a second)")


def print_size(folder: str) -> None:
    run(folder, BUILD / "bin/weft", "compile", MODELS / "kws/model.tflite", "-o", "model.c")
    Path(folder, "main.c").write_text(re.sub(r".*\b(printf|puts)\(.*\n", "", EXAMPLE.read_text()))
    run(folder, "riscv64-unknown-elf-gcc", "main.c", "model.c", f"@{BUILD}/lib/soc/flags")
    sections = run(folder, "riscv64-unknown-elf-size", "-A", "a.out")
    print(f"code for kws: {sum(map(int, re.findall(r'^.(?:init|text|data) +([0-9]+)', sections, re.M))):,} bytes")


with tempfile.TemporaryDirectory() as scratch:
    print("| Model | `cycles` | `host_cycles` | Of those, in host layers | `host_elements` | `load_cycles` |")
    for each in "kws", "resnet8", "ad01", "mnist_onnx", "mobilenet_v2":
        print_model(scratch, each)
    print_size(scratch)
