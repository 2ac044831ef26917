"""The shards that simulate: random programs, directed tests, models, coverage and the independent bus."""

import re
import xml.etree.ElementTree as xml
from pathlib import Path

from . import coverage
from .job import HERE, Command, Job, command, last_lines
from .results import read_cases


def fuzz(job: Job, core: str, flags: str, first: int, count: int) -> Command:
    return command(job.build / "tests/fuzz", *flags.split(), first, count, WEFT_CORE=job.core(core))


def suite(job: Job, core: str, test: str, **environment: str | Path | int) -> Command:
    binary = job.build / "signoff/directed"
    return command(binary, WEFT_CORE=job.core(core), TEST=test, WEFT_TEST_NO_ICARUS=1, VERBOSE=1, **environment)


def run_programs(job: Job, plain: Command, **instruments: str | Path) -> None:
    status, output = job.run(plain.using(**instruments))
    *options, first, count = plain.words
    failures = re.findall(r"^seed (\d+): (.*)", output, re.MULTILINE)
    for seed, message in failures:
        # With -k a seed starts from what the earlier ones left.
        seeds = [first, int(seed) - int(str(first)) + 1] if "-k" in options else [seed]
        job.record(f"seed {seed}", message, Command([*options, *seeds], plain.environment).using(WEFT_WAVES=job.waves))
    summary = re.search(r"^programs=.*", output, re.MULTILINE)
    if summary:
        job.result.figures |= {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", summary[0])}
    if not failures:
        failure = "" if status == 0 and summary else f"exit status {status}: {last_lines(output)}"
        job.record(f"{count} seeds from {first}", failure, plain.using(WEFT_WAVES=job.waves))


def run_suite(job: Job, plain: Command, **instruments: str | Path) -> None:
    status, output = job.run(plain.using(**instruments))
    name = ""
    for heading, test, failure in re.findall(r"^Suite: (\w+)|Test: (\w+) \.\.\.(?:passed|FAILED\s+(.*))", output, re.M):
        name = heading or name
        if test:
            job.record(f"{name}.{test}", failure, plain.using(TEST=f"{name}.{test}", WEFT_WAVES=job.waves))
    if status and not any(case.failure for case in job.result.cases):
        job.record("the suite", f"exit status {status}: {last_lines(output)}", plain.using(WEFT_WAVES=job.waves))


def programs(job: Job, core: str, flags: str, first: int, count: int) -> None:
    job.uses("verilator", "g++")
    run_programs(job, fuzz(job, core, flags, first, count))


def directed(job: Job, core: str, tests: list[str], environment: dict[str, str]) -> None:
    job.uses("verilator", "g++")
    for test in tests:
        run_suite(job, suite(job, core, test, **environment))


def covered(job: Job, toggles: bool, test: str = "", flags: str = "", first: int = 0, count: int = 0) -> None:
    """Runs a directed suite or random programs on the exported core, and leaves what they cover."""
    job.uses("verilator", "g++")
    pieces = job.folder / "pieces"
    pieces.mkdir()
    instruments: dict[str, str | Path] = {"WEFT_COVERAGE": pieces}
    if toggles:
        instruments |= {"WEFT_CORE": job.build / "signoff/toggles.so", "WEFT_WATCHED_CORE": job.core("exported")}
        instruments |= {"WEFT_TOGGLES": job.folder / "toggles.txt"}
    if test:
        run_suite(job, suite(job, "exported", test, WEFT_TEST_CONFIG=job.build / "export/config.txt"), **instruments)
    else:
        run_programs(job, fuzz(job, "exported", f"-k {flags}", first, count), **instruments)
    coverage.write_counts(coverage.merge_counts(sorted(pieces.iterdir())), job.folder / "coverage.dat")
    job.result.figures["files"] = ["coverage.dat", "toggles.txt"][: 1 + toggles]


def model(job: Job, path: str, config: str, seed: int) -> None:
    job.uses("verilator", "g++")
    weft, source = job.build / "bin/weft", Path(path)
    inputs, expected = source.with_name("input.npy"), source.with_name("expected.npy")
    action: list[str | Path] = ["check", source]
    if source.stem == "model" and inputs.exists():
        action = ["run", source, "-q", "--expect", expected] if expected.exists() else action
        action += ["--input", inputs]
    seeds = ["--mem-stall-seed", str(seed), "--power-on-seed", str(seed)]
    plain = command(weft, *action, "--samples", 1, *seeds, "--config", config, "--core", job.core("exported"))
    job.expect_success(f"{path}, seed {seed}", plain, command(*plain.words, "--lockstep", "--waves", job.waves))
    job.result.figures |= {"models": 1, "with expected outputs": int(action[0] == "run")}


def no_models(job: Job, folder: str) -> None:
    job.skip("models", f"there is no .tflite or .onnx file in {folder}; name another folder with MODELS=DIR")


def bus(job: Job, seed: int) -> None:
    job.uses("iverilog")
    python, export = job.build / "signoff/venv/bin/python", job.build / "export"
    for package in ("cocotb", "cocotbext-axi"):
        asking = f"import importlib.metadata as m; print(m.version({package!r}))"
        job.result.provenance[package] = job.run(command(python, "-c", asking))[1].strip()
    options = ["--config", export / "config.txt", "--samples", "1", "--seed", str(seed), "-o", job.folder / "vectors"]
    if not job.expect_success("compile", command(job.build / "bin/weft", "vectors", HERE / "network.graph", *options)):
        return
    plain = command(python, "-B", HERE / "bus_bench.py", export, job.folder, seed)
    output = job.run(plain)[1]
    for case in read_cases(xml.parse(job.folder / "cocotb.xml").getroot()):
        reasons = "\n".join(re.findall(r"^\s*(\w*Error\b.*)", output, re.MULTILINE))
        failure = case.skipped or (case.failure and (reasons or last_lines(output)))
        job.record(f"{case.name}, seed {seed}", failure, command(*plain.words, "--waves"))
    job.result.figures["cycles"] = sum(map(int, re.findall(r"the core counted (\d+) cycles", output)))
