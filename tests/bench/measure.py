"""Runs the built `weft` command for the benchmarks, and prints their tables."""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WEFT_BUILD", ROOT / "build"))
MODELS = ROOT / (os.environ.get("MODELS") or BUILD / "examples")
MADE = BUILD / "attention/models"  # the transformers that rules.mk fetches and quantises
WEFT = BUILD / "bin" / "weft"

# Of the reference configuration, which every target is for.
ARRAY, BUS = 16, 16


@dataclass
class Run:
    output: str
    seconds: float  # of CPU time
    megabytes: float  # at the peak


def run(*command):
    with tempfile.TemporaryFile("w+") as output:
        child = subprocess.Popen([str(word) for word in command], stdout=output)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read()
    if child.returncode != 0:
        sys.exit(f"{' '.join(child.args)} failed:\n{text}")
    return Run(text, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def report(*arguments):
    """Returns the report of `weft run` or `weft gemm`, and the Run."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.json"
        done = run(WEFT, *arguments, "--quiet", "--report", path)
        result = json.loads(path.read_text())
    if (result["config"]["array_size"], result["config"]["bus_bytes"]) != (ARRAY, BUS):
        sys.exit("the benchmarks are for the reference configuration")
    return result, done


def megabytes(result):
    """What the loads and drains of a report moved over the memory port."""
    return (result["bytes_loaded"] + result["bytes_stored"]) / 1e6


def shared(relative):
    top, _, rest = relative.partition("/")
    path = MODELS / rest if top == "models" else MODELS.parent / relative
    if not path.exists():
        sys.exit(f"{path} is missing: the benchmarks need MODELS=DIR, as docs/reference/performance.md describes")
    return path


def model_file(name):
    return next(shared(f"models/{name}").glob("model.*"))


def gemm(m, n, k):
    """The arguments that run a GEMM and check it against the host."""
    return "gemm", "--size", f"{m}x{n}x{k}"


def one_sample(name):
    """The arguments that run a model's first sample and check it against the oracle's output."""
    model = model_file(name)
    files = "--input", model.parent / "input.npy", "--expect", model.parent / "expected.npy"
    return "run", model, *files, "--samples", 1


def gemm_limit(m, n, k):
    """Cycles that the array, the reads or the int32 writes need, whichever are most, and the name of that bound."""
    return max(
        (m * -(-n // ARRAY) * -(-k // ARRAY), "array"), ((m + n) * k / BUS, "reads"), (m * n * 4 / BUS, "writes")
    )


def on_all_cores(function, items):
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(function, items))


def verdict(met):
    return "ok" if met else "MISSED"


def print_table(title, header, rows):
    """Prints Markdown, and returns whether no row has missed."""
    rows = [[f"{cell:,}" if isinstance(cell, int) else cell for cell in row] for row in rows]
    widths = [max(len(row[i]) for row in [header, *rows]) for i in range(len(header))]
    print(f"\n{title}\n")
    for row in [header, ["-" * width for width in widths], *rows]:
        cells = [row[0].ljust(widths[0]), *(row[i].rjust(widths[i]) for i in range(1, len(row)))]
        print(f"| {' | '.join(cells)} |", flush=True)
    return not any(verdict(False) in row for row in rows)
