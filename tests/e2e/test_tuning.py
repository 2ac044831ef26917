"""Configuration files, algorithms, denylists, the operator log, `weft tune` and `weft sweep`."""

import csv
import io
import json
import re
import shlex
from xml.etree import ElementTree

import pytest

FUNC = ("--backend", "func")
CONV_HEADER = "Layer name,IFMAP Height,IFMAP Width,Filter Height,Filter Width,Channels,Num Filter,Strides"
SMALL_BUT_WIDE = "array_size=32; bus_bytes=64; act_kib=64; weight_kib=32; acc_kib=16; latency=100"


def write(weft, name, text, encoding="utf-8"):
    (weft.folder / name).write_bytes(text.encode(encoding))
    return name


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("array_size = 8\nact_kib = 64\nlatency = 9\n", "utf-8"),
        ("# small\r\n\r\n  Array-Size=8 \r\nACT_KIB : 0x40 # less\r\nlatency\t=\t9", "utf-8-sig"),
        ("array size = 8; act_kib = 64; latency = 9;", "utf-8"),
        ('Key;Value\r"array_size";8\r;\ract_kib;64.0;;\rlatency;9\r', "utf-8"),
        ("array_size 8\nact_kib   64\nlatency,9\n", "utf-8"),
    ],
)
def test_configuration_as_people_save_it(weft, text, encoding):
    info = weft("info", "--config", write(weft, "c.cfg", text, encoding)).stdout
    values = dict(re.findall(r"(\w+) += (\d+)", info))
    assert [values[key] for key in ("array_size", "act_kib", "latency", "weight_kib")] == ["8", "64", "9", "96"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("arraysize2 = 8", 'unknown key "arraysize2"; the keys are array_size'),
        ("array_size = 12", "array_size is 12, not a power of two"),
        ("array_size = 64", "array_size is 64, outside 4 to 32"),
        ("act_kib = 1.5", 'act_kib: expected a whole number, got "1.5"'),
        ("act_kib = 2,048", "expected `key = value`"),
        ("act_kib", "expected `key = value`"),
        ("latency = 2", "latency is already set on line 1"),
    ],
)
def test_a_bad_configuration_gets_file_line_and_cause(weft, line, message):
    assert f"c.cfg:3: {message}" in weft.refuses("info", "--config", write(weft, "c.cfg", f"latency=1\n\n{line}\n"))


@pytest.fixture
def shapes(on_inputs):
    arguments = on_inputs("shapes")
    return "run", *arguments, "--samples", 1, "--expect", arguments[0].with_name("expected.npy")


def algorithms(report):
    return [layer["algorithm"] for layer in report["layers"]]


def test_a_model_runs_on_another_configuration(weft, root, shapes):
    assert weft.report(*shapes, *FUNC, "--config", root / "docs/examples/small.cfg")["config"]["array_size"] == 8


def test_pins(weft, shapes):
    usual = weft.report(*shapes)
    pinned = weft.report(*shapes, "--algorithm", "0=1", "--algorithm", f"{usual['layers'][4]['name']}=merged-groups")
    assert algorithms(pinned)[:5:4] == [1, 8] and pinned["cycles"] > usual["cycles"]
    assert algorithms(weft.report(*shapes, *FUNC, "--algorithm", 8))[4] == 8
    assert algorithms(weft.report(*shapes, *FUNC, env={"WEFT_ALGORITHM": "8"}))[4] == 8
    for pin, message in [
        ("0=5", "cannot schedule this layer; its candidates are 1, 2"),
        ("0=99", "the algorithms are 1 (array-channels)"),
        ("9=1", "no convolution or matrix product"),
        ("10=1", "expected a layer from 0 to 9"),
    ]:
        assert message in weft.refuses(*shapes, "--algorithm", pin)
    assert weft.refuses(*shapes, "--algorithm", "0=5").count("layer 0 '") == 1


