"""Reads the BLIF that equivalence.tcl writes."""

from dataclasses import dataclass, field
from pathlib import Path

BUFFER = "1 1\n"


@dataclass
class Instance:
    kind: str
    pins: dict[str, str]
    name: str = ""
    parameters: dict[str, int] = field(default_factory=dict)


@dataclass
class Table:
    nets: list[str]  # the output is last
    rows: str = BUFFER


@dataclass
class Module:
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    flip_flops: dict[str, tuple[str, str]] = field(default_factory=dict)  # the clock and the data of each state
    instances: list[Instance] = field(default_factory=list)


def read(path: Path) -> dict[str, Module]:
    """Any storage but a flip-flop on the rising edge is left out, and so fails the module that has it."""
    modules: dict[str, Module] = {}
    module = Module()
    # Yosys escapes the name of a module with parameters in one of the two files.
    for line in path.read_text().replace(" \\$paramod", " $paramod").splitlines():
        match line.split():
            case [".names", *nets]:
                module.tables.append(Table(nets, ""))
            case [*_, "1"] if line[0] in "01-":
                module.tables[-1].rows += line + "\n"
            case [".subckt", kind, *pins]:
                module.instances.append(Instance(kind, dict(pin.split("=") for pin in pins)))
            case [".cname", name] if not name.startswith("$"):
                module.instances[-1].name = name
            case [".param", name, bits] if name.isupper():
                module.instances[-1].parameters[name] = int(bits, 2)
            case [".latch", data, state, "re", clock, _]:
                module.flip_flops[state] = clock, data
            case [".model", name]:
                module = modules[name] = Module()
            case [".inputs", *names]:
                module.inputs += names
            case [".outputs", *names]:
                module.outputs += names
    return modules


def is_own(kind: str) -> bool:
    return "weft_" in kind
