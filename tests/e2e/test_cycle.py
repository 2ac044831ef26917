"""The cycle back end from the command line, `weft diverge`, and the example platform."""

import json
import re
import subprocess

import pytest

# The platform's program. The drain's rows start on bursts there as they do here.
PLATFORM = """
input  a int8  48x96
input  b int8  40x96
output y int32 48x40
load  sram=act    region=a bytes=4608
load  sram=weight region=b bytes=3840 give=compute
gemm  take=load give=drain width=48 channels=40 depth=96 x_step=96 x_limit=4608 y_limit=1 weight_pitch=96
drain take=compute width=48 channels=40 output=int32 region=y x_stride=160
"""

# Every operand is padding. The sum follows a gemm, and the drain runs beside the last gemm, in another bank.
OVERLAPS = """weft 2
output y int32 8x4
sum   width=8 channels=4
sum   acc=8 width=2 channels=4 give=drain
gemm  acc=2048 width=8 channels=4 depth=400
load  sram=act region=y bytes=1 rows=40 give=drain
drain take=load,depthwise width=8 channels=4 output=int32 region=y x_stride=16
"""


def without_host_facts(report):
    return {key: value for key, value in report.items() if key not in ("backend", "sim_seconds")}


@pytest.mark.parametrize("options", [(), ("--mem-latency", 3, "--mem-stall-seed", 4)])
def test_reports_and_timelines_are_those_of_rtl(weft, on_inputs, options):
    model, _, inputs = on_inputs("shapes")
    checked = ("--input", inputs, "--expect", model.with_name("expected.npy"), "--samples", 2, "--jobs", 2)
    reports, timelines = [], []
    for backend in ("rtl", "cycle"):
        report = weft.report("run", model, *checked, *options, "--backend", backend, "--timeline", "t.json")
        reports.append(without_host_facts(report))
        timelines.append(json.loads((weft.folder / "t.json").read_text())["traceEvents"])
    assert reports[0] == reports[1] and timelines[0] == timelines[1]
    skipped = weft.report("run", model, *options, "--backend", "cycle", "--timing-only")
    assert 2 * skipped["cycles"] == reports[0]["cycles"]


@pytest.mark.parametrize("latency", [1, 200])
@pytest.mark.parametrize("name", ["shapes", "ad01", "conv_onnx_u8u8", "micro_speech", "mnist_onnx", "resnet8"])
def test_models_do_not_diverge(weft, model, name, latency):
    assert re.search(r"agree in all [\d,]+ events", weft("diverge", model(name), "--mem-latency", latency).stdout)


@pytest.fixture
def diverge(weft, build):
    """Runs OVERLAPS on the 4x4 core with one of the bugs of waves/planted_bugs.sed."""
    (weft.folder / "p.s").write_text(OVERLAPS)
    (weft.folder / "c.cfg").write_text("array_size = 4\nlatency = 2\n")
    arguments = "diverge", "p.s", "--config", "c.cfg", "--core", build / "cores/planted.so"
    return lambda bug, status: weft(*arguments, env={"WEFT_PLUSARGS": f"+bug={bug}"}, status=status)


def test_diverge_names_the_instruction_and_unit_of_a_timing_bug(diverge):
    assert "agree" in diverge(0, 0).stdout
    late = diverge(7, 1).stderr
    assert re.search(r"in the depthwise unit, at instruction 1\b.*\n  sum ", late)
    assert "cycle: goes to `run`\n  rtl:   stays in `pipeline`" in late
    blocked = diverge(8, 1).stderr
    assert re.search(r"in the drain unit, at instruction 4\b.*\n  drain ", blocked)
    assert "cycle: goes to `run`\n  rtl:   goes to `conflict`" in blocked


def test_diverge_compares_faults_and_timeouts(weft):
    (weft.folder / "p.s").write_text(PLATFORM.replace("bytes=3840", "bytes=3840 rows=2 row_stride=1"))
    assert re.search(r"agree .* `region` at instruction 1", weft("diverge", "p.s").stdout)
    assert re.search(r"agree .* after 300 cycles", weft("diverge", "p.s", "--max-cycles", 300).stdout)
    assert "takes no --backend" in weft.refuses("diverge", "p.s", "--backend", "func")


def platform_cycles(build, *arguments):
    done = subprocess.run([build / "bin/platform", *map(str, arguments)], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout + done.stderr
    return int(re.search(rf"the product is right: {48 * 40 * 96} MACs in (\d+) cycles", done.stdout)[1])


@pytest.mark.parametrize("latency", [1, 64, 300])
def test_the_platform_takes_the_cycles_of_rtl(weft, build, latency):
    (weft.folder / "p.s").write_text(PLATFORM)
    agreed = weft("diverge", "p.s", "--mem-latency", latency).stdout
    assert agreed.endswith(f": {platform_cycles(build, latency):,} cycles\n")


def test_a_memory_that_waits_serves_one_burst_at_a_time(build):
    bursts = (4608 + 3840 + 4 * 48 * 40) // 256
    assert platform_cycles(build, 64, "blocking") > 64 * bursts > platform_cycles(build, 64)


@pytest.mark.parametrize("case", [[], ["another-width"]])
def test_the_sockets_keep_their_contract(build, case):
    done = subprocess.run([build / "tests/sockets", *case], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout + done.stderr
