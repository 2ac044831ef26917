"""Vector bodies as assembly text."""

import numpy as np
import pytest
from conftest import ROOT

EXAMPLE = ROOT / "docs/examples/vector.s"


@pytest.fixture
def arrays(weft):
    x = np.random.default_rng(1).normal(size=(8, 32)).astype(np.float32)
    np.save(weft.folder / "x.npy", x)
    np.save(weft.folder / "e.npy", (x.max(axis=1, keepdims=True) - x) * np.float32(0.5))
    return "--input", "x.npy", "--expect", "e.npy"


def changed(weft, old, new):
    assert old in EXAMPLE.read_text()
    (weft.folder / "p.s").write_text(EXAMPLE.read_text().replace(old, new))
    return "p.s"


def test_the_example_runs_and_survives_disassembly(weft, arrays):
    weft("run", EXAMPLE, *arrays)
    weft("diverge", EXAMPLE)
    text = weft("disasm", EXAMPLE).stdout
    assert "body function=multiply a=r1 b=constant c=r0 stores=1 closes=1 constant=0x3f000000" in text
    assert weft("disasm", EXAMPLE, "--brief").stdout.count("body function=") == 12
    (weft.folder / "again.s").write_text(text)
    weft("run", "again.s", *arrays)
    assert weft("disasm", "again.s").stdout == text


@pytest.mark.parametrize("lanes", [1, 4])
def test_fewer_lanes_give_the_same_bits(weft, arrays, lanes):
    weft("run", changed(weft, "weft 2", f"weft 2\nconfig vector_lanes={lanes}"), "--backend", "cycle", *arrays)


def test_an_illegal_step_is_disassembled_as_data(weft):
    path = changed(weft, "body function=copy ", "data int32 63 0 0 0\n#")
    text = weft("disasm", path).stdout
    assert "data offset=0 hex 3f00" in text and text.count("body function=") == 11


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("constant=0.5", "constant=0.5x", "not a float32"),
        ("constant=0.5", "constant=1.0e39", "not a float32"),
        ("constant=0.5", "constant=0x100000000", "constant"),
        ("function=copy", "function=divide", "expected one of fma"),
        ("offset=16", "address=16", "its fields are function"),
        ("a=r0 constant=8", "a=memory constant=8", "not a register"),
        ("lanes=16 last", "lanes=17 last", "outside 1 to 16"),
    ],
)
def test_a_bad_step_is_refused(weft, old, new, message):
    assert message in weft.refuses("asm", changed(weft, old, new), "-o", "p.weft")
