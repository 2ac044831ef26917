"""Holds the exact cycle counts of the quick workloads on `rtl`. After a deliberate change, run `make hold-cycles`."""

import json
import os
from pathlib import Path

import pytest

HELD = Path(__file__).with_name("held_cycles.json")


@pytest.mark.parametrize("work", json.loads(HELD.read_text()))
def test_cycles_are_as_held(weft, model, work):
    """A workload is a GEMM's size, or the first sample of a model."""
    if work[0].isdigit():
        arguments = "gemm", "--size", work
    else:
        path = model(work)
        arguments = "run", path, "--input", path.parent / "input.npy", "--expect", path.parent / "expected.npy"
        arguments += "--samples", 1
    cycles = weft.report(*arguments, "--backend", "rtl")["cycles"]
    held = json.loads(HELD.read_text())
    if os.environ.get("WEFT_HOLD_CYCLES"):
        HELD.write_text(json.dumps({**held, work: cycles}, indent=2) + "\n")
    else:
        assert cycles == held[work], "if the change is meant, `make hold-cycles` records it"


def test_a_faster_memory_gets_no_slower_schedule(weft, on_inputs):
    run = "run", *on_inputs("ad01"), "--samples", 1, "--mem-latency"
    cycles = [weft.report(*run, latency)["cycles"] for latency in (1, 16, 64)]
    assert cycles == sorted(cycles)
