"""What `make export` gives an SoC's own tools, each read by the real tool."""

import subprocess
import sys
from pathlib import Path

import pytest
from systemrdl import RDLCompiler


@pytest.fixture(scope="module")
def registers(build):
    compiler = RDLCompiler()
    compiler.compile_file(str(build / "export/weft.rdl"))
    return {register.inst_name: register for register in compiler.elaborate().top.registers()}


def test_systemrdl_has_the_documented_map(registers):
    offsets = {name: registers[name].raw_address_offset for name in ("id", "status", "region_size", "macs")}
    assert offsets == {"id": 0, "status": 0xC, "region_size": 0xC0, "macs": 0x108}
    assert registers["region_size"].array_dimensions == [16]
    status = {f.inst_name: (f.lsb, f.is_sw_writable, f.get_property("woclr")) for f in registers["status"].fields()}
    assert status == {"busy": (0, False, False), "done": (1, True, True), "fault": (2, True, True)}
    assert registers["id"].fields()[0].get_property("reset").to_bytes(4, "big") == b"WEFT"


@pytest.mark.parametrize("language", ["c -std=c11", "c++ -std=c++17"])
def test_the_c_header_agrees_with_systemrdl_and_the_driver(build, registers, language):
    facts = []
    for name, register in registers.items():
        name = name.upper()
        facts += [f"WEFT_{name}_OFFSET == {register.raw_address_offset}", f"WEFT_{name}_OFFSET == WEFT_REG_{name}"]
        for field in register.fields():
            if field.width < 32:
                facts.append(f"WEFT_{name}_{field.inst_name.upper()}_MASK == {(1 << field.width) - 1 << field.lsb}u")
    facts += ["WEFT_CAUSE_REGION == WEFT_FAULT_REGION", "WEFT_BUS_BYTES_OFFSET == 0x44"]
    source = '#include "weft_registers.h"\n#include <assert.h>\n#include "weft_spec.h"\n'
    source += "".join(f'static_assert({fact}, "");\n' for fact in facts)
    flags = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-fsyntax-only", f"-I{build}/export", f"-I{build}/include"]
    subprocess.run(["gcc", "-x", *language.split(), *flags, "-"], input=source, text=True, check=True)


def test_fusesoc_lints_the_core_with_its_parameters(build, tmp_path):
    def lint(*settings):
        command = [Path(sys.executable).with_name("fusesoc"), "--cores-root", build / "export", "run", "--clean"]
        command += ["--target", "lint", "weft:ip:core", *settings]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)

    done = lint("--ARRAY_SIZE=4", "--WEFT_ASSERTIONS")
    assert done.returncode == 0, done.stdout + done.stderr
    refused = lint("--ARRAY_SIZE=4", "--BUS_BYTES=24")
    assert refused.returncode != 0 and "%Error" in refused.stdout + refused.stderr
