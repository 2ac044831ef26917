"""Holds firmware to the host's bits. As a plug-in of pytest, it does so for each small `weft run` of other tests."""

import itertools
import json

import numpy as np
import pytest
from conftest import BUILD, Weft

MOST_HOST_ELEMENTS, MOST_CYCLES = 30_000, 300_000
run = Weft.__call__


class Soc(Weft):
    path = BUILD / "bin" / "weft-soc"


def without_vector_unit(folder, model):
    """Compiled for no vector unit, the operators stay on the host. Such a program also suits a core that has one."""
    weft = Weft(folder)
    (folder / "plain.cfg").write_text("vector_lanes = 0\n")
    weft("compile", model, "--config", "plain.cfg", "-o", "p.weft")
    (folder / "p.s").write_text(weft("disasm", "p.weft").stdout.replace("vector_lanes=0", "", 1))
    return "p.s"


def differences(folder, *arguments, only_small=False):
    """For each output on which firmware and the host differ, the elements that do."""
    run(Weft(folder), "run", *arguments, "--backend", "cycle", "--output", "host.npz", "--report", "host.json")
    report = json.loads((folder / "host.json").read_text())
    if only_small and (not 0 < report["host_elements"] <= MOST_HOST_ELEMENTS or report["cycles"] > MOST_CYCLES):
        return {}
    run(Soc(folder), *arguments, "--output", "soc.npz")
    host, soc = np.load(folder / "host.npz"), np.load(folder / "soc.npz")
    assert list(host) == list(soc)
    pairs = {name: zip(host[name].ravel(), soc[name].ravel(), strict=True) for name in host}
    found = {name: [(a, b) for a, b in pairs[name] if a.tobytes() != b.tobytes()] for name in host}
    return {name: elements for name, elements in found.items() if elements}


@pytest.fixture(autouse=True)
def replay(weft, monkeypatch):
    def run_twice(weft, *arguments, **options):
        done = run(weft, *arguments, **options)
        inputs = [word for pair in itertools.pairwise(arguments) if pair[0] == "--input" for word in pair]
        if arguments[0] == "run" and done.returncode == 0 and inputs and "--signature" not in arguments:
            flags = [word for word in arguments if word in ("--quantize-input", "--stream")]
            assert not differences(weft.folder, arguments[1], *inputs, *flags, only_small=True)
        return done

    monkeypatch.setattr(type(weft), "__call__", run_twice)  # pytest loads conftest anew, with another class