def test_a_denylist_bars_only_where_all_its_keys_match(weft, shapes):
    usual = weft.report(*shapes, *FUNC)
    chosen, rtl = algorithms(usual)[0], usual["rtl_hash"]
    fingerprint = re.search(r"conv-\S+", weft("info", shapes[1]).stdout)[0]
    version = re.search(r"compiler (\d+)", weft("info").stdout)[1]

    def bars(text, encoding="utf-8"):
        return algorithms(weft.report(*shapes, *FUNC, "--denylist", write(weft, "d.csv", text, encoding)))[0] != chosen

    assert bars(f"{fingerprint},array_size=16 act_kib=208,{rtl[:8]},{version},{chosen},erratum 7\n")
    assert bars(f"\r\n Algorithm ; RTL ; Fingerprint ;\r\n;;\r\n{chosen}; {rtl.upper()}; CONV-*\r\n", "utf-8-sig")
    assert bars(f'# why\nversion\t1\n"*"\t"array_size = 16, latency = 64"\t*\t\t{chosen}', "utf-8")
    for row in "matmul-*,*,*,*", "*,array_size=8,*,*", f"*,*,{rtl[1:9]},*", f"*,*,*,{int(version) + 1}":
        assert not bars(f"{row},{chosen}\n")


def test_a_denylist_goes_before_everything(weft, shapes):
    deny = write(weft, "d.csv", "fingerprint,algorithm\n*,1\n")
    assert "barred by d.csv:2" in weft.refuses(*shapes, "--denylist", deny, "--algorithm", "0=1")
    assert 1 not in algorithms(weft.report(*shapes, *FUNC, "--tuning", deny, env={"WEFT_DENYLIST": deny}))
    weft("compile", shapes[1], "--algorithm", "0=1", "-o", "p.weft")
    assert "barred by d.csv:2" in weft.refuses("run", "p.weft", *shapes[2:], "--denylist", deny)
    write(weft, "d.csv", "fingerprint,algorithm\n*,1\n*,2\n")
    assert re.search(r"all algorithms for \S+ are barred by d.csv", weft.refuses(*shapes, "--denylist", deny))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fingerprint,algorithm,confg\n", 'd.csv:1: unknown column "confg"'),
        ("\n*,arraysize2=8,*,*,1\n", 'd.csv:2: unknown key "arraysize2"'),
        ("*,array_size=12,*,*,1\n", "d.csv:1: array_size is 12"),
        ("*,*,v2,*,1\n", "d.csv:1: rtl: expected * or at least 6 digits"),
        ("*,*,*,*,99\n", 'd.csv:1: unknown algorithm "99"'),
        ("*,*,*,*,auto\n", "d.csv:1: `auto` bars nothing"),
        ("*,1\n", "d.csv:1: no algorithm in this row"),
        ("Conv2D-*,*,*,*,3\n", 'd.csv:1: fingerprint: "Conv2D-*" can match no operator'),
        ("conv-*-s2x2,*,*,*,3\n", "can match no operator"),
        ("conv-float32*,array_size=8,*,*,3\n", "can match no operator"),
        ("matmul-*-s2x2-*,*,*,*,1\n", "can match no operator"),
        ("*,array_size=8 array_size=16,*,*,1\n", "d.csv:1: config: array_size is given twice"),
        ("fingerprint,algorithm\nconv-*,3,4\n", 'd.csv:2: cell 3, "4", is under no column'),
        ("conv-*,*,*,*,3,4\n", 'd.csv:1: cell 6, "4", is under no column'),
        ("version,2\n", "d.csv:1: the file has version 2"),
    ],
)
def test_a_bad_denylist_gets_file_line_and_cause(weft, text, message):
    assert message in weft.refuses("gemm", "--size", "1x1x1", "--denylist", write(weft, "d.csv", text))


