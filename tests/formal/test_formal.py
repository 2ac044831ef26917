"""Proves the prove_*.sv harnesses by induction with Yosys and ABC, and reaches their covers.

A wire that ends in `// probe PATH...` is joined to signals inside the design, lowest first; `NAME[N]` is a whole array.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest
from checker import WRITE_MODEL, Model

from tests.signoff.job import rtl_sources

HERE = Path(__file__).parent
RTL = HERE.parent.parent / "rtl"
PACKAGE, *SOURCES = (RTL.parent / path for path in rtl_sources(Path(os.environ["WEFT_BUILD"])))
HEADERS, MODULES = SOURCES[:2], SOURCES[2:]
BUS_BYTES = int(os.environ.get("WEFT_PROVE_BUS_BYTES", 16))
HARNESSES = sorted(path.stem.removeprefix("prove_") for path in HERE.rglob("prove_*.sv"))
COVER_CYCLES = 40

# Each harness, a file and a one-line bug that its proof must find.
BUGS = [
    ("fifo", "common/weft_fifo.sv", "(!valid_o || pop_i);", "1'b1;"),
    ("dispatch", "control/weft_dispatch.sv", "starved = 1'b1", "starved = 1'b0"),
    ("queue", "control/weft_queue.sv", "missing == 0 &&", "missing[1:0] == 0 &&"),
    ("reads", "units/weft_load.sv", "11'(BURST_BYTES) - 11'(address_o[BURST_BITS-1:0])", "11'(BURST_BYTES)"),
    ("writes", "bus/weft_combiner.sv", "closes_o <= &chunk_beat_q[BURST_BITS-1:0];", "closes_o <= 1'b0;"),
    ("counters", "control/weft_counters.sv", "cycles_q + 48'd1", "48'(40'(cycles_q + 1'b1))"),
    ("registers", "bus/weft_registers.sv", "&& !arready_o && !rvalid_o", "&& !arready_o"),
    ("deadlock", "units/drain/weft_drain.sv", "|| to_act_q || act_retire_q ||", "|| act_retire_q ||"),
]


def probes(harness):
    for wire, paths in re.findall(r"(\w+);\s+// probe (.*)", harness.read_text()):
        if memory := re.fullmatch(r"(\S+)\[(\d+)\]", paths):
            paths = " ".join(f"{memory[1]}[{word}]" for word in range(int(memory[2])))
        yield f"connect -nomap -nounset -set {wire} {','.join(reversed(paths.split()))}"


def yosys(folder, *arguments, **environment):
    done = subprocess.run(
        ["yosys", "-q", *arguments], cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def quoted(paths):
    return " ".join(f'"{path}"' for path in paths)


def unit_script(name, modules):
    harness = HERE / f"prove_{name}.sv"
    bus_width = f"-chparam BUS_BYTES {BUS_BYTES}" if "BUS_BYTES" in harness.read_text() else ""
    return [
        f"read_verilog -sv -formal -defer -DWEFT_NO_CLOCK_GATES {quoted([PACKAGE, *HEADERS, *modules, harness])}",
        f"hierarchy -top prove_{name} {bus_width}",
        # Without `opt` each bit of an SRAM has its own enable, and the model is many times larger.
        "proc -norom; opt -keepdc *weft_sram*; memory_collect; memory_map; flatten",
        f"hierarchy -top prove_{name}; cd prove_{name}",
        *probes(harness),
        "cd; opt_clean",
    ]


def declarations(rtlil):
    """Lets a harness name any signal of the flat core by its path."""
    core = rtlil.partition("module \\weft_core")[2].partition("\nend\n")[0]
    for options, name in re.findall(r"^  wire (.*)\\([^$\s]+)$", core, re.M):
        shape = {"width": 1, "offset": 0} | {key: int(n) for key, n in re.findall(r"(width|offset) (\d+)", options)}
        yield f"(* hierconn *) wire [{shape['offset'] + shape['width'] - 1}:{shape['offset']}] \\core.{name} ;\n"


def deadlock_script(folder, modules):
    own = HERE / "deadlock"
    logic = [path for path in modules if path.name not in ("weft_sram.sv", "weft_clock_gate.sv")]
    settings = re.findall(r"^(\w+) = (\d+)", (HERE.parent / "signoff/smallest.cfg").read_text(), re.M)
    sources = "\n".join(map(str, [PACKAGE, *HEADERS, *logic, own / "macros.sv"]))
    yosys(
        folder,
        "-c",
        own / "abstract.tcl",
        SOURCES=sources,
        SETTINGS=" ".join(f"-set {k.upper()} {v}" for k, v in settings),
    )
    (folder / "core.svh").write_text("".join(declarations((folder / "core.il").read_text())))
    return [
        'read_rtlil core.il; logger -werror "implicitly declared"',
        f"read_verilog -sv -formal -I. {quoted([PACKAGE, *HEADERS, own / 'tally.sv', own / 'prove_deadlock.sv'])}",
        "hierarchy -top prove_deadlock; proc -norom; flatten; hierarchy -top prove_deadlock; opt_clean",
        f"techmap -map {quoted([own / 'clocks.v'])}; opt -keepdc -fast",
    ]


def model(name, folder, replaced=None):
    modules = [replaced if replaced and path.name == replaced.name else path for path in MODULES]
    script = deadlock_script(folder, modules) if name == "deadlock" else unit_script(name, modules)
    (folder / "model.ys").write_text("\n".join([*script, WRITE_MODEL]))
    yosys(folder, "model.ys")
    return Model(folder)


@pytest.fixture(scope="module", params=HARNESSES)
def intact(request, tmp_path_factory):
    return model(request.param, tmp_path_factory.mktemp(request.param))


def test_holds_by_induction(intact):
    assert intact.properties["assert"] and intact.unproved() == []


def test_assumptions_leave_room(intact):
    assert intact.properties["cover"] and intact.unreached(COVER_CYCLES) == []


@pytest.mark.parametrize("name, file, right, wrong", BUGS, ids=[bug[0] for bug in BUGS])
def test_a_planted_bug_breaks_the_proof(name, file, right, wrong, tmp_path):
    source = (RTL / file).read_text()
    assert source.count(right) == 1
    broken = tmp_path / Path(file).name
    broken.write_text(source.replace(right, wrong))
    assert model(name, tmp_path, broken).unproved(options="")
