"""From a wrong byte to its cycle: watches, dumps, two cores, the fuzzer, and views that follow a failure."""

import re
import shutil

import numpy as np
import pytest
from conftest import BUILD, ROOT
from vcd import Waves

PLANTED = BUILD / "cores/planted.so"
ROWS = [1, 2, 3, 4, 5, 6, 7, 8, 10, 20, 30, 40, 50, 60, 70, 80]


def bug(number):
    return {"WEFT_CORE": str(PLANTED), "WEFT_PLUSARGS": f"+bug={number}"}


@pytest.fixture
def neighbours(tmp_path):
    text = (ROOT / "docs/examples/neighbours.s").read_text()
    (tmp_path / "p.s").write_text(text.replace("array_size=8", "array_size=4").replace("rows=800", "rows=8"))
    return "run", "p.s", "--quiet"


def hits(done):
    return [(int(c), *rest) for c, *rest in re.findall(r"^cycle (\d+): (.*) = (\S+), (.*)", done.stdout, re.MULTILINE)]


def test_a_stray_write_stops_the_run_in_the_cycle_that_the_waves_show(weft, neighbours, tmp_path):
    flags = "--lockstep", "--waves-on-error", "--waves-memory", "act[5]", "--dump-srams", "d.npz"
    message = weft.refuses(*neighbours, *flags, env=bug(9), status=1)
    cycle = int(re.search(r"cycle (\d+): lockstep: a stray .* address 5 .* load unit in instruction 2 ", message)[1])
    waves, port = Waves(tmp_path / "weft-error.fst"), "act_sram.halves[0].set.banks[0].sram"
    assert (waves.at(f"{port}.write_i", cycle), waves.at(f"{port}.write_lanes_i", cycle)) == (1, 0x3F)
    assert [waves.at("signed.act[5]", c) for c in (0, cycle, cycle + 1)] == [0, 1, 96]
    assert list(np.load(tmp_path / "d.npz")["act"][:7]) == [91, 92, 93, 94, 95, 96, 2]


def test_a_watch_gives_each_write_and_a_dump_each_cycle(weft, neighbours, tmp_path):
    watches = "--watch", "act[4:5]", "--watch", "acc[1,:1]", "--watch", '"y"[1]', "--watch", "region2[4]"
    seen = hits(weft(*neighbours, *watches, env=bug(0)))
    assert [(place, value, writer.split()[2]) for _, place, value, writer in seen] == [
        *[("act[5]", "1", "1"), ("act[4]", "95", "2"), ("acc[1,0]", "100", "4"), ("acc[1,1]", "-20", "4")],
        *[("acc[1,0]", "360", "4"), ("acc[1,1]", "-40", "4")],
        *[("y[1,0]", "360", "5"), ("y[1,1]", "-40", "5"), ("region2[4]", "252", "5")],
    ]
    for cycle, expected in (seen[1][0], [0] * 5), (seen[1][0] + 1, [91, 92, 93, 94, 95]):
        weft(*neighbours, "--dump-srams", "d.npz", "--dump-at", cycle, env=bug(0))
        assert list(np.load(tmp_path / "d.npz")["act"][:21]) == expected + ROWS
    weft(*neighbours, "--dump-srams", "d.npz", env=bug(0))
    assert np.load(tmp_path / "d.npz")["acc"][:2].tolist() == [[36, -4, 0, 0], [360, -40, 0, 0]]


