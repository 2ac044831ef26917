"""Merges a run's shards into one report, with a verdict on each line."""

from dataclasses import dataclass, field
from pathlib import Path

from . import coverage, results, verdicts
from .plan import Shard
from .results import Case, Result

FAILURES_SHOWN = 20
ON_THE_PAGE = "Mutation", "Synthesis and timing"  # in detail


@dataclass
class Line:
    title: str
    target: str
    measure: verdicts.Measure
    failures: list[tuple[str, Case]] = field(default_factory=list)  # with their shards

    @property
    def passes(self) -> bool:
        return not self.measure.problems and not self.failures


@dataclass
class Report:
    title: str
    provenance: dict[str, str]
    lines: list[Line]
    found: list[Result]

    @property
    def passes(self) -> bool:
        return all(line.passes for line in self.lines)


def read_shard(folder: Path, shard: Shard) -> Result | str:
    """The result, or why there is none."""
    try:
        result = results.read(folder / shard.name / "junit.xml")
    except FileNotFoundError:
        return f"missing shard {shard.name}"
    except (OSError, ValueError) as error:
        return f"missing shard {shard.name}: {error}"
    if result.shard != shard.name or not result.cases:
        return f"missing shard {shard.name}: its file holds none of its tests"
    lost = [name for name in result.figures.get("files", []) if not (folder / shard.name / name).exists()]
    return f"missing shard {shard.name}: it has lost {lost[0]}" if lost else result


def merge_provenance(identity: dict[str, str], found: list[Result]) -> tuple[dict[str, str], list[str]]:
    merged = dict(identity)
    problems = []
    for result in found:
        for key in {**identity, **result.provenance}:
            value = result.provenance.get(key, "none")
            if merged.setdefault(key, value) != value:
                kind = {"rtl": "hashes", "export": "hashes", "configuration": "configurations"}.get(key, "tools")
                problems.append(f"mixed {kind}: the {key} of shard {result.shard} is {value}, not {merged[key]}")
    return merged, problems


def check_lines(check: str, outcomes: list[Result | str], evidence: verdicts.Evidence) -> list[Line]:
    missing = [outcome for outcome in outcomes if isinstance(outcome, str)]
    failures = [(r.shard, case) for r in evidence.results for case in r.cases if case.failure or case.skipped]
    lines = []
    for title, target, measure in verdicts.LINES.get(check, [(check, "passes", verdicts.cases)]):
        partial = verdicts.Measure(f"{len(missing)} of {len(outcomes)} shards missing", list(missing))
        target = "a share" if evidence.is_share and check in ("legal", "illegal") else target
        lines.append(Line(title, target, partial if missing else measure(evidence), [] if lines else failures))
        if failures and len(lines) > 1:
            lines[-1].measure.problems.append(f"a test failed: see {lines[0].title}")
    return lines


def assemble(
    kind: str,
    shards: list[Shard],
    run: Path,
    identity: dict[str, str],
    waivers: list[coverage.Waiver],
    points: list[str],
) -> Report:
    """`identity` is of the sources as they are now, so results from before an edit cannot pass."""
    folder = run / "shards"
    outcomes = {shard.name: read_shard(folder, shard) for shard in shards}
    found = [outcome for outcome in outcomes.values() if isinstance(outcome, Result)]
    lines = []
    for check in {**verdicts.LINES, **{shard.check: None for shard in shards}}:
        own = [outcomes[shard.name] for shard in shards if shard.check == check]
        present = [outcome for outcome in own if isinstance(outcome, Result)]
        if own:
            lines += check_lines(check, own, verdicts.Evidence(present, folder, waivers, points, kind == "quick"))
        elif kind == "full":
            lines.append(Line(verdicts.LINES[check][0][0], "", verdicts.Measure("not run", ["skipped check"])))
    provenance, problems = merge_provenance(identity, found)
    problems += verdicts.unless(len(found) == len(shards) > 0, "shards are missing")
    text = f"{len(found)} of {len(shards)} shards, in {sum(r.cpu_seconds for r in found) / 60:.1f} minutes of CPU"
    lines.append(Line("Provenance", "every shard; one RTL, one set of tools", verdicts.Measure(text, problems)))
    titles = {"full": "Sign-off", "quick": "A quick share of sign-off", "software": "Software campaigns"}
    return Report(titles[kind], provenance, lines, found)


def troubles(line: Line) -> list[str]:
    texts = list(line.measure.problems)
    for shard, case in line.failures[:FAILURES_SHOWN]:
        texts.append(f"{shard}, {case.name}: {case.failure or 'skipped check: ' + case.skipped}")
        texts += [f"    repeat: {case.repeat}"] if case.repeat else []
    if len(line.failures) > FAILURES_SHOWN:
        texts.append(f"and {len(line.failures) - FAILURES_SHOWN} more, in junit.xml")
    return texts


def to_text(report: Report, with_details: bool) -> str:
    rows = [("Verdict", "Check", "Measured", "Target")]
    rows += [("PASS" if line.passes else "FAIL", line.title, line.measure.text, line.target) for line in report.lines]
    widths = [max(len(row[column]) for row in rows) for column in range(4)]
    texts = [f"{report.title}: {'PASS' if report.passes else 'FAIL'}", ""]
    texts += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    texts += ["", *(f"{key}: {value}" for key, value in report.provenance.items())]
    for line in report.lines:
        if notes := troubles(line) + (line.measure.details if with_details else []):
            texts += ["", f"{line.title}:", *(f"  {note}" for note in notes)]
    return "\n".join(texts) + "\n"


def table_row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def to_page(report: Report, how: str) -> str:
    texts = ["# Sign-off results", "", f"`make signoff` wrote this page. {how}"]
    texts += ["[Sign-off](signoff.md) describes each check, and what is not verified.", ""]
    texts += [table_row("Check", "Measured", "Target"), "|---|---|---|"]
    texts += [table_row(line.title, line.measure.text, line.target) for line in report.lines]
    sections = {line.title: line.measure.details for line in report.lines if line.title in ON_THE_PAGE}
    sections["What was checked, and with what"] = [f"{key}: {value}" for key, value in report.provenance.items()]
    for title, details in sections.items():
        texts += ["", f"## {title}", "", "```text", *details, "```"]
    return "\n".join(texts) + "\n"


def write(report: Report, run: Path) -> None:
    (run / "report.txt").write_text(to_text(report, with_details=True))
    summary = [Case(line.title, "\n".join(troubles(line))) for line in report.lines]
    results.write([Result("verdicts", report.provenance, summary), *report.found], run / "junit.xml")
    pieces = [run / "shards" / r.shard / "coverage.dat" for r in report.found if "files" in r.figures]
    if pieces:
        coverage.write_counts(coverage.merge_counts(pieces), run / "coverage.dat")
