"""--report's layers, --timeline, --html, `weft diff`, and the host's share wherever cycles appear."""

import csv
import json
import re
import signal
import subprocess
import time
from collections import Counter, defaultdict
from html.parser import HTMLParser
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper, save

AWKWARD_NAME = '<b>&"x'


@pytest.fixture
def awkward(weft, on_inputs):
    """The arguments that run one sample of a model whose first layer has the awkward name."""
    path, *inputs = on_inputs("shapes")
    name = weft.report("run", path, *inputs, "--samples", 1, "--backend", "func")["layers"][0]["name"].encode()
    renamed = path.read_bytes().replace(
        len(name).to_bytes(4, "little") + name,
        len(AWKWARD_NAME).to_bytes(4, "little") + AWKWARD_NAME.encode().ljust(len(name), b"\0"),
    )
    (weft.folder / "m.tflite").write_bytes(renamed)
    return "run", "m.tflite", *inputs, "--samples", 1


def tracks(path):
    events = json.loads(path.read_text())["traceEvents"]
    names = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    slices = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            slices[names[event["tid"]]].append(event)
    return slices


@pytest.mark.parametrize("backend", ["rtl", "cycle"])
def test_the_timeline_agrees_with_the_cores_counters(weft, awkward, backend):
    report = weft.report(*awkward, "--backend", backend, "--timeline", "t.json")
    slices = tracks(weft.folder / "t.json")
    for track in slices.values():
        assert all(0 <= a["dur"] <= b["ts"] - a["ts"] for a, b in pairwise(track))
    layers = [(layer["name"], layer["cycles"]) for layer in report["layers"] if layer["cycles"]]
    assert [(event["name"], event["dur"]) for event in slices["layers"]] == layers and layers[0][0] == AWKWARD_NAME
    for queue, states in report["states"].items():
        stalls = Counter()
        for event in slices[f"{queue} stalls"]:
            stalls[event["name"]] += event["dur"]
        assert stalls == Counter({state: n for state, n in states.items() if state not in ("idle", "run")})
    listing = re.findall(r"^  (\w.*)  # (\d+)$", weft("disasm", "m.tflite", "--brief").stdout, re.MULTILINE)
    shown = [event["args"] for queue in report["states"] for event in slices[queue]]
    assert sorted((x["index"], x["text"]) for x in shown) == [(int(index), text) for text, index in listing]


def test_the_timeline_runs_on_across_host_steps(weft):
    (weft.folder / "m.graph").write_text(
        """graph 1
        tensor %0 "x" int8 (4, 4)
        tensor %1 "p" int8 (4, 4)
        tensor %2 "t" int8 (4, 4)
        tensor %3 "y" int32 (4, 4)
        layer 0 "first" "MATMUL" %1
        layer 1 "turn" "REVERSE_V2" %2
        layer 2 "second" "MATMUL" %3
        inputs (%0)
        node %1 = matmul (%0, %0) layer 0 low -128 high 127
        node %2 = slice (%1) layer 1 ints (3, 0, -1, 1)
        node %3 = matmul (%2, %0) layer 2
        outputs (%3)
        end""".replace("        ", "")
    )
    np.save(weft.folder / "x.npy", np.ones((4, 4), np.int8))
    report = weft.report("run", "m.graph", "--input", "x.npy", "--timeline", "t.json")
    first, second = tracks(weft.folder / "t.json")["layers"]
    assert [layer["where"] for layer in report["layers"]] == ["device", "host", "device"]
    assert (first["dur"], second["ts"] + second["dur"]) == (report["layers"][0]["cycles"], report["cycles"])


def test_no_layer_has_more_work_than_its_cycles_allow(weft, model):
    layers = weft.report("run", model("resnet18"), "--backend", "cycle", "--timing-only")["layers"]
    assert max(layer["utilization"] for layer in layers) > 0.99
    for layer in layers:
        assert layer["utilization"] == layer["macs"] / (256 * (layer["cycles"] + layer["overlap_cycles"]) or 1) <= 1


def test_interleaved_layers_keep_their_own_cycles_and_hidden_work_is_overlap(weft):
    gemm = "gemm width=100 channels=16 x_limit=16 y_limit=1"
    stripe = (
        f"{gemm} layer=0 depth=48\nsum layer=1 act=150000 acc=900 width=50 kernel_width=4\n{gemm} layer=2 depth=16\n"
    )
    (weft.folder / "p.s").write_text("weft 2\nlayer first\nlayer pool\nlayer last\n" + 10 * stripe)
    report = weft.report("run", "p.s", "--backend", "cycle", "--timing-only")
    first, pool, last = report["layers"]
    assert first["cycles"] + pool["cycles"] + last["cycles"] == report["cycles"]
    assert 3000 <= first["cycles"] < 3200 and 1000 <= last["cycles"] < 1200
    assert pool["cycles"] == 0 and 2000 <= pool["overlap_cycles"] < 2200


