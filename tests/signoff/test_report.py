"""The report passes a complete run, and fails for each way in which a run can fall short."""

import re
import xml.etree.ElementTree as xml
from pathlib import Path

import pytest

from tests.signoff import coverage, mutants, report, results, verdicts
from tests.signoff.plan import Shard
from tests.signoff.results import Case, Result

IDENTITY = {"rtl": "a1", "export": "b2", "configuration": "array_size=4"}
LEGAL = {"programs": 2500, "cycles": 2500 * 2000}


def merged(run, *found, check="legal", planned=None, waivers=(), kind="software"):
    for result in found:
        (run / "shards" / result.shard).mkdir(parents=True, exist_ok=True)
        results.write([result], run / "shards" / result.shard / "junit.xml")
    shards = [Shard(name, check, "") for name in planned or [result.shard for result in found]]
    return report.to_text(report.assemble(kind, shards, run, IDENTITY, list(waivers), []), with_details=True)


def shard(name, case=None, figures=LEGAL, **provenance):
    return Result(name, IDENTITY | {"verilator": "5.006"} | provenance, [case or Case("seeds")], figures)


def fails(text, reason):
    return text.splitlines()[0].endswith("FAIL") and reason in text


def test_a_complete_run_passes(tmp_path):
    text = merged(tmp_path, shard("a"), shard("b"))
    assert "FAIL" not in text and "5,000 programs of 2,000 cycles" in text and "rtl: a1" in text


@pytest.mark.parametrize(
    "second, reason",
    [
        (shard("b", Case("seed 7", "<differs> \x1b&", repeat="fuzz 7")), "<differs> ?&\n      repeat: fuzz 7"),
        (shard("b", Case("seeds", skipped="no tool")), "skipped check: no tool"),
        (shard("b", rtl="a2"), "mixed hashes"),
        (shard("b", export="b3"), "mixed hashes"),
        (shard("b", configuration="array_size=8"), "mixed configurations"),
        (shard("b", verilator="5.008"), "mixed tools"),
        (shard("b", figures=LEGAL | {"programs": 2499}), "too few"),
        (shard("b", figures=LEGAL | {"cycles": 2500 * 1999}), "too short"),
        (shard("b", figures=LEGAL | {"files": ["coverage.dat"]}), "lost coverage.dat"),
        (Result("b", IDENTITY), "none of its tests"),
    ],
)
def test_one_bad_shard_fails_the_run(tmp_path, second, reason):
    assert fails(merged(tmp_path, shard("a"), second), reason)


def test_a_missing_or_damaged_shard_fails_the_run(tmp_path):
    assert fails(merged(tmp_path, shard("a"), planned=["a", "b"]), "missing shard b")
    path = tmp_path / "shards/a/junit.xml"
    path.write_bytes(path.read_bytes()[:-30])
    assert fails(merged(tmp_path, planned=["a"]), "is damaged")


def test_a_whole_signoff_needs_every_check(tmp_path):
    assert fails(merged(tmp_path, shard("a"), shard("b"), kind="full"), "skipped check")


def read_waivers(tmp_path, text):
    (tmp_path / "waivers.txt").write_text(text)
    return coverage.read_waivers(tmp_path / "waivers.txt")


@pytest.mark.parametrize(
    "survivors, waived, reason",
    [
        (6, ["mutant"] * 6, ""),
        (7, ["mutant"] * 7, "under 97%"),
        (25, ["equivalent"] * 20 + ["mutant"] * 5, ""),
        (26, ["equivalent"] * 20 + ["mutant"] * 6, "under 97%"),
        (2, ["mutant"], "unexplained survivor"),
        (1, ["mutant", "equivalent"], "stale waiver"),
    ],
)
def test_survivors_are_few_and_explained(tmp_path, survivors, waived, reason):
    fates = {f"m{i}": {"number": i, "change": "", "caught by": "" if i < survivors else "a test"} for i in range(200)}
    lines = "".join(f"{kind} m{i}\n" for i, kind in enumerate(waived))
    waivers = read_waivers(tmp_path, f"waivers 1\n{lines}equivalent undrawn\n  why\n")
    text = merged(tmp_path, shard("a", figures={"mutants": fates}), check="mutation", waivers=waivers)
    assert fails(text, reason) if reason else "FAIL" not in text


def test_each_seed_draws_other_mutants_under_the_same_names():
    source = [Path("rtl/units/weft_load.sv")]
    first, second = mutants.every(source, 1), mutants.every(source, 2)
    assert first[:20] != second[:20] and set(first) == set(second)


