"""The lines of the report. Each measures one check from its shards' results, and says what misses its target."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from . import coverage, mutants
from .results import Result

PROGRAMS, MEAN_CYCLES, TOGGLE_SHARE, MUTANT_SHARE = 5000, 2000, 0.95, 0.97


@dataclass
class Evidence:
    """The results of one check, none of them missing."""

    results: list[Result]
    folder: Path  # of the shards' folders
    waivers: list[coverage.Waiver]
    points: list[str]
    is_share: bool  # of the whole sign-off, so counts have no targets

    def total(self, figure: str) -> int:
        return sum(result.figures.get(figure, 0) for result in self.results)

    def files(self, name: str) -> list[Path]:
        return [self.folder / r.shard / name for r in self.results if name in r.figures.get("files", [])]

    @cached_property
    def counts(self) -> Counter[str]:
        return coverage.merge_counts(self.files("coverage.dat"))

    def stale(self, kind: str) -> list[str]:
        unused = [waiver for waiver in self.waivers if waiver.kind == kind and not waiver.used]
        return [f"stale waiver at {waiver.place}: nothing is missed at `{waiver.subject}`" for waiver in unused]


@dataclass
class Measure:
    text: str
    problems: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)


def unless(holds: bool, problem: str) -> list[str]:
    return [] if holds else [problem]


def share(part: int, whole: int) -> str:
    """Rounded down, so that a miss never shows as the target."""
    return f"{1000 * part // max(whole, 1) / 10:.1f}% ({part:,} of {whole:,})"


def cases(evidence: Evidence) -> Measure:
    every = [case for result in evidence.results for case in result.cases]
    return Measure(f"{sum(not case.failure and not case.skipped for case in every)} of {len(every)} passed")


def legal(evidence: Evidence) -> Measure:
    count = evidence.total("programs")
    mean = evidence.total("cycles") // max(count, 1)
    enough = evidence.is_share or (count >= PROGRAMS and mean >= MEAN_CYCLES)
    text = f"{count:,} programs of {mean:,} cycles on average; {evidence.total('failures')} differed"
    return Measure(text, unless(enough, "too few programs, or too short"))


def illegal(evidence: Evidence) -> Measure:
    count, faults, resets = map(evidence.total, ("programs", "faults", "resets"))
    text = f"{count:,} runs: {faults:,} faults, {resets:,} resets, {count - faults - resets:,} clean finishes"
    enough = evidence.is_share or count >= PROGRAMS
    return Measure(f"{text}; {evidence.total('failures')} wrong", unless(enough, "too few runs"))


def models(evidence: Evidence) -> Measure:
    return Measure(f"{cases(evidence).text}; {evidence.total('with expected outputs')} had expected outputs")


def scored(score: coverage.Score, least: float, stale: list[str]) -> Measure:
    text = share(score.hit, score.total)
    if score.waived:
        text += f"; {share(score.hit + score.waived_hit, score.total + score.waived)} without waivers"
    reached = score.total > 0 and score.hit >= least * score.total
    return Measure(text, unless(reached, f"under {least:.0%}") + stale, [f"missed {miss}" for miss in score.missed])


def lines(evidence: Evidence) -> Measure:
    return scored(coverage.score_lines(evidence.counts, evidence.waivers), 1, evidence.stale("line"))


def toggles(evidence: Evidence) -> Measure:
    score = coverage.score_toggles(coverage.merge_toggles(evidence.files("toggles.txt")), evidence.waivers)
    return scored(score, TOGGLE_SHARE, evidence.stale("toggle"))


def points(evidence: Evidence) -> Measure:
    return scored(coverage.score_points(evidence.counts, evidence.points, evidence.waivers), 1, evidence.stale("point"))


def formal(evidence: Evidence) -> Measure:
    return Measure(f"{evidence.total('proofs')} proofs, each with covers and a planted bug: {cases(evidence).text}")


def mutation(evidence: Evidence) -> Measure:
    """Only an equivalent survivor is left out of the share. A waiver waits for a sample that draws its mutant."""
    fates = {digest: fate for result in evidence.results for digest, fate in result.figures.get("mutants", {}).items()}
    waivers = {waiver.subject: waiver for waiver in evidence.waivers if waiver.kind in ("mutant", "equivalent")}
    catches = Counter(fate["caught by"] for fate in fates.values() if fate["caught by"])
    measure = Measure("", details=[f"{count} caught first by {step}" for step, count in catches.most_common()])
    equivalent = 0
    for digest, fate in fates.items():
        name, waiver = f"mutant {fate['number']} ({digest}), {fate['change']}", waivers.get(digest)
        if waiver and fate["caught by"]:
            measure.problems.append(f"stale waiver at {waiver.place}: {name} is caught")
        elif waiver:
            equivalent += waiver.kind == "equivalent"
            measure.details += [
                f"{'missed' if waiver.kind == 'mutant' else waiver.kind}: {name}",
                f"    {waiver.reason}",
            ]
        elif not fate["caught by"]:
            measure.problems.append(f"unexplained survivor: {name}")
    caught, others = sum(catches.values()), len(fates) - equivalent
    measure.text = f"{share(caught, others)} caught; {equivalent} more are equivalent"
    measure.problems += unless(len(fates) == mutants.COUNT, f"expected {mutants.COUNT} mutants")
    measure.problems += unless(caught >= MUTANT_SHARE * others, f"under {MUTANT_SHARE:.0%}")
    return measure


def synthesis(evidence: Evidence) -> Measure:
    figures = evidence.results[0].figures
    if "table" not in figures:
        return Measure("no figures")
    text = f"{figures['area_mm2']:.2f} mm2 at {figures['mhz']} MHz, and no latch or loop"
    return Measure(text, [], figures["table"].splitlines())


def equivalence(evidence: Evidence) -> Measure:
    proved, modules, found, changed = map(evidence.total, ("proved", "modules", "found", "changed"))
    return Measure(f"{proved} of {modules} modules; {found} of {changed} changed gates fail it")


def network(evidence: Evidence) -> Measure:
    return Measure(f"{cases(evidence).text}; the network took {evidence.total('cycles'):,} cycles")


def lint(evidence: Evidence) -> Measure:
    return Measure(f"Verilator {evidence.results[0].figures.get('version', 'missing')}: {cases(evidence).text}")


# For each check, its lines: the title, the target and the measure. Any other check has one line of `cases`.
LINES: dict[str, list[tuple[str, str, Callable[[Evidence], Measure]]]] = {
    "legal": [("Legal programs", f"{PROGRAMS:,} of {MEAN_CYCLES:,} cycles; no difference", legal)],
    "illegal": [("Illegal programs, bus errors, resets", f"{PROGRAMS:,}; all end safely", illegal)],
    "directed": [("Directed tests", "all pass", cases)],
    "models": [("Models", "every bit right", models)],
    "coverage": [
        ("Line coverage", "100%", lines),
        ("Toggle coverage", f"{TOGGLE_SHARE:.0%}", toggles),
        ("Functional coverage", "every point", points),
    ],
    "bus": [("Independent bus", "right under back-pressure", network)],
    "formal": [("Formal proofs", "all hold", formal)],
    "mutation": [("Mutation", f"{MUTANT_SHARE:.0%} of those not equivalent", mutation)],
    "synthesis": [("Synthesis and timing", "175 MHz; no latch or loop", synthesis)],
    "equivalence": [("Netlist equivalence", "every module", equivalence)],
    "gates": [("Gate level, from all X", "same bytes and cycles; no X", network)],
    "lint": [("Lint", "no warning", lint)],
    "lint-current": [("Lint, current release", "no warning", lint)],
}