def test_every_pattern_that_can_match_is_taken(weft, model):
    printed = "".join(weft("info", model(name)).stdout for name in ("shapes", "shapes_onnx"))
    whole = set(re.findall(r"\b(?:conv|matmul)-\S+", printed))
    patterns = [f"{text[:at]}{wild}{text[at + 1 :]}" for text in whole for at in range(len(text)) for wild in "*?"]
    patterns += ["matmul-uint8_2x3x4x5-int8_2x3x5x6_last-int32", "conv-*-s[23]x[!1]-*"]
    rows = "".join(f"{pattern},*,*,*,1,erratum 7, again\n" for pattern in patterns)
    assert len(whole) > 5 and not weft("gemm", "--size", "1x1x1", *FUNC, "--tuning", write(weft, "t.csv", rows)).stderr


@pytest.mark.parametrize(("keys", "unmet"), [("*,0123456789,*", "rtl"), ("array_size=8,*,*", "config")])
def test_a_ban_that_is_for_other_hardware_is_named_where_it_would_matter(weft, shapes, keys, unmet):
    deny = "--denylist", write(weft, "d.csv", f"matmul-*,*,*,*,2\nconv-*_1x32x32x3-*,{keys},1\n")
    assert not weft("compile", shapes[1], *deny, "--algorithm", "0=3", "-o", "p.weft").stderr
    for command in ("compile", shapes[1], "--algorithm", "0=1", "-o", "p.weft"), ("verify", "p.weft"):
        assert re.search(rf"d.csv:2 does not apply, since its `{unmet}` .* layer 0 ", weft(*command, *deny).stderr)


def test_a_row_whose_algorithm_is_for_other_operators_is_named(weft):
    deny = write(weft, "d.csv", "*,*,*,*,5\nmatmul-*,*,*,*,5\n")
    (note,) = weft("gemm", "--size", "1x1x1", *FUNC, "--denylist", deny).stderr.splitlines()
    assert "d.csv:2 has no effect" in note


def test_a_second_tune_keeps_the_first_models_rows(weft, root, model):
    def tune(path):
        weft("tune", path)
        return (weft.folder / "tuning.csv").read_text()

    mine = "# mine\nalgorithm;fingerprint\n1;conv-*-s3x3-*\n"
    write(weft, "tuning.csv", mine)
    first, both = tune(root / "tests/formats/1/model.graph"), tune(model("sine"))
    assert first.startswith(mine) and "conv-int8_1x3x3x2" in first and both.startswith(first) and "matmul-" in both
    assert tune(model("sine")) == both
    weft("info", model("sine"), "--tuning", "tuning.csv")
    write(weft, "tuning.csv", "my notes\n")
    assert "cannot add to the output: tuning.csv:1" in weft.refuses("tune", model("sine"))
    assert (weft.folder / "tuning.csv").read_text() == "my notes\n"


def tuned_cycles(output):
    return [int(n.replace(",", "")) for n in re.search(r"([\d,]+) cycles untuned, ([\d,]+) tuned", output).groups()]


def test_a_tuned_model_is_never_slower(weft, shapes):
    untuned, tuned = tuned_cycles(weft("tune", shapes[1], "--backend", "rtl", "-o", "t.csv").stdout)
    assert weft.report(*shapes, "--tuning", "t.csv")["cycles"] == tuned <= untuned == weft.report(*shapes)["cycles"]
    text = (weft.folder / "t.csv").read_text()
    write(weft, "t.csv", re.sub(r",\w+,packed-\w+", ",1", text))
    assert algorithms(weft.report(*shapes, *FUNC, env={"WEFT_TUNING": "t.csv"}))[0] == 1
    assert (
        "no entry of t.csv is for this configuration"
        in weft(*shapes, *FUNC, "--tuning", "t.csv", "--mem-latency", 9).stderr
    )


