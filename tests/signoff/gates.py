"""Simulates a netlist against `rtl`.

ABC keeps a circuit's function but not how it passes X: it may turn a synchronous reset into `q & !q`. So the netlist
that is timed wakes with random bits, and a second, which is mapped gate for gate, wakes with X.
"""

import re
from pathlib import Path

from .job import Job
from .simulations import fuzz, run_programs

CELL_MODELS = Path("/usr/share/qflow/tech/osu018/osu018_stdcells.v")
PROGRAM_LENGTH = 16
FLIP_FLOP = """module DFFPOSX1 (input CLK, input D, output reg Q);
  initial Q = `RANDOM_BIT;
  always @(posedge CLK) Q <= D;
endmodule"""
SRAM_CONTENTS = """  initial for (int i = 0; i < WIDTH; i = i + 1) begin
    read_data_o[i] = `RANDOM_BIT;
    for (int word = 0; word < WORDS; word = word + 1) words[word][i] = `RANDOM_BIT;
  end
endmodule"""


def with_random_state(sram: Path, seed: int) -> str:
    cells = re.sub(r"module DFFPOSX1\b.*?endmodule", FLIP_FLOP, CELL_MODELS.read_text(), flags=re.DOTALL)
    random_bit = f"`define RANDOM_BIT (^($random & 32'd{seed}))\n"
    return random_bit + sram.read_text().replace("endmodule", SRAM_CONTENTS) + cells


def simulate(job: Job, netlist: str, wakes_at_random: bool, seed: int) -> None:
    job.uses("verilator", "g++", "iverilog", "yosys")
    export = Path(netlist).parent.parent
    models = sram = export / "weft_sram.sv"
    if wakes_at_random:
        models = job.folder / "models.sv"
        models.write_text(with_random_state(sram, seed))
    plain = fuzz(job, "smallest", f"-b vpi -t -l {PROGRAM_LENGTH}", seed, 1)
    run_programs(job, plain.using(WEFT_NETLIST=f"{netlist}:{models}:{export}/weft_clock_gate.sv", WEFT_VPI_TIMEOUT=300))
