"""No command cuts a file off, overwrites one that it needs, or leaves a misleading one behind."""

import itertools
import os
import shutil
import signal
import zipfile

import numpy as np
import pytest

RUN = ("run", "m.graph", "--input", "x.npy", "--backend", "func", "--quiet")
TIMED = ("run", "m.graph", "--input", "x.npy", "--backend", "cycle", "--quiet")


def product(*outputs, depth=4):
    """Graph text with one output of each name: twice the sum of the input, at scale 0.5."""
    lines = ["graph 1", f'tensor %0 "x" int8 (1, {depth})', f'tensor %1 "w" int8 (1, {depth}) data {"02" * depth}']
    lines += [f'tensor %{2 + i} "{name}" int8 (1, 1)' for i, name in enumerate(outputs)]
    lines += [f'layer {i} "l{i}" "FULLY_CONNECTED" %{2 + i}' for i in range(len(outputs))]
    lines += ["inputs (%0)"]
    rescale = "low -128 high 127 quant_a (0.5:0) quant_out (1:0)"
    lines += [f"node %{2 + i} = matmul (%0, %1) layer {i} {rescale}" for i in range(len(outputs))]
    return "\n".join([*lines, f"outputs ({', '.join(f'%{2 + i}' for i in range(len(outputs)))})", "end", ""])


@pytest.fixture(autouse=True)
def files(weft):
    (weft.folder / "m.graph").write_text(product("y"))
    (weft.folder / "wide.graph").write_text(product("y", depth=6000))  # its text takes several writes
    (weft.folder / "c.cfg").write_text("array_size = 16\n")
    (weft.folder / "d.csv").write_text("fingerprint,algorithm\n")
    (weft.folder / "t.csv").write_text("Layer,M,N,K\na,8,8,8\n")
    np.save(weft.folder / "x.npy", np.ones((1, 4), "int8"))
    np.save(weft.folder / "e.npy", np.full((1, 1), 4, "int8"))
    np.savez_compressed(weft.folder / "x.npz", x=np.ones((1, 4), "int8"))


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def each_failure(weft, build, kind, arguments, **variables):
    """Fails each call in turn, with old files in the outputs' places. Yields the process and whether all is new."""
    out, mark = weft.folder / "out", weft.folder / "failed"
    out.mkdir()
    weft(*arguments)
    whole = contents(out)
    preload = {"LD_PRELOAD": str(build / "tests/failing.so"), "FAIL": kind, "FAILED": str(mark), **variables}
    for call in itertools.count(1):
        for name in whole:
            (out / name).write_bytes(b"old")
        done = weft(*arguments, status=None, env={**preload, "FAIL_AT": str(call)})
        left = contents(out)
        assert left.keys() == whole.keys(), call
        assert [name for name in whole if left[name] not in (whole[name], b"old")] == [], call
        if not mark.exists():
            assert call > 2 and done.returncode == 0 and left == whole
            return
        mark.unlink()
        yield done, left == whole


WRITERS = {
    "compile": ("compile", "wide.graph", "-o", "out/p.weft"),
    "disasm": ("disasm", "wide.graph", "-o", "out/p.s"),
    "run": ("run", "m.graph", "-i", "x.npz", "--backend", "func", "-o", "out/y.npz", "--dump-layers", "out"),
    "extract": ("extract", "wide.graph", "--layer", 0, "-o", "out"),
}


@pytest.mark.parametrize("kind", ["allocation", "write"])
@pytest.mark.parametrize("command", WRITERS)
def test_a_failed_call_gives_whole_files_or_an_error(weft, build, command, kind):
    for done, all_new in each_failure(weft, build, kind, WRITERS[command]):
        assert all_new if done.returncode == 0 else done.returncode == 2 and "weft: " in done.stderr, done


@pytest.mark.parametrize("unnamed", [{}, {"FAIL_UNNAMED": "1"}])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_temporary_file(weft, build, number, unnamed):
    for done, _ in each_failure(weft, build, "write", WRITERS["disasm"], FAIL_SIGNAL=str(int(number)), **unnamed):
        assert done.returncode == -number


