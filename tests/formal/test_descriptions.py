"""Where Verilator reads other text than synthesis does, Yosys proves that the two mean the same."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent
FAST, CELL = "sim/rtl/fast_array.sv", "rtl/units/matrix/weft_cell.sv"
SYNTHESISED = ["rtl/units/matrix/weft_array.sv", CELL, "rtl/common/weft_delay.sv"]
SRAM = "rtl/common/weft_sram.sv"


def yosys(*arguments, **environment):
    return subprocess.run(["yosys", "-q", *arguments], cwd=ROOT, env=os.environ | environment, capture_output=True)


def edited(folder, name, right, wrong):
    source = (ROOT / name).read_text()
    assert source.count(right) == 1
    (folder / "edited.sv").write_text(source.replace(right, wrong))
    return str(folder / "edited.sv")


def prove_array(synthesised):
    files = " ".join(f"{{{name}}}" for name in synthesised)
    return yosys("-c", "sim/rtl/prove_array.tcl", SIZE="4", SYNTHESISED=files, FAST=FAST)


def test_the_fast_array_is_the_synthesised_one():
    done = prove_array(SYNTHESISED)
    assert done.returncode == 0, done.stderr


def test_an_edited_cell_breaks_the_proof(tmp_path):
    cell = edited(tmp_path, CELL, "weight_o <= shadow_q", "weight_o <= shadow_i")
    assert b"Assertion failed" in prove_array([cell if name == CELL else name for name in SYNTHESISED]).stderr


def test_the_build_uses_the_fast_array():
    done = subprocess.run(["sha256sum", "--check", "sim/rtl/fast_array.proven"], cwd=ROOT, capture_output=True)
    assert done.returncode == 0, "the array has changed, so simulation is slow until `make prove-array` passes"
    assert done.stdout.decode().split()[::2] == [f"{name}:" for name in (FAST, *SYNTHESISED)]


@pytest.mark.parametrize("broken", [False, True])
def test_the_srams_blocking_write_means_the_same(broken, tmp_path):
    """With the read moved behind the write, the two would differ."""
    source = SRAM
    if broken:
        source = edited(tmp_path, SRAM, "    end\n  end\n", "    end\n    read_data_o <= words[0];\n  end\n")
    script = []
    for name, flags in (("gold", ""), ("gate", "-DVERILATOR")):
        script += [
            f'read_verilog -sv -mem2reg {flags} "{source}"',
            "chparam -set WIDTH 6 -set WORDS 4 -set LANES 3; hierarchy -top weft_sram; proc; setundef -zero",
            f"rename -top {name}; design -stash {name}; design -reset-vlog",
        ]
    script += [
        "design -copy-from gold gold; design -copy-from gate gate",
        "equiv_make gold gate both; hierarchy -top both; opt_clean; equiv_induct; equiv_status -assert",
    ]
    done = yosys("-p", "; ".join(script))
    assert (b"unproven" in done.stderr) if broken else done.returncode == 0, done.stderr
