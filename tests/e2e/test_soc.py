"""weft-soc: programs run from firmware on the simulated RISC-V system."""

import json
import os
import re
import signal
import subprocess

import numpy as np
import pytest
from conftest import BUILD, ROOT
from soc_replay import Soc, without_vector_unit
from test_tflite_state import delay_line, oracle_stream
from tflite_network import oracle
from vcd import Waves

SIGNOFF = bool(os.environ.get("WEFT_SOC_SIGNOFF"))
MATMUL = (ROOT / "docs/examples/matmul.s").read_text()
WEFT_REGISTERS, CONTROL = 0x8000_0000, 0x008


@pytest.fixture
def soc(tmp_path):
    return Soc(tmp_path)


@pytest.fixture
def matmul(tmp_path):
    """The arguments that run the example and check its result. bad.s drains outside its region."""
    (tmp_path / "good.s").write_text(MATMUL)
    (tmp_path / "bad.s").write_text(MATMUL.replace("x_stride=16", "x_stride=32"))
    a, b = (np.random.default_rng(rows).integers(-128, 128, (rows, 32), np.int8) for rows in (8, 4))
    np.savez(tmp_path / "x.npz", a=a, b=b)
    np.save(tmp_path / "e.npy", a.astype(np.int32) @ b.T + np.int32([1000, 2000, 3000, 4000]))
    return "good.s", "--input", "x.npz", "--expect", "e.npy"


@pytest.mark.parametrize("name", ["shapes", "kws", "ad01", "mnist_onnx", *["mobilenet_v2"] * SIGNOFF])
def test_a_model_gives_its_expected_bytes_in_the_cycles_of_rtl(weft, soc, model, tmp_path, name):
    inputs, expected = (np.load(model(name).with_name(f"{file}.npy")) for file in ("input", "expected"))
    samples = min(len(inputs), 20 if SIGNOFF else 2)
    weft("compile", model(name), "-o", "p.weft")
    arguments = "p.weft", "--input", model(name).with_name("input.npy"), "--samples", samples
    report = soc.report(*arguments, "--output", "y.npy", "--power-on-seed", 3)
    assert np.load(tmp_path / "y.npy").tobytes() == expected[:samples].tobytes()

    assert report.pop("host_cycles") == sum(layer.pop("host_cycles") for layer in report["layers"]) > 0
    assert report.pop("load_cycles") > 0 and "RV32" in report.pop("processor") and report["backend"] == "soc"
    on_rtl = weft.report("run", *arguments, "--backend", "rtl")
    assert report | {"backend": "rtl", "sim_seconds": on_rtl["sim_seconds"]} == on_rtl


def test_state_starts_afresh_unless_streamed(soc, tmp_path):
    model, samples = delay_line()
    (tmp_path / "m.tflite").write_bytes(model)
    np.save(tmp_path / "x.npy", np.concatenate(samples))
    np.save(tmp_path / "stream.npy", oracle_stream(model, samples))
    np.save(tmp_path / "afresh.npy", np.concatenate([oracle_stream(model, [sample]) for sample in samples]))
    soc("m.tflite", "--input", "x.npy", "--expect", "stream.npy", "--stream")
    soc("m.tflite", "--input", "x.npy", "--expect", "afresh.npy")
    soc("m.tflite", "--input", "x.npy", "--expect", "stream.npy", status=1)


@pytest.mark.parametrize("where", ["device", "host"])
def test_kws_costs_the_host_little_outside_its_softmax(soc, model, tmp_path, where):
    program = model("kws") if where == "device" else without_vector_unit(tmp_path, model("kws"))
    arrays = "--input", model("kws").with_name("input.npy"), "--expect", model("kws").with_name("expected.npy")
    report = soc.report(program, *arrays, "--samples", 1)  # the first also writes all of the core's registers
    (softmax,) = [layer for layer in report["layers"] if layer["op"] == "SOFTMAX"]
    assert softmax["where"] == where and (softmax["host_cycles"] > 5000) == (where == "host")
    assert 1000 < report["host_cycles"] - softmax["host_cycles"] < 15_000