def test_the_log_records_each_operator_and_replays_without_the_model(weft, on_inputs):
    report = weft.report("run", *on_inputs("shapes_onnx"), "--samples", 2, "--operator-log", "ops.log")
    weft("gemm", "--size", "5x6x7", *FUNC, env={"WEFT_OPERATOR_LOG": "ops.log"})
    *records, product = map(json.loads, (weft.folder / "ops.log").read_text().splitlines())
    layers = [layer for layer in report["layers"] if layer["macs"]]
    assert [(x["name"], x["algorithm"], 2 * x["cycles"]) for x in records] == 2 * [
        (x["name"], x["algorithm"], x["cycles"]) for x in layers
    ]
    tensors = [product[key] for key in ("input", "weights", "result")]
    assert [x["shape"] for x in tensors] == [[5, 7], [6, 7], [5, 6]] and product["cycles"] is None
    assert len({x["address"] for x in tensors} - {None}) == 3
    weft("tune", "ops.log", "-o", "t.csv")
    rows = csv.DictReader((weft.folder / "t.csv").read_text().splitlines()[1:])
    assert [row["fingerprint"] for row in rows] == list({x["fingerprint"]: x for x in [*records, product]})
    write(weft, "ops.log", json.dumps(product) + '\n{"fingerprint": "x"}')
    assert "ops.log:2: not a record" in weft.refuses("tune", "ops.log")


def test_a_replay_pins_only_what_is_clearly_faster(weft, shapes):
    # The first layer is far faster when packed. The last has one tile, whichever loop is outermost.
    weft(*shapes, *FUNC, "--algorithm", "0=1", "--algorithm", "8=2", "--operator-log", "ops.log")
    weft("tune", "ops.log", "-o", "t.csv")
    text = (weft.folder / "t.csv").read_text()
    first, *_, last = csv.DictReader(text.splitlines()[1:])
    assert first["note"].startswith("packed-") and first["algorithm"].isdigit() and last["algorithm"] == "auto"
    write(weft, "t.csv", "*,*,*,*,1\n*,*,*,*,Auto\n")
    assert weft.report(*shapes, "--tuning", "t.csv")["layers"] == weft.report(*shapes)["layers"]


def test_the_tuner_finds_an_erratum(weft, build, model):
    """The core's accumulators lose a carry, which no algorithm for a product deeper than the array escapes."""
    erratum = {"WEFT_PLUSARGS": "+bug=3"}
    config = write(weft, "c.cfg", "array_size = 4")
    tune = "tune", model("sine"), "--config", config, "--core", build / "cores/planted.so"
    denylist = ""
    for algorithm in (1, 2):
        error = weft.refuses(*tune, "--denylist", write(weft, "d.csv", denylist), status=1, env=erratum)
        assert re.search(rf"algorithm {algorithm} \S+ is wrong for matmul-int8_1x16-const_int8_16x16", error)
        reproducer = shlex.split(re.search(r"^  weft (run .*)", error, re.MULTILINE)[1])
        weft(*reproducer, status=1, env=erratum)
        weft(*reproducer)
        denylist += (weft.folder / "weft-tune-failure/denylist.csv").read_text()
    assert "all algorithms for matmul-" in weft.refuses(*tune, "--denylist", write(weft, "d.csv", denylist))
    assert not (weft.folder / "tuning.csv").exists()


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_a_sweep_agrees_with_single_runs(weft, root, shapes):
    topology = root / "docs/examples/topology.csv"
    weft(
        "sweep", shapes[1], topology, "--backend", "rtl", "--vary", "latency=1,200", "-o", "s.csv", "--layers", "l.csv"
    )
    rows, layers = (table((weft.folder / name).read_text()) for name in ("s.csv", "l.csv"))
    assert [int(row["cycles"]) for row in rows[:2]] == [
        weft.report(*shapes, "--mem-latency", n)["cycles"] for n in (1, 200)
    ]
    assert (rows[0]["sram_kib"], rows[0]["multipliers"]) == ("442", "320")
    slow = [row for row in layers[2:] if row["latency"] == "200"]
    assert [int(row["macs"]) for row in slow] == [16 * 16 * 16 * 27, 14 * 14 * 16 * 9, 14 * 14 * 32 * 16]
    assert sum(int(row["cycles"]) for row in slow) == int(rows[3]["cycles"])
    assert len(ElementTree.parse(weft.folder / "s.svg").findall(".//{*}circle")) == 2 * len(rows)


