"""Fixtures for the tests of the weft package, alone and with TVM and JAX."""

import itertools
import re
import runpy
import sys

import numpy as np
import pytest
import weft

from tests.e2e.conftest import EXAMPLES, ROOT, build, model, root  # noqa: F401

_indices = itertools.count(100)


@pytest.fixture
def device():
    """device("func", latency=3) is a context that no other test uses."""

    def configure(backend, **options):
        return (weft.vpi if backend == "vpi" else weft.ext_dev)(next(_indices)).configure(backend, **options)

    return configure


@pytest.fixture
def func(device):
    """A fast device, on which calls on host arrays also run."""
    with device("func") as ctx:
        yield ctx


@pytest.fixture
def random():
    """random(3, 4) is int8 over its whole range. A wider dtype gets values that leave room for sums."""
    rng = np.random.default_rng(1)

    def draw(*shape, dtype="int8"):
        limits = np.iinfo(dtype)
        return rng.integers(max(limits.min, -(10**5)), min(limits.max, 10**5), shape, dtype, endpoint=True)

    return draw


@pytest.fixture
def example(monkeypatch):
    """Runs a script of docs/examples in this process, which spares importing TVM again."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(ROOT / "docs/examples" / name), run_name="__main__")

    return run


@pytest.fixture
def manual(tmp_path, monkeypatch):
    """Runs the Python blocks of a page under docs/ in order, in a folder that looks like the checkout."""

    def run(page):
        (tmp_path / "checkout/build").mkdir(parents=True)
        (tmp_path / "checkout/build/examples").symlink_to(EXAMPLES)
        monkeypatch.chdir(tmp_path / "checkout")
        blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)
        assert blocks
        exec("\n".join(blocks), {})

    return run
