"""How well `weft fuzz` finds mutants of the Verilog, and whether its waves hold the cycle in which each first differs.

    fuzzing.py sources SEED     prints Verilog with the candidates, each behind a plusarg
    fuzzing.py measure SEED CORE

A candidate counts if it changes a result, which is settled without `weft fuzz`: the sign-off's directed suites, or
its own random programs with no lockstep, see `rtl` end otherwise than `func`. A change of timing alone does not count.
"""

import os
import random
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import BUILD, ROOT, print_table, verdict

sys.path.append(str(ROOT))

from tests.signoff import job, mutants  # noqa: E402

CANDIDATES, WANTED, LEAST_FOUND, LEAST_IN_WAVES, SECONDS = 100, 50, 48, 45, 60
SUITES = "conformance_faults.", "conformance_vector.", "conformance.", "extremes."
FAR_SEED = 10**9


def candidates(seed):
    every = sorted(mutants.every(job.rtl_sources(BUILD)), key=lambda each: each.description)
    return dict(enumerate(random.Random(seed).sample(every, CANDIDATES), start=1))


def print_sources(seed):
    chosen = candidates(seed)
    print(mutants.SELECTOR + "".join(mutants.mutated(source, chosen) for source in job.rtl_sources(BUILD)))


class Trial:
    """One mutant, in a folder of its own. Number 0 is the core as it is."""

    def __init__(self, core, number, folder):
        self.core, self.folder = core, Path(folder)
        self.environment = os.environ | {"WEFT_CORE": str(core), "WEFT_PLUSARGS": f"+mutant={number}"}

    def start(self, program, *arguments, **environment):
        return subprocess.Popen(
            [BUILD / program, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment | environment,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS)),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )

    def run(self, *command, **environment):
        with self.start(*command, **environment) as process:
            return process.communicate()[0], process.returncode

    def changes_a_result(self):
        for flags, count in (["-xn"], 10), (["-xnd"], 20):
            if self.run("tests/fuzz", *flags, FAR_SEED, count)[1]:
                return True
        for suite in SUITES:
            output, _ = self.run("signoff/directed", TEST=suite, WEFT_TEST_SIZES="4", WEFT_TEST_NO_ICARUS="1")
            if re.search(r"\brtl, size 4", output):
                return True
        return any(self.run("tests/fuzz", flags, FAR_SEED + 100, 200)[1] for flags in ("-xnk", "-xnkd"))

    def fuzz(self):
        """The CPU seconds of the whole command, and the saved program, if it found one."""
        before = sum(os.times()[2:4])
        _, status = self.run("bin/weft", "fuzz", "--jobs", 1, "--programs", 10**6)
        return sum(os.times()[2:4]) - before, next(self.folder.glob("*.s"), None) if status == 1 else None

    def repeats(self, program):
        healthy = self.run("bin/weft", "run", program, WEFT_PLUSARGS="")[1]
        return (healthy, self.run("bin/weft", "run", program)[1]) == (0, 1)

    def waves_hold_the_first_difference(self, program):
        """The two cores name the cycle and a signal. Then the saved waves must show the mutant's value there."""
        output, _ = self.run("bin/weft", "run", program, "--against", self.core)
        found = re.search(r"cycle (\d+): the cores first differ in.*\n  (\S+): (\S+) against", output)
        if not found:
            return False
        cycle, signal, value = found.groups()
        question = "--print", f"weft_core.{signal}", "--cycles", cycle, "--csv"
        return self.run("bin/weft", "waves", program.with_suffix(".fst"), *question)[0].endswith(f"\n{cycle},{value}\n")


def try_mutant(trial):
    seconds, program = trial.fuzz()
    found = bool(program) and trial.repeats(program)
    size = len(re.findall(r"  # \d+$", program.read_text(), re.MULTILINE)) if found else 0
    return {"seconds": seconds, "found": found, "size": size} | {
        "in waves": found and trial.waves_hold_the_first_difference(program)
    }


def measure(seed, core):
    with tempfile.TemporaryDirectory() as folder:
        if Trial(core, 0, folder).changes_a_result():
            sys.exit("the core fails with no mutant on")
    fates = []
    for number, mutant in candidates(seed).items():
        with tempfile.TemporaryDirectory() as folder:
            trial = Trial(core, number, folder)
            fate = try_mutant(trial) if trial.changes_a_result() else None
        told = ", ".join(f"{name} {round(value, 1)}" for name, value in fate.items()) if fate else "changes no result"
        print(f"{number:3} {told}: {mutant.description[:100]}", flush=True)
        fates += [fate] if fate else []
        if len(fates) == WANTED:
            return report(seed, number, fates)
    sys.exit(f"only {len(fates)} of {CANDIDATES} candidates change a result")


def report(seed, tried, fates):
    found, in_waves = [fate for fate in fates if fate["found"]], sum(fate["in waves"] for fate in fates)
    seconds, sizes = sorted(fate["seconds"] for fate in found), sorted(fate["size"] for fate in found)
    rows = [
        [f"found, shrunk and recorded in {SECONDS} s", len(found), LEAST_FOUND, verdict(len(found) >= LEAST_FOUND)],
        ["first difference in the waves", in_waves, LEAST_IN_WAVES, verdict(in_waves >= LEAST_IN_WAVES)],
        ["CPU seconds, median and most", f"{seconds[len(found) // 2]:.1f}, {seconds[-1]:.1f}", "", ""],
        ["instructions, median and most", f"{sizes[len(found) // 2]}, {sizes[-1]}", "", ""],
    ]
    title = f"weft fuzz on one thread: the {WANTED} mutants that change a result among the first {tried} of seed {seed}"
    return 0 if print_table(title, ["Figure", "Measured", "Least", ""], rows) else 1


if __name__ == "__main__":
    seed = int(sys.argv[2])
    sys.exit(print_sources(seed) if sys.argv[1] == "sources" else measure(seed, Path(sys.argv[3]).resolve()))
