"""CPU time and memory of the cycle back end on resnet18, beside their targets."""

import statistics
import sys
import tempfile

import measure

ROUNDS, MEGABYTES = 15, 300
_, MODEL, *DATA = measure.one_sample("resnet18")
WAYS = {
    "func": (*DATA, "--backend", "func"),
    "cycle": (*DATA, "--backend", "cycle"),
    "timing only": ("--backend", "cycle", "--timing-only"),
}

with tempfile.TemporaryDirectory() as folder:
    program = f"{folder}/resnet18.weft"
    compiling = measure.run(measure.WEFT, "compile", MODEL, "--output", program)
    # The rounds interleave, so that a change in the machine's speed hits every way.
    rounds = [{way: measure.report("run", program, *options) for way, options in WAYS.items()} for _ in range(ROUNDS)]
    runs = {way: [each[way] for each in rounds] for way in WAYS}
    runs["rtl"] = [measure.report("run", program, *DATA, "--backend", "rtl")]
simulation = {way: statistics.median(report["sim_seconds"] for report, _ in runs[way]) for way in runs}
command = {way: statistics.median(done.seconds for _, done in runs[way]) for way in runs}
peak = {way: round(max(done.megabytes for _, done in runs[way])) for way in runs}


def ratios(way, other, most):
    for what, seconds in ("simulation", simulation), ("whole command", command):
        value = seconds[way] / seconds[other]
        yield [f"{way} over {other}, {what}", f"{value:.3g}", f"{most:g}", measure.verdict(value <= most)]


times = [[way, f"{simulation[way]:.3f}", f"{command[way]:.2f}", peak[way]] for way in runs]
times.append(["compiling, once", "", f"{compiling.seconds:.2f}", round(compiling.megabytes)])
header = ["Back end", "Simulation, seconds", "Whole command, seconds", "Peak MB"]
measure.print_table(f"resnet18: median of {ROUNDS} runs, and one on rtl", header, times)
most_memory = max(peak["cycle"], peak["timing only"])
counts = len({runs[way][0][0]["cycles"] for way in runs if way != "func"})
targets = [
    *ratios("cycle", "func", 1.5),
    *ratios("timing only", "rtl", 1 / 20),
    ["Peak MB", most_memory, MEGABYTES, measure.verdict(most_memory < MEGABYTES)],
    ["Different cycle counts", counts, 1, measure.verdict(counts == 1)],
]
sys.exit(not measure.print_table("The cycle model's targets", ["Figure", "Measured", "Target", ""], targets))
