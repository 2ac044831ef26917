"""Program files, `weft asm` and `weft disasm`."""

import zlib

import numpy as np
import pytest


@pytest.mark.parametrize("name", ["sine", "shapes", "shapes_onnx", "mnist_onnx", "conv_onnx_u8u8"])
def test_round_trip_gives_the_same_bytes_and_the_same_run(weft, on_inputs, name):
    path, *inputs = on_inputs(name)
    weft("compile", path, "-o", "first.weft")
    weft("compile", path, "-o", "again.weft")
    (weft.folder / "p.s").write_text(weft("disasm", "first.weft").stdout)
    weft("asm", "p.s", "-o", "assembled.weft")
    assert len({file.read_bytes() for file in weft.folder.glob("*.weft")}) == 1
    options = (*inputs, "--samples", 1, "--expect", path.with_name("expected.npy"))
    assert weft.report("run", "assembled.weft", *options)["layers"] == weft.report("run", path, *options)["layers"]


@pytest.fixture
def example(weft, root):
    """The manual's hand-written program, with inputs and NumPy's result beside it."""
    random = np.random.default_rng(3)
    a, b = (random.integers(-128, 128, (rows, 32), np.int8) for rows in (8, 4))
    np.savez(weft.folder / "x.npz", a=a, b=b)
    np.save(weft.folder / "e.npy", a.astype(np.int32) @ b.T + np.int32([1000, 2000, 3000, 4000]))
    return (root / "docs/examples/matmul.s").read_text()


CHECKED = ("--input", "x.npz", "--expect", "e.npy")


def assemble(weft, text, encoding="utf-8", **options):
    (weft.folder / "p.s").write_bytes(text.encode(encoding))
    return weft("asm", "p.s", "-o", "p.weft", **options)


def test_a_hand_written_program_runs_verifies_and_round_trips(weft, example):
    assemble(weft, example)
    assert weft.report("run", "p.weft", *CHECKED)["macs"] == 8 * 4 * 32
    weft("run", "p.s", *CHECKED, "--backend", "func")
    weft("verify", "p.weft")
    first = (weft.folder / "p.weft").read_bytes()
    assemble(weft, weft("disasm", "p.weft").stdout)
    assert (weft.folder / "p.weft").read_bytes() == first


def test_text_as_people_save_it(weft, example):
    assemble(weft, example)
    clean = (weft.folder / "p.weft").read_bytes()
    for text, encoding in [
        (example.replace("\n", "\r\n"), "utf-8-sig"),
        (example.replace("\n", "\r").rstrip(), "utf-8"),
        (example.replace("=", " = ").replace("  ", "\t"), "utf-8"),
        (example.replace("gemm ", "GEMM ").replace("sram=act", "SRAM=Act,").replace("=256", "=0x100"), "utf-8"),
        (example.replace("load,compute", "load, compute").replace("#", ";"), "utf-8"),
    ]:
        assemble(weft, text, encoding)
        assert (weft.folder / "p.weft").read_bytes() == clean


def test_layers_divide_a_hand_written_report(weft, example):
    assemble(
        weft, example.replace("load  sram=bias", "layer fetch\nload sram=bias").replace("gemm ", "layer use\ngemm ")
    )
    layers = weft.report("run", "p.weft", *CHECKED)["layers"]
    assert [(x["name"], x["bytes_loaded"], x["bytes_stored"]) for x in layers] == [("fetch", 400, 0), ("use", 0, 128)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("gemm ", "gem ", 'p.s:11: unknown instruction or directive "gem"'),
        ("depth=32", "deep=32", 'p.s:11: gemm has no field "deep"'),
        ("depth=32", "depth=0", "p.s:11: gemm: depth is 0, outside 1 to 65535"),
        ("depth=32", "depth=32 depth=4", "depth is given twice"),
        ("depth=32", "depth 32", 'unexpected "depth 32"'),
        ("sram=act", "sram=acts", "expected one of act, weight"),
        ("region=a ", "region=c ", 'p.s:9: region: no input or output above is named "c"'),
        ("take=load ", "take=compute ", "own queue"),
        ("int8  8x32", "int7 8x32", "p.s:3: expected a dtype"),
        ("int32 1000", "int8 1000", "int8: expected -128 to 127, got 1000"),
        ("input  a", "config array_size=12\ninput a", "array_size is 12, not a power of two"),
        ("weft 2", "weft 99", "version"),
        ("input  a", "region 2 bytes=9\ninput a", 'tensor "a" ends at byte 256 of region 2, which has 9'),
        ("data int32", "data offset=2000000000 int32", "gaps"),
    ],
)
def test_mistakes_are_named_by_line(weft, example, old, new, message):
    assert old in example
    assert message in assemble(weft, example.replace(old, new), status=2).stderr
    assert not (weft.folder / "p.weft").exists()


