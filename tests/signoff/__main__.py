"""Plans a sign-off, runs its shards and merges them. `make signoff` does all three: see docs/reference/signoff.md."""

import argparse
import json
import os
import shutil
import sys
import traceback
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from . import coverage, plan, report, results
from .job import HERE, Job, claims, command, identity
from .plan import Shard

PLAN_FORMAT = 1


@dataclass
class Run:
    folder: Path
    kind: str
    build: Path
    shards: list[Shard]
    how: str = ""  # a sentence for the results page


def load(folder: Path) -> Run:
    stored = json.loads((folder / "plan.json").read_text())
    if stored.get("format") != PLAN_FORMAT:
        raise ValueError(f"{folder}/plan.json is not in format {PLAN_FORMAT}")
    shards = [Shard(**shard) for shard in stored["shards"]]
    return Run(folder, stored["kind"], Path(stored["build"]), shards, stored.get("how", ""))


def makefile(run: Run, chosen: list[Shard]) -> str:
    rules = [".PHONY: signoff-shards signoff-needs"]
    for shard in chosen:
        goal, needs = f"signoff-shard-{shard.name}", " ".join(f"{run.build}/{need}" for need in shard.needs)
        rules += [f".PHONY: {goal}", f"signoff-shards: {goal}", f"signoff-needs: {needs}"]
        rules += [f"{goal}: {needs} ; $(SIGNOFF_TOOL) shard {run.folder} {shard.name} || true"]
    return "\n".join(rules) + "\n"


def make_plan(options: argparse.Namespace) -> int:
    build, folder = options.build, options.folder
    if options.kind == "full":
        config = Path(options.config or build / "export/config.txt")
        shards = list(plan.full(build, options.models, config, options.seed, options.verilator))
    else:
        shards = list(plan.quick(options.seed) if options.kind == "quick" else plan.software(options.targets.split()))
    patterns = options.only.split() or ["*"]
    for pattern in patterns:
        if not any(fnmatchcase(shard.name, pattern) for shard in shards):
            raise ValueError(f"no shard matches {pattern}; there are {', '.join(shard.name for shard in shards)}")
    chosen = [shard for shard in shards if any(fnmatchcase(shard.name, pattern) for pattern in patterns)]

    # An old result must not stand in for a shard that fails to start, or that now has other arguments.
    earlier = load(folder).shards if options.only and (folder / "plan.json").exists() else []
    kept = {shard.name for shard in shards if shard in earlier and shard not in chosen}
    for old in folder.glob("shards/*"):
        if old.name not in kept:
            shutil.rmtree(old)
    for name in ("report.txt", "junit.xml", "coverage.dat", "results.md"):
        (folder / name).unlink(missing_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
    stored = {"format": PLAN_FORMAT, "kind": options.kind, "build": str(build), "shards": list(map(asdict, shards))}
    stored["how"] = f"The seed is {options.seed}, and the shards ran in {'several runs' if kept else 'one run'}."
    (folder / "plan.json").write_text(json.dumps(stored, indent=1))
    (folder / "chosen.txt").write_text("".join(f"{shard.name}\n" for shard in chosen))
    (folder / "shards.mk").write_text(makefile(Run(folder, options.kind, build, shards), chosen))
    return 0


def run_shard(options: argparse.Namespace) -> int:
    run = load(options.folder)
    shard = next((shard for shard in run.shards if shard.name == options.name), None)
    if not shard:
        raise ValueError(f"{run.folder}/plan.json has no shard {options.name}")
    job = Job(run.build, run.folder / "shards" / shard.name, results.Result(shard.name, identity(run.build)))
    shutil.rmtree(job.folder, ignore_errors=True)
    job.folder.mkdir(parents=True)
    again = command("python3", "-B", "-m", "tests.signoff", "shard", run.folder, shard.name)
    try:
        plan.ACTIONS[shard.action](job, **shard.arguments)
    except Exception:  # whatever stops a shard is that shard's failure
        job.record("the shard", f"{traceback.format_exc(limit=-1).strip()}; see {job.folder}/log.txt", again)
    if not identity(run.build).items() <= job.result.provenance.items():
        job.record("the shard", "mixed hashes: the Verilog or the configuration changed while it ran", again)
    job.result.cpu_seconds = sum(os.times()[:4])
    results.write([job.result], job.folder / "junit.xml")
    bad = [case for case in job.result.cases if case.failure or case.skipped]
    print(f"{'FAIL' if bad else 'done'}  {shard.name} ({job.result.cpu_seconds:.0f} s of CPU)")
    for case in bad[:1]:
        print(
            f"      {case.name}: {case.failure or case.skipped}" + bool(case.repeat) * f"\n      repeat: {case.repeat}"
        )
    return bool(bad)


def make_report(options: argparse.Namespace) -> int:
    run = load(options.folder)
    waivers = [waiver for path in options.waivers for waiver in coverage.read_waivers(path)]
    points = coverage.planned_points(HERE / "points.sv")
    present = identity(run.build)
    merged = report.assemble(run.kind, run.shards, run.folder, present, waivers, points)
    if not claims(run.build / "export/provenance.txt", present, "rtl", "export"):
        merged.lines[-1].measure.problems.append("mixed hashes: the export is out of date, or has been edited")
    report.write(merged, run.folder)
    (run.folder / "results.md").unlink(missing_ok=True)
    if merged.passes and run.kind == "full":
        (run.folder / "results.md").write_text(report.to_page(merged, run.how))
    print(f"\n{report.to_text(merged, with_details=False)}\nThe whole report is {run.folder}/report.txt")
    return not merged.passes


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tests.signoff", description=__doc__)
    commands = parser.add_subparsers(required=True)
    planning = commands.add_parser("plan", help="list the shards, and clear their results")
    running = commands.add_parser("shard", help="run one shard, whose needs are built")
    merging = commands.add_parser("report", help="merge the results")
    for subparser, action in ((planning, make_plan), (running, run_shard), (merging, make_report)):
        subparser.add_argument("folder", type=Path, help="the run's folder")
        subparser.set_defaults(action=action)
    planning.add_argument("kind", choices=["full", "quick", "software"])
    planning.add_argument("--build", type=Path, required=True)
    planning.add_argument("--models", type=Path, default=Path("build/examples"))
    planning.add_argument("--seed", type=int, default=1)
    for name in ("--config", "--verilator", "--targets", "--only"):
        planning.add_argument(name, default="")
    running.add_argument("name")
    merging.add_argument("waivers", type=Path, nargs="*")
    options = parser.parse_args()
    if not 0 < getattr(options, "seed", 1) < 2**31:
        parser.error("the seed must be from 1 to 2^31 - 1")
    try:
        return int(options.action(options))
    except (OSError, ValueError) as error:
        print(f"signoff: {error}", file=sys.stderr)
        return 2


sys.exit(main())
