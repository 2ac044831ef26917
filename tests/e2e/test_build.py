"""The build follows what its sources hold, and a report names the core that ran."""

import hashlib
import os
import shutil
import subprocess

import pytest

GEMM = "gemm", "--size", "2x2x2"


def make(folder, *arguments, **variables):
    """Runs make as a user would, whatever make runs the tests."""
    outer = "MAKEFLAGS", "MFLAGS", "MAKELEVEL", "WEFT_INNER_MAKE", "WEFT_PROGRESS", "MAKE_TERMOUT", "CONFIG", "BUILD"
    environment = {name: value for name, value in os.environ.items() if name not in outer} | variables
    return subprocess.run(["make", *arguments], cwd=folder, env=environment, capture_output=True, text=True)


@pytest.fixture
def checkout(root, tmp_path):
    """A checkout whose Verilog may be edited."""
    folder = tmp_path / "checkout"
    shutil.copytree(root / "rtl", folder / "rtl")
    for entry in root.iterdir():
        if entry.name not in ("rtl", "build"):
            (folder / entry.name).symlink_to(entry)
    return folder


def edit_with_an_old_date(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, (1e9, 1e9))


def test_sources_with_old_dates_are_rebuilt(checkout):
    copies = "build/lib/weft/weft_core.sv", "build/gen/vectors_sources.c", "build/gen/planted_core.sv"
    goals = "-j2", "build/cores/size4/verilated", "build/export/weft_core.f", *copies
    assert make(checkout, *goals).returncode == 0
    made = {goal: (checkout / goal).stat().st_mtime_ns for goal in goals[1:]}
    (checkout / "rtl/weft_core.sv").touch()
    assert make(checkout, *goals).returncode == 0
    assert made == {goal: (checkout / goal).stat().st_mtime_ns for goal in made}

    edit_with_an_old_date(checkout / "rtl/weft_core.sv", "endmodule", 'initial $display("late edit");\nendmodule')
    assert make(checkout, *goals).returncode == 0
    for copy in *copies, "build/export/weft_core.sv":
        assert "late edit" in (checkout / copy).read_text(), copy
    assert any("late edit" in path.read_text() for path in checkout.glob("build/cores/size4/Vcore*.cpp"))

    edit_with_an_old_date(checkout / "rtl/spec/weft.def", "array_size", "array_side")
    assert make(checkout, "build/gen/weft_pkg.sv").returncode == 0
    assert "ARRAY_SIDE" in (checkout / "build/gen/weft_pkg.sv").read_text()


def test_goals_take_turns(checkout, tmp_path):
    inner = tmp_path / "inner-make"
    inner.write_text("#!/bin/sh -e\nmkdir busy\necho $1 >> goals\nsleep 0.2\nrmdir busy\n")
    inner.chmod(0o755)
    done = make(checkout, "-j4", "all", "export", "install", f"MAKE={inner}")
    assert done.returncode == 0, done.stderr
    assert (checkout / "goals").read_text().split() == ["all", "export", "install"]


@pytest.mark.parametrize(("goal", "installs"), [("all", False), ("demo", True), ("test", True)])
def test_only_some_goals_install_packages(checkout, tmp_path, goal, installs):
    for name, script in {"id": "echo 0", "dpkg-query": "true", "apt-get": "touch installed; false"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    done = make(checkout, goal, PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert done.returncode != 0
    assert (checkout / "installed").exists() == installs
    assert "verilator" in (done.stdout if installs else done.stderr)


@pytest.mark.parametrize("goal", ["demo", "test"])
def test_long_goals_show_progress(checkout, tmp_path, goal):
    inner = tmp_path / "inner-make"
    inner.write_text("#!/bin/sh\nmake MAKE=make build/obj/driver/base/config.c.o\nfalse\n")
    inner.chmod(0o755)
    assert "compiling driver/base/config.c" in make(checkout, goal, f"MAKE={inner}").stdout


def test_a_report_names_the_core_that_ran(weft, build):
    planted = build / "cores/planted.so"
    its_own = hashlib.sha256((build / "gen/planted_core.sv").read_bytes()).hexdigest()
    assert weft.report(*GEMM, "--core", planted)["rtl_hash"] == its_own
    report = weft.report(*GEMM, env={"WEFT_CORE": str(planted)})
    assert (report["rtl_hash"], report["config"]["array_size"]) == (its_own, 4)


def test_vpi_names_the_verilog_that_it_compiled(weft, build, tmp_path):
    (tmp_path / "small.cfg").write_text("array_size = 4\n")
    on_vpi = weft.report(*GEMM, "--backend", "vpi", "--config", "small.cfg")
    assert on_vpi["rtl_hash"] == weft.report(*GEMM)["rtl_hash"]
    lines = (build / "lib/weft/weft_core.sv").read_text().splitlines(keepends=True)
    netlist = "".join(line for line in lines if not line.startswith("`line")) + "// edited\n"
    (tmp_path / "netlist.sv").write_text(netlist)
    report = weft.report(*GEMM, "--backend", "vpi", env={"WEFT_NETLIST": "netlist.sv"})
    assert report["rtl_hash"] == hashlib.sha256(netlist.encode()).hexdigest()


def test_a_named_core_is_never_passed_over(weft, build):
    planted = str(build / "cores/planted.so")
    assert "WEFT_CORE" in weft.refuses(*GEMM, env={"WEFT_CORE": f"{planted}:{planted}"})
    assert "WEFT_CORE" in weft.refuses(*GEMM, "--backend", "vpi", env={"WEFT_CORE": planted})
    assert weft.report(*GEMM, env={"WEFT_CORE": f"{planted}:"})["config"]["array_size"] == 16
