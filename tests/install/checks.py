"""What any installation of Weft must do, with no help from a checkout."""

import os
import re
import subprocess


def run(*command, cwd, **variables):
    """Returns what the command prints. It sees none of the variables that point into a build folder."""
    hidden = ("WEFT_", "PYTHON", "MAKE", "MFLAGS", "LD_LIBRARY_PATH", "PKG_CONFIG", "TOOLS", "VENV", "BUILD")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(hidden)} | variables
    done = subprocess.run([*map(str, command)], cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{command} gave {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


def check_command(command, prefix, model, folder):
    """Runs a model with waves on both simulators, and opens the waves in a viewer that only prints its set-up."""
    arrays = ["--input", model.with_name("input.npy"), "--expect", model.with_name("expected.npy"), "--samples", 1]
    for backend in ("rtl", "vpi"):
        waves = folder / f"{backend}.fst"
        options = ["--backend", backend, "--mem-latency", 4, "--waves", waves, "--layer", 0]
        run(command, "run", model, *arrays, *options, cwd=folder)
        assert waves.stat().st_size > 1000

    viewer = folder / "viewer" / "gtkwave"
    viewer.parent.mkdir()
    viewer.write_text('#!/bin/sh\nwhile [ "$1" != --save ]; do shift; done\ncat "$2"\n')
    viewer.chmod(0o755)
    setup = run(command, "waves", "rtl.fst", cwd=folder, PATH=f"{viewer.parent}:{os.environ['PATH']}")
    filters = re.findall(r"^\^\S+ (.+)", setup, re.MULTILINE)
    assert "weft_core.clk_i" in setup and filters
    assert all(path.startswith(str(prefix)) and os.path.isfile(path) for path in filters)


PLUG_INS = {"ort_provider.py": "shapes_onnx", "litert_delegate.py": "shapes"}


def check_plug_ins(python, examples, model, folder, **variables):
    for script, name in PLUG_INS.items():
        printed = run(
            python, examples / script, model(name), model(name).with_name("input.npy"), cwd=folder, **variables
        )
        assert re.search(r"calls=1, cycles=[1-9]", printed)


def check_library(prefix, examples, folder):
    library = prefix / "lib" / "libweft.so"
    assert "Library soname: [libweft.so.1]" in run("readelf", "-d", library, cwd=folder)
    symbols = run("nm", "-D", "--defined-only", "--just-symbols", library, cwd=folder).split()
    assert "weft_device_open" in symbols and [name for name in symbols if not name.startswith("weft_")] == []

    # A shell reads pkg-config's escapes, as it does for make.
    script = 'eval "cc -Wall -Werror \\"\\$1\\" $(pkg-config --cflags --libs weft) -o gemm"'
    run("sh", "-c", script, "sh", examples / "gemm.c", cwd=folder, PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig"))
    printed = [run("./gemm", cwd=folder, WEFT_BACKEND=backend) for backend in ("rtl", "vpi")]
    assert printed[0].startswith("1 10 -1280\n-128 -512 65536\n") and printed[1] == printed[0]
