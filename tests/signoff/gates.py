"""The shards that check the netlist of `make synth`: against its source by proof, and against `rtl` from all X."""

import json
import random
from pathlib import Path

from rtl.synth import blif
from rtl.synth import equivalence as prover

from .job import HERE, Job, claims, command

CHANGED_GATES = 8
CHANGES = {"NAND2X1": "NOR2X1", "XOR2X1": "XNOR2X1", "AOI21X1": "OAI21X1", "BUFX2": "INVX1"}  # with the same pins
LATENCY = 4  # Icarus takes long over each cycle
SECONDS_A_CYCLE = 600


def netlist_folder(job: Job) -> Path:
    folder = job.build / "export/synth"
    is_fresh = claims(folder / "inputs.txt", job.result.provenance, "export")
    job.record("of this export", "" if is_fresh else "mixed hashes: the netlist is of another export", "make synth")
    return folder


def equivalence(job: Job, seed: int) -> None:
    job.uses("yosys")
    folder = netlist_folder(job)
    sources, netlists = blif.read(folder / "source.blif"), blif.read(folder / "netlist.blif")
    differences = {name: prover.difference(name, sources, netlists) for name in prover.own_names(sources, netlists)}
    for name, difference in differences.items():
        job.record(name, difference, "make equivalence")
    job.result.figures |= {"modules": len(differences), "proved": list(differences.values()).count("")}

    # A gate may be redundant, but hardly most of them.
    draw, found = random.Random(seed), 0
    changeable = {name: [cell for cell in netlists[name].instances if cell.kind in CHANGES] for name in differences}
    for name in draw.sample([name for name, cells in changeable.items() if cells], CHANGED_GATES):
        cell = draw.choice(changeable[name])
        cell.kind = CHANGES[cell.kind]
        found += prover.difference(name, sources, netlists) == prover.DIFFERS
    job.record("changed gates", "" if 2 * found > CHANGED_GATES else f"only {found} of {CHANGED_GATES} fail the proof")
    job.result.figures |= {"changed": CHANGED_GATES, "found": found}


def random_image(job: Job, seed: int) -> Path:
    """For network.graph, as a NumPy file."""
    header = b"{'descr': '|i1', 'fortran_order': False, 'shape': (1, 8, 8, 3)}".ljust(117) + b"\n"
    path = job.folder / "image.npy"
    path.write_bytes(b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header + random.Random(seed).randbytes(192))
    return path


def simulate(job: Job, seed: int) -> None:
    job.uses("verilator", "g++", "iverilog", "yosys")
    export, folder = job.build / "export", netlist_folder(job)
    run = [job.build / "bin/weft", "run", HERE / "network.graph", "-q", "--input", random_image(job, seed)]
    run += ["--config", export / "config.txt", "--mem-latency", str(LATENCY)]
    outputs, expected, got = job.folder / "outputs.npz", job.folder / "rtl.json", job.folder / "gates.json"
    on_rtl = command(*run, "--core", job.core("exported"), "--lockstep", "--output", outputs, "--report", expected)
    on_gates = command(*run, "--backend", "vpi", "--expect", outputs, "--report", got)
    on_gates = on_gates.using(WEFT_NETLIST=folder / "gates.v", WEFT_VPI_TIMEOUT=SECONDS_A_CYCLE)
    if job.expect_success("on rtl", on_rtl) and job.expect_success("the same bytes from the netlist", on_gates):
        right, report = json.loads(expected.read_text()), json.loads(got.read_text())
        differing = [key for key in ("cycles", "layers") if report[key] != right[key]]
        job.record("the same counters", differing and f"{got} and {expected} differ in {differing[0]}" or "", on_gates)
        job.result.figures["cycles"] = report["cycles"]
