"""What `weft verify` holds a compiled program to: a model and a configuration."""

import json
import re

import pytest
from conftest import ROOT

EVERY_PASS = (ROOT / "tests/validation/planted/model.graph").read_text()
VERSION_1 = ROOT / "tests/formats/1"
HOST_WORK = """graph 1
tensor %0 "x" float32 (2, 2)
tensor %1 "y" float32 (2, 2)
tensor %2 "offsets" float32 (2) data 0000803f00000040
tensor %3 "turned" float32 (2, 2)
tensor %4 "shares" float32 (2, 2)
tensor %5 "wide" float32 (2, 2)
tensor %6 "joined" float32 (6, 2)
layer 0 "turn" "TRANSPOSE" %3
layer 1 "softmax" "SOFTMAX" %4
layer 2 "join" "CONCATENATION" %6
inputs (%0, %1)
node %3 = transpose (%0) layer 0 ints (1, 0)
node %4 = softmax (%3) layer 1 reals (2)
node %5 = broadcast (%2) layer 2
node %6 = concat (%4, %1, %5) layer 2 ints (0)
outputs (%6, %4)
end
"""


def verdict(weft, compiled_from, model, *options, status):
    (weft.folder / "a.graph").write_text(compiled_from)
    (weft.folder / "b.graph").write_text(model)
    weft("compile", "a.graph", "-o", "p.weft", *options)
    weft("verify", "p.weft", "--model", "b.graph", "--report", "r.json", status=status)
    return json.loads((weft.folder / "r.json").read_text())


def renumbered(text):
    """The same model as another importer might build it, with an unused tensor first."""
    shifted = re.sub(r"%(\d+)", lambda found: f"%{int(found[1]) + 1}", text)
    return shifted.replace("tensor %1 ", 'tensor %0 "unused" int8 () data 00\ntensor %1 ')


@pytest.mark.parametrize("disabled", [None, "fold-pads", "tabulate-adds", "drop-tables", "group-steps", "fuse"])
def test_a_program_is_its_model_whichever_passes_ran(weft, disabled):
    options = ("--disable-pass", disabled) if disabled else ()
    report = verdict(weft, EVERY_PASS, renumbered(EVERY_PASS), *options, status=0)
    assert report["verified"] and report["model"] == "b.graph"


def test_a_version_1_program_is_its_model(weft):
    printed = weft("verify", VERSION_1 / "program.weft", "--model", VERSION_1 / "model.graph").stdout
    assert "with its constants and 1 host step" in printed and "not checked" not in printed


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (EVERY_PASS, "data 1ce7", "data 1de7", "layer 1"),
        (EVERY_PASS, "data 05", "data 06", "layer 0"),
        (EVERY_PASS, "data 14", "data 15", "layer 2"),
        (EVERY_PASS, "layer 3 quant_a (0.11:2)", "layer 3 quant_a (0.12:2)", "layer 3"),
        (EVERY_PASS, "softmax (%6)", "softmax (%4)", "layer 3"),
        (EVERY_PASS, "add (%6, %7)", "add (%7, %6)", "layer 4"),
        (HOST_WORK, "ints (1, 0)", "ints (0, 1)", "layer 0"),
        (HOST_WORK, "transpose (%0)", "transpose (%1)", "layer 0"),
        (HOST_WORK, "reals (2)", "reals (3)", "layer 1"),
        (HOST_WORK, "data 0000803f", "data 0100803f", "layer 2"),
        (HOST_WORK, "(%4, %1, %5)", "(%1, %4, %5)", "layer 2"),
        (HOST_WORK, "outputs (%6, %4)", "outputs (%6, %3)", "layer 1"),
        (HOST_WORK, "outputs (%6, %4)", "outputs (%6)", "1 outputs, and the model 2"),
        (HOST_WORK, '"x" float32 (2, 2)\ntensor %1 "y"', '"y" float32 (2, 2)\ntensor %1 "x"', "the name of another"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_a_program_of_another_model_fails(weft, text, old, new, message):
    assert old in text and verdict(weft, text, renumbered(text), status=0)["verified"]
    report = verdict(weft, text.replace(old, new), renumbered(text), status=1)
    (finding,) = report["findings"]
    assert not report["verified"] and finding["kind"] == "model" and message in finding["text"]


def test_layers_only_suggest_pairs(weft):
    unmarked = re.sub(r'^(layer .*") %\d+$', r"\1 _", EVERY_PASS, flags=re.MULTILINE)
    assert verdict(weft, unmarked, EVERY_PASS, status=0)["verified"]
    assert not verdict(weft, unmarked.replace("data 1ce7", "data 1de7"), EVERY_PASS, status=1)["verified"]


def test_a_program_without_a_graph_is_no_model(weft, root):
    printed = weft("verify", root / "docs/examples/matmul.s", "--model", VERSION_1 / "model.graph", status=1).stdout
    assert "model: the program has no graph" in printed


def test_a_program_is_held_to_the_configuration(weft):
    (weft.folder / "same.cfg").write_text("array_size = 16")
    (weft.folder / "other.cfg").write_text("array_size = 8")
    for name in "program.weft", "program.s":
        weft("verify", VERSION_1 / name, "--config", "same.cfg")
        assert "array_size" in weft.refuses("verify", VERSION_1 / name, "--config", "other.cfg")