def test_fewer_rescale_lanes_trade_cycles_for_area(weft, shapes):
    rows = table(weft("sweep", shapes[1], "--vary", "rescale_lanes=2,4,16", "--vary", "vector_lanes=0").stdout)
    cycles, areas, bits = ([float(row[key]) for row in rows] for key in ("cycles", "area_mm2", "sram_bits"))
    assert cycles[0] > cycles[1] > cycles[2] and areas[0] < areas[1] < areas[2]
    assert bits[1] - bits[0] == 2 * 2048 * 8, "each lane has a copy of the tables"


def test_vector_lanes_cost_area_and_sram(weft, shapes):
    rows = table(weft("sweep", shapes[1], "--vary", "vector_lanes=0,4,16", "--timing-only").stdout)
    areas, kib = ([float(row[key]) for row in rows] for key in ("area_mm2", "sram_kib"))
    assert areas[0] < areas[1] < areas[2]
    assert kib[0] + 8 == kib[1] == kib[2], "bodies and registers do not follow the lanes"


def test_a_sweep_counts_the_sram_bits_of_the_export(weft, build, shapes):
    macros = table((build / "export/srams.csv").read_text())
    exported = sum(int(macro["copies"]) * int(macro["words"]) * int(macro["bits"]) for macro in macros)
    row = table(weft("sweep", shapes[1], "--config", build / "export/config.txt", "--timing-only").stdout)[0]
    assert abs(int(row["sram_bits"]) - exported) < 2000


def test_a_sweep_over_hardware_is_the_same_for_any_jobs_and_without_data(weft, root, shapes):
    grid = "sweep", shapes[1], "--config", root / "docs/examples/small.cfg", "--vary", "array_size=8,32"
    grid += "--vary", "bus_bytes=8,64"
    text = weft(*grid).stdout
    assert text == weft(*grid, "--jobs", 3).stdout == weft(*grid, "--timing-only", "--plot", "s.svg").stdout
    cycles = [int(row["cycles"]) for row in table(text)]
    single = weft.report(*shapes, "--backend", "cycle", "--config", write(weft, "c.cfg", SMALL_BUT_WIDE))
    assert cycles[3] == single["cycles"] and cycles[0] > cycles[2] > cycles[3]
    assert {"8\xd78", "32\xd732"} <= set(ElementTree.parse(weft.folder / "s.svg").getroot().itertext())

    limited = table(weft(*grid, "--max-cycles", cycles[2] + 1, "--jobs", 2).stdout)
    assert [(row["cycles"], bool(row["problem"])) for row in limited[1:3]] == [("", True), (str(cycles[2]), False)]
    assert "with array_size=8 bus_bytes=8 " in weft.refuses(*grid, "--backend", "rtl", "--jobs", 4)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Layer,M,N,K,\r\nfirst,3,5,7,\r\n,,,,\r\nsecond,2,2,2,\r\n", "utf-8-sig"),
        ("My network\n\n k ; LAYER NAME ; n ; m\n7;first;5;3\n2.0;second;2;2", "utf-8"),
        ('"first"\t3\t5\t7\rsecond\t2\t2\t2\r', "utf-8"),
        ("Layer,K,N,M\n-,bytes,bytes,rows\nfirst,7,5,3\nsecond,2,2,2\nTotal,9,7,5\n", "utf-8"),
        ("Op,Rows,Columns,Depth,Sparsity\nfirst,3,5,7,1:1,\nsecond,2,2,2,1:1,\n", "utf-8"),
    ],
)
def test_topologies_as_people_save_them(weft, text, encoding):
    weft("sweep", write(weft, "t.csv", text, encoding), "--layers", "l.csv")
    rows = table((weft.folder / "l.csv").read_text())
    assert [(x["layer"], x["macs"], x["bytes_stored"]) for x in rows] == [("first", "105", "15"), ("second", "8", "4")]