# From junit-10.xsd of Jenkins's xUnit plug-in: each element's required attributes, its optional ones and its children.
JENKINS = {
    "testsuites": ("", "name time tests failures errors", "testsuite"),
    "testsuite": ("name tests failures errors", "time skipped", "properties testcase"),
    "properties": ("", "", "property"),
    "property": ("name value", "", ""),
    "testcase": ("name", "time classname", "skipped failure"),
    "failure": ("", "type message", ""),
    "skipped": ("", "type message", ""),
}


def test_junit_suits_jenkins(tmp_path):
    cases = [Case("a"), Case("b", failure="wrong", repeat="again"), Case("c", skipped="no tool")]
    results.write([Result("shard", IDENTITY, cases, cpu_seconds=12345.6789)], tmp_path / "junit.xml")
    for element in xml.parse(tmp_path / "junit.xml").iter():
        required, optional, children = (set(names.split()) for names in JENKINS[element.tag])
        assert required <= set(element.attrib) <= required | optional
        assert {child.tag for child in element} <= children
        assert re.fullmatch(r"\d+(\.\d{0,3})?", element.get("time", "0"))


def test_the_page_has_the_measured_figures_and_what_they_are_of(tmp_path):
    merged(tmp_path, shard("a"), shard("b"))
    found = report.assemble("software", [Shard(name, "legal", "") for name in "ab"], tmp_path, IDENTITY, [], [])
    page = report.to_page(found, "In one run.")
    assert "| Legal programs | 5,000 programs of 2,000 cycles" in page and "rtl: a1" in page and "In one run." in page


@pytest.mark.parametrize("text", ["", "waivers 2\n", "waivers 1\ntoggle x\n", "waivers 1\nbit x\n  why\n"])
def test_bad_waivers_are_refused(tmp_path, text):
    with pytest.raises(ValueError, match="waivers.txt"):
        read_waivers(tmp_path, text)


def test_a_bit_must_rise_and_fall_in_any_shards(tmp_path):
    for name, edges in (("a", "3110"), ("b", "0200")):
        (tmp_path / name).write_text(f"/TOP/weft_core/count,/TOP/weft_core/unit/count_i {edges}\n")
    nets = coverage.merge_toggles([tmp_path / "a", tmp_path / "b"])
    waivers = read_waivers(tmp_path, "waivers 1\ntoggle unit/* 3\ntoggle other\n  why\n")
    score = coverage.score_toggles(nets, waivers)
    assert (score.hit, score.total, score.waived) == (2, 3, 1)
    assert [waiver.used for waiver in waivers] == [True, False]
    assert not verdicts.scored(score, 0.66, []).problems and verdicts.scored(score, 0.67, []).problems


def test_a_planned_point_is_hit_or_waived(tmp_path):
    counts = {f"\x01page\x02v_user/points\x01o\x02a___05F{name}": n for name, n in (("hit", 1), ("unhit", 0))}
    waivers = read_waivers(tmp_path, "waivers 1\npoint a__waived\npoint a__hit\n  why\n")
    score = coverage.score_points(counts, ["a__hit", "a__unhit", "a__absent", "a__waived"], waivers)
    assert score.missed == ["a__unhit", "a__absent"] and [waiver.used for waiver in waivers] == [True, False]


def test_mutants_leave_indexes_loops_and_assertions_alone(tmp_path):
    path = tmp_path / "unit.sv"
    path.write_text(
        "module unit; localparam N = 1 + 1; // a + b\n"
        "always_ff @(posedge clk) for (int i = 0; i < N; i = i + 1) if (go) q[i+1] <= a[i-1] & b;\n"
        "if (N != 0) begin : built end\n"
        "`WEFT_ASSERT(safe, a && b)\nendmodule\n"
    )
    changes = {mutant.description.split(": ")[1] for mutant in mutants.every([path])}
    assert changes == {"[[go => 1'b0]]", "[[go => 1'b1]]", "a[i-1] [[& => |]] b"}


def test_an_arithmetic_shift_mutates_as_one_operator(tmp_path):
    (path := tmp_path / "m.sv").write_text("module m; assign y = a >>> b; endmodule\n")
    assert [mutant.changed for mutant in mutants.every([path])] == ["a >> b"]


def test_the_plan_in_the_manual_has_every_feature():
    points = coverage.planned_points(Path("tests/signoff/points.sv"))
    features = [point.split("__")[0] for point in points]
    rows = re.findall(r"^\| `(\w+)` \| (\d+) \|", Path("docs/reference/signoff.md").read_text(), re.MULTILINE)
    assert {name: int(count) for name, count in rows} == {name: features.count(name) for name in features}
