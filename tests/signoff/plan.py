"""Which shards make up a sign-off, and what each needs built. The longest come first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import analyses, gates, mutants, mutation, simulations
from .job import HERE

FUZZ, DIRECTED, WEFT, VENV = "tests/fuzz", "signoff/directed", "bin/weft", "signoff/venv/ready"
VPI = "lib/weft/weft.vpi"
PROGRAMS = {"exported": 2000, "smallest": 1000, "wide": 1000, "size32": 500, "no-vector": 500}  # of each kind
PROGRAMS_A_SHARD, MUTANTS_A_SHARD = 500, 20
# The other suites need larger SRAMs.
ANY_CONFIGURATION = ["conformance_faults.", "control_port.", "extremes.", "meetings.", "restarts."]


@dataclass
class Shard:
    name: str
    check: str
    action: str  # a function of ACTIONS, which gets the job and the arguments
    arguments: dict[str, Any] = field(default_factory=dict)
    needs: list[str] = field(default_factory=list)  # make targets, under the build folder


ACTIONS: dict[str, Callable[..., None]] = {
    function.__name__: function
    for function in (
        *(simulations.programs, simulations.directed, simulations.covered, simulations.model, simulations.no_models),
        *(gates.simulate, gates.equivalence, simulations.bus, mutation.control, mutation.hunt),
        *(analyses.proofs, analyses.lint, analyses.synthesis, analyses.campaign),
    )
}


def core(name: str) -> str:
    return f"cores/{name}.so"


def programs(name: str, first: int, count: int) -> Iterator[Shard]:
    for check, flags in (("legal", ""), ("illegal", "-d")):
        arguments = {"core": name, "flags": flags, "first": first, "count": count}
        yield Shard(f"{check}-{name}-{first}", check, "programs", arguments, [FUZZ, core(name)])


def directed(name: str, tests: list[str], **environment: str) -> Shard:
    arguments = {"core": name, "tests": tests, "environment": environment}
    return Shard(f"directed-{name}", "directed", "directed", arguments, [DIRECTED, core(name)])


def bus(seed: int) -> Shard:
    return Shard(f"bus-{seed}", "bus", "bus", {"seed": seed}, [WEFT, VENV])


def models(folder: Path, config: Path, seed: int) -> Iterator[Shard]:
    found = sorted(path for suffix in ("tflite", "onnx") for path in folder.rglob(f"*.{suffix}"))
    for number, path in enumerate(found, start=1):
        arguments = {"path": str(path), "config": str(config), "seed": seed}
        yield Shard(f"model-{number}", "models", "model", arguments, [WEFT, core("exported")])
    if not found:
        yield Shard("model-1", "models", "no_models", {"folder": str(folder)})


def covered(seed: int) -> Iterator[Shard]:
    # Watching toggles is slow, so fewer programs do.
    stimuli = {
        "legal": {"toggles": False, "first": seed, "count": 1000},
        "illegal": {"toggles": False, "flags": "-d", "first": seed, "count": 1000},
        "legal-toggles": {"toggles": True, "first": seed, "count": 60},
        "illegal-toggles": {"toggles": True, "flags": "-d", "first": seed, "count": 100},
        **{test.rstrip("."): {"toggles": test != "restarts.", "test": test} for test in ANY_CONFIGURATION},
    }
    needs = [FUZZ, DIRECTED, core("exported"), "signoff/toggles.so"]
    for name, arguments in stimuli.items():
        yield Shard(f"coverage-{name}", "coverage", "covered", arguments, needs)


def full(build: Path, models_folder: Path, config: Path, seed: int, verilator: str) -> Iterator[Shard]:
    yield Shard("synthesis", "synthesis", "synthesis", {"export": f"{build}/export"}, ["export/synth/report.txt"])
    needs = [WEFT, VPI, core("exported"), "export/synth/gates.v"]
    yield Shard("gates", "gates", "simulate", {"seed": seed}, needs)
    yield Shard("equivalence", "equivalence", "equivalence", {"seed": seed}, ["export/synth/netlist.blif"])
    for harness in sorted(path.stem.removeprefix("prove_") for path in Path("tests/formal").rglob("prove_*.sv")):
        yield Shard(f"formal-{harness}", "formal", "proofs", {"harness": harness}, [VENV])

    needs = [FUZZ, DIRECTED, core("mutants"), "signoff/mutant-lane"]
    yield Shard("mutants-off", "mutation", "control", {}, needs)
    for first in range(1, mutants.COUNT + 1, MUTANTS_A_SHARD):
        numbers = list(range(first, first + MUTANTS_A_SHARD))
        yield Shard(f"mutants-{first}", "mutation", "hunt", {"numbers": numbers, "seed": seed}, needs)

    yield from covered(seed)
    yield from models(models_folder, config, seed)
    first = seed
    for name, count in PROGRAMS.items():
        for _ in range(count // PROGRAMS_A_SHARD):
            yield from programs(name, first, PROGRAMS_A_SHARD)
            first += PROGRAMS_A_SHARD

    yield directed("size4", [""], WEFT_TEST_SIZES="4")
    yield directed("size32", ["conformance"], WEFT_TEST_SIZES="32")
    for name in ("smallest", "wide"):
        yield directed(name, ANY_CONFIGURATION, WEFT_TEST_CONFIG=f"{HERE}/{name}.cfg")
    yield bus(seed)
    yield Shard("lint", "lint", "lint", {"verilator": "verilator", "current": False})
    needs = ["signoff/verilator/bin/verilator"] if verilator == f"{build}/signoff/verilator/bin/verilator" else []
    yield Shard("lint-current", "lint-current", "lint", {"verilator": verilator, "current": True}, needs)


def quick(seed: int) -> Iterator[Shard]:
    """What the unit tests, the quick proofs and `make lint` leave out. Its needs are in rules.mk."""
    yield from programs("size4", seed + 1000, 200)
    yield directed("size4", ["control_port.", "extremes.", "meetings.", "restarts."], WEFT_TEST_SIZES="4")
    yield from programs("size16", seed + 2000, 40)
    yield directed("size16", ["control_port.", "extremes.one_tile"], WEFT_TEST_SIZES="16")
    yield bus(seed)


def software(targets: list[str]) -> Iterator[Shard]:
    for target in targets:
        yield Shard(target, target, "campaign", {"target": target})
