"""Prints one copy of the Verilog that holds every mutant. The plusarg +mutant=K switches on the K-th, and 0 none.

    mutants.py SEED SOURCE...

A site is an operator or a literal in an assignment, a condition or a port connection, or a condition as a whole.
Indexes, loop headers, parameters, conditions of generate blocks and assertions hold none. A hash of the seed and a
site's digest ranks the site, so each seed draws another uniform sample, and an edit to the Verilog leaves the other
mutants as they were.
"""

import hashlib
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

COUNT = 200

TOKEN = re.compile(
    r"//[^\n]*|/\*.*?\*/|\(\*.*?\*\)|(?P<code>\d+'[bdh]\w+|'[01]|[`$]?\w+|&&|\|\||[=!<>]=|<<<?|>>>?|[+-]:|::|\S)",
    re.DOTALL,
)
BINARY = {"&&": "||", "||": "&&", "==": "!=", "!=": "==", "<": "<=", "<=": "<", ">": ">=", ">=": ">", "+": "-"}
BINARY |= {"-": "+", "&": "|", "|": "&", "<<": ">>", ">>": "<<", ">>>": ">>", "*": "+", "?": "== 0 ?"}
UNARY = {"!": "", "~": "", "-": "", "&": "|", "'0": "'1", "'1": "'0"}
SELECTOR = """package weft_mutant; int chosen; endpackage
module weft_mutant_choice;
  initial if (!$value$plusargs("mutant=%d", weft_mutant::chosen)) weft_mutant::chosen = 0;
endmodule
bind weft_vector_lane weft_mutant_choice choice ();  // for the bench of a lane alone
bind weft_core weft_mutant_choice choice ();
"""


@dataclass(frozen=True)
class Mutant:
    digest: str
    path: Path
    line: int
    start: int  # of the whole expression in the file
    end: int
    changed: str  # that expression, mutated
    description: str


class Source:
    def __init__(self, path: Path) -> None:
        self.path, self.text = path, path.read_text()
        self.tokens = [match for match in TOKEN.finditer(self.text) if match["code"]]
        self.words = [match[0] for match in self.tokens]
        self.closer: dict[int, int] = {}
        opened = []
        for i, word in enumerate(self.words):
            if word in ("(", "[", "{"):
                opened.append(i)
            elif word in (")", "]", "}"):
                self.closer[opened.pop()] = i

    def after(self, i: int) -> int:
        return self.closer.get(i, i) + 1

    def generates(self, i: int) -> bool:
        """Whether an `if` chooses what is built: it has a named block, and a condition of parameters alone."""
        end = self.after(i + 1)
        return self.words[end : end + 2] == ["begin", ":"] and "".join(self.words[i + 1 : end]).isupper()

    def expressions(self) -> Iterator[tuple[int, int, bool]]:
        """The first token of each, the one past its last, and whether it is a condition."""
        words, statement, i = self.words, 0, self.words.index("module") if "module" in self.words else len(self.words)
        while i < len(words):
            if words[i] == ";":
                statement = i + 1
            elif words[i] == "if" and not self.generates(i):
                yield i + 2, self.closer[i + 1], True
            elif words[i : i + 2] == ["(", "."] and words[i - 1] != "#":
                for port in range(i + 1, self.closer[i]):
                    if words[port] == "." and words[port + 2] == "(":
                        yield port + 3, self.closer[port + 2], False
            elif words[i] in ("=", "<="):
                first = end = i + 1
                while words[end] not in (";", ","):
                    end = self.after(end)
                if "localparam" not in words[statement:i] and words[i - 1] != "WEFT_BECOMES":
                    yield first, end, False
                i = end - 1
            i = self.after(i) if words[i] in ("(", "[", "{") else i + 1

    def replacement(self, i: int) -> str | None:
        word, previous = self.words[i], self.words[i - 1]
        if re.fullmatch(r"[)\]}]|[`'\w]+", previous):
            return BINARY.get(word)
        if literal := re.fullmatch(r"(\d+)'([bdh])(\w+)", word):
            return f"{literal[1]}'d{int(literal[3], {'b': 2, 'd': 10, 'h': 16}[literal[2]]) ^ 1}"
        if word.isdigit() and self.words[i + 1] not in ("'", "{"):
            return str(int(word) ^ 1)
        return UNARY.get(word)

    def changes(self, first: int, end: int) -> Iterator[tuple[int, int, str]]:
        """Ranges of the text, and what takes their place."""
        i = first
        while i < end:
            if self.words[i] == "[" or (self.words[i] == "(" and self.words[self.after(i)] == "'"):
                i = self.closer[i]
            elif (new := self.replacement(i)) is not None:
                yield *self.tokens[i].span(), new
            i += 1

    def mutants(self) -> Iterator[Mutant]:
        seen: Counter[str] = Counter()
        for first, end, is_condition in self.expressions():
            start, stop = self.tokens[first].start(), self.tokens[end - 1].end()
            stuck = [(start, stop, value) for value in ("1'b0", "1'b1") if is_condition]
            for low, high, new in [*self.changes(first, end), *stuck]:
                before, after = self.text[start:low], self.text[high:stop]
                change = " ".join(f"{before}[[{self.text[low:high]} => {new}]]{after}".split())
                seen[change] += 1
                digest = hashlib.sha256(f"1 {self.path.name} {change} {seen[change]}".encode()).hexdigest()[:8]
                line = self.text.count("\n", 0, low) + 1
                description = f"{self.path.name}:{line}: {change}"
                yield Mutant(digest, self.path, line, start, stop, before + new + after, description)


def every(paths: list[Path], seed: int = 1) -> list[Mutant]:
    found = (mutant for path in paths for mutant in Source(path).mutants())
    return sorted(found, key=lambda mutant: hashlib.sha256(f"{seed} {mutant.digest}".encode()).digest())


def chosen(paths: list[Path], seed: int) -> dict[int, Mutant]:
    return dict(enumerate(every(paths, seed)[:COUNT], start=1))


def mutated(path: Path, mutants: dict[int, Mutant]) -> str:
    text = path.read_text()
    spans = {(mutant.start, mutant.end) for mutant in mutants.values() if mutant.path == path}
    for start, end in sorted(spans, reverse=True):
        here = [(k, mutant) for k, mutant in mutants.items() if (mutant.path, mutant.start) == (path, start)]
        choices = "".join(f"weft_mutant::chosen == {k} ? ({mutant.changed}) : " for k, mutant in here)
        text = f"{text[:start]}({choices}({text[start:end]})){text[end:]}"
    return text


if __name__ == "__main__":
    sources = list(map(Path, sys.argv[2:]))
    selection = chosen(sources, int(sys.argv[1]))
    print(SELECTOR + "".join(mutated(source, selection) for source in sources))
