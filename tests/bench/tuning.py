"""What `weft tune` gains on each model, from the model and from its operator log, counted by separate runs."""

import sys
import tempfile
from pathlib import Path

import measure


def cycles(model, *options):
    return measure.report("run", model, "--backend", "cycle", "--timing-only", *options)[0]["cycles"]


def tune(model):
    with tempfile.TemporaryDirectory() as folder:
        log, winners = Path(folder) / "operators.log", Path(folder) / "tuning.csv"
        untuned = cycles(model, "--operator-log", log)
        row = [model.parent.name, untuned]
        for source in model, log:
            seconds = measure.run(measure.WEFT, "tune", source, "--output", winners).seconds
            tuned = cycles(model, "--tuning", winners)
            row += [tuned, f"{1 - tuned / untuned:.3%}", f"{seconds:.1f}"]
    return [*row, measure.verdict(row[2] <= untuned and row[5] <= untuned)]


rows = measure.on_all_cores(tune, sorted(measure.shared("models").glob("*/model.*")))
header = ["Model", "Untuned", "Tuned", "Gain", "Seconds", "From the log", "Gain", "Seconds", "Never slower"]
sys.exit(not (measure.print_table("Tuning", header, rows) and rows))
