"""weft verify, check, extract and vectors, as users run them."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

TESTS = Path(__file__).resolve().parents[1]
EVERY_PASS = TESTS / "validation" / "planted" / "model.graph"
EVERY_VECTOR_JOB = TESTS / "validation" / "vector.graph"
MODELS = [
    "sine", "shapes", "shapes_onnx",
    "hello_world", "ad01", "kws", "resnet8", "micro_speech", "mobilenet_v2", "resnet18", "resnet50",
    "mnist_onnx", "resnet8_onnx_qdq", "conv_onnx_u8u8", "encoder_block",
]  # fmt: skip
COPY = """weft 1
input x int8 4
output y int8 4
load give=compute sram=act region=x bytes=4
sum take=load give=drain channels=4 y_limit=1 x_limit=4
drain take=compute channels=4 region=y output=byte rule=float multiplier=1073741824 shift=1 low=-128 high=127
"""


def replay(weft, case, *options, **expectations):
    (inputs,), (expected,) = case.glob("input.np?"), case.glob("expected.np?")
    return weft("run", case / "model.graph", "--input", inputs, "--expect", expected, *options, **expectations)


# ---- verify


@pytest.mark.parametrize("name", MODELS)
def test_a_model_verifies(weft, model, name):
    assert "equal to the graph for every input" in weft("verify", model(name)).stdout


@pytest.fixture
def assembly(weft):
    weft("compile", EVERY_PASS, "-o", "p.weft")
    return weft("disasm", "p.weft").stdout


def test_deleted_token_is_a_race_with_its_place(weft, tmp_path, assembly):
    assert "take=load" in assembly
    (tmp_path / "p.s").write_text(assembly.replace(" take=load ", " ", 1))
    weft("asm", "p.s", "-o", "racy.weft")
    printed = weft("verify", "racy.weft", "--report", "r.json", status=1).stdout
    report = json.loads((tmp_path / "r.json").read_text())
    first = report["findings"][0]
    assert not report["verified"] and first["kind"] == "race" and first["text"] in printed
    assert first["other_instruction"] < first["instruction"] and first["first"] <= first["last"]
    assert first["layer"] == 1 and '"conv"' in first["text"]


def test_wrong_multiplier_is_told_with_a_sum(weft, tmp_path, assembly):
    wrong = re.sub(r" multiplier=(\d+)", lambda found: f" multiplier={int(found[1]) + 200000}", assembly, count=1)
    (tmp_path / "p.s").write_text(wrong)
    assert re.search(r"constants: .* for the sum -?\d+ it gives", weft("verify", "p.s", status=1).stdout)


def test_assembly_without_a_graph_is_only_called_safe(weft, tmp_path):
    (tmp_path / "copy.s").write_text(COPY)
    printed = weft("verify", "copy.s").stdout
    assert "safe under every timing" in printed and "equal to" not in printed and "it has no graph" in printed


def test_mutants_that_change_an_output_are_rejected(build, model):
    models = [EVERY_PASS, model("sine"), model("shapes_onnx"), EVERY_VECTOR_JOB]
    done = subprocess.run([build / "tests" / "mutate", "120", "7", *models], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


# ---- check


@pytest.mark.parametrize("name", ["shapes", "shapes_onnx"])
def test_check_passes(weft, model, name):
    printed = weft("check", model(name)).stdout
    assert "pass fold-pads agrees on 3 samples, and for every input" in printed
    assert "the program on rtl agrees" in printed and "verified" in printed


def test_check_passes_on_the_vector_unit(weft):
    printed = weft("check", EVERY_VECTOR_JOB).stdout
    assert "the program on rtl agrees on 3 samples; the host writes 0 elements" in printed
    assert "equal to the graph" in printed


def test_an_add_may_broadcast_both_operands(weft):
    (weft.folder / "m.graph").write_text(
        'graph 2\ntensor %0 "a" int8 (1, 8, 12, 32)\ntensor %1 "b" int8 (2, 8, 1, 1)\n'
        'tensor %2 "y" int8 (2, 8, 12, 32)\nlayer 0 "y" "add" %2\ninputs (%0, %1)\n'
        "node %2 = add (%0, %1) layer 0 low -128 high 127 quant_a (0.02:-48) quant_b (0.01:4) quant_out (0.05:4)\n"
        "outputs (%2)\nend\n"
    )
    assert "equal to the graph" in weft("check", "m.graph").stdout


def test_check_tells_a_wrong_core_from_a_wrong_program(weft, model, build):
    check = "check", model("sine"), "--core", build / "cores/planted.so"
    weft(*check)
    message = weft.refuses(*check, status=1, env={"WEFT_PLUSARGS": "+bug=3"})
    assert "the program on rtl is wrong: layer " in message and message.endswith("suspect the core: try --lockstep\n")
    message = weft.refuses(*check, "--lockstep", status=1, env={"WEFT_PLUSARGS": "+bug=3"})
    assert "lockstep: instruction " in message and message.endswith("suspect the core\n")


def test_check_takes_a_program_and_real_inputs(weft, model):
    weft("compile", model("shapes"), "-o", "p.weft")
    printed = weft("check", "p.weft", "--input", model("shapes").with_name("input.npy"), "--samples", 2).stdout
    assert "agrees on 2 samples" in printed and "pass" not in printed


# The planted compiler has all these bugs, so each shows once the passes before it are disabled.
PLANTED = [
    ("fold-pads", 'pass fold-pads is wrong: layer 1 (CONV_2D "conv"): "features"[0, 0, 0, 0] is', 2, 1),
    # The first feature is 20, as the constant is, so swapping them is harmless there and the case needs two.
    ("tabulate-adds", 'pass tabulate-adds is wrong: layer 2 (ADD "shift"): "shifted"[0, 0, 0, 1] is', 1, 2),
    ("group-steps", "pass group-steps broke the graph: layer 4", 3, 1),
    ("the scheduler", 'the program on rtl is wrong: layer 2 (ADD "shift"): "shifted"[0, 0, 0, 0] is', 1, 1),
]


@pytest.mark.parametrize("index", range(len(PLANTED)), ids=[bug[0] for bug in PLANTED])
def test_check_names_and_shrinks_a_planted_bug(weft, build, tmp_path, index):
    _, message, nodes, elements = PLANTED[index]
    options = [f"--disable-pass={bug[0]}" for bug in PLANTED[:index]]
    sound, weft.path = weft.path, build / "tests" / "planted-weft"
    assert message in weft.refuses("check", EVERY_PASS, *options, "--shrink", "case", status=1)
    assert (tmp_path / "case" / "model.graph").read_text().count("\nnode ") == nodes
    assert np.load(tmp_path / "case" / "input.npy").size == elements
    replay(weft, tmp_path / "case", *options, status=1)
    weft("verify", EVERY_PASS, *options, status=1)
    weft.path = sound
    replay(weft, tmp_path / "case", *options)


@pytest.mark.parametrize("case", sorted((TESTS / "cases").glob("*/model.graph")), ids=lambda path: path.parent.name)
def test_kept_case(weft, case):
    config = case.with_name("core.cfg")
    options = ["--config", config, "--backend", "func"] if config.exists() else []
    replay(weft, case.parent, *options)
    weft("check", case, *options)


# ---- extract


@pytest.mark.parametrize("layer", [1, 3, 7])
def test_extracted_layer_holds_the_oracles_values(weft, model, tmp_path, layer):
    path = model("shapes")
    weft("extract", path, "--layer", layer, "--input", path.with_name("input.npy"))
    case = tmp_path / f"layer{layer}"
    with np.load(path.with_name("layers_sample0.npz")) as oracle:
        (name,) = [name for name in oracle if name.startswith(f"op{layer:02}_")]
        assert np.array_equal(np.load(case / "expected.npy"), oracle[name])
    assert len(weft.report("run", case / "model.graph", "--input", *case.glob("input.np?"))["layers"]) == 1
    replay(weft, case)


def test_extract_refuses_what_is_not_there(weft, model, tmp_path):
    path = model("shapes")
    weft.refuses("extract", path, "--layer", 99)
    weft.refuses("extract", path, "--layer", 1, "--input", path.with_name("input.npy"), "--sample", 200)
    assert not list(tmp_path.iterdir())


# ---- vectors


@pytest.mark.parametrize("simulator", ["iverilog", "verilator"])
def test_exported_bench_passes_and_can_fail(weft, tmp_path, simulator):
    (tmp_path / "small.cfg").write_text("array_size = 4\nact_kib = 2\nweight_kib = 2\nacc_kib = 1\nside_kib = 1\n")
    weft("vectors", EVERY_PASS, "--config", "small.cfg", "-o", "exported")
    folder = Path(shutil.move(tmp_path / "exported", tmp_path / "moved"))
    line = next(line for line in (folder / "README.txt").read_text().splitlines() if line.startswith(f"  {simulator}"))
    compile_bench, bench = (command.split() for command in line.split("&&"))
    quick = ["-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0"] if simulator == "verilator" else []
    subprocess.run(compile_bench + quick, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    def simulate(*arguments):
        done = subprocess.run([*bench, *arguments], cwd=folder, capture_output=True, text=True, timeout=300)
        assert (done.returncode == 0) == ("PASS" in done.stdout) == ("FAIL" not in done.stdout), done.stdout
        return done.stdout

    assert "PASS" in simulate()
    assert "PASS" in simulate("+latency=3", "+stall_seed=5")

    address = int(re.findall(r"0x(\w+) .* output ", (folder / "README.txt").read_text())[-1], 16)
    words = (folder / "expected.hex").read_text().split()
    words[address // 16] = f"{int(words[address // 16], 16) ^ 1 << 8 * (address % 16):032x}"
    (folder / "expected.hex").write_text("\n".join(words) + "\n")
    printed = simulate("+latency=1")
    assert f"byte 0x{address:08x} is" in printed and "FAIL: 1 bytes" in printed


def test_vectors_writes_nothing_for_a_wrong_program(weft, tmp_path, assembly):
    (tmp_path / "p.s").write_text(assembly.replace(" act_zero=5", " act_zero=50", 1))
    assert "differs from its graph" in weft.refuses("vectors", "p.s", "-o", "bench", status=1)
    assert not (tmp_path / "bench").exists()
