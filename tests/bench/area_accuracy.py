"""Holds the estimates of `weft sweep` to each synthesis whose export folder is named."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIMITS = {"area_mm2": 0.10, "sram_bits": 0.01}


def estimates(export: Path) -> dict[str, str]:
    weft = Path(os.environ["WEFT_BUILD"]) / "bin/weft"
    command = [weft, "sweep", ROOT / "docs/examples/topology.csv", "--config", export / "config.txt", "--timing-only"]
    return next(csv.DictReader(subprocess.check_output(command, text=True).splitlines()))


def agrees(export: Path) -> bool:
    estimated, synthesised = estimates(export), json.loads((export / "synth/summary.json").read_text())
    errors = {key: float(estimated[key]) / synthesised[key] - 1 for key in LIMITS}
    figures = (f"{key} {estimated[key]} for {synthesised[key]} ({error:+.1%})" for key, error in errors.items())
    print(f"{export.name}: {', '.join(figures)}")
    return all(abs(errors[key]) <= limit for key, limit in LIMITS.items())


if __name__ == "__main__":
    results = [agrees(Path(folder)) for folder in sys.argv[1:]]
    sys.exit(not all(results))
