"""Waveforms: their windows, their contents as GTKWave reads them, the ways that writing ends, and the viewer."""

import csv
import os
import re
import resource
import signal
import subprocess
import time

import numpy as np
import pytest
import pywellen
from vcd import Waves

SMALL = ("gemm", "--size", "20x18x33")
LONG = ("gemm", "--size", "1024x1024x1024")
QUEUES = [f"queues[{q}].queue" for q in range(5)]
FORMATS = pytest.mark.parametrize("name", ["w.fst", "w.vcd"])


def events(waves, pulse, field):
    """(cycle, value of the field) for each pulse of any queue."""
    return sorted((c, waves.at(f"{q}.{field}", c)) for q in QUEUES for c in waves.where(f"{q}.{pulse}"))


def assert_same_as(part, whole):
    for name in [*(f"{q}.state_o" for q in QUEUES), "m_axi_rdata", "m_axi_rvalid", "compute.array.sum[3][3]"]:
        assert [part.at(name, c) for c in part.cycles] == [whole.at(name, c) for c in part.cycles], name


@FORMATS
def test_the_dump_holds_what_the_driver_returned(weft, tmp_path, name):
    report = weft.report(*SMALL, "--output", "y.npy", "--waves", name, "--mem-stall-seed", 5)
    waves = Waves(tmp_path / name)
    memory = waves.written()
    assert bytes(memory[at] for at in sorted(memory)) == np.load(tmp_path / "y.npy").tobytes()
    assert waves.cycles == list(range(report["cycles"] + 1))
    assert waves.where("irq_o") == [report["cycles"]]
    assert sum(waves.at("matrix_macs", cycle) for cycle in waves.where("busy")) == 20 * 18 * 33
    assert report["cycles"] == weft.report(*SMALL, "--mem-stall-seed", 5)["cycles"]


def test_both_formats_hold_the_same(weft, tmp_path):
    for name in ("w.fst", "w.vcd"):
        weft(*SMALL, "--waves", name)
    fst, vcd = Waves(tmp_path / "w.fst"), Waves(tmp_path / "w.vcd")
    assert fst.full_names == vcd.full_names
    assert all(fst.changes(name) == vcd.changes(name) for name in vcd.codes)


def test_each_cell_shows_its_weight_activation_and_sum(weft, tmp_path):
    np.save(tmp_path / "a.npy", np.array([[3, -5, 7]], np.int8))
    np.save(tmp_path / "b.npy", np.array([[1, 1, 1], [-20, 30, 100]], np.int8))
    weft("gemm", "--a", "a.npy", "--b", "b.npy", "--waves", "w.fst", "--waves-scope", "compute.array")
    waves = Waves(tmp_path / "w.fst")

    def cell(part, cycle):
        return waves.at(f"compute.array.{part}[2][1]", cycle, signed=True)

    cycle = next(c for c in waves.cycles if (cell("act", c), cell("weight", c)) == (7, 100))
    assert cell("sum", cycle + 1) == 3 * -20 + -5 * 30 + 7 * 100
    assert {name.rpartition(".")[0] for name in waves.codes} == {"", "compute.array"}


def test_a_window_of_cycles_runs_through_samples(weft, model, tmp_path):
    run = ("run", model("sine"), "--input", model("sine").with_name("input.npy"), "--samples", 3)
    each = weft.report(*run, "--waves", "all.fst")["cycles"] // 3
    weft(*run, "--waves", "w.fst", "--waves-cycles", f"{each - 20}:{each + 200}")
    waves = Waves(tmp_path / "w.fst")
    assert waves.cycles == list(range(each - 20, each + 201))
    assert_same_as(waves, Waves(tmp_path / "all.fst"))


@pytest.mark.parametrize(
    ("flag", "field", "wanted"), [("--layer", "layer_o", "1"), ("--waves-instructions", "index_o", "2:4")]
)
def test_a_window_spans_its_instructions_once(weft, model, tmp_path, flag, field, wanted):
    run = ("run", model("sine"), "--input", model("sine").with_name("input.npy"))
    weft(*run, "--samples", 1, "--waves", "all.fst")
    weft(*run, "--samples", 3, "--waves", "w.fst", flag, wanted)
    whole, waves = Waves(tmp_path / "all.fst"), Waves(tmp_path / "w.fst")
    values = range(int(wanted[0]), int(wanted[-1]) + 1)
    first = min(cycle for cycle, value in events(whole, "start_o", field) if value in values)
    last = max(cycle for cycle, value in events(whole, "retire_o", f"retire_{field}") if value in values)
    assert waves.cycles == list(range(first, last + 2))
    assert_same_as(waves, whole)