@pytest.mark.parametrize("header", [CONV_HEADER, "Layer,H,W,R,S,C,F,Step"])
def test_batch_and_groups_change_a_convolution(weft, header):
    text = f"{header},Groups,Batch,Notes\nplain,8,8,3,3,4,4,1,,,as usual\nsplit,8,8,3,3,4,8,1,2,3\n"
    weft("sweep", write(weft, "t.csv", text), "--layers", "l.csv")
    macs = [int(row["macs"]) for row in table((weft.folder / "l.csv").read_text())]
    assert macs == [6 * 6 * 4 * 9 * 4, 3 * 6 * 6 * 8 * 9 * 2]


def test_dp_in_a_name_means_depthwise(weft):
    header = "Layer, IFMAP Width, IFMAP Width, Filter Height, Filter Width, Channels, Num Filter, Strides\n"
    text = header + "".join(f"{name},3,3,3,3,4,1,1\n" for name in ("ConvDP1", "conv_dp", "endpoint"))
    weft("sweep", write(weft, "t.csv", text), "--layers", "l.csv")
    assert [row["bytes_stored"] for row in table((weft.folder / "l.csv").read_text())] == ["4", "4", "1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Layer,M,N,K\na,1,2,3\nb,1,two,3\n", 't.csv:3: N: expected a whole number, got "two"'),
        ("Layer,M,N,K\na,1,0,3\n", "t.csv:2: N: expected 1 to"),
        ("Layer,M,N,K\na,1,2\n", "t.csv:2: K: expected a whole number"),
        ("Layer,K,N,Rows\na,1,2,3\n", "t.csv:2: the header moves K"),
        ("a,4,4,5,3,1,1,1\n", "t.csv:1: Filter Height is 5, more than IFMAP Height, 4"),
        ("a,1,2,3,4,5\n", "t.csv:1: expected a name and then M, N, K"),
        ("a,1,2,3,2:4\n", "t.csv:1: Sparsity is 2:4"),
        ("Layer,M,N,K,\na,1,024,32,64\n", 't.csv:2: cell 5, "64", is under no column'),
        ("Op,Rows,Columns,Depth\na,1,024,32,64\n", 't.csv:2: cell 5, "64", is under no column'),
        ("a,1,2,3\nb,1,024,32,64\n", 't.csv:2: cell 5, "64", is under no column'),
        ("Layer,M,N,K,Notes\na,1,024,32,64,\n", 't.csv:2: the column "Notes" is unknown, and its 64'),
        ("Layer,M,N,K,Times\na,1,2,3,12\n", 't.csv:2: the column "Times" is unknown'),
        ("Layer,M,N,K,Batch\na,1,2,3,1\nb,1,2,3,8\n", "t.csv:3: Batch is 8"),
        (f"{CONV_HEADER},Padding\nc,8,8,3,3,4,4,1,valid\nd,8,8,3,3,4,4,1,same\n", "t.csv:3: Padding is same"),
        (f"{CONV_HEADER},Groups\nc,8,8,3,3,4,6,1,4\n", "t.csv:2: Groups is 4, which must divide"),
        ("Layer,M,N,K\n", "t.csv has no row"),
    ],
)
def test_a_bad_topology_gets_file_line_and_cause(weft, text, message):
    assert message in weft.refuses("sweep", write(weft, "t.csv", text))


def test_a_bad_grid_is_refused(weft, root):
    arguments = ("sweep", root / "docs/examples/topology.csv")
    assert "--vary: array_size is 12" in weft.refuses(*arguments, "--vary", "array_size=8,12")
    assert "--vary: unknown key" in weft.refuses(*arguments, "--vary", "size=8")
    assert "counts no cycles" in weft.refuses(*arguments, *FUNC)
