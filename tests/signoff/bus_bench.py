"""Runs the exported core in Icarus against cocotbext-axi, which shares no code with Weft's own bus models.

    bus_bench.py EXPORT FOLDER SEED [--waves]

FOLDER/vectors is what `weft vectors` wrote. The results go to FOLDER/cocotb.xml, and waves to FOLDER/weft_core.fst.
"""

import itertools
import logging
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.runner import get_results, get_runner
from cocotb.triggers import ClockCycles, Combine, RisingEdge, with_timeout
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiRam

WRITE, EXPECT, WAIT = 1, 2, 3
PERIOD_NS = 10
CONTROL, PROGRAM_COUNT, REGION_BASE, CYCLES = 0x008, 0x01C, 0x080, 0x100
UNITS, PARTS = ["compute", "depthwise"], ["queues", "read", "drain", "write"]
VECTORS = Path("vectors")


def pauses() -> Iterator[bool]:
    while True:
        odds = random.choice([0, 0.3, 0.6, 0.9])
        yield from (random.random() < odds for _ in range(40))


def image(name: str) -> bytes:
    return b"".join(bytes.fromhex(word)[::-1] for word in (VECTORS / name).read_text().split())


async def connect(dut: Any) -> tuple[AxiLiteMaster, AxiRam]:
    logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
    dut.rst_ni.value = 0
    dut.test_enable_i.value = 0
    cocotb.start_soon(Clock(dut.clk_i, PERIOD_NS, "ns").start(start_high=False))
    await ClockCycles(dut.clk_i, 4)
    master = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), dut.clk_i)
    ram = AxiRam(AxiBus.from_prefix(dut, "m_axi"), dut.clk_i, size=2**32)
    for side in (master, ram):
        writes, reads = side.write_if, side.read_if
        for channel in (writes.aw_channel, writes.w_channel, writes.b_channel, reads.ar_channel, reads.r_channel):
            channel.set_pause_generator(pauses())
    await ClockCycles(dut.clk_i, 2)
    dut.rst_ni.value = 1
    return master, ram


@cocotb.test(timeout_time=2, timeout_unit="ms")
async def a_compiled_network_is_right(dut: Any) -> None:
    master, ram = await connect(dut)
    ram.write(0, image("memory.hex"))
    pages = set(ram.mem.segs)
    for words in re.findall(r"^(\w+)_(\w+)_(\w+)", (VECTORS / "registers.hex").read_text(), re.MULTILINE):
        kind, offset, value = (int(word, 16) for word in words)
        if kind == WRITE:
            await master.write_dword(offset, value)
        elif kind == EXPECT:
            got = await master.read_dword(offset)
            assert got == value, f"register {offset:#x} is {got:#x}, expected {value:#x}"
        else:
            if not dut.irq_o.value:
                await with_timeout(RisingEdge(dut.irq_o), 1000 * value * PERIOD_NS, "ns")
            print(f"the core counted {await master.read_dword(CYCLES)} cycles")
    expected = image("expected.hex")
    assert expected != image("memory.hex")
    wrong = [at for at, byte in enumerate(ram.read(0, len(expected))) if byte != expected[at]]
    assert not wrong, f"{len(wrong)} bytes differ, the first at {wrong[0]:#x}"
    assert set(ram.mem.segs) == pages, "a write went past the image"


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def register_writes_obey_their_strobes(dut: Any) -> None:
    master, _ = await connect(dut)
    expected = bytearray(128)  # the bases and sizes of all regions
    writes = []
    for _ in range(30):
        start = random.randrange(len(expected) - 6)
        data = random.randbytes(random.randint(1, 6))
        expected[start : start + len(data)] = data
        writes.append(cocotb.start_soon(master.write(REGION_BASE + start, data)))
    await Combine(*writes)
    assert (await master.read(REGION_BASE, len(expected))).data == expected


def clock_gates(dut: Any) -> dict[str, Any]:
    gates = {"core": dut.gate} | {name: getattr(dut, name).gate for name in UNITS}
    gates |= {name: getattr(dut, f"{name}_gate") for name in PARTS}
    if int(dut.VECTOR_LANES.value):
        gates["vector"] = dut.lanes.vector.gate
    return gates


async def running_clocks(dut: Any, cycles: int) -> set[str]:
    edges = {name: cocotb.start_soon(first_edge(gate.clk_o)) for name, gate in clock_gates(dut).items()}
    await ClockCycles(dut.clk_i, cycles)
    return {name for name, edge in edges.items() if edge.done()}


async def first_edge(clock: Any) -> None:
    await RisingEdge(clock)


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def idle_units_have_no_clock_but_under_test(dut: Any) -> None:
    master, ram = await connect(dut)
    await ClockCycles(dut.clk_i, 10)
    assert await running_clocks(dut, 20) == set()
    dut.test_enable_i.value = 1
    assert await running_clocks(dut, 3) == set(clock_gates(dut))
    dut.test_enable_i.value = 0

    # A run that waits for its first instruction.
    ram.read_if.ar_channel.set_pause_generator(itertools.repeat(True))
    await master.write_dword(PROGRAM_COUNT, 1)
    await master.write_dword(CONTROL, 1)
    await ClockCycles(dut.clk_i, 10)
    assert await running_clocks(dut, 20) == {"core", "read"}


if __name__ == "__main__":
    export, folder = (Path(argument).resolve() for argument in sys.argv[1:3])
    runner = get_runner("icarus")
    common = {"hdl_toplevel": "weft_core", "build_dir": folder, "waves": "--waves" in sys.argv}
    sources = [export / name for name in (export / "weft_core.f").read_text().split()]
    runner.build(sources=sources, defines={"WEFT_ASSERTIONS": 1}, timescale=("1ns", "1ns"), always=True, **common)
    results = runner.test(test_module="bus_bench", seed=sys.argv[3], results_xml="cocotb.xml", **common)
    sys.exit(get_results(results)[1] != 0)
