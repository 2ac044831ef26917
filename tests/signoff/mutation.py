"""The shards that hunt mutants. The cheapest tests go first, and a mutant's first failure ends its turn."""

import re

from . import mutants
from .job import Command, Job, command, last_lines, rtl_sources
from .simulations import fuzz, suite


def ladder(job: Job, number: int) -> dict[str, Command]:
    def directed(test: str) -> Command:
        return suite(job, "mutants", test, WEFT_TEST_SIZES=4)

    steps = {
        "legal programs": fuzz(job, "mutants", "-x", 1, 30),
        "illegal programs": fuzz(job, "mutants", "-x -d", 1, 40),
        "control port": directed("control_port."),
        "directed faults": directed("conformance_faults."),
        "directed layers": directed("conformance."),
        "directed overlaps": directed("conformance_overlap."),
        "directed registers": directed("conformance_registers."),
        "directed vectors": directed("conformance_vector."),
        "a lane alone": command(job.build / "signoff/mutant-lane", 1, 100000, f"+mutant={number}"),
        "timing against `cycle`": fuzz(job, "mutants", "-x -b cycle -t", 1, 60),
        "meetings": directed("meetings."),
        "extremes": directed("extremes."),
        "restarts": directed("restarts."),
        "more legal programs": fuzz(job, "mutants", "-x -b cycle -t", 61, 400),
        "more illegal programs": fuzz(job, "mutants", "-x -d -l 12", 41, 700),
    }
    return {name: step.using(WEFT_PLUSARGS=f"+mutant={number}") for name, step in steps.items()}


def control(job: Job) -> None:
    """If the core failed with no mutant on, every mutant would seem caught."""
    job.uses("verilator", "g++")
    for name, step in ladder(job, 0).items():
        job.expect_success(name, step, step.using(WEFT_WAVES=job.waves))


def hunt(job: Job, numbers: list[int], seed: int) -> None:
    job.uses("verilator", "g++")
    chosen = mutants.chosen(rtl_sources(job.build), seed)
    job.result.figures["mutants"] = fates = {}
    for number in numbers:
        caught_by = trouble = ""
        steps = ladder(job, number)
        for name, step in steps.items():
            status, output = job.run(step)
            if status == 1 and re.search(r"^seed \d+: |\.\.\.FAILED|: rtl has ", output, re.MULTILINE):
                caught_by = name
            elif status:
                trouble = f"no test failed, yet the exit status is {status}: {last_lines(output)}"
            if status:
                break
        mutant, repeat = chosen[number], step if status else steps["legal programs"]
        job.record(f"mutant {number}, {mutant.description}", trouble, repeat.using(WEFT_WAVES=job.waves))
        fates[mutant.digest] = {"number": number, "change": mutant.description, "caught by": caught_by}
