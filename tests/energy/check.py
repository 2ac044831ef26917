"""Holds the estimate to gate-level runs of workloads that were not fitted, and the idle core to the busy one.

usage: python -m tests.energy.check EXAMPLE CORE...
EXAMPLE is a folder with a trained model.tflite and its input.npy. It and $MODELS' run on the first core only,
and only that core is held to the idle share.
"""

import os
import sys
from pathlib import Path

from .runs import Core, Run
from .workloads import HELD_OUT

MOST_ERROR, MOST_IDLE_SHARE = 0.15, 0.05
MHZ = 175
REAL_MODELS = ["kws"]
HEADER = [
    "| Core | Workload | Cycles | Logic, nJ | `logic_nj` | Core, nJ | `energy_nj` | Busy, mW | Idle, mW | Idle share |",
    "|---|---|--:|--:|--:|--:|--:|--:|--:|--:|",
]


def held_out(example: Path, cores: list[Core]) -> list[Run]:
    real = [Path(os.environ["MODELS"]) / name for name in REAL_MODELS] if os.environ.get("MODELS") else []
    runs = [Run(cores[0], model.name, model / "model.tflite", model / "input.npy") for model in [example, *real]]
    return runs + [Run.of(core, *workload) for core in cores for workload in HELD_OUT.items()]


def judge(run: Run, must_rest: bool) -> tuple[str, bool]:
    (busy, idle), estimate = run.switching(), run.estimate()
    logic = busy.unit_pj.sum() / 1000
    whole = logic + busy.sram_pj / 1000
    errors = estimate["logic_nj"] / logic - 1, estimate["energy_nj"] / whole - 1
    busy_mw, idle_mw = (part.unit_pj.sum() / part.cycles * MHZ / 1000 for part in (busy, idle))
    cells = [run.core.name, run.name, f"{estimate['cycles']:,}", f"{logic:,.0f}", f"{errors[0]:+.1%}", f"{whole:,.0f}"]
    cells += [f"{errors[1]:+.1%}", f"{busy_mw:.0f}", f"{idle_mw:.1f}", f"{idle_mw / busy_mw:.1%}"]
    rests = idle_mw < MOST_IDLE_SHARE * busy_mw and not idle.sram_pj
    return f"| {' | '.join(cells)} |", abs(errors[1]) <= MOST_ERROR and (rests or not must_rest)


def main(example: str, *folders: str) -> None:
    cores = [Core(Path(folder)) for folder in folders]
    results = [judge(run, run.core is cores[0]) for run in held_out(Path(example), cores)]
    print("\n".join([*HEADER, *(row for row, _ in results)]))
    failed = [row for row, passed in results if not passed]
    if failed:
        sys.exit("\n".join([f"off by over {MOST_ERROR:.0%}, or idle at over {MOST_IDLE_SHARE:.0%}:", *failed]))


if __name__ == "__main__":
    main(*sys.argv[1:])
