"""The binding and the boards' overlays pass the kernel's own tools."""

import shutil
import subprocess

import pytest

BINDINGS = "bindings"
BOARD = """/dts-v1/;
/ {
    model = "A board";
    compatible = "xlnx,zynq-7000";
    #address-cells = <CELLS>;
    #size-cells = <CELLS>;
    clkc: zynqmp_clk: clocks {
        #clock-cells = <1>;
    };
    intc: gic: interrupt-controller {
        interrupt-controller;
        #interrupt-cells = <3>;
        #address-cells = <0>;
    };
};
"""


def complaints(folder, *command):
    """These tools report on their output, and may still exit with 0."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return (done.stdout + done.stderr).strip() or done.returncode or ""


@pytest.fixture(scope="module")
def schema(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("schema")
    (folder / BINDINGS).mkdir()
    shutil.copy(root / "driver/platforms/weft,core.yaml", folder / BINDINGS)
    assert not complaints(folder, "dt-doc-validate", "-u", folder / BINDINGS, BINDINGS)
    assert not complaints(folder, "dt-mk-schema", "-j", "-o", "schema.json", BINDINGS)
    return folder / "schema.json"


@pytest.mark.parametrize(("board", "cells"), [("pynq-z2", "1"), ("kv260", "2")])
@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [("", "", ""), ('"registers", "memory"', '"memory", "registers"', "'registers' was expected")],
)
def test_the_overlay_applies_and_meets_the_binding(root, schema, tmp_path, board, cells, old, new, expected):
    (tmp_path / "board.dts").write_text(BOARD.replace("CELLS", cells))
    (tmp_path / "weft.dtso").write_text((root / f"rtl/boards/{board}/weft.dtso").read_text().replace(old, new))
    assert not complaints(tmp_path, "dtc", "-@", "-o", "board.dtb", "board.dts")
    assert not complaints(tmp_path, "dtc", "-@", "-I", "dts", "-O", "dtb", "-o", "weft.dtbo", "weft.dtso")
    assert not complaints(tmp_path, "fdtoverlay", "-i", "board.dtb", "-o", "whole.dtb", "weft.dtbo")
    found = complaints(tmp_path, "dt-validate", "-s", schema, "whole.dtb")
    assert expected in found and bool(found) == bool(expected), found
