"""Each stored format: files of earlier versions still open, however they were saved, and later ones are refused."""

import re
import subprocess

import numpy as np
import pytest
from conftest import ROOT

# Never regenerate these: they stand for users' files.
VERSION_1 = ROOT / "tests/formats/1"
MODEL = VERSION_1 / "model.graph"


def round_away(values):
    return np.trunc(values + np.copysign(0.5, values))


def algorithm(weft, *options):
    return weft("info", MODEL, *options).stdout.splitlines()[-1].split()[1]


@pytest.mark.parametrize("name", ["model.graph", "program.s", "program.weft"])
def test_a_stored_program_runs_and_verifies(weft, name):
    x = (np.arange(18) * 14 - 120).astype(np.int8).reshape(1, 3, 3, 2)
    weights = np.frombuffer(bytes.fromhex("01fe03fc05fa07f8090a0b0cf3f2f1f0"), np.int8).reshape(2, 2, 2, 2)
    windows = np.lib.stride_tricks.sliding_window_view(x[0] - 1.0, (2, 2), (0, 1))
    sums = np.einsum("yxcij,oijc->yxo", windows, weights) + [100, -100]
    conv = np.clip(round_away(sums * [0.5 * 0.25 / 4, 0.5 * 0.125 / 4]), -125, 130)
    np.save(weft.folder / "x.npy", x)
    weft("run", VERSION_1 / name, "--input", "x.npy", "--output", "y.npy")
    np.testing.assert_array_equal(np.load(weft.folder / "y.npy")[0], round_away((conv + conv.swapaxes(0, 1)) / 2))
    weft("verify", VERSION_1 / name)


def test_every_operator_of_version_1_graph_text_computes_what_it_did(weft):
    np.save(weft.folder / "x.npy", np.int8([5, -7, 5, 30, -28, 0, 17, 9, -3, 9, -3, 21]).reshape(1, 2, 3, 2))
    weft("compile", VERSION_1 / "operators.graph", "-o", "p.weft")
    # The tolerance is the last bit of a float softmax.
    weft("run", "p.weft", "--input", "x.npy", "--expect", VERSION_1 / "operators.npz", "--tolerance", 6e-8)


@pytest.mark.parametrize("ints", ["ints (0, 2, 1)", "ints (0, 2, 1, 3, 4)", ""])
def test_version_1_graph_text_with_the_wrong_number_of_ints_is_refused(weft, ints):
    (weft.folder / "m.graph").write_text(MODEL.read_text().replace("ints (0, 2, 1, 3)", ints))
    assert "transpose needs" in weft.refuses("info", "m.graph")


@pytest.mark.parametrize("name", ["queues.s", "queues.weft"])
def test_stored_depthwise_work_keeps_its_order_with_gemms(weft, name):
    random = np.random.default_rng(2)
    x, w = (random.integers(-128, 128, (rows, 16), np.int8) for rows in (8, 16))
    wide = x.astype(np.int32)
    pooled = np.maximum(wide, np.vstack([wide[1:], wide[-1:]]))
    np.savez(weft.folder / "x.npz", x=x, w=w)
    np.save(weft.folder / "e.npy", np.stack([wide @ w.T + wide * w[0], pooled, wide @ w.T + wide]))
    weft("run", VERSION_1 / name, "--input", "x.npz", "--expect", "e.npy")
    weft("verify", VERSION_1 / name)
    (weft.folder / "now.s").write_text(weft("disasm", VERSION_1 / name).stdout)
    weft("run", "now.s", "--input", "x.npz", "--expect", "e.npy")


def test_only_version_2_has_the_depthwise_queue(weft):
    text = (VERSION_1 / "queues.s").read_text()
    (weft.folder / "p.s").write_text(text.replace("give=compute", "give=depthwise"))
    assert "start the text with `weft 2`" in weft.refuses("verify", "p.s")
    (weft.folder / "p.s").write_text(text + "weft 2")
    assert "before the instructions" in weft.refuses("verify", "p.s")


def test_stored_settings_take_effect(weft):
    assert "act_kib         = 64" in weft("info", "--config", VERSION_1 / "core.cfg").stdout
    assert "barred" in weft.refuses("info", MODEL, "--denylist", VERSION_1 / "denylist.csv", "--algorithm", "0=4")
    assert algorithm(weft, "--tuning", VERSION_1 / "tuning.csv") == "1" != algorithm(weft)


def test_stored_results_are_read(weft):
    assert "conv-int8_1x3x3x2" in weft("tune", VERSION_1 / "operators.log", "-o", "t.csv").stdout
    assert "0 of 3 layers changed" in weft("diff", VERSION_1 / "report.json", VERSION_1 / "report.json").stdout


READERS = {
    "core.cfg": lambda path: ("info", "--config", path),
    "denylist.csv": lambda path: ("info", MODEL, "--denylist", path),
    "tuning.csv": lambda path: ("info", MODEL, "--tuning", path),
    "model.graph": lambda path: ("disasm", path),
    "program.s": lambda path: ("disasm", path),
    "operators.log": lambda path: ("tune", path, "-o", "t.csv"),
    "report.json": lambda path: ("diff", path, path),
}


@pytest.mark.parametrize("name", READERS)
def test_a_later_version_is_refused(weft, name):
    (weft.folder / name).write_text((VERSION_1 / name).read_text().replace("1", "99", 1))
    assert "version" in weft.refuses(*READERS[name](name))


@pytest.mark.parametrize("name", READERS)
def test_a_file_saved_on_windows_reads_the_same(weft, name):
    text = (VERSION_1 / name).read_text()
    (weft.folder / name).write_text(text)
    clean = weft(*READERS[name](name)).stdout
    (weft.folder / name).write_text(text, "utf-8-sig", newline="\r\n")
    assert weft(*READERS[name](name)).stdout == clean
    (weft.folder / name).write_text(text, "utf-16", newline="\r\n")
    command = re.search("`(iconv .*)`", weft.refuses(*READERS[name](name)))[1]
    (weft.folder / name).write_bytes(subprocess.check_output([*command.split(), weft.folder / name]))
    assert weft(*READERS[name](name)).stdout == clean
