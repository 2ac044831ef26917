"""CPU time and memory of the simulators and the compiler, beside their targets."""

import statistics
import sys
import tempfile

import measure

ROUNDS = 5
MINILM = measure.MADE / "minilm_static"
COPIES, GROWTH_TARGET = 10, 1.25


def baseline_rate():
    return float(measure.run(measure.shared("baseline/rate")).output)


def simulation_table():
    """Each round runs the baseline and then each workload, so that a change in the machine's speed hits them all."""
    workloads = {  # the arguments, the least share of the baseline's speed, and the most MB
        "GEMM 512^3": (measure.gemm(512, 512, 512), 1.2, 200),
        "resnet18": (measure.one_sample("resnet18"), 1.2, None),
        "minilm_static": (("run", MINILM / "model.onnx", "--input", MINILM / "input.npz"), 0.5, None),
    }
    baselines, rates, peaks = [], {name: [] for name in workloads}, dict.fromkeys(workloads, 0)
    for _ in range(ROUNDS):
        baselines.append(baseline_rate())
        for name, (arguments, *_) in workloads.items():
            result, done = measure.report(*arguments, "--backend", "rtl")
            rates[name].append(result["cycles"] / result["sim_seconds"])
            peaks[name] = max(peaks[name], round(done.megabytes))
    rows = [["The bare array", round(statistics.median(baselines)), *[""] * 6]]
    for name, (_, target, most) in workloads.items():
        rate = statistics.median(rates[name])
        ratio = rate / statistics.median(baselines)
        speed = [round(rate), f"{ratio:.2f}", f"{target}", measure.verdict(ratio >= target)]
        rows.append([name, *speed, peaks[name], *([most, measure.verdict(peaks[name] < most)] if most else ["", ""])])
    header = ["Work", "Cycles a second", "Of the baseline", "Target", "", "Peak MB", "Target", ""]
    return measure.print_table(f"Simulation on rtl: one thread, median of {ROUNDS} interleaved runs", header, rows)


def median_run(*command):
    return sorted((measure.run(*command) for _ in range(3)), key=lambda done: done.seconds)[1]


def bounded(name, value, most):
    return [name, f"{value:.2f}", f"{most:g}", measure.verdict(value < most)]


def compiler_table():
    with tempfile.NamedTemporaryFile(suffix=".weft") as program:
        compiled = median_run(measure.WEFT, "compile", measure.model_file("resnet50"), "-o", program.name)
        loads = [float(measure.run(measure.BUILD / "tests/load-program", program.name).output) for _ in range(3)]
    interpreted = median_run(measure.WEFT, *measure.one_sample("resnet50"), "--backend", "func", "--quiet")
    tool, model = measure.BUILD / "tests" / "compile-copies", measure.model_file("resnet18")
    one, many = median_run(tool, model, 1), median_run(tool, model, COPIES)
    growth = f"{COPIES} times resnet18's layers over one times"
    rows = [
        bounded("Compile resnet50, seconds", compiled.seconds, 5),
        bounded("Compile resnet50, MB", compiled.megabytes, 500),
        bounded("Load resnet50's program file onto a device, seconds", statistics.median(loads), 0.1),
        bounded("Compile and run resnet50 on func, seconds", interpreted.seconds, 3),
        bounded(f"{growth}, compile time", float(many.output) / float(one.output), COPIES * GROWTH_TARGET),
        bounded(f"{growth}, memory", many.megabytes / one.megabytes, COPIES * GROWTH_TARGET),
    ]
    return measure.print_table("The compiler and func: median of 3 runs", ["Work", "Measured", "Target", ""], rows)


sys.exit(not all([compiler_table(), simulation_table()]))