def test_layers_without_nodes_say_where_their_work_went(weft, on_inputs):
    layers = weft.report("run", *on_inputs("conv_onnx_u8u8"), "--samples", 1, "--backend", "func")["layers"]
    merged, own = (4, "device"), (None, "device")
    places = [merged, merged, own, merged, own, merged, own]
    assert [(layer["merged_into"], layer["where"]) for layer in layers] == places

    value = helper.make_tensor_value_info
    nodes = [
        helper.make_node("Transpose", ["w"], ["turned"]),
        helper.make_node("MatMulInteger", ["x", "turned"], ["y"]),
    ]
    ports = [value("x", TensorProto.INT8, [1, 3])], [value("y", TensorProto.INT32, [1, 2])]
    graph = helper.make_graph(nodes, "g", *ports, [numpy_helper.from_array(np.ones((2, 3), np.int8), "w")])
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), weft.folder / "m.onnx")
    layers = weft.report("run", "m.onnx", "--backend", "cycle", "--timing-only")["layers"]
    assert [(layer["folded"], layer["where"]) for layer in layers] == [(True, "host"), (False, "device")]


@pytest.mark.parametrize("backend", ["cycle", "func"])
def test_the_table_lists_the_layers_that_do_work(weft, on_inputs, backend):
    def listed(*options):
        printed = weft("run", *on_inputs("shapes_onnx"), "--samples", 1, "--backend", backend, *options).stdout
        return re.findall(r"^ +\d+  (\w+) ", printed.partition("What costs most")[0], re.MULTILINE), printed

    (working, printed), (every, _) = listed(), listed("--all-layers")
    assert working == ["QuantizeLinear", *["Conv"] * 6, "MaxPool", "Gemm", "DequantizeLinear"]
    assert len(every) == 49 and "--all-layers lists 39 more" in printed


GEMM = "gemm x_limit=16 y_limit=1 depth=160"


