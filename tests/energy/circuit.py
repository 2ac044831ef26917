"""Turns a netlist and its library into the circuit that switching.c simulates, and the price of each of its counts.

usage: python -m tests.energy.circuit NETLIST.json LIBERTY FOLDER
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

from .library import Cell, Reals, read_library
from .netlist import UNITS, Macro, Netlist, Nets, read_netlist

TICK_NS, LONGEST_TICKS, PIN_BITS = 0.025, 127, 2
SRAM_NS = 2.5
# Of the clock, the ports and the SRAMs' outputs. No signal is taken as slower than the tables reach.
EDGE_NS, SLOWEST_NS = 0.1, 1.2
SLEW_PASSES = 3
# A clock gate's latch and AND load their clock as this many flip-flops do.
FLOPS_A_GATE = 2
SRAM_PINS = "write_i write_address_i write_lanes_i write_data_i read_i read_address_i read_data_o".split()


def renumber(flat: Netlist) -> None:
    """Leaves out the nets that nothing touches, which are most. The order stays, so neighbours share the cache."""
    groups = [flat.ports, *(macro.pins for macro in flat.macros), *flat.cells.values()]
    used = np.unique(
        np.concatenate([[0, 1], *(nets for pins in groups for pin, nets in pins.items() if pin != "unit")])
    )
    for pins in groups:
        pins.update({pin: np.searchsorted(used, nets) for pin, nets in pins.items() if pin != "unit"})
    flat.net_count = len(used)


class Nodes:
    """Each net's delay, function and energy for a toggle, which belong to the unit of the cell that drives it."""

    def __init__(self, flat: Netlist, cells: dict[str, Cell], volts: float) -> None:
        self.cells = [(cells[kind], pins) for kind, pins in flat.cells.items()]
        self.load, self.slew = np.zeros(flat.net_count), np.full(flat.net_count, EDGE_NS)
        self.truth, self.delay = np.zeros(flat.net_count, np.int64), np.zeros(flat.net_count)
        self.unit = np.full(flat.net_count, list(UNITS).index("load"))  # the input pins that switch are the bus's
        for cell, pins in self.cells:
            for pin in cell.inputs:
                np.add.at(self.load, pins[pin], cell.capacitance(pin))
        self.settle_slews()
        self.pj = self.load * volts**2 / 2
        for cell, pins in self.cells:
            self.add_cells(cell, pins)
        for sram in (macro for macro in flat.macros if macro.kind == "weft_sram"):
            self.delay[sram.pins["read_data_o"]], self.unit[sram.pins["read_data_o"]] = SRAM_NS, sram.unit

    def conditions(self, cell: Cell, pins: dict[str, Nets]) -> tuple[Reals, Reals]:
        load = self.load[pins[cell.output]]
        slews = [np.full(len(load), EDGE_NS)] if cell.clock else [self.slew[pins[pin]] for pin in cell.inputs]
        return load, np.mean(slews, axis=0)

    def settle_slews(self) -> None:
        for cell, pins in self.cells * SLEW_PASSES:
            self.slew[pins[cell.output]] = np.minimum(cell.slew(*self.conditions(cell, pins)), SLOWEST_NS)

    def add_cells(self, cell: Cell, pins: dict[str, Nets]) -> None:
        output, (load, slew) = pins[cell.output], self.conditions(cell, pins)
        self.truth[output] = 0 if cell.clock else cell.truth()
        self.delay[output], self.unit[output] = cell.delay(load, slew), pins["unit"]
        self.pj[output] += cell.internal_energy(cell.output, load, slew)
        for pin in cell.inputs:
            np.add.at(self.pj, pins[pin], cell.internal_energy(pin, load, self.slew[pins[pin]]))

    def sections(self) -> list[Nets]:
        gates = [(cell, pins) for cell, pins in self.cells if not cell.clock]
        nets = np.concatenate([pins[pin] for cell, pins in gates for pin in cell.inputs])
        readers = [pins[cell.output] << PIN_BITS | bit for cell, pins in gates for bit in range(len(cell.inputs))]
        order = np.argsort(nets, kind="stable")
        first = np.searchsorted(nets[order], np.arange(len(self.truth) + 1))
        ticks = np.clip(np.rint(self.delay / TICK_NS), 1, LONGEST_TICKS).astype(np.int64)
        return [np.stack([np.append(self.truth, 0), np.append(ticks, 1), first], 1), np.concatenate(readers)[order]]


