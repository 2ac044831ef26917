"""What synthesis makes of the shipped source: block RAM and DSP blocks in an FPGA, Booth multipliers in an ASIC."""

import json
import subprocess
from pathlib import Path

import pytest

RTL = Path(__file__).parent.parent.parent / "rtl"
# The widths, depths and write lanes of the activation, accumulator and table SRAMs.
SRAMS = [(128, 832, 16), (512, 256, 1), (128, 128, 1)]


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def cells(folder, source, flow, settings=""):
    """Runs a flow up to its look-up tables, which take the time and do not matter here."""
    script = f'read_verilog -sv "{RTL / source}"; chparam {settings}; synth_{flow} -run :map_ffram; opt_clean'
    run(folder, "yosys", "-q", "-p", f"{script}; tee -q -o cells.json stat -json")
    return json.loads((folder / "cells.json").read_text())["design"]["num_cells_by_type"]


@pytest.mark.parametrize("flow, block", [("xilinx", "RAMB"), ("ecp5", "DP16KD")])
@pytest.mark.parametrize("width, words, lanes", SRAMS)
def test_an_sram_becomes_block_ram(flow, block, width, words, lanes, tmp_path):
    found = cells(tmp_path, "common/weft_sram.sv", flow, f"-set WIDTH {width} -set WORDS {words} -set LANES {lanes}")
    assert any(block in name for name in found), found
    assert not any("mem" in name or "dff" in name for name in found), found


def test_a_cell_multiplies_and_adds_in_one_xilinx_dsp(tmp_path):
    found = cells(tmp_path, "units/matrix/weft_cell.sv", "xilinx")
    assert found["DSP48E1"] == 1 and not {"$mul", "$add", "$alu", "$macc"} & set(found), found


def test_a_cell_multiplies_in_one_ecp5_dsp(tmp_path):
    found = cells(tmp_path, "units/matrix/weft_cell.sv", "ecp5")
    assert found["MULT18X18D"] == 1 and not {"$mul", "$macc"} & set(found), found


BENCH = """
module bench;
  reg {signed} [{a}-1:0] a;
  reg {signed} [{b}-1:0] b;
  wire [{a}+{b}-1:0] product;
  wire [{a}+{b}-1:0] expected = a * b;
  multiplier dut (a, b, product);
  // Each operand is all zeros or all ones but for an end, or random.
  function [31:0] operand(input [2:0] kind, input integer bits);
    operand = kind[2] ? $random : {{32{{kind[0]}}}} ^ kind[1] << (bits - 1);
  endfunction
  initial begin
    for (int i = 0; i < 4096; i++) begin
      a = operand(i[2:0], {a});
      b = operand(i[5:3], {b});
      #1 if (product !== expected) $fatal(1, "%0d x %0d", a, b);
    end
    $display("right");
  end
endmodule
"""


@pytest.mark.parametrize("signed, a, b", [("signed", 9, 9), ("signed", 9, 8), ("", 32, 31), ("", 31, 32)])
def test_booth_recoding_keeps_the_product(signed, a, b, tmp_path):
    ports = f"input {signed} [{a - 1}:0] a, input {signed} [{b - 1}:0] b, output [{a + b - 1}:0] y"
    (tmp_path / "plain.v").write_text(f"module multiplier({ports}); assign y = a * b; endmodule")
    (tmp_path / "bench.sv").write_text(BENCH.format(signed=signed, a=a, b=b))
    script = f'read_verilog plain.v; wreduce; techmap -autoproc -map "{RTL}/synth/booth.v"; select -assert-none t:$mul'
    run(tmp_path, "yosys", "-q", "-p", f"{script}; opt_clean -purge; write_verilog booth.v")
    run(tmp_path, "iverilog", "-g2012", "bench.sv", "booth.v")
    assert "right" in run(tmp_path, "vvp", "a.out")


@pytest.mark.parametrize("index_bits, stride, width", [(2, 32, 32), (3, 8, 40), (5, 1, 32)])
def test_the_zynq_rules_keep_a_wide_select(index_bits, stride, width, tmp_path):
    ports = f"input [{(stride << index_bits) + width - 1}:0] a, input [{index_bits - 1}:0] i, output [{width - 1}:0] y"
    (tmp_path / "plain.v").write_text(f"module plain({ports}); assign y = a[{stride}*i+:{width}]; endmodule")
    rules = "; ".join(f'techmap -map "{RTL}/boards/zynq/{name}.v" mapped' for name in ("selects", "multiplexers"))
    script = f"read_verilog plain.v; opt; copy plain mapped; {rules}; select -assert-none mapped/t:$*; "
    script += "read_verilog -defer +/xilinx/cells_sim.v; miter -equiv -make_assert plain mapped miter; "
    run(tmp_path, "yosys", "-q", "-p", f"{script} hierarchy -top miter; flatten; sat -verify -prove-asserts miter")
