"""The examples and guides of the ONNX Runtime and LiteRT plug-ins, in the environment of `make venv`."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

from tests.install.checks import PLUG_INS


@pytest.mark.parametrize(("script", "name"), PLUG_INS.items())
def test_an_example_runs_on_the_verilog_and_leaves_waves(root, model, tmp_path, script, name):
    path, waves = model(name), tmp_path / "run.vcd"
    variables = {
        "WEFT_WAVES": str(waves),
        "WEFT_WAVES_OPTIONS": "cycles=0:50",
        "PYTHONPATH": str(root / "driver/python"),
    }
    command = [sys.executable, root / "docs/examples" / script, path, path.with_name("input.npy")]
    printed = subprocess.check_output(command, env=os.environ | variables, text=True)
    assert printed.startswith(str(np.load(path.with_name("expected.npy"))[:1]))
    assert re.search(r"calls=1, cycles=[1-9]", printed) and printed.endswith(": []\n")
    assert "clk_i" in waves.read_text()


@pytest.mark.parametrize("page", ["onnx-runtime.md", "litert.md"])
def test_the_guide(manual, page):
    manual(f"guides/{page}")
