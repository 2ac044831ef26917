"""The frame of the `weft` command, and `weft gemm`."""

import re
import subprocess

import numpy as np
import pytest


def completions(build, *words):
    """What Bash offers for the last word, with the script that `make install` installs."""
    script = (
        'source "$0"; COMP_WORDS=("$@"); _weft "$1" "${@: -1}" "${@: -2:1}"; complete -p weft >&2; echo ${COMPREPLY[*]}'
    )
    command = "bash", "-ec", script, build / "share/bash-completion/completions/weft", "weft", *words
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def test_every_command_is_listed_once_under_a_use_and_has_help(weft, build):
    uses = re.findall(r"^[A-Z].*:\n((?:  .*\n)+)", weft("--help").stdout, re.MULTILINE)
    commands = re.findall(r"^  (\w+) ", "".join(uses), re.MULTILINE)
    assert len(uses) > 3 and commands[0] == "run"
    assert ["--help", "--version", *sorted(commands)] == completions(build, ""), "see driver/cli/overview.c"
    for command in commands:
        assert weft(command, "--help").stdout.startswith(f"usage: weft {command}")


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (("ver",), ["verify"]),
        (("run", "m.tflite", "--exp"), ["--expect"]),
        (("compile", "--exp"), ["--explain"]),
        (("gemm", "--backend", "c"), ["cycle"]),
        (("run", "--disable-pass", "keep"), ["keep-on-chip"]),
        (("run", "--input", ""), []),  # which leaves it to Bash's file names
    ],
)
def test_bash_completes(build, words, offered):
    assert completions(build, *words) == offered


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "usage: weft COMMAND"),
        (("walk",), "unknown command walk"),
        (("run",), "expected MODEL"),
        (("run", "a", "b"), "unexpected argument b"),
        (("run", "missing.tflite"), "cannot read missing.tflite"),
        (("asm", "p.s"), "--output P.weft is required"),
        (("gemm",), "either --a and --b, or --size"),
        (("gemm", "--sise", "1x1x1"), "unknown option --sise"),
        (("gemm", "--size"), "--size needs a value"),
        (("gemm", "--size=1x1x1", "--size=2x2x2"), "--size is given twice"),
        (("gemm", "--size", "4x4"), "expected MxNxK"),
        (("gemm", "--size", "4x0x4"), "expected MxNxK"),
        (("gemm", "--size", "99999x99999x1"), "--size"),
        (("gemm", "--size", "11000x11000x11000"), "past the limit of 2^40 multiply-adds"),
        (("gemm", "--size", "500000000x1x1"), "past the limit of 1048576 instructions"),
        (("gemm", "--size", "1x1x1", "--mem-latency", "fast"), "--mem-latency: expected a whole number"),
        (("gemm", "--size", "1x1x1", "--backend", "gpu"), "func"),
        (("gemm", "--size", "1x1x1", "--layer", "0"), "--layer needs --waves"),
        (("gemm", "--size", "1x1x1", "--layer", "1", "--waves", "w.fst"), "--layer: expected 0 to 0"),
        (("gemm", "--size", "1x1x1", "--report", "no/such/r.json"), "cannot write no/such/r.json"),
        (("gemm", "--size", "1x1x1", "--backend", "func", "--html", "r.html"), "--html needs cycles"),
    ],
)
def test_bad_usage_leaves_no_file(weft, arguments, message):
    assert message in weft.refuses(*arguments)
    assert not list(weft.folder.iterdir())


def test_info_is_a_configuration_file(weft):
    info = weft("info").stdout
    assert all(word in info for word in ("rtl", "func", "array_size      = 16", "RTL "))
    (weft.folder / "c.cfg").write_text(info.split("Configuration\n")[1].split("\n\n")[0])
    assert weft("info", "--config", "c.cfg").stdout == info


@pytest.fixture
def operands(weft):
    random = np.random.default_rng(1)
    arrays = {
        "a": random.integers(-128, 128, (19, 37), np.int8),
        "b": random.integers(-128, 128, (64, 37), np.int8),
        "bias": random.integers(-(2**30), 2**30, 64, np.int32),
    }
    for name, array in arrays.items():
        np.save(weft.folder / f"{name}.npy", array)
    return arrays


FILES = ("--a", "a.npy", "--b", "b.npy", "--bias", "bias.npy")


@pytest.mark.parametrize("how", [("--backend", "func"), (), ("--lockstep",), ("--mem-stall-seed", 0)])
def test_gemm_gives_numpys_result(weft, operands, how):
    report = weft.report("gemm", *FILES, "--output", "y.npy", *how)
    expected = operands["a"].astype(np.int32) @ operands["b"].astype(np.int32).T + operands["bias"]
    np.testing.assert_array_equal(np.load(weft.folder / "y.npy"), expected, strict=True)
    assert report["macs"] == 19 * 64 * 37 and len(report["layers"]) == 1


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("bias", lambda x: x.astype(np.int64), "--bias: expected int32 of shape (64), got int64 of shape (64)"),
        ("bias", lambda x: x[:5], "--bias: expected int32 of shape (64), got int32 of shape (5)"),
        ("a", lambda x: x.view(np.uint8), "--a: expected int8 of shape (M, K), got uint8 of shape (19, 37)"),
        ("a", lambda x: x[:0], "--a: expected int8 of shape (M, K), got int8 of shape (0, 37)"),
        ("b", lambda x: x.T, "--b: expected int8 of shape (N, 37), got int8 of shape (37, 64); B is (N, K)"),
    ],
)
def test_gemm_names_a_wrong_operand(weft, operands, name, change, message):
    np.save(weft.folder / f"{name}.npy", change(operands[name]))
    assert message in weft.refuses("gemm", *FILES, "--output", "y.npy")
    assert not (weft.folder / "y.npy").exists()


def test_seeds_and_memory_timing_take_effect(weft):
    def run(*options):
        cycles = weft.report("gemm", "--size", "20x21x22", "-o", "y.npy", *options)["cycles"]
        return cycles, np.load(weft.folder / "y.npy").tobytes()

    cycles, result = run()
    assert run("--seed", 2)[1] != result
    for slower in run("--mem-latency", 200), run("--mem-stall-seed", 0), run("--mem-stall-seed", 7):
        assert slower[0] > cycles and slower[1] == result


def test_a_named_core_is_the_one_that_runs(weft, build):
    run = "gemm", "--size", "5x6x7", "--core", build / "cores/planted.so"
    assert weft.report(*run)["config"]["array_size"] == 4
    (weft.folder / "c.cfg").write_text("array_size = 16")
    assert "planted.so: the program is for another configuration" in weft.refuses(*run, "--config", "c.cfg")


def test_a_timeout_leaves_waves_and_the_command(weft):
    message = weft.refuses("gemm", "--size", "64x64x64", "--max-cycles", 300, "--waves-on-error", status=1)
    assert "gemm --size 64x64x64 --max-cycles 300 --waves-on-error" in message
    assert "weft waves weft-error.fst" in message and (weft.folder / "weft-error.fst").stat().st_size
