"""Proves the prove_*.sv harnesses by induction with Yosys and z3, and reaches their covers.

A wire that ends in `// probe PATH...` is joined to signals inside the design, lowest first; `NAME[N]` is a whole array.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
RTL = HERE.parent.parent / "rtl"
PACKAGE = Path(os.environ["WEFT_BUILD"]) / "gen" / "weft_pkg.sv"
HEADERS = [RTL / "common/weft_assert.sv", RTL / "common/weft_types.sv"]
MODULES = sorted(set(RTL.rglob("*.sv")) - set(HEADERS))
BUS_BYTES = int(os.environ.get("WEFT_PROVE_BUS_BYTES", 16))
HARNESSES = sorted(path.stem.removeprefix("prove_") for path in HERE.glob("prove_*.sv"))

# Each harness, a file and a one-line bug that its proof must find.
BUGS = [
    ("fifo", "common/weft_fifo.sv", "(!valid_o || pop_i);", "1'b1;"),
    ("dispatch", "control/weft_dispatch.sv", "starved = 1'b1", "starved = 1'b0"),
    ("queue", "control/weft_queue.sv", "missing == 0 &&", "missing[1:0] == 0 &&"),
    ("reads", "units/weft_load.sv", "11'(BURST_BYTES) - 11'(address_o[BURST_BITS-1:0])", "11'(BURST_BYTES)"),
    ("writes", "bus/weft_combiner.sv", "closes_o <= &chunk_beat_q[BURST_BITS-1:0];", "closes_o <= 1'b0;"),
    ("counters", "control/weft_counters.sv", "cycles_q + 48'd1", "48'(40'(cycles_q + 1'b1))"),
    ("registers", "bus/weft_registers.sv", "&& !arready_o && !rvalid_o", "&& !arready_o"),
]


def probes(harness):
    for wire, paths in re.findall(r"(\w+);\s+// probe (.*)", harness.read_text()):
        if memory := re.fullmatch(r"(\S+)\[(\d+)\]", paths):
            paths = " ".join(f"{memory[1]}[{word}]" for word in range(int(memory[2])))
        yield f"connect -nomap -nounset -set {wire} {','.join(reversed(paths.split()))}"


def model(name, folder, replaced=None):
    harness = HERE / f"prove_{name}.sv"
    modules = [replaced if replaced and path.name == replaced.name else path for path in MODULES]
    sources = " ".join(f'"{path}"' for path in [PACKAGE, *HEADERS, *modules, harness])
    bus_width = f"-chparam BUS_BYTES {BUS_BYTES}" if "BUS_BYTES" in harness.read_text() else ""
    script = [
        f"read_verilog -sv -formal -defer -DWEFT_NO_CLOCK_GATES {sources}",
        f"hierarchy -top prove_{name} {bus_width}",
        # Without `opt` each bit of an SRAM has its own enable, and the model is many times larger.
        "proc; opt -keepdc *weft_sram*; memory_collect; memory_map; flatten",
        f"hierarchy -top prove_{name}; cd prove_{name}",
        *probes(harness),
        "cd; setundef -undriven -anyseq; opt -keepdc -fast; dffunmap; write_smt2 model.smt2",
    ]
    (folder / "model.ys").write_text("\n".join(script))
    done = subprocess.run(["yosys", "-q", "model.ys"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def solve(folder, *mode):
    command = ["yosys-smtbmc", "-s", "z3", "--unroll", "--noprogress", "--dump-vcd", "trace.vcd", *mode, "model.smt2"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


def proof(folder):
    return solve(folder, "--presat", "-t", "2") + solve(folder, "-i", "-t", "1")


@pytest.mark.parametrize("name", HARNESSES)
def test_holds_by_induction(name, tmp_path):
    model(name, tmp_path)
    output = proof(tmp_path)
    assert output.count("Status: PASSED") == 2, output


@pytest.mark.parametrize("name", HARNESSES)
def test_assumptions_leave_room(name, tmp_path):
    model(name, tmp_path)
    output = solve(tmp_path, "-c", "-t", "16")
    assert "Reached cover" in output and "Status: PASSED" in output, output


@pytest.mark.parametrize("name, file, right, wrong", BUGS, ids=[bug[0] for bug in BUGS])
def test_a_planted_bug_breaks_the_proof(name, file, right, wrong, tmp_path):
    source = (RTL / file).read_text()
    assert source.count(right) == 1
    broken = tmp_path / Path(file).name
    broken.write_text(source.replace(right, wrong))
    model(name, tmp_path, broken)
    assert "Assert failed" in proof(tmp_path)
