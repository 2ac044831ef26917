"""Proves each module of a netlist equal to its source with ABC.

    python3 -m rtl.synth.equivalence FOLDER

FOLDER holds what equivalence.tcl wrote. A module is compared alone, so the pins of its SRAMs and submodules count as
its ports. So do its flip-flops, which are paired by name: from any state, both sides must give the same outputs and the
same next state. A clock counts as a signal that is true in the cycles in which it has an edge. A clock gate is then an
AND, and a register behind one can be compared with a register that has an enable.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .blif import BUFFER, Instance, Module, Table, is_own, read

SECONDS_A_MODULE = 600
CLOCK_GATE = "weft_clock_gate"
DIFFERS = "the logic differs"


def parts(module: Module) -> list[Instance]:
    own = (part for part in module.instances if is_own(part.kind) and part.kind != CLOCK_GATE)
    return sorted(own, key=lambda part: part.name)


def outline(module: Module) -> object:
    instances = [(part.name, part.kind, part.parameters, set(part.pins)) for part in parts(module)]
    return set(module.inputs), set(module.outputs), instances


# ---- A module as logic alone


def add_cell(logic: Module, cell: Module, pins: dict[str, str], prefix: str) -> None:
    def net(name: str) -> str:
        return pins.get(name, prefix + name)

    logic.tables += [Table(list(map(net, table.nets)), table.rows) for table in cell.tables if table.nets[1:]]
    logic.flip_flops |= {net(state): (net(clock), net(data)) for state, (clock, data) in cell.flip_flops.items()}


def add_pins(logic: Module, part: Instance) -> None:
    for pin, net in part.pins.items():
        port, is_driven = f"{part.name}/{pin}", re.match(r"\w+_o\b", pin)
        (logic.inputs if is_driven else logic.outputs).append(port)
        logic.tables.append(Table([port, net] if is_driven else [net, port]))


def add_clock_gates(logic: Module, gates: list[dict[str, str]]) -> None:
    """The output `/scan` is true if every gate has the module's `test_enable_i`."""
    scan = "$true"
    for pins in gates:
        clock, test_enable = pins["clk_o"], pins.get("test_enable_i", "/floating")
        logic.tables.append(Table([pins["clk_i"], pins["enable_i"], clock], "11 1\n"))
        logic.tables.append(Table([test_enable, f"{clock}/test"]))
        logic.tables.append(Table([scan, "test_enable_i", f"{clock}/test", f"{clock}/scan"], "111 1\n100 1\n"))
        scan = f"{clock}/scan"
    logic.outputs.append("/scan")
    logic.tables.append(Table([scan, "/scan"]))


def alone(module: Module, design: dict[str, Module]) -> Module:
    logic = Module(list(module.inputs), list(module.outputs), list(module.tables), dict(module.flip_flops))
    for number, cell in enumerate(module.instances):
        if not is_own(cell.kind):
            add_cell(logic, design[cell.kind], cell.pins, f"cell{number}/")
    for part in parts(module):
        add_pins(logic, part)
    add_clock_gates(logic, [gate.pins for gate in module.instances if gate.kind == CLOCK_GATE])
    return logic


# ---- Pairing the flip-flops


def state_names(logic: Module) -> dict[str, str]:
    """The flip-flop behind each net that is one's state, or a buffered copy of it."""
    copies: dict[str, list[str]] = {}
    for table in logic.tables:
        if table.rows == BUFFER:
            copies.setdefault(table.nets[0], []).append(table.nets[1])

    def named(net: str) -> Iterator[str]:
        yield net
        for copy in copies.get(net, []):
            yield from named(copy)

    return {name: state for state in logic.flip_flops for name in named(state)}


def pairs(source: Module, netlist: Module) -> dict[str, str]:
    """The source's flip-flop for each of the netlist's. A wrong pair could only make the proof fail."""
    partners = state_names(source)
    return {state: partners[name] for name, state in state_names(netlist).items() if name in partners}


def cut_flip_flops(logic: Module, shared: dict[str, str], compared: list[str], states: list[str]) -> None:
    logic.inputs += [f"/state/{state}" for state in states]
    logic.tables += [Table([f"/state/{partner}", state]) for state, partner in shared.items()]
    for number, state in enumerate(compared):
        logic.outputs.append(f"/next/{number}")
        logic.tables.append(Table([*logic.flip_flops[state], state, f"/next/{number}"], "11- 1\n0-1 1\n"))


# ---- The proof


def used_tables(logic: Module) -> list[Table]:
    """Yosys leaves names for nets that nothing drives or reads."""
    wanted, used = list(logic.outputs), []
    drivers: dict[str, list[Table]] = {}
    for table in logic.tables:
        drivers.setdefault(table.nets[-1], []).append(table)
    while wanted:
        for table in drivers.pop(wanted.pop(), []):
            used.append(table)
            wanted += table.nets[:-1]
    return used


def to_blif(logic: Module) -> str:
    tables = "".join(f".names {' '.join(table.nets)}\n{table.rows}" for table in used_tables(logic))
    return f".model alone\n.inputs {' '.join(logic.inputs)}\n.outputs {' '.join(logic.outputs)}\n{tables}.end\n"


def compare(source: Module, netlist: Module) -> str:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "source.blif").write_text(to_blif(source))
        Path(folder, "netlist.blif").write_text(to_blif(netlist))
        script = f"miter source.blif netlist.blif; &get; &fraig -x -C 1000; &cec -m -T {SECONDS_A_MODULE}"
        output = subprocess.run(["yosys-abc", "-q", script], cwd=folder, capture_output=True, text=True).stdout
    if undriven := re.search(r"non-driven.*\n(.*)", output):
        return f"nothing drives {undriven[1]}"
    if "Networks are equivalent" in output:
        return ""
    return DIFFERS if "NOT EQUIVALENT" in output else f"no proof: {' '.join(output.split())}"


def difference(name: str, sources: dict[str, Module], netlists: dict[str, Module]) -> str:
    """Empty only after a proof."""
    if name not in sources or name not in netlists or outline(sources[name]) != outline(netlists[name]):
        return "the ports or the submodules differ"
    source, netlist = alone(sources[name], sources), alone(netlists[name], netlists)
    paired, states = pairs(source, netlist), list(source.flip_flops)
    if unpaired := len(netlist.flip_flops) - len(paired):
        return f"{unpaired} flip-flops have no partner in the source"
    cut_flip_flops(source, {state: state for state in states}, list(paired.values()), states)
    cut_flip_flops(netlist, paired, list(paired), states)
    return compare(source, netlist)


def own_names(sources: dict[str, Module], netlists: dict[str, Module]) -> list[str]:
    return sorted(filter(is_own, {*sources, *netlists}), key=lambda name: name[name.index("weft_") :] + name)


def main(folder: Path) -> bool:
    sources, netlists = read(folder / "source.blif"), read(folder / "netlist.blif")
    names, proved = own_names(sources, netlists), 0
    for name in names:
        found = difference(name, sources, netlists)
        proved += not found
        print(f"{name}: {found or 'equal'}", flush=True)
    print(f"{proved} of {len(names)} modules are proved equal to their source")
    return proved == len(names) > 0


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1])))
