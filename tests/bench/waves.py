"""What waves cost: a window in the middle of resnet18, waves on error and lockstep, each beside an untraced run."""

import statistics
import sys
import tempfile
from pathlib import Path

from measure import one_sample, print_table, report, verdict

ROUNDS, WINDOW, MOST_RATIO, MOST_BYTES = 3, 5000, 1.3, 20_000_000


def main():
    model = one_sample("resnet18")
    middle = report(*model)[0]["cycles"] // 2
    with tempfile.TemporaryDirectory() as folder:
        window = Path(folder) / "window.fst"
        flags = {
            "untraced": (),
            "window": ("--waves", window, "--waves-cycles", f"{middle}:{middle + WINDOW - 1}"),
            "on error": ("--waves", Path(folder) / "error.fst", "--waves-on-error"),
            "lockstep": ("--lockstep",),
        }
        rounds = [{name: report(*model, *flags[name])[1].seconds for name in flags} for _ in range(ROUNDS)]
        size = window.stat().st_size
    ratio = {name: statistics.median(each[name] / each["untraced"] for each in rounds) for name in flags}
    rows = [
        [
            f"{WINDOW:,} cycles traced, time",
            f"{ratio['window']:.2f}",
            f"{MOST_RATIO}",
            verdict(ratio["window"] < MOST_RATIO),
        ],
        [f"{WINDOW:,} cycles traced, bytes", size, MOST_BYTES, verdict(size < MOST_BYTES)],
        ["--waves-on-error, time", f"{ratio['on error']:.2f}", "", ""],
        ["--lockstep, time", f"{ratio['lockstep']:.2f}", "", ""],
    ]
    title = f"resnet18 on rtl; times are CPU time over an untraced run's, the median of {ROUNDS} interleaved rounds"
    return 0 if print_table(title, ["Figure", "Measured", "Limit", ""], rows) else 1


if __name__ == "__main__":
    sys.exit(main())
