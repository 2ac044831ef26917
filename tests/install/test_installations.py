"""Installs a clone of the latest commit in each way, deletes the clone, and then uses what was installed."""

import re
import shutil
import sys
import types

import pytest

from tests.install.checks import check_command, check_library, check_plug_ins, run

JAX_PRODUCT = """
import jax, numpy as np
x = jax.device_put(np.full((4, 8), -128, np.int8), jax.devices("weft")[0])
assert (np.asarray(jax.jit(lambda x: jax.numpy.matmul(x, x.T, preferred_element_type="int32"))(x)) == 8 << 14).all()
"""


@pytest.fixture(scope="module")
def installed(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    checkout = folder / "checkout"
    run("git", "clone", "-q", root, checkout, cwd=folder)
    run("make", "install", f"PREFIX={folder}/my prefix", cwd=checkout)

    for name in ("wheel", "git"):
        run(sys.executable, "-m", "venv", name, cwd=folder)
    run("wheel/bin/pip", "wheel", "--no-deps", "--wheel-dir", "dist", checkout, cwd=folder)
    (wheel,) = folder.glob("dist/*.whl")
    run("wheel/bin/pip", "install", f"{wheel}[tvm,jax,onnxruntime,litert]", cwd=folder)
    run("git/bin/pip", "install", f"git+{checkout.as_uri()}", cwd=folder)

    examples = shutil.copytree(checkout / "docs/examples", folder / "examples")
    shutil.rmtree(checkout)
    return types.SimpleNamespace(folder=folder, examples=examples, wheel=wheel)


def prefix_of(environment):
    return next(environment.glob("lib/python3*/site-packages/weft/prefix"))


def test_make_install(installed, model, tmp_path):
    prefix = installed.folder / "my prefix"
    check_command(prefix / "bin/weft", prefix, model("sine"), tmp_path)
    check_library(prefix, installed.examples, tmp_path)


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_pip_install(installed, model, tmp_path, way):
    environment, network = installed.folder / way, model("sine")
    check_command(environment / "bin/weft", prefix_of(environment), network, tmp_path)
    python = environment / "bin/python"
    run(python, installed.examples / "dense.py", cwd=tmp_path)
    run(python, installed.examples / "model.py", network, network.with_name("input.npy"), "python.fst", cwd=tmp_path)
    assert (tmp_path / "python.fst").stat().st_size > 1000


def test_the_wheel_serves_tvm_and_jax(installed, tmp_path):
    python = installed.folder / "wheel/bin/python"
    run(python, installed.examples / "tvm_extern.py", "vpi", cwd=tmp_path)
    run(python, "-c", JAX_PRODUCT, cwd=tmp_path)


def test_the_wheel_serves_onnx_runtime_and_litert(installed, model, tmp_path):
    check_plug_ins(installed.folder / "wheel/bin/python", installed.examples, model, tmp_path)


def test_the_wheel_needs_only_a_common_machine(installed, tmp_path):
    prefix = prefix_of(installed.folder / "wheel")
    assert "-py3-none-manylinux_" in installed.wheel.name
    for program in (prefix / "bin/weft", *prefix.glob("lib/libweft*"), prefix / "lib/weft/weft.vpi"):
        for name, path in re.findall(r"(\S+) => (.+)", run("ldd", program, cwd=tmp_path)):
            assert path.startswith(str(prefix)) or re.match(r"lib(c|m|z|gcc_s|stdc\+\+)\.", name), (program, name)
        # What lies past x86-64-v3 and a compiler would use here: AVX-512's registers, and VNNI.
        assert not re.search(r"%zmm|%k[1-7]|vpdp", run("objdump", "-d", program, cwd=tmp_path)), program
