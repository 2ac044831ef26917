"""Energy in reports, pages and sweeps, and the table that prices it. `make energy` holds it to the gates."""

import csv
import re

import numpy as np
import pytest
from conftest import ROOT

KEYS = "energy_nj", "logic_nj", "sram_nj", "memory_nj"
TABLES = "".join(path.read_text() for path in (ROOT / "driver/api/energy").glob("*.csv"))
EVENTS = sorted(set(re.findall(r"^(\w+),", TABLES, re.MULTILINE)) - {"event"})


@pytest.fixture
def priced(weft, tmp_path):
    """The report of an example, with a table of that text."""
    np.savez(tmp_path / "matmul.npz", a=np.ones((8, 32), np.int8), b=np.ones((4, 32), np.int8))
    np.savez(tmp_path / "vector.npz", x=np.ones((8, 32), np.float32))

    def run(table, example="matmul", call=weft.report):
        (tmp_path / "t.csv").write_bytes(table.encode())
        arguments = "run", ROOT / f"docs/examples/{example}.s", "--input", f"{example}.npz", "--backend", "cycle"
        return call(*arguments, env={"WEFT_ENERGY": "t.csv"})

    return run


def only(event):
    """With this table a nanojoule is one such event."""
    return "event,pj\n" + "".join(f"{name},{1000 * (name == event)}\n" for name in EVENTS)


def test_the_layers_add_up_and_the_timed_back_ends_agree(weft, on_inputs):
    arguments = "run", *on_inputs("shapes"), "--samples", 2, "--backend"
    rtl, cycle, func = (weft.report(*arguments, backend) for backend in ("rtl", "cycle", "func"))
    spread = weft.report(*arguments, "cycle", "--jobs", 2)
    figures = [[[cost[key] for key in KEYS] for cost in (r, *r["layers"])] for r in (rtl, cycle, spread, func)]
    assert figures[0] == figures[1] == figures[2] and not np.array(figures[3]).any() and func["energy_nj"] is None
    total, *layers = np.array(figures[0])
    assert np.allclose(total, np.sum(layers, axis=0), rtol=1e-12) and total.all()
    assert total[0] == pytest.approx(total[1] + total[2], rel=1e-12)
    assert all(layer["energy_nj"] > 0 for layer in rtl["layers"] if layer["macs"])
    assert weft.report("run", *on_inputs("shapes"), "--samples", 1)["energy_nj"] * 2 == pytest.approx(total[0])


# matmul.s has 5 instructions, and takes 8 pixels through 2 tiles to 4 channels. A FIFO's entry is written and read.
FIFO_BYTES = 5 * (64 + 48) + 8 * (16 + 5 + 18)


@pytest.mark.parametrize(
    ("example", "event", "key", "count"),
    [
        ("matmul", "instruction", "logic_nj", 5),
        ("matmul", "matrix_mac", "logic_nj", 8 * 4 * 32),
        ("matmul", "matrix_column_step", "logic_nj", 8 * 2 * 16),
        ("matmul", "drain_sum", "logic_nj", 8 * 4),
        ("matmul", "drain_rescale", "logic_nj", 0),
        ("matmul", "memory_read", "memory_nj", 5 * 64 + 16 + 256 + 128),
        ("matmul", "memory_write", "memory_nj", 8 * 4 * 4),
        ("matmul", "sram_read", "sram_nj", FIFO_BYTES + 256 + 128 + 2 * 8 * 64 + 8 * 16),
        ("matmul", "sram_write", "sram_nj", FIFO_BYTES + 16 + 256 + 128 + 2 * 8 * 64),
        ("vector", "vector_result", "logic_nj", 8 * (10 + 2 * 2) * 16),
        ("vector", "vector_product", "logic_nj", 8 * 2 * 16),
    ],
)
def test_events_are_counted(priced, example, event, key, count):
    assert priced(only(event), example)[key] == count


def test_cycles_are_the_counters(priced):
    whole, drain = priced(only("cycle")), priced(only("drain_cycle"))
    assert whole["logic_nj"] == whole["cycles"] > drain["logic_nj"] > drain["states"]["drain"]["run"] > 0


def test_a_sweep_follows_the_configuration(weft, model, tmp_path):
    varied = "--vary", "array_size=4,16", "--vary", "act_kib=208,4096"
    weft("sweep", model("shapes"), *varied, "--timing-only", "-o", "s.csv")
    rows = {(row["array_size"], row["act_kib"]): row for row in csv.DictReader((tmp_path / "s.csv").open())}
    small, reference, deep = rows["4", "208"], rows["16", "208"], rows["16", "4096"]
    alone = weft.report("run", model("shapes"), "-i", model("shapes").with_name("input.npy"), "--samples", 1)
    assert [float(reference[key]) for key in KEYS] == [alone[key] for key in KEYS]
    assert float(deep["sram_nj"]) > float(reference["sram_nj"])
    per_cycle = [float(row["logic_nj"]) / int(row["cycles"]) for row in (small, reference)]
    assert per_cycle[1] > 2 * per_cycle[0]


def test_the_page_has_the_total_and_each_layer(weft, on_inputs, tmp_path):
    report = weft.report("run", *on_inputs("shapes"), "--samples", 1, "--html", "r.html")
    page = (tmp_path / "r.html").read_text()
    shown = [f"{int(cost['energy_nj'] + 0.5):,}" for cost in (report, *report["layers"])]
    assert f'id="energy">{shown[0]}<' in page and all(f"<td>{figure}<td style" in page for figure in shown[1:])


@pytest.mark.parametrize(
    "table",
    [
        "event,pj\nmemory_write,2.5\n",
        '\ufeff# mine\r\n\r\nSource;pJ;Event\r\n"a; b"; 2.5 ;Memory Write\r\n;;\r\n',
        "event\tunit\tpj\nmemory_write\tpins\t1\nmemory_write\tcells\t1.5",
    ],
)
def test_a_table_replaces_only_the_events_that_it_names(priced, table):
    built_in, replaced = priced(TABLES), priced(table)
    assert replaced["memory_nj"] == pytest.approx(built_in["memory_nj"] - 128 * (64 - 2.5) / 1000)
    assert replaced["energy_nj"] == built_in["energy_nj"] > 0


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "t.csv has no rows"),
        ("sram_read,1", "t.csv:1: expected a header"),
        ("event,pj\nsram_reed,1", 't.csv:2: unknown event "sram_reed"'),
        ("event,pj\nsram_read,2,5", "more cells than the header"),
        *((f"event;pj\nsram_read;{price}", "expected a number") for price in ("", "-1", "nan", "2,5", "3 pJ", "1e99")),
    ],
)
def test_a_bad_table_is_refused(weft, priced, table, message):
    assert message in priced(table, call=weft.refuses)


def test_the_manual_and_the_tables_have_every_event():
    known = re.findall(r"EVENT\((\w+)\)", (ROOT / "driver/api/energy/table.h").read_text())
    manual = (ROOT / "docs/reference/energy.md").read_text()
    assert sorted(known) == EVENTS and not [event for event in EVENTS if f"`{event}`" not in manual]
