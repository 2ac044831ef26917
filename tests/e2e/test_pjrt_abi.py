"""The PJRT declarations in driver/pjrt against XLA's own header, which TensorFlow ships."""

import importlib.util
import re
import subprocess
from pathlib import Path


def expressions(folder):
    """The offset and size of every field that the plug-in declares, and the value of every constant."""
    calls, header = (re.sub("//.*", "", (folder / name).read_text()) for name in ("calls.def", "abi.h"))
    structs = [(f"{name}_Args", fields) for name, fields in re.findall(r"CALL\((\w+),([^)]*)\)", calls)]
    structs += re.findall(r"^PJRT_STRUCT\((\w+),([^)]*)\)", header, re.MULTILINE)
    structs.append(("Api", "pjrt_api_version;" + "".join(f"PJRT_{name};" for name in re.findall(r"\((\w+)", calls))))
    for name, fields in structs:
        for field in ["struct_size", "extension_start", *re.findall(r"(\w+);", fields)]:
            yield f"offsetof(PJRT_{name}, {field})"
            yield f"sizeof(((PJRT_{name} *)0)->{field})"
    yield from (f"sizeof(PJRT_{name})" for name in ("Api", "NamedValue", "Buffer_MemoryLayout"))
    yield from re.findall(r"(PJRT_\w+) = \d", header)


def evaluate(checks, include, header, folder):
    lines = "".join(f'printf("%zu\\n", (size_t){check});\n' for check in checks)
    (folder / "abi.c").write_text(f'#include <stdio.h>\n#include "{header}"\nint main(void) {{\n{lines}}}\n')
    subprocess.run(["gcc", "-I", include, "abi.c", "-o", "abi"], cwd=folder, check=True)
    return dict(zip(checks, subprocess.check_output([folder / "abi"]).split(), strict=True))


def test_every_field_is_where_xla_has_it(root, tmp_path):
    checks = list(expressions(root / "driver" / "pjrt"))
    assert len(checks) > 800
    tensorflow = Path(importlib.util.find_spec("tensorflow").origin).parent
    theirs = evaluate(checks, tensorflow / "include", "xla/pjrt/c/pjrt_c_api.h", tmp_path)
    assert evaluate(checks, root, "driver/pjrt/abi.h", tmp_path) == theirs
