"""Installs a clone of the latest commit in each way, deletes the clone, and then uses what was installed."""

import re
import shutil
import sys
import types

import pytest

from tests.install.checks import check_command, check_library, check_plug_ins, run

EXTRAS = "tvm,jax,onnxruntime,litert"
each_way = pytest.mark.parametrize("way", ["wheel", "git"])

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
    run("wheel/bin/pip", "install", "--no-compile", f"{wheel}[{EXTRAS}]", cwd=folder)
    url = checkout.as_uri().replace("file://", "git+file://localhost")  # Debian's pip wants a host after an @
    run("git/bin/pip", "install", "--no-compile", f"weft[{EXTRAS}] @ {url}", cwd=folder)

    examples = shutil.copytree(checkout / "docs/examples", folder / "examples")
    shutil.rmtree(checkout)
    return types.SimpleNamespace(folder=folder, examples=examples, wheel=wheel)


def prefix_of(environment):
    return next(environment.glob("lib/python3*/site-packages/weft/prefix"))


def test_make_install(installed, model, tmp_path):
    prefix = installed.folder / "my prefix"
    check_command(prefix / "bin/weft", prefix, model("sine"), tmp_path)
    check_library(prefix, installed.examples, tmp_path)
    assert "--tolerance" in (prefix / "share/bash-completion/completions/weft").read_text()


def test_make_install_serves_the_frameworks(installed, model, tmp_path):
    """A copy of the package that has no libraries of its own takes those of the prefix."""
    package = prefix_of(installed.folder / "wheel").parent
    shutil.copytree(package, tmp_path / "site/weft", ignore=shutil.ignore_patterns("prefix"))
    variables = {"PYTHONPATH": str(tmp_path / "site"), "WEFT_BUILD": str(installed.folder / "my prefix")}
    python = installed.folder / "wheel/bin/python"
    loaded = run(python, "-c", "import weft.ort; print(weft.ort.library_path())", cwd=tmp_path, **variables)
    assert loaded.startswith(variables["WEFT_BUILD"])
    check_plug_ins(python, installed.examples, model, tmp_path, **variables)
    run(python, "-c", JAX_PRODUCT, cwd=tmp_path, **variables)


@each_way
def test_pip_install(installed, model, tmp_path, way):
    environment, network = installed.folder / way, model("sine")
    check_command(environment / "bin/weft", prefix_of(environment), network, tmp_path)
    python = environment / "bin/python"
    run(python, installed.examples / "dense.py", cwd=tmp_path)
    run(python, installed.examples / "model.py", network, network.with_name("input.npy"), "python.fst", cwd=tmp_path)
    assert (tmp_path / "python.fst").stat().st_size > 1000


@each_way
def test_pip_serves_tvm_and_jax(installed, model, tmp_path, way):
    python, network = installed.folder / way / "bin/python", model("shapes")
    run(python, installed.examples / "tvm_extern.py", "vpi", cwd=tmp_path)
    printed = run(python, installed.examples / "tvm_model.py", network, network.with_name("input.npy"), cwd=tmp_path)
    assert re.search(r" [1-9]\d* cycles", printed)
    run(python, "-c", JAX_PRODUCT, cwd=tmp_path)


@each_way
def test_pip_serves_onnx_runtime_and_litert(installed, model, tmp_path, way):
    check_plug_ins(installed.folder / way / "bin/python", installed.examples, model, tmp_path)


@each_way
def test_pip_serves_pytorch(installed, build, tmp_path, way):
    """PyPI's PyTorch brings gigabytes of CUDA, so the installed package visits the environment of `make pytorch`."""
    python = build / "pytorch/bin/python"
    if not python.exists():
        pytest.skip("needs `make pytorch`")
    (tmp_path / "site").mkdir()
    (tmp_path / "site/weft").symlink_to(prefix_of(installed.folder / way).parent)
    printed = run(python, installed.examples / "pytorch_module.py", cwd=tmp_path, PYTHONPATH=str(tmp_path / "site"))
    assert re.search(r"calls=1, cycles=[1-9]", printed)


@pytest.mark.parametrize("way", ["my prefix", "wheel"])
def test_a_core_builds_from_the_installed_verilog(installed, tmp_path, way):
    weft = installed.folder / way / "bin/weft"
    run(weft, "core", "rtl", "--copy", cwd=tmp_path)
    run(weft, "core", "rtl", "--size", 4, "-o", "mine.so", cwd=tmp_path)
    assert "3 programs passed" in run(weft, "fuzz", "--core", "./mine.so", "--programs", 3, cwd=tmp_path)


def test_the_wheel_needs_only_a_common_machine(installed, tmp_path):
    prefix = prefix_of(installed.folder / "wheel")
    assert "-py3-none-manylinux_" in installed.wheel.name
    for program in (prefix / "bin/weft", *prefix.glob("lib/libweft*.so*"), prefix / "lib/weft/weft.vpi"):
        for name, path in re.findall(r"(\S+) => (.+)", run("ldd", program, cwd=tmp_path)):
            if program.name == "libweft_tvm.so" and name.startswith("libtvm_"):
                continue  # TVM has loaded its own before it loads this
            assert path.startswith(str(prefix)) or re.match(r"lib(c|m|z|gcc_s|stdc\+\+)\.", name), (program, name)
        # What lies past x86-64-v3 and a compiler would use here: AVX-512's registers, and VNNI.
        assert not re.search(r"%zmm|%k[1-7]|vpdp", run("objdump", "-d", program, cwd=tmp_path)), program