class Clocks:
    """The pin and each gate's output, parents first, and what a cycle of each costs in each unit."""

    def __init__(self, flat: Netlist, cells: dict[str, Cell], volts: float) -> None:
        self.index = {int(flat.ports["clk_i"][0]): 0}
        self.records = [[0, 1]]
        gates = [macro for macro in flat.macros if macro.kind == "weft_clock_gate"]
        self.gate_of = {int(gate.pins["clk_o"][0]): gate for gate in gates}
        for net in self.gate_of:
            self.find(net)
        self.pj = np.zeros((len(self.records), len(UNITS)))
        flops = [self.add_flops(cells[kind], pins, volts) for kind, pins in flat.cells.items() if cells[kind].clock]
        self.flops = np.concatenate(flops)
        for gate in gates:
            self.pj[self.find(gate.pins["clk_i"][0]), gate.unit] += FLOPS_A_GATE * self.flop_pj

    def find(self, net: int) -> int:
        if net not in self.index:
            pins = self.gate_of[net].pins
            self.records.append([self.find(pins["clk_i"][0]), pins["enable_i"][0]])
            self.index[net] = len(self.records) - 1
        return self.index[net]

    def add_flops(self, cell: Cell, pins: dict[str, Nets], volts: float) -> Nets:
        assert cell.clock
        inside = 2 * cell.internal_energy(cell.clock, np.zeros(1), np.full(1, EDGE_NS))[0]
        self.flop_pj = cell.capacitance(cell.clock) * volts**2 + inside
        clocks = np.array([self.find(net) for net in pins[cell.clock]])
        np.add.at(self.pj, (clocks, pins["unit"]), self.flop_pj)
        return np.stack([clocks, pins[cell.inputs[0]], pins[cell.output]], 1)


def pin_sections(flat: Netlist, srams: list[Macro], clocks: Clocks) -> list[Any]:
    pins: list[int] = []

    def place(nets: Nets) -> int:
        pins.extend(nets)
        return len(pins) - len(nets)

    records = []
    for sram in srams:
        shape = [len(sram.pins[pin]) for pin in ("read_data_o", "write_lanes_i", "read_address_i")]
        records.append([clocks.find(sram.pins["clk_i"][0]), *shape, *(place(sram.pins[pin]) for pin in SRAM_PINS)])
    names = {port: np.frombuffer(port.encode().ljust(32, b"\0"), np.uint32) for port in flat.ports}
    return [records, [[*names[port], place(nets), len(nets)] for port, nets in flat.ports.items()], pins]


def write_circuit(flat: Netlist, library: Any, folder: Path) -> None:
    cells, volts = {kind: Cell(library, kind) for kind in flat.cells}, float(library["nom_voltage"])
    renumber(flat)
    nodes, clocks = Nodes(flat, cells, volts), Clocks(flat, cells, volts)
    srams = [macro for macro in flat.macros if macro.kind == "weft_sram"]
    sections: list[Any] = [*nodes.sections(), clocks.records, clocks.flops, *pin_sections(flat, srams, clocks)]
    with (folder / "circuit.bin").open("wb") as file:
        for section in sections:
            np.append(np.size(section), section).astype(np.uint32).tofile(file)
    words = [sram.parameters["WORDS"] for sram in srams]
    np.savez(folder / "prices.npz", node_pj=nodes.pj, node_unit=nodes.unit, clock_pj=clocks.pj, sram_words=words)


if __name__ == "__main__":
    write_circuit(read_netlist(Path(sys.argv[1])), read_library(Path(sys.argv[2])), Path(sys.argv[3]))