@pytest.mark.parametrize(
    ("instruction", "reason"),
    [
        (f"{GEMM} width=100 channels=16", r"the array is busy for (9\d|100)% of them, and well filled"),
        (f"{GEMM} width=100 channels=3", "the array .* channels do not fill it"),
        (f"{GEMM} width=1 channels=160", "the array .* weights that serve few pixels"),
        ("load sram=act region=scratch bytes=60000", "the load unit .* at the pace of the memory port"),
        ("load sram=act region=scratch bytes=1 rows=500", "the load unit .* waiting for memory"),
        ("sum width=500 kernel_width=4", "the depthwise unit is busy"),
        ("drain width=500 channels=16 target=act x_stride=16", "the drain is busy"),
    ],
)
def test_the_table_ends_with_what_costs_most_and_why(weft, instruction, reason):
    layers = "".join(f"layer l{n} OP{n}\n" + f"{instruction}\n" * n for n in (2, 1, 8, 4))
    (weft.folder / "p.s").write_text("weft 2\nregion 1 bytes=60000\n" + layers)
    printed = weft("run", "p.s", "--backend", "cycle", "--timing-only", "--report", "r.json").stdout
    first, *others = printed.partition("What costs most:\n")[2].splitlines()
    report = json.loads((weft.folder / "r.json").read_text())
    assert [line.split()[1] for line in (first, *others)] == ["OP8", "OP4", "OP2"]
    assert f" {report['layers'][2]['cycles'] / report['cycles']:.0%} of the cycles" in first and re.search(
        reason, first
    )


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = Counter(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_works_in_a_browser(weft, awkward):
    report = weft.report(*awkward, "--html", "r.html")
    path = weft.folder / "r.html"
    assert not [name for name, _ in Page(path.read_text()).attributes if name in ("src", "href")]
    probe = """<script>
        const width = () => document.querySelector('#timeline svg').getBoundingClientRect().width, before = width();
        zoom.value = 2;
        zoom.dispatchEvent(new Event('input'));
        const rows = () => [...document.querySelectorAll('#layers tr')].filter(row => row.offsetHeight).length - 1;
        const working = rows();
        all.click();
        const fits = [stalls.parentNode, document.documentElement].every(e => e.scrollWidth <= e.clientWidth);
        document.body.append(`${working} of ${rows()} layers, fits ${fits}, `);
        document.body.append(`zoomed ${before > 300 && Math.round(width() / before)} times`);
    </script></body>"""
    path.write_text(path.read_text().replace("</body>", probe))
    browser = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    browser += ["--window-size=1280,800"]
    browser += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={weft.folder / 'profile'}"]
    dom = subprocess.run([*browser, "--dump-dom", path.as_uri()], capture_output=True, text=True, timeout=300).stdout
    page = Page(dom)
    assert AWKWARD_NAME in page.texts and ("title", AWKWARD_NAME) in page.attributes and not page.tags["b"]
    assert any(text.strip() == "9 of 10 layers, fits true, zoomed 4 times" for text in page.texts)
    assert all(f"{cost['cycles']:,}" in page.texts for cost in [report, *report["layers"]])
    assert page.tags["circle"] == sum(layer["macs"] > 0 for layer in report["layers"])


def test_diff_ranks_layers_by_their_change(weft, on_inputs):
    before = weft.report("run", *on_inputs("shapes"), "--samples", 2)
    after = weft.report("run", *on_inputs("shapes"), "--samples", 1)

    def rows(*options):
        for name, report in ("a.json", before), ("b.json", after):
            (weft.folder / name).write_text(json.dumps(report))
        return [line.split() for line in weft("diff", "a.json", "b.json", *options).stdout.splitlines()[1:-2]]

    assert rows() == []
    after["layers"][2]["cycles"] += 50
    after["layers"][2]["bytes_stored"] += 9000
    after["layers"][4]["cycles"] -= 700
    after["layers"][4]["states"]["compute"]["wait_load"] -= 600
    first, second = rows()
    assert (first[0], first[3], *first[6:9]) == ("4", "-700", "-600", "compute", "wait_load")
    assert (second[0], second[3], second[5]) == ("2", "+50", "+9,000")
    assert [row[0] for row in rows("--by", "bytes", "--top", 1)] == ["2"]
    del after["layers"][0]
    assert rows()[0][:3] == ["0", f"{before['layers'][0]['cycles'] // 2:,}", "absent"] and len(rows()) == 3


def test_diff_refuses_other_files(weft):
    weft.report("gemm", "--size", "1x1x1", "--backend", "func")
    assert "no cycle counts" in weft.refuses("diff", "report.json", "report.json")
    for text, message in ("[]", "not from `weft run --report`"), ("{\n,", "a.json:2: not JSON"):
        (weft.folder / "a.json").write_text(text)
        assert message in weft.refuses("diff", "a.json", "a.json")


POOL_THEN_TURN = """graph 1
tensor %0 "x" int8 (1, 128, 128, 16)
tensor %1 "p" int8 (1, 1, 1, 16)
tensor %2 "r" int8 (4, 4)
tensor %3 "t" int8 (4, 4)
tensor %4 "y" int32 (4, 4)
layer 0 "pool" "MAX_POOL_2D" %1
layer 1 "view" "RESHAPE" %2
layer 2 "turn" "REVERSE_V2" %3
layer 3 "product" "MATMUL" %4
inputs (%0)
node %1 = max_pool (%0) layer 0 low -128 high 127 kernel (128, 128) stride (128, 128) dilation (1, 1)
node %2 = reshape (%1) layer 1
node %3 = slice (%2) layer 2 ints (3, 0, -1, 1)
node %4 = matmul (%3, %2) layer 3
outputs (%4)
end
"""


@pytest.fixture
def pooled(weft):
    """A model whose reversal writes 16 elements on the host, as its pool does too with small.cfg."""
    (weft.folder / "m.graph").write_text(POOL_THEN_TURN)
    (weft.folder / "small.cfg").write_text("act_kib = 8")
    np.save(weft.folder / "x.npy", np.ones((3, 128, 128, 16), np.int8))
    return "m.graph", "--backend", "cycle", "--input", "x.npy"


def test_host_elements_stand_beside_the_cycles(weft, pooled):
    small = *pooled, "--config", "small.cfg"
    printed = weft("run", *small, "--report", "r.json", "--html", "r.html", "--timeline", "t.json", "-j", 2).stdout
    report = json.loads((weft.folder / "r.json").read_text())
    assert [cost["host_elements"] for cost in [report, *report["layers"]]] == [96, 48, 0, 48, 0]
    assert [line.split()[-2] for line in printed.splitlines()[1:4]] == ["48", "48", "-"]
    assert re.search(r"0 +MAX_POOL_2D +16 elements a sample on the host", printed)
    assert "32 elements and 0 MACs on the host a sample" in printed
    texts = Page((weft.folder / "r.html").read_text()).texts
    assert texts[texts.index("elements on the host") - 1] == "96" and texts.count("48") >= 2
    assert json.loads((weft.folder / "t.json").read_text())["otherData"]["host_elements"] == 32
    assert "the host writes 32 elements of each" in weft("check", *small, "--samples", 1).stdout
    assert "with 32 elements on the host" in weft("tune", "m.graph", "--config", "small.cfg").stdout


def test_diff_shows_work_that_moved_to_the_host(weft, pooled):
    weft("run", *pooled, "--report", "a.json")
    weft("run", *pooled, "--config", "small.cfg", "--report", "b.json")
    printed = weft("diff", "a.json", "b.json", "--by", "host").stdout
    assert re.search(r" \+16  MAX_POOL_2D pool \(moved to the host\)$", printed.splitlines()[1])
    assert "host elements are 16 in A and 32 in B" in printed
    (weft.folder / "old.json").write_text(re.sub(r'"host_elements": \d+,', "", (weft.folder / "a.json").read_text()))
    printed = weft("diff", "old.json", "b.json").stdout
    assert "unknown  MAX_POOL_2D pool (moved to the host)" in printed and "are unknown in A and 32 in B" in printed


def test_a_sweep_sets_apart_a_point_whose_pool_left_the_device(weft, pooled):
    done = weft("sweep", "m.graph", "--vary", "act_kib=8,208", "--vary", "latency=9,1", "--timing-only", "-o", "s.csv")
    rows = list(csv.DictReader((weft.folder / "s.csv").read_text().splitlines()))
    assert int(rows[0]["cycles"]) < int(rows[3]["cycles"]) and "2 of 4 points leave more to the host" in done.stderr
    marks = [(row["host_elements"], row["placement"], row["rank"]) for row in rows]
    assert marks == [("32", "differs", ""), ("32", "differs", ""), ("16", "common", "2"), ("16", "common", "1")]
    plot = ElementTree.parse(weft.folder / "s.svg")
    circles = [f"{dot.get('cx')},{dot.get('cy')}" for dot in plot.findall(".//{*}circle")]
    joined = {point for line in plot.findall(".//{*}polyline") for point in line.get("points").split()}
    assert len(plot.findall(".//{*}path[@class='differs']")) == len(circles) == 4 and joined <= set(circles)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_sweep_keeps_its_finished_points(weft, pooled, ending):
    many = ",".join(map(str, range(1, 251)))
    grid = "--vary", "act_kib=208,256,512,1024", "--vary", "array_size=16,8", "--vary", f"latency={many}"
    table = weft.folder / "s.csv"
    with subprocess.Popen([weft.path, "sweep", "m.graph", *grid, "-o", table], cwd=weft.folder) as sweep:
        while not table.exists() and sweep.poll() is None:
            time.sleep(0.01)
        sweep.send_signal(ending)
    first, *_, last = csv.DictReader(table.read_text().splitlines())
    assert sweep.returncode == (-ending if ending == signal.SIGKILL else 130)
    assert int(first["cycles"]) == weft.report("run", *pooled, "--samples", 1, "--mem-latency", 1)["cycles"]
    assert (last["cycles"], last["problem"]) == ("", "the sweep stopped before this point")


@pytest.mark.parametrize(
    ("command", "failure"),
    [
        (("verify", "m.graph", "--report", "r.json"), ("--config", "missing.cfg")),
        (("verify", "m.graph", "--report", "r.json"), ("--misspelt",)),
        (
            ("gemm", "--size", "9x9x9", "--report", "r.json", "--html", "r.html", "--timeline", "r.t"),
            ("--max-cycles", 9),
        ),
        (("sweep", "m.graph", "--timing-only", "-o", "r.csv", "--layers", "r.layers"), ("--max-cycles", 9)),
    ],
)
def test_a_failure_leaves_no_earlier_report(weft, pooled, command, failure):
    weft(*command)
    assert list(weft.folder.glob("r.*"))
    assert weft(*command, *failure, status=None).returncode and not list(weft.folder.glob("r.*"))


def test_only_an_earlier_report_is_removed(weft, pooled):
    (weft.folder / "link.json").symlink_to("r.json")
    weft("verify", "m.graph", "--report", "r.json")
    for path in "link.json", "small.cfg":
        weft.refuses("verify", "missing.weft", "--report", path)
    assert (weft.folder / "link.json").read_text() == "" and (weft.folder / "small.cfg").read_text() == "act_kib = 8"