@pytest.mark.parametrize(
    ("arguments", "variables"),
    [
        ((*RUN, "--output", "x.npy"), {}),
        ((*RUN, "--output", "y=m.graph"), {}),
        ((*RUN, "--report", "./m.graph"), {}),
        ((*RUN, "--report", "soft"), {}),
        ((*RUN, "--operator-log", "hard"), {}),
        ((*RUN, "--expect", "e.npy", "--output", "e.npy"), {}),
        ((*RUN, "--config", "c.cfg", "--report", "c.cfg"), {}),
        ((*RUN, "--report", "d.csv"), {"WEFT_DENYLIST": "d.csv"}),
        ((*TIMED, "--timeline", "x.npy"), {}),
        (("run", "m.graph", "-i", "x.npz", "--backend", "func", "--dump-layers", "x.npz"), {}),
        (("run", "m.graph", "-i", "x.npy", "--waves", "soft.fst"), {}),
        (("run", "m.graph", "-i", "x.npy"), {"WEFT_WAVES": "soft.fst"}),
        (RUN, {"WEFT_OPERATOR_LOG": "m.graph"}),
        (("check", "m.graph", "--backend", "func"), {"WEFT_OPERATOR_LOG": "m.graph"}),
        (("compile", "m.graph", "-o", "m.graph"), {}),
        (("compile", "m.graph", "--denylist", "d.csv", "-o", "d.csv"), {}),
        (("disasm", "m.graph", "-o", "hard"), {}),
        (("verify", "m.graph", "--report", "m.graph"), {}),
        (("tune", "m.graph", "-o", "m.graph"), {}),
        (("tune", "m.graph", "--denylist", "d.csv", "-o", "d.csv"), {}),
        (("sweep", "t.csv", "--timing-only", "-o", "t.csv"), {}),
        (("extract", "model.graph", "--layer", 0, "-o", "."), {}),
    ],
)
def test_no_output_overwrites_an_input(weft, arguments, variables):
    os.link(weft.folder / "m.graph", weft.folder / "hard")
    shutil.copy(weft.folder / "m.graph", weft.folder / "model.graph")
    for name in "soft", "soft.fst":
        (weft.folder / name).symlink_to("x.npy")
    before = contents(weft.folder)
    assert "which this command reads" in weft.refuses(*arguments, env=variables)
    assert contents(weft.folder) == before


@pytest.mark.parametrize(
    "options",
    [
        ("--report", "same", "--html", "./same"),
        ("--report", "same", "--operator-log", "dangling"),
        ("--output", "d/op00_FULLY_CONNECTED.npy", "--dump-layers", "d"),
        ("--output", "same.npz", "--dump-layers", "same.npz"),
    ],
)
def test_no_two_outputs_share_a_file(weft, options):
    (weft.folder / "d").mkdir()
    (weft.folder / "dangling").symlink_to("same")
    before = contents(weft.folder)
    assert "two outputs would go to one file" in weft.refuses(*TIMED, *options)
    assert contents(weft.folder) == before


def test_an_output_goes_through_a_link_to_a_new_file(weft):
    (weft.folder / "link").symlink_to("new.json")
    weft(*TIMED, "--report", "link")
    assert (weft.folder / "link").is_symlink() and '"cycles"' in (weft.folder / "new.json").read_text()
    (weft.folder / "loop").symlink_to("loop")
    assert "symbolic links" in weft.refuses(*TIMED, "--report", "loop")


def test_outputs_may_share_a_device(weft):
    weft(*TIMED, "--report", "/dev/null", "--html", "/dev/null")


def test_a_folder_never_holds_two_dumps(weft):
    weft(*RUN, "--dump-layers", "d")
    (weft.folder / "d/notes.npy").write_text("mine")
    (weft.folder / "two.graph").write_text(product("y", "z"))
    weft("run", "two.graph", *RUN[2:], "--dump-layers", "d")
    before = contents(weft.folder / "d")
    assert "op01_FULLY_CONNECTED.npy of an earlier dump" in weft.refuses(*RUN, "--dump-layers", "d")
    assert contents(weft.folder / "d") == before and len(before) == 3


@pytest.mark.parametrize(
    ("names", "keys"),
    [
        (["dense/BiasAdd:0", "größe", "50%2F"], ["dense/BiasAdd:0", "größe", "50%2F"]),
        (["../up", "/root", "a/../../b", r"lat\xe9"], ["%2E./up", "%2Froot", "a/%2E./%2E./b", "lat%E9"]),
        (["twice", "twice", ""], ["arr_0", "arr_1", "arr_2"]),
    ],
)
def test_any_tensor_name_makes_a_member_that_numpy_and_expect_find(weft, names, keys):
    (weft.folder / "m.graph").write_text(product(*names))
    weft(*RUN, "--output", "y.npz")
    assert {key: array.item() for key, array in np.load(weft.folder / "y.npz").items()} == dict.fromkeys(keys, 4)
    assert zipfile.ZipFile(weft.folder / "y.npz").testzip() is None
    assert weft(*RUN, "--expect", "y.npz").stdout.count("matches") == len(names)


@pytest.mark.parametrize("argument", ["lr=0.1/y.npy", "y=lr=0.1/y.npy", "y=0.1/y.npy", "./a=b.npy"])
def test_an_output_path_may_hold_an_equals_sign(weft, argument):
    path = weft.folder / argument.replace("y=lr", "lr")
    path.parent.mkdir(exist_ok=True)
    weft(*RUN, "--output", argument)
    assert np.load(path).item() == 4
