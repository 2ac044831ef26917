"""What of `make fpga` needs no synthesis: its judgement of the fit, and the files that it writes for Vivado."""

import json
import re
import subprocess
import sys

import pytest
from conftest import BUILD, ROOT

BOARDS = ROOT / "rtl/boards"
# Stands in for Vivado. It prints each command, and knows none.
VIVADO = """
proc unknown {args} { puts $args; return 0 }
rename file real_file
proc file {args} { if {[lindex $args 0] ne "copy"} { real_file {*}$args } }
source vivado.tcl
"""


def make(*arguments):
    return subprocess.run(["make", f"BUILD={BUILD}", *arguments], cwd=ROOT, capture_output=True, text=True)


def judge(folder, board, cells):
    (folder / "core").mkdir(exist_ok=True)
    (folder / "core/config.txt").write_text("array_size = 8\nbus_bytes = 8\n")
    rows = "".join(f"     {cell} {count}\n" for cell, count in cells.items())
    (folder / "cells.txt").write_text(f"   Number of cells: 1\n     LUT6 1\n\n   Number of cells: 99\n{rows}")
    return subprocess.run([sys.executable, BOARDS / "summary.py", board, folder], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("more", "message"),
    [("LUT1", "too many luts"), ("DSP48E1", "too many dsps"), ("RAMB18E1", "too many brams"), ("URAM288", "not known")],
)
def test_a_full_board_passes_and_one_cell_more_leaves_no_summary(tmp_path, more, message):
    full = {"LUT6": 42_000, "RAM32M": 100, "SRL16E": 160, "CARRY4": 9, "DSP48E1": 220, "RAMB36E1": 139, "RAMB18E1": 2}
    assert "Neither Vivado nor a board" in judge(tmp_path, "pynq-z2", full).stdout
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary == {"luts": 42_560, "flip_flops": 0, "dsps": 220, "brams": 140, "array_size": 8}
    done = judge(tmp_path, "pynq-z2", full | {more: full.get(more, 0) + 1})
    assert done.returncode and message in done.stderr and not (tmp_path / "summary.json").exists()


@pytest.mark.parametrize("board", ["", "zedboard", "ulx3s kv260"])
def test_an_unknown_board_is_refused_with_the_list(board):
    done = make("fpga", f"BOARD={board}")
    assert done.returncode and "ulx3s pynq-z2 kv260" in done.stderr


@pytest.mark.parametrize("board", ["pynq-z2", "kv260"])
def test_the_vivado_script_is_whole_and_agrees_with_the_overlay(board, tmp_path):
    for path in [*(BOARDS / board).iterdir(), BOARDS / "zynq/vivado.tcl"]:
        (tmp_path / path.name).write_text(path.read_text())
    (tmp_path / "stand_in.tcl").write_text(VIVADO)
    said = subprocess.check_output(["yosys", "-q", "-c", "stand_in.tcl"], cwd=tmp_path, text=True)
    overlay = (tmp_path / "weft.dtso").read_text()
    address, mhz = re.search(r"-offset 0x(\w+)", said)[1], re.search(r"FREQMHZ (\d+)", said)[1]
    assert f"weft@{address} " in overlay and f"<{mhz}000000>" in overlay and "write_hw_platform" in said
    bus = re.search(r"CONFIG.BUS_BYTES (\d+)", said)[1]
    configuration = subprocess.check_output([BUILD / "gen/configure", "flags", tmp_path / "core.cfg"], text=True)
    assert f"-GBUS_BYTES={bus}\n" in configuration and re.search(rf"(HP0_|SAXIGP2__)DATA_WIDTH {8 * int(bus)}\b", said)
