"""CPU time and memory of `weft verify` on compiled programs, beside their targets."""

import sys
import tempfile
from pathlib import Path

import measure
import networks


def row(name, model, *options, most_seconds=None, most_gigabytes=2):
    with tempfile.NamedTemporaryFile(suffix=".weft") as program:
        measure.run(measure.WEFT, "compile", model, *options, "-o", program.name)
        done = measure.run(measure.WEFT, "verify", program.name)
    gigabytes = done.megabytes / 1000
    met = gigabytes <= most_gigabytes and done.seconds <= (most_seconds or done.seconds)
    return [name, f"{done.seconds:.1f}", most_seconds or "", f"{gigabytes:.2f}", most_gigabytes, measure.verdict(met)]


rows = [row("resnet50", measure.model_file("resnet50"), most_seconds=30)]
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "model.graph")
    path.write_text(networks.large_image().text())
    rows.append(row("Four convolutions of a 1024 x 1024 image", path, most_gigabytes=4))
for name in "minilm_static", "minilm_16x8":
    rows.append(row(name, measure.MADE / name / "model.onnx", "--input", measure.MADE / name / "input.npz"))
sys.exit(not measure.print_table("weft verify", ["Program", "CPU seconds", "Target", "GB", "Target", ""], rows))