def test_a_fault_names_instruction_and_layer(weft, example):
    assemble(weft, example.replace("x_stride=16", "x_stride=32"))
    message = weft.refuses("run", "p.weft", *CHECKED, "--output", "y.npy", status=1)
    assert "instruction 4" in message and '"program"' in message and not (weft.folder / "y.npy").exists()


def test_an_illegal_instruction_survives_as_raw(weft, example):
    assemble(weft, example + "raw " + "0" * 128)
    assert "raw 0000" in weft("disasm", "p.weft").stdout
    assert "illegal" in weft.refuses("run", "p.weft", *CHECKED, status=1)


def test_a_program_for_another_configuration_is_refused(weft, example):
    assemble(weft, "config array_size=8 act_kib=7\n" + example)
    weft("run", "p.weft", *CHECKED, "--backend", "func")
    assert "array_size" in weft.refuses("run", "p.weft", *CHECKED, "--backend", "rtl")
    (weft.folder / "c.cfg").write_text("array_size = 16")
    assert "its array_size is 8" in weft.refuses("run", "p.weft", *CHECKED, "--backend", "func", "--config", "c.cfg")


def sealed(data):
    return data[:-4] + zlib.crc32(data[:-4]).to_bytes(4, "little")


@pytest.mark.parametrize(
    ("message", "damage"),
    [
        ("truncated", lambda data: data[:-5]),
        ("truncated", lambda data: data[:100]),
        ("not a .weft program file", lambda data: b""),
        ("checksum", lambda data: data[:-9] + b"\xff" + data[-8:]),
        ("has version 3", lambda data: data[:7] + b"\3" + data[8:]),
        ("instruction set version 9", lambda data: sealed(data[:12] + b"\x09" + data[13:])),
        ("past its end", lambda data: sealed(data + bytes(4))),
        ("damaged at its header", lambda data: sealed(data[:20] + bytes(4) + data[24:])),
    ],
)
def test_a_damaged_file_is_refused(weft, example, message, damage):
    assemble(weft, example)
    (weft.folder / "p.weft").write_bytes(damage((weft.folder / "p.weft").read_bytes()))
    assert message in weft.refuses("run", "p.weft", *CHECKED)


@pytest.mark.parametrize(
    ("message", "damage"),
    [
        ("truncated", lambda data: data[:-5]),
        ("checksum", lambda data: data[:-9] + b"\xff" + data[-8:]),
        ("instruction set version 9", lambda data: sealed(data[:9] + b"\x09" + data[10:])),
        ("another configuration", lambda data: sealed(data.replace(b"acc_kib=64", b"acc_kib=32"))),
    ],
)
def test_a_damaged_file_of_version_1_is_refused(weft, root, message, damage):
    (weft.folder / "p.weft").write_bytes(damage((root / "tests/formats/1/program.weft").read_bytes()))
    assert message in weft.refuses("disasm", "p.weft")


def test_a_file_of_version_1_becomes_an_image_of_the_same_program(weft, root):
    text = weft("disasm", root / "tests/formats/1/program.weft").stdout
    assemble(weft, text)
    assert (weft.folder / "p.weft").read_bytes()[7] == 2
    assert weft("disasm", "p.weft").stdout == text