def test_a_layer_without_instructions_shows_the_one_that_does_its_work(weft, on_inputs, tmp_path):
    run = "run", *on_inputs("shapes_onnx"), "--samples", 1, "--waves", "w.fst", "--waves-scope", "queues", "--layer"
    assert "waves show layer 22" in weft(*run, 25).stderr  # an add, fused into a convolution
    assert events(Waves(tmp_path / "w.fst"), "retire_o", "retire_layer_o")[-1][1] == 22
    assert "waves show layer 37" in weft(*run, 36).stderr  # a dequantisation, merged into a pool
    tensors = 'tensor %0 "x" float32 (4)\ntensor %1 "y" float32 (4)\nlayer 0 "e" "Exp" %1\n'
    nodes = "inputs (%0)\nnode %1 = unary (%0) layer 0 function exp\noutputs (%1)\n"
    (tmp_path / "m.graph").write_text(f"graph 2\n{tensors}{nodes}end\n")
    np.save(tmp_path / "x.npy", np.ones(4, np.float32))
    assert "runs on the host" in weft.refuses("run", "m.graph", "-i", "x.npy", "--waves", "w.fst", "--layer", 0)


def test_the_environment_asks_for_waves(weft, tmp_path):
    weft(*SMALL, env={"WEFT_WAVES": "my waves.vcd", "WEFT_WAVES_OPTIONS": "cycles=100:119 scope=drain,load"})
    waves = Waves(tmp_path / "my waves.vcd")
    assert waves.cycles == list(range(100, 120))
    assert {name.split(".")[0] for name in waves.codes if "." in name} == {"drain", "load"}
    message = weft.refuses(*SMALL, env={"WEFT_WAVES": "w.vcd", "WEFT_WAVES_OPTIONS": "cycle=3"})
    assert 'WEFT_WAVES_OPTIONS: cycle: unknown wave option "cycle"' in message


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--waves", "w.txt"], "ends in .fst or .vcd"),
        (["--waves", "missing/w.fst"], "missing/w.fst: No such file or directory"),
        (["--waves", "w.fst", "--waves-scope", "array"], 'no scope "array"; its units are accumulators, '),
        (["--waves", "w.fst", "--waves-cycles", "9:3"], "ends before it starts"),
        (["--waves", "w.fst", "--waves-cycles", "-3"], "expected N, FIRST:LAST"),
        (["--waves", "w.fst", "--waves-cycles", "900000:"], "the waves are empty: the device ran cycles 1 to"),
        (["--waves", "w.fst", "--waves-instructions", "900"], "instruction 900 never started"),
        (["--waves", "w.fst", "--waves-limit", "lots"], "expected a size"),
        (["--waves", "w.fst", "--waves-limit", "1K"], "size limit of 1024 bytes"),
        (["--waves", "w.fst", "--layer", "0", "--waves-cycles", "3"], "one window"),
        (["--waves", "w.fst", "--backend", "func"], "func back end has no waves"),
    ],
)
def test_bad_requests_are_named_and_spoil_no_file(weft, tmp_path, flags, message):
    (tmp_path / "w.fst").write_text("earlier")
    assert message in weft.refuses(*SMALL, *flags)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("w.fst", "earlier")]


def test_waves_go_through_a_link_to_a_new_file(weft, tmp_path):
    (tmp_path / "w.fst").symlink_to("elsewhere.fst")
    weft(*SMALL, "--waves", "w.fst", "--waves-on-error")
    assert [path.name for path in tmp_path.iterdir()] == ["w.fst"]
    weft(*SMALL, "--waves", "w.fst")
    assert (tmp_path / "w.fst").is_symlink() and Waves(tmp_path / "elsewhere.fst").cycles