def test_an_inner_tensor_can_be_watched_through_samples(weft, on_inputs, tmp_path):
    run = "run", *on_inputs("sine"), "--samples", 2, "--quiet"
    weft(*run, "--backend", "func", "--dump-layers", "layers.npz")
    expected = next(iter(np.load(tmp_path / "layers.npz").values()))[:, 2:5]
    seen = hits(
        weft(*run, "--watch", "0[0,2:4]", "--waves-memory", "0[0,3]", "--waves", "w.vcd", "--waves-scope", "load")
    )
    assert [int(value) for _, _, value, _ in seen] == expected.ravel().tolist()
    waves = Waves(tmp_path / "w.vcd")
    assert {cycle for cycle, *_ in seen} <= set(waves.where("m_axi_wvalid", "m_axi_wready"))
    (signal,) = [name for name in waves.codes if name.startswith("signed.")]
    assert waves.at(signal, waves.cycles[-1], signed=True) == expected[1, 1]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--watch cache[0]", "expected an SRAM such as act"),
        ("--watch y[2,0]", "it is int32 of shape (2, 2)"),
        ("--watch y[0,0,0]", "too many indexes"),
        ("--watch act[9:3]", "the end of the range"),
        ("--waves-memory act[0]", "--waves-memory needs --waves"),
        ("--waves-memory act --waves w.fst", "at most 256 elements"),
        ("--dump-at 5", "--dump-at needs --dump-srams"),
        ("--dump-srams d.npz --dump-at 99999", "the run ended in cycle"),
        ("--compare load", "--compare needs --against"),
        ("--against none.so", "cannot load the core"),
        (f"--against {PLANTED} --compare nothing", 'no signal matches "nothing"'),
        ("--watch act[0] --backend func", "--watch: it needs the rtl back end"),
    ],
)
def test_bad_probes_are_named(weft, neighbours, tmp_path, flags, message):
    assert message in weft.refuses(*neighbours, *flags.split(), env={"WEFT_CORE": str(PLANTED)})
    assert [path.name for path in tmp_path.iterdir()] == ["p.s"]


def test_two_cores_first_differ_where_their_waves_do(weft, tmp_path):
    run = "run", ROOT / "waves/example.s", "--quiet"
    for number in 0, 1:
        weft(*run, "--waves", f"{number}.vcd", env=bug(number))
    good, bad = Waves(tmp_path / "0.vcd"), Waves(tmp_path / "1.vcd")
    changed = [name for name in good.codes if "." in name and good.changes(name) != bad.changes(name)]
    first = next(c for c in good.cycles if any(good.at(name, c) != bad.at(name, c) for name in changed))
    message = weft.refuses(*run, "--against", PLANTED, env=bug(1), status=1)
    assert f"cycle {first}: the cores first differ" in message
    listed = re.findall(r"^  (\S+): (\S+) against (\S+)", message, re.MULTILINE)
    assert any("rows[2].columns[1].mac" in name for name, *_ in listed)
    assert all((bad.at(name, first), good.at(name, first)) == (int(a, 0), int(b, 0)) for name, a, b in listed)
    assert "m_axi_wdata" in weft.refuses(*run, "--against", PLANTED, "--compare", "load", env=bug(1), status=1)
    assert "agree in every cycle" in weft(*run, "--against", PLANTED, env=bug(0)).stderr


def test_the_view_follows_the_lane_and_bank_of_a_wrong_sum(weft, tmp_path):
    message = weft.refuses("run", ROOT / "waves/example.s", "--lockstep", "--waves", "w.fst", env=bug(1), status=1)
    cycle = int(re.search(r"row 1026 lane 1: .* written in cycle (\d+)", message)[1])
    waves, bank = Waves(tmp_path / "w.fst"), "accumulators.banks[1].sram"
    assert (waves.at(f"{bank}.write_i", cycle), waves.at(f"{bank}.write_address_i", cycle)) == (1, 2)
    weft("waves", "w.fst", "--save", "s.gtkw")
    setup = (tmp_path / "s.gtkw").read_text()
    assert re.findall(r"array\.sum\[(\d)\]\[(\d)\]", setup) == [(row, "1") for row in "0123"]
    assert f"{bank}.write_i" in setup and f" {10 * cycle}\n" in setup


