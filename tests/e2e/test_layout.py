"""The check for cycles between files finds both kinds."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("b_source", "b_header", "found"),
    [
        ("void b(void) {}", "", ""),
        ("void a(void); void b(void) { a(); }", "", "a.c needs b.c (b)\n  b.c needs a.c (a)"),
        ("void b(void) {}", '#include "a.h"', "a.h needs b.h (#include)\n  b.h needs a.h (#include)"),
    ],
)
def test_a_cycle_is_found(root, tmp_path, b_source, b_header, found):
    files = {"a.c": "void b(void); void a(void) { b(); }", "a.h": '#include "b.h"', "b.c": b_source, "b.h": b_header}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for name in "a.c", "b.c":
        subprocess.run(["cc", "-c", name, "-o", f"{name}.o"], cwd=tmp_path, check=True)
    command = [sys.executable, root / "tests/cycles.py", *files, "a.c.o", "b.c.o"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == bool(found) and found in done.stderr
