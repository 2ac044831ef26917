"""The flow of `make synth` and `make equivalence` on a small design: its netlist is proved, and no changed one is."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from rtl.synth import equivalence

RTL = Path(__file__).parent.parent.parent / "rtl"
LIBERTY = "/usr/share/qflow/tech/osu018/osu018_stdcells.lib"
PARTS = ["weft_sram.sv", "weft_clock_gate.sv", "weft_hold.sv"]
TOP = """
module weft_core (input clk_i, test_enable_i, read_i, input [7:0] data_i, output [7:0] data_o, output logic odd_o);
  logic [7:0] kept_q;
  wire [7:0] word;
  weft_sram #(.WIDTH(8), .WORDS(4)) sram (
      .clk_i, .write_i(!read_i), .write_address_i(data_i[1:0]), .write_lanes_i(1'b1), .write_data_i(data_i),
      .read_i, .read_address_i(data_i[3:2] + 2'd1), .read_data_o(word));
  weft_hold #(.WIDTH(8)) hold (.clk_i, .read_i, .data_i(word), .data_o);
  always_ff @(posedge clk_i) odd_o <= ^kept_q;
  always_ff @(posedge clk_i) if (data_i[7]) kept_q <= word;
endmodule
"""


def run(script, folder):
    settings = {"EXPORT": str(folder), "OUT": str(folder), "LIBERTY": LIBERTY}
    subprocess.run(["yosys", "-q", "-c", RTL / "synth" / script], env=os.environ | settings, check=True)


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    for name in PARTS:
        shutil.copy(RTL / "common" / name, folder)
    (folder / "weft_core.sv").write_text(TOP)
    (folder / "weft_core.f").write_text("\n".join([*PARTS, "weft_core.sv"]))
    run("synth.tcl", folder)
    return folder


def test_the_netlist_is_proved(export):
    run("equivalence.tcl", export)
    assert equivalence.main(export)


@pytest.mark.parametrize(
    "right, wrong, reason",
    [
        (r"  XNOR2X1 ", "  XOR2X1 ", "the logic differs"),
        (r"\.CLK\(_\d+_\)", ".CLK(clk_i)", "the logic differs"),
        (r"(weft_clock_gate [^;]*\.enable_i)\([^)]*\)", r"\1(read_i)", "the logic differs"),
        (r"(weft_clock_gate [^;]*),\s*\.test_enable_i\([^)]*\)", r"\1", "nothing drives"),
        (r"  DFFPOSX1 ", "  DFFNEGX1 ", "nothing drives"),
        (r"\.WORDS\(32'sd4\)", ".WORDS(32'sd3)", "the submodules differ"),
    ],
    ids=["gate", "clock", "enable", "test_enable", "edge", "sram"],
)
def test_a_changed_netlist_is_not(export, right, wrong, reason, tmp_path, capsys):
    shutil.copytree(export, tmp_path, dirs_exist_ok=True)
    changed, count = re.subn(right, wrong, (export / "netlist.v").read_text(), count=1)
    assert count == 1
    (tmp_path / "netlist.v").write_text(changed)
    run("equivalence.tcl", tmp_path)
    assert not equivalence.main(tmp_path) and reason in capsys.readouterr().out
