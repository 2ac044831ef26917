"""Checks the assertions and covers of a flat, bit-level model with ABC, one by one."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

# Ends a Yosys script whose top module is flat. Whatever is undriven or undefined may be anything, in each cycle anew.
# Only the properties keep their places in the source, which would take gigabytes on every gate.
WRITE_MODEL = """
setattr -unset src -unset hdlname t:$assert t:$cover %u %n
dffunmap; opt_expr t:$add t:$mul t:$div t:$mod; wreduce -keepdc; opt_clean -purge
techmap t:$add t:$sub t:$mux t:$ff t:$dff %u %u %u %u %n; techmap t:$fa t:$alu; simplemap; aigmap t:$add t:$sub
setundef -undriven -anyseq
write_blif -attr model.blif
"""


@dataclass
class Property:
    place: str
    net: str  # true while it is violated or, for a cover, reached


class Model:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.properties: dict[str, list[Property]] = {"assert": [], "assume": [], "cover": []}
        text = (folder / "model.blif").read_text()
        text = re.sub(
            r"^\.subckt \$(assert|assume|cover) A=(\S+) EN=(\S+)\n((?:\.attr .*\n)*)", self.note, text, flags=re.M
        )
        text = re.sub(
            r"^\.subckt \$anyseq (.*)", lambda cell: ".inputs " + re.sub(r"\S+=", "", cell[1]), text, flags=re.M
        )
        self.logic = re.sub(r"^\.(attr|outputs|end)\b.*\n", "", text, flags=re.M)

    def note(self, cell: re.Match[str]) -> str:
        kind, holds, enabled, attributes = cell.groups()
        net = f"/{kind}{len(self.properties[kind])}"
        self.properties[kind].append(Property(" in ".join(re.findall(r"\w+\.svh?:[\d.-]+", attributes)), net))
        return f".names {holds} {enabled} {net}\n{int(kind == 'cover')}1 1\n"

    def none_of(self, kind: str) -> str:
        nets = [found.net for found in self.properties[kind]]
        return f".names $true {' '.join(nets)} /no_{kind}\n1{'0' * len(nets)} 1\n"

    def reached(self, kind: str, logic: str, cycles: int, options: str) -> set[int]:
        """Which properties of a kind can come true in a cycle in which `logic` has `/counts` true."""
        outputs = [f".outputs {p.net}/out\n.names {p.net} /counts {p.net}/out\n11 1\n" for p in self.properties[kind]]
        (self.folder / "query.blif").write_text(
            logic + self.none_of("assume") + self.none_of("assert") + "".join(outputs)
        )
        script = f"read query.blif; undc; strash; zero; bmc3 -g -v -F {cycles} {options}"
        output = subprocess.run(["yosys-abc", "-q", script], cwd=self.folder, capture_output=True, text=True).stdout
        (self.folder / "abc.log").write_text(output)
        found = set(map(int, re.findall(r"Output +(\d+) .*was asserted", output)))
        if "non-driven" in output or not (found or f"No output asserted in {cycles} frames" in output):
            raise RuntimeError(f"ABC gave no answer: {output}")
        return found

    def from_power_on(self, kind: str, cycles: int) -> set[int]:
        assumed = ".latch /counts /so_far 1\n.names /so_far /no_assume /counts\n11 1\n"
        return self.reached(kind, self.logic + assumed, cycles, "-a")

    def unproved(self, options: str = "-a") -> list[str]:
        """The assertions that fail in the first cycle, or in one that follows any in which all of them hold."""
        anywhere = re.sub(r"^(\.latch .*) [01]$", r"\1 2", self.logic, flags=re.M)
        step = ".names /no_assume /no_assert /good\n11 1\n.latch /good /was_good 0\n"
        step += ".names /was_good /no_assume /counts\n11 1\n"
        failing = self.from_power_on("assert", 1) or self.reached("assert", anywhere + step, 2, options)
        return [self.properties["assert"][number].place for number in sorted(failing)]

    def unreached(self, cycles: int) -> list[str]:
        reached = self.from_power_on("cover", cycles)
        return [cover.place for number, cover in enumerate(self.properties["cover"]) if number not in reached]
