"""The files that `make install` gives, moved to another folder. tests/install tries every way to install."""

import shutil
import sys

import pytest

from tests.install.checks import check_command, check_library, check_plug_ins, run


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    return shutil.copytree(build / "tests/prefix", tmp_path_factory.mktemp("install") / "my prefix", symlinks=True)


def test_the_command_finds_its_files(prefix, model, tmp_path):
    check_command(prefix / "bin/weft", prefix, model("sine"), tmp_path)


def test_a_c_program_builds_with_pkg_config_alone(prefix, root, tmp_path):
    check_library(prefix, root / "docs/examples", tmp_path)


def test_the_frameworks_load_its_plug_ins(prefix, root, model, tmp_path):
    package = {"PYTHONPATH": str(root / "driver/python"), "WEFT_BUILD": str(prefix)}
    check_plug_ins(sys.executable, root / "docs/examples", model, tmp_path, **package)


def test_each_header_stands_alone_in_c_and_cxx(prefix, tmp_path):
    for language in ("c", "c++"):
        run("gcc", "-fsyntax-only", "-Wall", "-Werror", "-x", language, *prefix.glob("include/*.h"), cwd=tmp_path)