@pytest.mark.parametrize(
    ("number", "most", "symptom", "view"),
    [
        (3, 4, "differs at", "array|depthwise"),
        (9, 1, "stray write", "scratchpads"),
        (10, 3, "by the drain unit", "axi"),
        (13, 1, 'expected "device fault `region`', "overview"),
        (14, 3, "it hangs", "overview"),
    ],
)
def test_the_fuzzer_saves_a_small_program_that_repeats(weft, tmp_path, number, most, symptom, view):
    done = weft("fuzz", "--programs", 300, "--output", "new folder", env=bug(number), status=1)
    (program,) = tmp_path.glob("new folder/*.s")
    failure = done.stderr.splitlines()[-1]
    assert symptom in failure and weft.refuses("run", program, env=bug(number), status=1).splitlines() == [failure]
    assert f"WEFT_PLUSARGS=+bug={number} weft run" in done.stderr.replace("'", "")
    assert len(re.findall(r"  # \d+$", program.read_text(), re.MULTILINE)) <= most
    assert "ends as it should" in weft("run", program, env=bug(0)).stdout
    weft("asm", program, "-o", "p.weft")
    waves = program.with_suffix(".fst")
    note = weft("waves", waves, "--save", "s.gtkw").stderr
    assert re.search(f"--view ({view}) ", note) or (view == "overview" and not note)
    if stray := re.match(r"weft: cycle (\d+): lockstep: a stray", failure):
        assert f"--at {stray[1]} " in note


def test_the_fuzzers_waves_show_a_counter_that_is_read_wrongly_after_the_run(weft, tmp_path):
    assert "by its counter" in weft.refuses("fuzz", env=bug(15), status=1)
    message = weft.refuses("run", "weft-fuzz-1.s", "--against", PLANTED, env=bug(15), status=1)
    cycle = int(re.search(r"cycle (\d+): the cores first differ", message)[1])
    waves = Waves(tmp_path / "weft-fuzz-1.fst")
    assert waves.where("rst_ni")[0] > 0 and waves.where("irq_o")[0] < cycle < waves.where("s_axil_rvalid")[-1]


def test_the_fuzzers_result_does_not_depend_on_its_threads(weft, tmp_path):
    for jobs in 1, 3:
        weft("fuzz", "--jobs", jobs, "--seed", 7, "--output", jobs, env=bug(5), status=1)
    one, three = ([(path.name, path.read_text()) for path in tmp_path.glob(f"{jobs}/*.s")] for jobs in (1, 3))
    assert one == three != []


def test_a_sound_core_passes_and_leaves_no_file(weft, tmp_path):
    counts = re.match(r"60 programs passed.*; (\d+) ended in a fault", weft("fuzz", "--programs", 60).stdout)
    assert int(counts[1]) > 5 and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("lines", "flags", "message"),
    [
        ("#bench speed=3", "", "p.s:1: "),
        ("\ufeff#BENCH\tlatency=1\r", "--max-cycles 9", "--max-cycles does not apply"),
        ("#bench latency=1", "--output y.npy", "--output does not apply"),
        ("#bench latency=1\nregion 2 bytes=4 writable", "", "regions 0 and 2 overlap"),
        ("#bench region=0 base=393200", "", "ends past the bench"),
        ("#bench latency=1\noutput y int8 4", "", "has no inputs, outputs or graph"),
    ],
)
def test_a_bad_bench_is_named(weft, tmp_path, lines, flags, message):
    (tmp_path / "p.s").write_text(f"{lines}\ndata int8 1\nload sram=act\n")
    assert message in weft.refuses("run", "p.s", *flags.split())


def test_a_copy_of_the_verilog_is_safe_and_its_errors_name_the_line(weft, tmp_path):
    """docs/guides/find-a-bug.md builds cores."""
    folder = tmp_path / "my rtl"
    weft("core", folder, "--copy")
    assert (folder / "common/weft_store.sv").read_text() == (ROOT / "rtl/common/weft_store.sv").read_text()
    (folder / "common/weft_store.sv").write_text("module weft_store;\n  nonsense\nendmodule\n")
    assert "Directory not empty" in weft.refuses("core", folder, "--copy")
    assert "--size" in weft.refuses("core", folder, "--size", 7, "-o", "c.so")
    (tmp_path / "work").mkdir()
    message = weft.refuses("core", folder, "-o", "c.so", env={"TMPDIR": str(tmp_path / "work")})
    assert "rtl/common/weft_store.sv:3" in message
    shutil.rmtree(folder)
    assert [path.name for path in tmp_path.rglob("*")] == ["work"]
    assert "has no weft_core.sv" in weft.refuses("core", "work", "-o", "c.so")
