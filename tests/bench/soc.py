"""Prints the figures of docs/reference/soc.md: each model's cost to the core and the processor, and code size."""

import json
import re
import tempfile
from pathlib import Path

from measure import BUILD, ROOT, WEFT, model_file, one_sample, print_table, run


def row(folder, name):
    run(BUILD / "bin/weft-soc", *one_sample(name)[1:], "--report", folder / "r.json")
    report = json.loads((folder / "r.json").read_text())
    cycles, on_host = report["cycles"], report["host_cycles"]
    operators = sum(layer["host_cycles"] for layer in report["layers"] if layer["where"] == "host")
    speed = round((cycles + on_host) / report["sim_seconds"])
    return [name, cycles, on_host, operators, report["host_elements"], report["load_cycles"], speed]


def code_bytes(folder, name):
    """Of the example firmware without its printing."""
    main, model, program = folder / "main.c", folder / "model.c", folder / "a.elf"
    run(WEFT, "compile", model_file(name), "-o", model)
    main.write_text(re.sub(r".*\b(printf|puts)\(.*\n", "", (ROOT / "docs/examples/firmware.c").read_text()))
    run("riscv64-unknown-elf-gcc", main, model, f"@{BUILD}/lib/soc/flags", "-o", program)
    sections = run("riscv64-unknown-elf-size", "-A", program).output
    return sum(map(int, re.findall(r"^.(?:init|text|data) +([0-9]+)", sections, re.M)))


with tempfile.TemporaryDirectory() as scratch:
    rows = [row(Path(scratch), name) for name in ("kws", "resnet8", "ad01", "mnist_onnx", "mobilenet_v2")]
    header = ["Model", "cycles", "host_cycles", "In host layers", "host_elements", "load_cycles", "Cycles a second"]
    print_table("One sample on the RISC-V system", header, rows)
    print(f"\ncode for kws: {code_bytes(Path(scratch), 'kws'):,} bytes")
