"""Builds the native half of a wheel with make, and puts it in the package's prefix/ folder."""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# A folder of its own, so that nothing built for this machine's processor or with other options gets in.
BUILD = "build/wheel"
# What the manylinux standard lets a wheel expect of a machine.
SYSTEM_LIBRARIES = re.compile(r"lib(c|m|dl|rt|pthread|z|gcc_s|stdc\+\+)\.so")


def install(root: Path, prefix: Path) -> None:
    # An outer make passes its own options down through these.
    outer = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "ARCH", "SANITIZE", "OPTIMIZE")
    environment = {name: value for name, value in os.environ.items() if name not in outer}
    options = [f"BUILD={BUILD}", f"PREFIX={prefix}", "DESTDIR=", f"TVM_PYTHON={sys.executable}"]
    for goal in ("install", f"{BUILD}/lib/libweft_tvm.so"):
        subprocess.run(["make", goal, *options], cwd=root, env=environment, check=True)
    shutil.copy(root / BUILD / "lib/libweft_tvm.so", prefix / "lib")
    # A wheel cannot hold the link that a C program is built against.
    (prefix / "lib/libweft.so").unlink()
    for folder in ("include", "lib/pkgconfig"):
        shutil.rmtree(prefix / folder)


def bundle_libraries(prefix: Path) -> None:
    """Copies in the libraries that another machine may lack, with their licences. The run path finds them there."""
    programs = [*prefix.glob("bin/*"), *prefix.glob("lib/*.so*")]
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    for name, path in set(re.findall(r"(\S+) => (/.+) \(0x", listing)):
        if SYSTEM_LIBRARIES.match(name) or (prefix / "lib" / name).exists():
            continue
        shutil.copy(path, prefix / "lib" / name)
        if shutil.which("dpkg-query"):
            owner = subprocess.run(["dpkg-query", "-S", f"*/{name}"], capture_output=True, text=True).stdout
            licence = Path("/usr/share/doc", owner.partition(":")[0], "copyright")
            if licence.exists():
                (prefix / "share/licenses").mkdir(parents=True, exist_ok=True)
                shutil.copy(licence, prefix / "share/licenses" / name)


class Hook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("to work on the checkout, run `make venv`, which links the package into build/venv")
        root = Path(self.root)
        prefix = root / BUILD / "prefix"
        shutil.rmtree(prefix, ignore_errors=True)
        install(root, prefix)
        bundle_libraries(prefix)
        glibc = platform.libc_ver()[1].replace(".", "_")
        build_data["force_include"][str(prefix)] = "weft/prefix"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-manylinux_{glibc}_{platform.machine()}"
