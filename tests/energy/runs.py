"""Runs workloads on a netlist, and prices what switched."""

import csv
import hashlib
import json
import math
import os
import subprocess
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .library import Reals
from .netlist import UNITS
from .workloads import Network, Workload

WEFT = Path(os.environ["WEFT_BUILD"]) / "bin/weft"
MEMORIES = Path("driver/api/energy/memories.csv")
SHALLOW_WORDS = 64


def weft(*arguments: Any, **variables: Any) -> None:
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    done = subprocess.run([WEFT, *map(str, arguments)], env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"weft {' '.join(map(str, arguments))}\n{done.stdout}{done.stderr}")


@dataclass
class Switching:
    cycles: int
    unit_pj: Reals
    sram_pj: float


def sram_pj(words: Any, bits: Reals) -> float:
    rows = csv.DictReader(line for line in MEMORIES.read_text().splitlines() if not line.startswith("#"))
    price = {row["event"]: float(row["pj"]) for row in rows}
    doublings = np.array([math.log2(max(depth / SHALLOW_WORDS, 1)) for depth in words])
    each = [price[f"sram_{way}"] + price[f"sram_{way}_doubling"] * doublings for way in ("read", "write")]
    return float(np.sum(np.stack(each, 1).ravel() * bits) / 8)


class Core:
    """A folder with a configuration, its circuit, and gates.so."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.name = folder, folder.name
        lines = (line.split("=") for line in (folder / "config.txt").read_text().splitlines())
        self.config = {key.strip(): int(value) for key, value in lines}
        self.prices = dict(np.load(folder / "prices.npz"))
        self.identity = hashlib.sha256((folder / "circuit.bin").read_bytes() + (folder / "gates.so").read_bytes())

    def priced(self, counts: Reals) -> Switching:
        node_pj, clock_pj = self.prices["node_pj"], self.prices["clock_pj"]
        toggles, cycles, bits = np.split(counts, np.cumsum([len(node_pj), len(clock_pj)]))
        logic = np.bincount(self.prices["node_unit"], toggles * node_pj, len(UNITS)) + cycles @ clock_pj
        return Switching(int(cycles[0]), logic, sram_pj(self.prices["sram_words"], bits))


class Run:
    """One sample of a model on a core."""

    def __init__(self, core: Core, name: str, model: Path, sample: Path) -> None:
        self.core, self.name, self.folder = core, name, Run.folder_for(core, name)
        program = self.folder / "model.weft"
        weft("compile", model, "--config", core.folder / "config.txt", "-o", program)
        self.command = ["run", program, "--input", sample, "--samples", 1, "--quiet"]
        identity = core.identity.copy()
        identity.update(program.read_bytes() + sample.read_bytes())
        self.counts = self.folder / f"{identity.hexdigest()}.npz"

    @staticmethod
    def folder_for(core: Core, name: str) -> Path:
        folder = core.folder / "runs" / "".join(letter if letter.isalnum() else "_" for letter in name)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    @staticmethod
    def of(core: Core, name: str, workload: Workload) -> "Run":
        network, folder = Network(zlib.crc32(name.encode())), Run.folder_for(core, name)
        (folder / "model.graph").write_text(network.text(workload(network, core.config["array_size"])))
        np.save(folder / "input.npy", network.sample)
        return Run(core, name, folder / "model.graph", folder / "input.npy")

    def estimate(self, **variables: Any) -> dict[str, Any]:
        report = self.folder / "report.json"
        weft(*self.command, "--backend", "cycle", "--timing-only", "--report", report, **variables)
        return dict(json.loads(report.read_text()))

    def simulate(self) -> None:
        """The gates must give `func`'s bytes."""
        expected, raw, core = self.folder / "expected.npz", self.folder / "switching.bin", self.core.folder
        weft(*self.command, "--backend", "func", "--output", expected)
        on_gates = ["--backend", "rtl", "--core", core / "gates.so", "--expect", expected]
        weft(*self.command, *on_gates, WEFT_CIRCUIT=core / "circuit.bin", WEFT_SWITCHING=raw)
        np.savez_compressed(self.counts, *np.fromfile(raw, np.uint64).reshape(2, -1))
        raw.unlink()

    def switching(self) -> list[Switching]:
        """Of the run, and of the core at rest after it. The counts are kept, since they take long."""
        if not self.counts.exists():
            print(f"  simulating {self.name} on the gates of {self.core.name}", flush=True)
            self.simulate()
        return [self.core.priced(counts.astype(np.float64)) for counts in np.load(self.counts).values()]
