"""Flattens Yosys's JSON of a netlist into arrays. Net 0 is low and net 1 is high."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Nets = NDArray[np.int64]
MACROS = ("weft_sram", "weft_clock_gate")
# The unit of an instance's path is that of the first pattern that it starts with.
UNITS = {
    "array": r"compute\.array",
    "matrix": r"compute",
    "depthwise": r"depthwise",
    "vector": r"lanes\.vector",
    "accumulators": r"accumulators",
    "buffers": r"act_sram|weight_sram",
    "drain": r"drain|tables",
    "write port": r"write_",
    "load": r"load|read_|lanes\.filler",
    "queues": r"fetch|dispatch|queues",
    "control": r"",
}


def unit_of(path: str) -> int:
    return next(index for index, pattern in enumerate(UNITS.values()) if re.match(pattern, path))


def numbers(bits: list[Any]) -> Nets:
    """Yosys counts nets from 2, and writes constants as text."""
    return np.array([int(bit == "1") if isinstance(bit, str) else bit for bit in bits], np.int64)


@dataclass
class Macro:
    kind: str
    unit: int
    parameters: dict[str, int]
    pins: dict[str, Nets]


class Module:
    """Its library cells by kind and pin, with an element for each, and its other instances."""

    def __init__(self, source: dict[str, Any], names: set[str]) -> None:
        self.ports = {name: numbers(port["bits"]) for name, port in source["ports"].items()}
        self.net_count = 1 + max(int(numbers(net["bits"]).max()) for net in source["netnames"].values())
        self.instances = {name: cell for name, cell in source["cells"].items() if cell["type"] in names}
        bits: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for cell in source["cells"].values():
            for pin, connection in cell["connections"].items() if cell["type"] not in names else ():
                bits[cell["type"]][pin] += connection
        self.cells = {kind: {pin: numbers(nets) for pin, nets in pins.items()} for kind, pins in bits.items()}


@dataclass
class Netlist:
    net_count: int = 2
    cells: dict[str, dict[str, Nets]] = field(default_factory=dict)  # by kind and pin; "unit" is one more pin
    macros: list[Macro] = field(default_factory=list)
    ports: dict[str, Nets] = field(default_factory=dict)


class Flattener:
    def __init__(self, modules: dict[str, Any]) -> None:
        self.modules = {name: Module(source, {*modules, *MACROS}) for name, source in modules.items()}
        self.result = Netlist()
        self.parts: dict[str, dict[str, list[Nets]]] = defaultdict(lambda: defaultdict(list))
        self.joined: list[Nets] = []

    def place(self, name: str, path: str) -> dict[str, Nets]:
        """Gives an instance nets of its own, and returns those of its ports."""
        module = self.modules[name]
        own = np.concatenate([[0, 1], self.result.net_count + np.arange(module.net_count)])
        self.result.net_count += module.net_count
        for kind, pins in module.cells.items():
            for pin, nets in pins.items():
                self.parts[kind][pin].append(own[nets])
            self.parts[kind]["unit"].append(np.full(len(nets), unit_of(path)))
        for instance, cell in module.instances.items():
            self.connect(cell, f"{path}{instance}.", own)
        return {port: own[nets] for port, nets in module.ports.items()}

    def connect(self, cell: dict[str, Any], path: str, own: Nets) -> None:
        pins = {pin: own[numbers(bits)] for pin, bits in cell["connections"].items() if bits}
        if cell["type"] in MACROS:
            parameters = {name: int(value, 2) for name, value in cell["parameters"].items()}
            self.result.macros.append(Macro(cell["type"], unit_of(path), parameters, pins))
        else:
            inside = self.place(cell["type"], path)
            self.joined += [np.stack([nets, inside[pin]]) for pin, nets in pins.items()]


def lowest_joined(count: int, pairs: Nets) -> Nets:
    lowest = np.arange(count)
    while (lowest[pairs[0]] != lowest[pairs[1]]).any():
        np.minimum.at(lowest, pairs, lowest[pairs[::-1]])
    return lowest


def read_netlist(path: Path) -> Netlist:
    flattener = Flattener(json.loads(path.read_text())["modules"])
    ports = flattener.place("weft_core", "")
    flat = flattener.result
    net = lowest_joined(flat.net_count, np.concatenate(flattener.joined, axis=1))
    flat.ports = {name: net[nets] for name, nets in ports.items()}
    for kind, pins in flattener.parts.items():
        whole = {pin: np.concatenate(parts) for pin, parts in pins.items()}
        flat.cells[kind] = {pin: values if pin == "unit" else net[values] for pin, values in whole.items()}
    for macro in flat.macros:
        macro.pins = {pin: net[nets] for pin, nets in macro.pins.items()}
    return flat