def test_the_firmware_reports_a_fault_and_runs_the_next_program(soc, matmul, tmp_path):
    (tmp_path / "other.s").write_text("config array_size=8\n" + MATMUL)
    done = soc(*matmul, "--first", "bad.s", "--first", "other.s", "--first", "good.s", "-o", "y.npy", status=1)
    uart = done.stdout.splitlines()
    assert re.match(r"firmware: device fault `region` at instruction 4 \(layer 0, cycle \d+\)", uart[0])
    assert uart[1].startswith("firmware: ") and "array_size" in uart[1]
    assert "good.s ran, after 2 failed" in done.stderr
    assert np.array_equal(np.load(tmp_path / "y.npy"), np.load(tmp_path / "e.npy"))


def test_a_failure_leaves_no_results(soc, matmul, tmp_path):
    files = "--output", "y.npy", "--report", "report.json"
    soc.report(*matmul)
    assert "bad.s: device fault `region`" in soc.refuses("bad.s", *matmul[1:], *files, status=1)
    assert "cycle limit" in soc.refuses(*matmul, *files, "--max-cycles", 50, "--mem-latency", 1000, status=1)
    assert not (tmp_path / "y.npy").exists() and not (tmp_path / "report.json").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--output", "x.npz"), "x.npz"),
        (("--report", "good.s"), "good.s"),
        (("--report", "r.vcd", "--waves", "r.vcd"), "r.vcd"),
        (("--output", "absent/y.npy"), "absent/y.npy"),
        (("--waves", "w.txt"), ".fst or .vcd"),
        (("--waves-cycles", "1:2"), "needs --waves"),
        (("--waves", "w.vcd", "--waves-cycles", "90000000:"), "the waves are empty"),
        (("--backend", "func"), "unknown option --backend (see `weft-soc --help`)"),
    ],
)
def test_bad_usage_changes_no_file(soc, matmul, tmp_path, flags, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in soc.refuses(*matmul, *flags)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_the_memorys_timing_reaches_both_masters(weft, soc, matmul):
    flags = *matmul, "--mem-latency", 200, "--mem-stall-seed", 5
    near, far = soc.report(*matmul), soc.report(*flags)
    assert far["cycles"] == weft.report("run", *flags)["cycles"] > near["cycles"]
    assert far["host_cycles"] > near["host_cycles"]


def test_an_interruption_ends_the_run_in_order(soc, matmul, on_inputs, tmp_path):
    command = ["stdbuf", "-oL", soc.path, *on_inputs("shapes"), "--first", "bad.s", "--output", "y.npy"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"device fault" in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130 and not (tmp_path / "y.npy").exists()


def test_the_waves_show_both_buses_and_bear_out_the_report(weft, soc, matmul, tmp_path):
    after_loading = soc.report(*matmul)["load_cycles"]
    soc(*matmul, "--report", "r.json", "--waves", "w.fst", "--waves-cycles", f"{after_loading}:")
    report, waves = json.loads((tmp_path / "r.json").read_text()), Waves(tmp_path / "w.fst")
    writes = [(cycle, waves.at("address_o", cycle)) for cycle in waves.where("stb_o", "we_o", "ack_i")]
    (start,) = [cycle for cycle, address in writes if address == WEFT_REGISTERS + CONTROL]
    assert waves.at("s_axil_bvalid", start) and waves.where("irq_o")[0] - start == report["cycles"]
    signals = [cycle for cycle, address in writes if address == 0xF000_0008]
    ready = max(cycle for cycle, address in writes if address < 0xF000_0000)
    assert 0 <= report["cycles"] + report["host_cycles"] - (ready - signals[0]) < 200
    assert bytes(waves.written().values()) == np.load(tmp_path / "e.npy").tobytes()

    weft("waves", "w.fst", "--view", "soc", "--save", "s.gtkw")
    shown = re.findall(r"\b(?:cpu|uart|weft_core)\.\S+", (tmp_path / "s.gtkw").read_text())
    assert len(shown) > 20 and set(shown) <= waves.full_names
    assert "compute.array.sum[3][2]" in waves.codes


def test_the_system_simulates_the_same_array_as_the_built_in_core():
    made_from = [(BUILD / name).read_text() for name in ("soc/Vsoc__ver.d", "cores/built/Vcore__ver.d")]
    assert ("fast_array.sv" in made_from[0]) == ("fast_array.sv" in made_from[1])


def test_yosys_takes_the_system_with_no_latch_loop_or_open_wire():
    """The core is a black box here, since `make synth` covers it."""
    common = f"{BUILD}/soc/weft_pkg.sv rtl/common/weft_assert.sv rtl/common/weft_types.sv"
    script = f"read_verilog -sv -lib {common} rtl/weft_core.sv; "
    script += f"read_verilog -sv sim/soc/*.sv {BUILD}/soc/VexRiscv.v; "
    script += "hierarchy -check -top soc; proc; flatten; opt_clean; check -assert; select -assert-none t:$dlatch"
    subprocess.run(["yosys", "-q", "-p", script], cwd=ROOT, check=True)


# ---- Firmware of one's own


@pytest.fixture
def link(tmp_path):
    def build(source, *more):
        (tmp_path / "main.c").write_text(source)
        command = ["riscv64-unknown-elf-gcc", "-I.", "main.c", *more, f"@{BUILD}/lib/soc/flags", "-o", "main.elf"]
        subprocess.run(command, cwd=tmp_path, check=True)
        return tmp_path / "main.elf"

    return build


def binutils(tool, *arguments):
    return subprocess.run(
        [f"riscv64-unknown-elf-{tool}", *arguments], capture_output=True, text=True, check=True
    ).stdout


def test_the_example_prints_the_oracles_class(weft, soc, model, link):
    weft("compile", model("shapes"), "-o", "model.c")
    (scores,) = oracle(
        model("shapes").read_bytes(), [np.full((1, 32, 32, 3), -128, np.int8)]
    ).values()  # the input's zero point
    line = soc(link((ROOT / "docs/examples/firmware.c").read_text(), "model.c")).stdout
    assert re.fullmatch(rf"class {scores.argmax()} scores {scores.max()}, in \d+ cycles of the core\n", line)


@pytest.mark.parametrize("lanes", [16, 0], ids=["softmax on the core", "softmax on the host"])
def test_all_the_code_for_a_classifier_is_under_24_kib(weft, soc, model, link, tmp_path, lanes):
    """The example without its printing: the runtime, its messages, the board, and what they take of libc and libgcc."""
    (tmp_path / "core.cfg").write_text(f"vector_lanes = {lanes}\n")
    weft("compile", model("shapes"), "--config", "core.cfg", "-o", "model.c")
    assert ("softmax" in (tmp_path / "model.c").read_text()) == (lanes == 0)
    source = re.sub(r"  printf\(.*\n", "", (ROOT / "docs/examples/firmware.c").read_text())
    firmware = link(source.replace("puts(weft_last_error())", "return *weft_last_error()"), "model.c")
    soc(firmware, status=0 if lanes else 1)  # the system refuses an image for another core
    sizes = {name: int(size) for name, size in re.findall(r"^(\.\S+) +(\d+)", binutils("size", "-A", firmware), re.M)}
    assert 8000 < sizes[".init"] + sizes[".text"] + sizes[".data"] < 24 * 1024


def test_the_runtime_links_with_no_heap():
    symbols = binutils("nm", BUILD / "soc/monitor.elf").split()
    assert "weft_rt_all_kernels" in symbols
    assert not [symbol for symbol in symbols if re.search("alloc$|^free$|sbrk|printf", symbol)]


@pytest.mark.parametrize(
    ("body", "uart", "message"),
    [
        ('puts("\\xce\\xbb 1"); return 3;', "λ 1\n", "exited with status 3"),
        ("return *(volatile int *)8;", "", "read address 0x00000000, where there is nothing"),
        ("*(volatile int *)0x90000000 = 1;", "", "wrote address 0x90000000"),
        ('__asm__(".word -1");', "trap: mcause 0x00000002 at 0x0001", "status 128"),
        ("for (;;);", "", "stopped the firmware after 20000 cycles"),
    ],
)
def test_firmware_that_goes_wrong_is_named(soc, link, body, uart, message):
    done = soc(link(f"#include <stdio.h>\nint main(void) {{ {body} }}"), "--max-cycles", 20000, status=1)
    assert done.stdout.startswith(uart) and message in done.stderr


TWO_RUNS = """
#include <string.h>
#include "model.h"
#include "weft_soc.h"
enum { CACHE_BYTES = 4096 };
WEFT_SOC_EXTERNAL static uint8_t memory[CACHE_BYTES + MODEL_ARENA_BYTES];
static weft_core core;
static weft_rt_model model;

static int run_twice(void *arena) {
  weft_rt_port a, b, y;
  WEFT_TRY(weft_rt_load(&model, &(weft_rt_options){&core, model_image, arena, MODEL_ARENA_BYTES}));
  if (weft_rt_input(&model, 0, &a) || weft_rt_input(&model, 1, &b) || weft_rt_output(&model, 0, &y)) return 1;
  for (int value = 1; value <= 2; value++) {
    memset(a.tensor.data, value, 8 * 32);
    memset(b.tensor.data, 3, 4 * 32);
    WEFT_TRY(weft_rt_run(&model));
    for (int i = 0; i < 32; i++) {
      if (((int32_t *)y.tensor.data)[i] != 32 * 3 * value + 1000 * (i % 4 + 1)) return 42;
    }
  }
  return 0;
}

// At some places other data would drive the results out of the cache.
int main(void) {
  weft_platform platform = weft_soc_platform();
  if (!KEEPS_CACHE) platform.invalidate = NULL;
  int status = weft_core_open(&core, &platform);
  for (int at = 0; at < CACHE_BYTES && !status; at += 512) status = run_twice(memory + at);
  return status;
}
"""


def test_firmware_that_forgets_the_cache_reads_stale_results(weft, soc, matmul, link):
    weft("asm", "good.s", "-o", "model.c")
    soc(link(TWO_RUNS, "model.c", "-DKEEPS_CACHE=1"))
    assert "status 42" in soc.refuses(link(TWO_RUNS, "model.c", "-DKEEPS_CACHE=0"), status=1)


def test_an_arena_out_of_the_cores_reach_is_refused(weft, soc, matmul, link):
    weft("asm", "good.s", "-o", "model.c")
    source = (ROOT / "docs/examples/firmware.c").read_text().replace("WEFT_SOC_EXTERNAL", "_Alignas(256)")
    assert "the core cannot reach" in soc(link(source, "model.c"), status=1).stdout


def test_a_wrong_elf_file_is_refused(soc, link, tmp_path):
    whole = link("int main(void) { return 0; }").read_bytes()
    assert "takes no inputs" in soc.refuses("main.elf", "--report", "r.json")
    for data, message in [
        (b"text", "not an ELF file"),
        (whole[:30], "truncated"),
        (whole[:60], "truncated"),
        (whole[:4200], "truncated"),
        (soc.path.read_bytes()[:4096], "for RV32IMAC"),
        (whole[:24] + bytes(4) + whole[28:], "link it with soc.ld"),
    ]:
        (tmp_path / "main.elf").write_bytes(data)
        assert message in soc.refuses("main.elf")


def test_the_ulx3s_firmware_prints_what_numpy_makes_of_its_strokes(weft, soc, link):
    """`make fpga-simulate` holds the board's netlist to the same text."""
    folder, signs, (y, x) = ROOT / "rtl/boards/ulx3s", "-|\\/", np.indices((8, 8))
    pictures = 24 * np.array([y == 3, x == 4, x == y, x + y == 7]) + 4 * ((x * x + 3 * y) % 5 - 2)
    row, column = np.indices((3, 3))
    filters = 3 * np.array([row == 1, column == 1, row == column, row + column == 2]) - 1
    sums = np.einsum("pyxrc,frc->pfyx", np.lib.stride_tricks.sliding_window_view(pictures, (3, 3), (1, 2)), filters)
    strongest = sums.max(axis=(2, 3)) // 4
    scores = 4 * strongest - strongest.sum(axis=1, keepdims=True)
    expected = [f"drew {sign} saw {sign} {' '.join(map(str, row))}" for sign, row in zip(signs, scores, strict=True)]
    weft("compile", folder / "strokes.graph", "-o", "model.c")
    printed = soc(link((folder / "firmware.c").read_text(), "model.c")).stdout
    assert printed.splitlines() == expected == (folder / "strokes.txt").read_text().splitlines()
