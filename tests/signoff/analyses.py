"""The shards that do not simulate: proofs, lint and synthesis; and the software campaigns."""

import json
import re
import shutil
import xml.etree.ElementTree as xml
from pathlib import Path

from .job import Job, claims, command, last_lines
from .results import read_cases

OLDEST_CURRENT_VERILATOR = 5.040
LINT_CORNERS = [
    "",
    "ARRAY_SIZE=4 BUS_BYTES=8 ACT_KIB=2 WEIGHT_KIB=2 ACC_KIB=1 SIDE_KIB=1 PARAM_CHANNELS=256 RESCALE_LANES=2",
    "ARRAY_SIZE=8 BUS_BYTES=64 ADDRESS_BITS=64 VECTOR_LANES=1",
    "VECTOR_LANES=0",
    "ARRAY_SIZE=32 BUS_BYTES=32 ACT_KIB=4096 WEIGHT_KIB=4096 ACC_KIB=1024 SIDE_KIB=4096 PARAM_CHANNELS=32768",
]


def proofs(job: Job, harness: str) -> None:
    job.uses("yosys")
    pytest = [job.build / "signoff/venv/bin/python", "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    bus_bytes = re.findall(r"bus_bytes=(\d+)", job.result.provenance["configuration"])[0]
    settings = {"WEFT_BUILD": job.build.resolve(), "WEFT_PROVE_BUS_BYTES": bus_bytes}
    junit, traces = job.folder / "pytest.xml", f"--basetemp={job.folder}/traces"
    job.run(command(*pytest, "tests/formal", "-k", harness, traces, f"--junitxml={junit}", **settings))
    for case in read_cases(xml.parse(junit).getroot()):
        case.repeat = str(command(*pytest, f"tests/formal/test_formal.py::{case.name}", traces, **settings))
        job.result.cases.append(case)
    job.result.figures["proofs"] = 1


def lint(job: Job, verilator: str, current: bool) -> None:
    if not shutil.which(verilator):
        job.skip("lint", f"{verilator} is missing; install micromamba, or set CURRENT_VERILATOR to a recent Verilator")
        return
    version = job.run(command(verilator, "--version"))[1].strip()
    job.result.provenance["current verilator" if current else "verilator"] = version
    job.result.figures["version"] = number = re.findall(r"Verilator (\d+\.\d+)", version)[0]
    if current and float(number) < OLDEST_CURRENT_VERILATOR:
        job.skip("lint", f"Verilator {number} is older than {OLDEST_CURRENT_VERILATOR:.3f}")
        return
    options = ["--lint-only", "-Wall", "--top-module", "weft_core", "--unroll-count", "4", "-DWEFT_ASSERTIONS"]
    for corner in LINT_CORNERS:
        parameters = [f"-G{setting}" for setting in corner.split()]
        plain = command(verilator, *options, *parameters, "-F", job.build / "export/weft_core.f")
        job.expect_success(corner or "as exported", plain)


def synthesis(job: Job, export: str) -> None:
    """Make has run Yosys and OpenSTA, and leaves no report after a latch, a loop or a missed clock."""
    job.uses("yosys", "opensta")
    path, inputs = Path(export) / "synth/report.txt", Path(export) / "synth/inputs.txt"
    report, repeat = path.read_text(), command("make", path)
    is_fresh = claims(inputs, job.result.provenance, "export") and path.stat().st_mtime >= inputs.stat().st_mtime
    job.record("of this export", "" if is_fresh else "mixed hashes: the netlist is of another export", repeat)
    clock = re.search(r"clock: (\d+) MHz, which meets the 175 MHz", report)
    job.record("175 MHz", "" if clock else last_lines(report), repeat)
    area = json.loads(path.with_name("summary.json").read_text())["area_mm2"]
    job.result.figures |= {"table": report, "mhz": int(clock[1]) if clock else 0, "area_mm2": area}


def campaign(job: Job, target: str) -> None:
    # Under CI a test that lacks its models fails instead of skipping.
    plain = command("make", target, CI=1)
    status, output = job.run(plain)
    job.record(target, last_lines(output) if status else "", plain)
    if skips := re.search(r"\d+ skipped", output):
        job.skip(target, skips[0])