def assert_readable_as_told(path, message, limit):
    last = int(re.search(r"readable up to cycle (\d+)", message)[1])
    assert last > 50
    assert Waves(path).cycles == list(range(last + 1))
    assert path.stat().st_size <= limit


@FORMATS
def test_a_size_limit_leaves_a_readable_file(weft, tmp_path, name):
    message = weft.refuses(*LONG, "--waves", name, "--waves-limit", "1M")
    assert "size limit of 1048576 bytes" in message
    assert_readable_as_told(tmp_path / name, message, 1 << 20)
    assert (tmp_path / name).stat().st_size > 0.9 * (1 << 20)


@FORMATS
def test_a_write_that_fails_midway_leaves_a_readable_file(weft, tmp_path, name):
    limit = 1_500_000
    done = subprocess.run(
        [weft.path, *LONG, "--waves", tmp_path / name],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2 and "File too large" in done.stderr
    assert_readable_as_told(tmp_path / name, done.stderr, limit)


@FORMATS
def test_a_full_disk_is_named(weft, tmp_path, name):
    (tmp_path / name).symlink_to("/dev/full")
    assert f"{name}: No space left on device" in weft.refuses(*SMALL, "--waves", name)


@FORMATS
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_a_readable_file(weft, tmp_path, name, stop):
    path = tmp_path / name
    with subprocess.Popen(
        [weft.path, *LONG, "--waves", path, "--waves-scope", "queues", "--waves-cycles", ":3000"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        while process.poll() is None and not (path.exists() and path.stat().st_size > 100_000):
            time.sleep(0.01)
        if stop == signal.SIGKILL:
            # The kernel cuts a write that a kill interrupts, but lets it end before a pause.
            process.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        process.send_signal(stop)
        message = process.communicate()[1]
    if stop == signal.SIGINT:
        assert process.returncode == 130 and "interrupted" in message
    assert len(Waves(path).cycles) > 1


def test_waves_on_error_show_the_cycles_before_a_timeout(weft, tmp_path):
    # Long enough that the saved states have been replaced.
    run = ("gemm", "--size", "512x256x256", "--mem-stall-seed", 3, "--max-cycles", 100_000)
    message = weft.refuses(*run, "--waves-on-error", "--waves-before", 300, status=1)
    assert "waves of cycles 99700 to 100000 are in weft-error.fst" in message
    assert re.search(r"reproduce the failure with: \S*weft gemm --size 512x256x256 --mem-stall-seed 3", message)
    weft.refuses(*run, "--waves", "live.fst", "--waves-cycles", "99700:100000", status=1)
    replayed, live = Waves(tmp_path / "weft-error.fst"), Waves(tmp_path / "live.fst")
    assert replayed.cycles == list(range(99700, 100001))
    assert all(replayed.changes(name) == live.changes(name) for name in live.codes)


def test_waves_on_error_end_with_the_fault(weft, tmp_path):
    (tmp_path / "bad.s").write_text("load sram=act region=15 bytes=1\n")
    assert "`region` at instruction 0" in weft.refuses("run", "bad.s", "--waves-on-error", status=1)
    waves = Waves(tmp_path / "weft-error.fst")
    assert waves.where("faulted") == waves.cycles[-1:]


def test_waves_on_error_write_nothing_without_one(weft, tmp_path):
    weft(*SMALL, "--waves-on-error")
    assert not list(tmp_path.iterdir())


def test_waves_on_error_end_where_lockstep_differs(weft, build, tmp_path):
    (tmp_path / "small.cfg").write_text("array_size = 4\n")
    for name in "ab":
        np.save(tmp_path / f"{name}.npy", np.full((4, 4), -128, np.int8))
    planted = {"WEFT_CORE": str(build / "cores/planted.so"), "WEFT_PLUSARGS": "+bug=1"}
    run = ("gemm", "--a", "a.npy", "--b", "b.npy", "--config", "small.cfg", "--lockstep", "--waves-on-error")
    found = re.search(
        r"cycle (\d+): lockstep: instruction (\d+) .* y=0 x=0 c=1,", weft.refuses(*run, status=1, env=planted)
    )
    waves = Waves(tmp_path / "weft-error.fst")
    assert events(waves, "retire_o", "retire_index_o")[-1] == (int(found[1]), int(found[2]))
    assert waves.cycles[-1] == int(found[1])


VIEWS = ["array", "axi", "depthwise", "output", "overview", "scratchpads", "vector"]


def traces_in(save_file):
    return re.findall(r"^\+\{.*\} (.*)", save_file.read_text(), re.MULTILINE)


@pytest.mark.parametrize("size", [4, 16])
def test_every_line_of_a_view_finds_its_signals(weft, root, build, tmp_path, size):
    (tmp_path / "size.cfg").write_text(f"array_size = {size}\n")
    flags = "--config", "size.cfg", "--waves", "w.fst", "--waves-cycles", "1:2"
    weft(*SMALL, *flags, env={"WEFT_CORE": f"{build}/cores/planted.so:"})
    names = Waves(tmp_path / "w.fst").full_names
    assert sorted(view.stem for view in root.glob("waves/*.view")) == sorted([*VIEWS, "soc"])
    for view in VIEWS:
        weft("waves", "w.fst", "--view", view, "--lane", 3, "--sram", "acc", "--bank", 2, "--save", "s.gtkw")
        traces = traces_in(tmp_path / "s.gtkw")
        assert set(traces) <= names
        text = (root / f"waves/{view}.view").read_text()
        text += "".join((root / f"waves/{part}.part").read_text() for part in re.findall(r"^include (\w+)", text, re.M))
        for pattern in re.findall(r"^(?!include)\w+ +(\S+)", text, re.MULTILINE):
            filled = re.escape(pattern.format(lane=3, bank="accumulators.banks[2].sram", n="*")).replace(r"\*", r"\d+")
            assert any(re.fullmatch(rf"weft_core\.{filled}(\[\d+:0\])?", trace) for trace in traces), (view, pattern)
        filters = re.findall(r"^\^\d+ (.*)$", (tmp_path / "s.gtkw").read_text(), re.MULTILINE)
        assert filters and all(os.path.getsize(path) for path in filters)


def test_surfers_library_knows_each_variable_of_its_set_up(weft, tmp_path):
    weft(*SMALL, "--waves", "w.fst", "--waves-cycles", "1:2", "--waves-memory", "acc[0,0:1]", "--lockstep")
    names = {variable.full_name for variable in pywellen.Waveform(str(tmp_path / "w.fst")).all_vars()}
    for view in VIEWS:
        for setup in "s.sucl", "s.gtkw":
            weft("waves", "w.fst", "--view", view, "--at", 2, "--save", setup)
        commands = (tmp_path / "s.sucl").read_text()
        variables = re.findall("^variable_add (.*)", commands, re.MULTILINE)
        assert len(variables) == len(traces_in(tmp_path / "s.gtkw")) and set(variables) <= names
        assert commands.endswith("cursor_set 20\n") and not set(commands) & set("#;")
        assert ("item_set_format FP: 32-bit IEEE 754" in commands) == (view == "vector")


def shown_by_gtkwave(weft, tmp_path, *flags):
    """GTKWave itself runs, and a script of its own prints each trace with its value at the marker."""
    (tmp_path / "dump.tcl").write_text(
        "for {set i 0} {$i < [gtkwave::getTotalNumTraces]} {incr i} {\n"
        '  puts "[gtkwave::getTraceNameFromIndex $i]=[gtkwave::getTraceValueAtMarkerFromIndex $i]"\n'
        "}\ngtkwave::/File/Quit\n"
    )
    wrapper = tmp_path / "gtkwave"
    wrapper.write_text(f'#!/bin/sh\nPATH="{os.environ["PATH"]}" exec xvfb-run -a gtkwave --script dump.tcl "$@"\n')
    wrapper.chmod(0o755)
    return weft("waves", "w.fst", *flags, env={"PATH": str(tmp_path), "DISPLAY": "none"}, timeout=120).stdout


def test_the_viewer_shows_mnemonics_and_stall_reasons(weft, tmp_path):
    weft(*SMALL, "--waves", "w.fst")
    shown = shown_by_gtkwave(weft, tmp_path, "--at", Waves(tmp_path / "w.fst").where("compute.array.open_i")[0])
    assert re.search(r"mnemonic=gemm\n.*\nstate=(\?\w+\?)?run", shown), shown
    assert re.search(r"state=(\?\w+\?)?wait_compute", shown), shown


def test_floats_are_shown_as_numbers(weft, tmp_path):
    (tmp_path / "p.s").write_text(
        "weft 2\nbody function=multiply a=constant b=constant constant=-1.5 stores=1\n"
        "load sram=body bytes=16 give=vector\nvector take=load lanes=16 last_lanes=16\n"
    )
    weft("run", "p.s", "--waves", "w.fst", "--waves-scope", "lanes")
    cycle = Waves(tmp_path / "w.fst").where("vector_write")[0]
    assert "result, 6 moves on=2.250000\n" in shown_by_gtkwave(
        weft, tmp_path, "--view", "vector", "--lane", 5, "--at", cycle
    )
    printed = weft("waves", "w.fst", "--print", "vector.lanes[5].lane.result_o:float", "--cycles", cycle, "--csv")
    assert printed.stdout.endswith(f"{cycle},2.25\n")


def test_the_viewer_refuses_clearly(weft, tmp_path):
    assert "cannot read none.fst" in weft.refuses("waves", "none.fst")
    weft(*SMALL, "--waves", "w.fst", "--waves-cycles", "5:9")
    for flags, message in {
        "--view cells": "expected overview, axi, scratchpads, array,",
        "--view array --lane 16": "no lane 16",
        "--sram acc --bank 4": "the acc SRAM has no bank 4",
        "--sram cache": "expected act, weight,",
        "--viewer modelsim": "expected gtkwave or surfer",
        "--cycles 5": "--cycles needs --print",
        "--print irq_o --at 5": "--at is for a viewer",
        "--print nothing": 'no signal matches "nothing"',
        "--print m_axi_arlen[7:0]": "leave out the range of bits",
        "--print irq_o:octal": 'unknown format "octal"',
        "--print irq_o --cycles 0:4": "it starts at cycle 5",
        "--print irq_o --cycles 10:": "it ends at cycle 9",
    }.items():
        assert message in weft.refuses("waves", "w.fst", *flags.split())
    bare = {"PATH": str(tmp_path), "DISPLAY": "none"}
    assert "install the package gtkwave" in weft.refuses("waves", "w.fst", env=bare)
    assert "cannot start surfer" in weft.refuses("waves", "w.fst", "--viewer", "surfer", env=bare)


@FORMATS
def test_printed_values_are_those_that_gtkwave_reads(weft, tmp_path, name):
    weft(*SMALL, "--waves", name, "--mem-stall-seed", 2)
    waves = Waves(tmp_path / name)
    for first, last in (0, 3), (200, 260), (waves.cycles[-1], 10**9):
        question = "--print", "m_axi_*,queues[2].queue", "--print", "array.sum[3]:signed", "--cycles", f"{first}:{last}"
        rows = list(csv.DictReader(weft("waves", name, *question, "--csv").stdout.splitlines()))
        assert [int(row["cycle"]) for row in rows] == [c for c in waves.cycles if first <= c <= last]
        wanted = r"m_axi_\w+|queues\[2\]\.queue\.[^.]+|compute\.array\.sum\[3\].*"
        assert set(rows[0]) == {"cycle", *(signal for signal in waves.codes if re.fullmatch(wanted, signal))}
        for row in rows:
            cycle = int(row.pop("cycle"))
            assert {s: int(value, 0) for s, value in row.items()} == {s: waves.at(s, cycle, "sum" in s) for s in row}


@FORMATS
def test_damaged_waves_are_refused_or_read_as_far_as_they_go(weft, tmp_path, name):
    weft(*SMALL, "--waves", name, "--waves-scope", "load")
    whole, generator = (tmp_path / name).read_bytes(), np.random.default_rng(1)
    expected = weft("waves", name, "--print", "load").stdout
    for at in [0, 5, *generator.integers(len(whole), size=20)]:
        (tmp_path / name).write_bytes(whole[:at])
        done = weft("waves", name, "--print", "load", status=None)
        assert done.returncode in (0, 2) and expected.startswith("".join(done.stdout.splitlines(True)[:-1]))
        (tmp_path / name).write_bytes(whole[:at] + generator.bytes(2) + whole[at + 2 :])
        assert weft("waves", name, "--print", "load", status=None).returncode in (0, 2)
