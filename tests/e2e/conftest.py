"""Fixtures for every end-to-end test: the `weft` command, the build folder and the models."""

import json
import math
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WEFT_BUILD", ROOT / "build")).resolve()
EXAMPLES = BUILD / "examples"
MODELS = os.environ.get("MODELS")


class Weft:
    """Runs the built command in a test's own folder."""

    path = BUILD / "bin" / "weft"

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, status=0, env=None, timeout=600):
        """Returns the CompletedProcess, after checking its exit status unless `status` is None."""
        command = [str(self.path), *map(str, arguments)]
        done = subprocess.run(
            command,
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
        )
        assert status in (None, done.returncode), f"{command} gave {done.returncode}:\n{done.stdout}{done.stderr}"
        return done

    def refuses(self, *arguments, status=2, **options):
        """Returns the error message of a command that must fail."""
        return self(*arguments, status=status, **options).stderr

    def report(self, *arguments, **options):
        """Returns the report of `run` or `gemm`."""
        path = self.folder / "report.json"
        self(*arguments, "--report", path, **options)
        return json.loads(path.read_text())

    def weight_bytes(self, *arguments):
        """Compiles a model, and returns how many bytes its program loads into the weight SRAM."""
        self("compile", *arguments, "-o", "loads.weft")
        lines = re.findall(r"load .*sram=weight.*", self("disasm", "loads.weft").stdout)
        return sum(math.prod(map(int, re.findall(r" (?:bytes|rows|planes)=(\d+)", line))) for line in lines)


@pytest.fixture
def weft(tmp_path):
    return Weft(tmp_path)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session")
def model():
    """model("shapes") is that model's path, from `make examples` or else $MODELS. Its arrays lie beside it."""

    def find(name):
        assert (EXAMPLES / "ready").exists(), "run `make examples` first"
        for folder in filter(None, (EXAMPLES, MODELS)):
            for path in (ROOT / folder / name).glob("model.*"):
                return path.resolve()
        assert not (MODELS and os.environ.get("CI")), f"{MODELS} has no model {name}"
        pytest.skip(f"needs MODELS=DIR, with {name} in it")

    return find


@pytest.fixture(scope="session")
def on_inputs(model):
    """on_inputs("shapes") is the arguments of `weft run` for that model and its inputs."""
    return lambda name: (model(name), "--input", model(name).with_name("input.npy"))


@pytest.fixture
def shared_device():
    """Opens ext_dev(0), on which the frameworks' plug-ins run, afresh on `func`."""
    import weft as package

    package.ext_dev(0).configure("func")
