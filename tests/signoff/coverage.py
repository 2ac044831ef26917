"""Merges the shards' coverage, and applies the waivers."""

import re
from collections import Counter
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

HEADER = "# SystemC::Coverage-3\n"
TOGGLED = "3"


@dataclass
class Waiver:
    place: str
    kind: str
    subject: str
    reason: str
    used: bool = False


@dataclass
class Score:
    hit: int = 0
    total: int = 0  # without the waived ones
    waived: int = 0
    waived_hit: int = 0
    missed: list[str] = field(default_factory=list)

    def count(self, is_hit: bool, waivers: list[Waiver]) -> bool:
        """Returns whether this is a miss."""
        for waiver in waivers:
            waiver.used |= not is_hit
        if waivers:
            self.waived += 1
            self.waived_hit += is_hit
        else:
            self.total += 1
            self.hit += is_hit
        return not (is_hit or waivers)


def read_waivers(path: Path) -> list[Waiver]:
    """Raises ValueError."""
    numbered = enumerate(path.read_text(encoding="utf-8-sig").splitlines(), start=1)
    lines = [(number, line) for number, line in numbered if line.strip() and not line.lstrip().startswith("#")]
    if not lines or lines[0][1].split() != ["waivers", "1"]:
        raise ValueError(f"{path}: expected `waivers 1` first")
    waivers: list[Waiver] = []
    sharing: list[Waiver] = []  # the latest run of waivers, to which the indented lines after it give their reason
    for number, line in lines[1:]:
        if line[0].isspace() and sharing:
            for waiver in sharing:
                waiver.reason = f"{waiver.reason} {line.strip()}".strip()
        elif match := re.fullmatch(r"(line|toggle|point|mutant|equivalent)\s+(.*\S)\s*", line):
            waivers.append(Waiver(f"{path}:{number}", match[1], match[2], ""))
            sharing = [*(waiver for waiver in sharing if not waiver.reason), waivers[-1]]
        else:
            raise ValueError(f"{path}:{number}: expected `line`, `toggle`, `point`, `mutant` or `equivalent`, and what")
    if waivers and not waivers[-1].reason:
        raise ValueError(f"{waivers[-1].place}: a waiver needs a reason, on indented lines after it")
    return waivers


# ---- Lines and functional points, in Verilator's format


def merge_counts(paths: list[Path]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for path in paths:
        for key, count in re.findall(r"^C '(.*)' (\d+)$", path.read_text(), re.MULTILINE):
            counts[key] += int(count)
    return counts


def write_counts(counts: Counter[str], path: Path) -> None:
    path.write_text(HEADER + "".join(f"C '{key}' {count}\n" for key, count in sorted(counts.items())))


def fields(key: str) -> dict[str, str]:
    return dict(re.findall("\x01(.*?)\x02([^\x01]*)", key))


def score_lines(counts: Counter[str], waivers: list[Waiver]) -> Score:
    """A block or a branch is hit if it is in any instance of its module."""
    places: Counter[tuple[Path, int, int, str]] = Counter()
    for key, count in counts.items():
        point = fields(key)
        if point["page"].startswith(("v_line", "v_branch")) and Path(point["f"]).name.startswith("weft_"):
            places[Path(point["f"]), int(point["l"]), int(point["n"]), point["o"]] += count
    texts = {path: path.read_text().splitlines() for path in {place[0] for place in places}}
    score = Score()
    for (path, line, _, kind), count in sorted(places.items()):
        subject = f"{path.name} {kind} {texts[path][line - 1].strip()}"
        if score.count(count > 0, [w for w in waivers if w.kind == "line" and subject.startswith(w.subject)]):
            score.missed.append(f"{subject}  (line {line})")
    return score


def score_points(counts: Counter[str], planned: list[str], waivers: list[Waiver]) -> Score:
    reached = [fields(key) for key, count in counts.items() if count]
    # Verilator escapes the second of two underscores.
    hit = {point["o"].replace("__05F", "_") for point in reached if point["page"].startswith("v_user")}
    score = Score()
    for name in planned:
        if score.count(name in hit, [w for w in waivers if (w.kind, w.subject) == ("point", name)]):
            score.missed.append(name)
    return score


def planned_points(path: Path) -> list[str]:
    return re.findall(r"^ *`\w+\((\w+__\w+),", path.read_text(), re.MULTILINE)


# ---- Toggles, as toggles.c writes them


def merge_toggles(paths: list[Path]) -> dict[str, str]:
    nets: dict[str, str] = {}
    for path in paths:
        for names, edges in map(str.split, path.read_text().splitlines()):
            nets[names] = "".join(str(int(a) | int(b)) for a, b in zip(edges, nets.get(names, edges), strict=True))
    return nets


def score_toggles(nets: dict[str, str], waivers: list[Waiver]) -> Score:
    """A waiver is a pattern for any of a net's names, and perhaps the lowest bit that it covers."""
    rules = [(w, *f"{w.subject} 0".split()[:2]) for w in waivers if w.kind == "toggle"]
    score = Score()
    for aliases, edges in nets.items():
        names = [re.sub(r"^/TOP/(weft_core/)?", "", name) for name in aliases.split(",")]
        names = [name for name in names if "points" not in name.split("/")]
        if not names:
            continue
        matching = [(w, int(low)) for w, pattern, low in rules if any(fnmatchcase(name, pattern) for name in names)]
        bits = [
            bit
            for bit, edge in enumerate(edges)
            if score.count(edge == TOGGLED, [waiver for waiver, low in matching if bit >= low])
        ]
        if bits:
            score.missed.append(f"{min(names, key=len)}: {len(bits)} of {len(edges)} bits, from bit {bits[0]}")
    score.missed.sort()
    return score
