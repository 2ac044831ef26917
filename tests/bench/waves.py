"""What debugging costs: waves and lockstep beside a plain run, a second core, and the build of an edited core."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import WEFT, one_sample, print_table, report, run, verdict

ROUNDS, WINDOW, MOST_RATIO, MOST_BYTES, MOST_BUILD_SECONDS = 3, 5000, 1.3, 20_000_000, 20


def ratios(model, flags):
    def one_round():
        plain = report(*model)[1].seconds
        return {name: report(*model, *flags[name])[1].seconds / plain for name in flags}

    rounds = [one_round() for _ in range(ROUNDS)]
    return {name: statistics.median(each[name] for each in rounds) for name in flags}


def limited(name, value, most):
    return [name, f"{value:.2f}", f"{most}", verdict(value < most)]


def recording(folder):
    model = one_sample("resnet18")
    middle, window = report(*model, "--backend", "cycle")[0]["cycles"] // 2, folder / "window.fst"
    flags = {
        "window": ("--waves", window, "--waves-cycles", f"{middle}:{middle + WINDOW - 1}"),
        "on error": ("--waves", folder / "error.fst", "--waves-on-error"),
        "lockstep": ("--lockstep",),
    }
    ratio, size = ratios(model, flags), window.stat().st_size
    yield limited(f"resnet18, {WINDOW:,} cycles traced, time", ratio["window"], MOST_RATIO)
    yield [f"resnet18, {WINDOW:,} cycles traced, bytes", size, MOST_BYTES, verdict(size < MOST_BYTES)]
    yield ["resnet18, --waves-on-error, time", f"{ratio['on error']:.2f}", "", ""]
    yield limited("resnet18, --lockstep, time", ratio["lockstep"], MOST_RATIO)
    for name in "mobilenet_v2", "encoder_block":
        yield limited(f"{name}, --lockstep, time", ratios(one_sample(name), {"": ("--lockstep",)})[""], MOST_RATIO)


def editing(folder):
    core = folder / "core.so"
    subprocess.run([WEFT, "core", folder / "rtl", "--copy"], check=True)
    before, started = sum(os.times()[2:4]), time.monotonic()
    build = WEFT, "core", folder / "rtl", "--size", "8", "-o", core
    subprocess.run(build, env=os.environ | {"CCACHE_DISABLE": "1"}, check=True)
    yield limited("weft core --size 8, wall seconds", time.monotonic() - started, MOST_BUILD_SECONDS)
    yield ["weft core --size 8, CPU seconds", f"{sum(os.times()[2:4]) - before:.1f}", "", ""]
    for name, flags in ("that core", ()), ("--against", ("--against", core)):
        done = run(WEFT, "gemm", "--size", "128x128x256", "--core", core, "--report", folder / "r.json", *flags)
        cycles = json.loads((folder / "r.json").read_text())["cycles"]
        yield [f"{name}, cycles a second", round(cycles / done.seconds), "", ""]


def main():
    with tempfile.TemporaryDirectory() as folder:
        rows = [*editing(Path(folder)), *recording(Path(folder))]
    title = f"times are CPU time over a plain run's on rtl, the median of {ROUNDS} interleaved rounds"
    return 0 if print_table(title, ["Figure", "Measured", "Limit", ""], rows) else 1


if __name__ == "__main__":
    sys.exit(main())
