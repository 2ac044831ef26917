"""Prints the netlist for Icarus, cell for cell, and the library's models of its cells.

    python3 -m rtl.synth.gates NETLIST.blif CELLS.v

Every port between modules becomes single bits. Icarus passes a whole vector to each reader of each of its bits whenever
one bit changes, which makes the netlist as Yosys writes it many times slower.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from .blif import BUFFER, Instance, Module, is_own, read

TOP = "weft_core"
CONSTANTS = {"$false": "1'b0", "$true": "1'b1", "$undef": "1'bx"}


def name(net: str) -> str:
    return CONSTANTS.get(net, f"\\{net} ")


def vectors(bits: Iterable[str]) -> dict[str, list[str]]:
    """Each vector's bits, highest first. BLIF lists them from the lowest."""
    found: dict[str, list[str]] = {}
    for bit in bits:
        found.setdefault(bit.partition("[")[0], []).insert(0, bit)
    return found


def joined(nets: Iterable[str]) -> str:
    return "{" + ", ".join(map(name, nets)) + "}"


def instance(part: Instance, number: int) -> str:
    if part.kind == "weft_sram":
        pins = [f".{port}({joined(map(part.pins.__getitem__, bits))})" for port, bits in vectors(part.pins).items()]
    else:
        pins = [f".{name(pin)}({name(net)})" for pin, net in part.pins.items()]
    parameters = ", ".join(f".{key}({value})" for key, value in part.parameters.items())
    return (
        f"{name(part.kind)}{parameters and f'#({parameters})'} {name(part.name or f'cell{number}')}({', '.join(pins)});"
    )


def header(kind: str, module: Module) -> Iterator[str]:
    directions = {"input": module.inputs, "output": module.outputs}
    if kind != TOP:
        ports = [f"{direction} {name(bit)}" for direction, bits in directions.items() for bit in bits]
        yield f"module {name(kind)}({', '.join(ports)});"
        return
    wide = [(direction, *vector) for direction, bits in directions.items() for vector in vectors(bits).items()]
    yield f"module {TOP}({', '.join(f'{direction} [{len(bits) - 1}:0] {port}' for direction, port, bits in wide)});"
    for direction, port, bits in wide:
        if bits != [port]:
            yield f"wire {', '.join(map(name, bits))};"
            yield f"assign {joined(bits)} = {port};" if direction == "input" else f"assign {port} = {joined(bits)};"


def body(module: Module) -> Iterator[str]:
    aliases = [table.nets for table in module.tables if table.rows == BUFFER]
    nets = {net for part in module.instances for net in part.pins.values()}.union(*aliases)
    yield from (f"wire {name(net)};" for net in sorted(nets - {*module.inputs, *module.outputs, *CONSTANTS}))
    yield from (f"assign {name(alias)} = {name(net)};" for net, alias in aliases)
    yield from (instance(part, number) for number, part in enumerate(module.instances))


def cell_models(path: Path) -> str:
    """Icarus ignores `specify`. Without it the flip-flop has no delay, and its data would race the gated clocks."""
    return re.sub(r"specify.*?endspecify", "", path.read_text(), flags=re.DOTALL).replace("buf (Q,", "buf #0.01 (Q,")


if __name__ == "__main__":
    print(cell_models(Path(sys.argv[2])))
    for kind, module in read(Path(sys.argv[1])).items():
        if is_own(kind):
            print(*header(kind, module), *body(module), "endmodule", sep="\n")
