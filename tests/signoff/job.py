"""A shard at work: where things are, how it runs a command, and what it records."""

import hashlib
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .results import Case, Result

HERE = Path("tests/signoff")
VERSION_COMMANDS = {
    "verilator": ["verilator", "--version"],
    "g++": ["g++", "--version"],
    "iverilog": ["iverilog", "-V"],
    "yosys": ["yosys", "-V"],
    "opensta": ["sta", "-version"],
}


def rtl_sources(build: Path) -> list[Path]:
    """The core's, in order, as make has listed them."""
    return [Path(line.split(maxsplit=1)[1]) for line in (build / "gen/rtl.sha256").read_text().splitlines()]


def digest(paths: list[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def identity(build: Path) -> dict[str, str]:
    """What is being signed off, as the sources and the export have it now."""
    export = build / "export"
    exported = [export / name for name in (export / "weft_core.f").read_text().split()]
    configuration = (export / "config.txt").read_text().replace(" = ", "=").split()
    return {"rtl": digest(rtl_sources(build)), "export": digest(exported), "configuration": " ".join(configuration)}


def claims(path: Path, identity: dict[str, str], *keys: str) -> bool:
    """Whether a file of `key value` lines gives these hashes."""
    return {f"{key} {identity[key]}" for key in keys} <= set(path.read_text().splitlines())


@dataclass
class Command:
    words: list[str | Path | int]
    environment: dict[str, str | Path | int]

    def __str__(self) -> str:
        settings = [f"{name}={shlex.quote(str(value))}" for name, value in self.environment.items()]
        return " ".join([*settings, shlex.join(map(str, self.words))])

    def using(self, **environment: str | Path | int) -> "Command":
        return Command(self.words, self.environment | environment)


def command(*words: str | Path | int, **environment: str | Path | int) -> Command:
    return Command(list(words), environment)


def last_lines(output: str) -> str:
    return "\n".join(output.strip().splitlines()[-12:]) or "it failed, and printed nothing"


@dataclass
class Job:
    build: Path
    folder: Path  # the shard's own, which starts empty
    result: Result

    @property
    def waves(self) -> Path:
        return self.build / "signoff/waves.fst"

    def core(self, name: str) -> Path:
        return self.build / f"cores/{name}.so"

    def run(self, what: Command) -> tuple[int, str]:
        # The caller's own choice of back end, core, seed or tests must not change what a shard checks.
        kept = {k: v for k, v in os.environ.items() if not k.startswith("WEFT_") and k not in ("TEST", "SEED")}
        environment = kept | {name: str(value) for name, value in what.environment.items()}
        words = list(map(str, what.words))
        done = subprocess.run(
            words, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        output = done.stdout.decode(errors="replace")
        with (self.folder / "log.txt").open("a", errors="replace") as log:
            log.write(f"$ {what}\n{output}")
        return done.returncode, output

    def record(self, name: str, failure: str = "", repeat: Command | str = "") -> None:
        self.result.cases.append(Case(name, failure, repeat=str(repeat) if failure else ""))

    def skip(self, name: str, reason: str) -> None:
        self.result.cases.append(Case(name, skipped=reason))

    def expect_success(self, name: str, what: Command, repeat: Command | None = None) -> bool:
        status, output = self.run(what)
        self.record(name, last_lines(output) if status else "", repeat or what)
        return status == 0

    def uses(self, *tools: str) -> None:
        for tool in tools:
            self.result.provenance[tool] = self.run(command(*VERSION_COMMANDS[tool]))[1].splitlines()[0].strip()
