"""Writes a board's summary.json from Yosys's count of cells and nextpnr's report, and fails if the design does not fit.

usage: summary.py BOARD FOLDER
"""

import json
import re
import sys
from pathlib import Path

LUT_SHARE = 0.8
# What a board has. A block RAM is of 18 kbit on the ECP5, and of 36 on the others.
BOARDS = {
    "ulx3s": {"luts": 83640, "flip_flops": 83640, "dsps": 156, "brams": 208},
    "pynq-z2": {"luts": 53200, "flip_flops": 106400, "dsps": 220, "brams": 140},
    "kv260": {"luts": 117120, "flip_flops": 234240, "dsps": 1248, "brams": 144, "urams": 64},
}
# What a cell takes. LUTs that serve as memory, shift registers, inverters or the ECP5's carry chain count too.
CELLS: dict[str, tuple[str, float]] = {
    r"LUT[1-6]|LUT6_2|INV|SRL16E|SRLC32E": ("luts", 1),
    r"CCU2C|RAM(32|64)X1D": ("luts", 2),
    r"RAM(32|64)M|RAM128X1D": ("luts", 4),
    r"TRELLIS_DPR16X4": ("luts", 6),
    r"RAM32M16|RAM64M8|RAM256X1D|RAM32X16DR8|RAM64X8SW": ("luts", 8),
    r"TRELLIS_FF|FD[RSCP]E": ("flip_flops", 1),
    r"MULT18X18D|DSP48E[12]": ("dsps", 1),
    r"DP16KD|RAMB36E[12]": ("brams", 1),
    r"RAMB18E[12]": ("brams", 0.5),
    r"URAM288": ("urams", 1),
    r"CARRY[48]|MUXF[789]|EHXPLLL": ("luts", 0),
}


def read_cells(path: Path) -> dict[str, int]:
    """The last table of `stat` is for the whole design. Yosys 0.23's JSON of a hierarchy is malformed."""
    table = path.read_text().rpartition("Number of cells:")[2]
    return {cell: int(count) for cell, count in re.findall(r"^ +(\S+) +(\d+)$", table, re.MULTILINE)}


def resources(cells: dict[str, int], board: dict[str, int]) -> dict[str, float]:
    used: dict[str, float] = dict.fromkeys(board, 0)
    for cell, count in cells.items():
        kind, size = next((cost for pattern, cost in CELLS.items() if re.fullmatch(pattern, cell)), ("", 0))
        if kind not in used:
            sys.exit(f"the netlist has {count} of {cell}, which is not known as a cell of this board")
        used[kind] += count * size
    return used


def main(name: str, path: str) -> None:
    folder, board = Path(path), BOARDS[name]
    (folder / "summary.json").unlink(missing_ok=True)
    used = resources(read_cells(folder / "cells.txt"), board)
    for kind, count in used.items():
        print(f"{kind:>10} {count:>9,g} of {board[kind]:>7,} {count / board[kind]:4.0%}")
    over = [kind for kind, count in used.items() if count > board[kind] * (LUT_SHARE if kind == "luts" else 1)]
    if over:
        sys.exit(
            f"{name}: too many {' and '.join(over)}; the limits are {LUT_SHARE:.0%} of the LUTs and all of the rest"
        )
    config = dict(line.split(" = ") for line in (folder / "core/config.txt").read_text().splitlines())
    summary = {**used, "array_size": int(config["array_size"])}
    if (folder / "routed.json").exists():
        clocks = json.loads((folder / "routed.json").read_text())["fmax"].values()
        summary["mhz"] = round(min(clock["achieved"] for clock in clocks), 2)
        print(f"wrote {folder}/weft.bit, which is routed for up to {summary['mhz']} MHz. No board has run it.")
    else:
        print(f"wrote {folder}: see vivado.tcl. These counts are Yosys's. Neither Vivado nor a board has run this.")
    (folder / "summary.json").write_text(json.dumps(summary) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
