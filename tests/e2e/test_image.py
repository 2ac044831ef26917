"""The image's size, its form as C source, and the library that firmware links."""

import itertools
import re
import struct
import subprocess

import pytest

GRAPH = "tests/formats/1/model.graph"
MODELS = "ad01 conv_onnx_u8u8 encoder_block hello_world kws micro_speech mnist_onnx mobilenet_v2 resnet8".split()
MODELS += ["resnet8_onnx_qdq", "resnet18", "resnet50", "shapes", "shapes_onnx"]


@pytest.mark.parametrize("name", MODELS)
def test_an_image_is_little_larger_than_its_model(weft, model, name):
    weft("compile", model(name), "-o", "p.weft")
    image = (weft.folder / "p.weft").read_bytes()
    # At the offsets that docs/reference/formats.md gives.
    (size,), (instructions,) = struct.unpack_from("<I", image, 8), struct.unpack_from("<I", image, 172)
    assert len(image) == size <= 1.15 * model(name).stat().st_size + 64 * instructions + 16384


def output_of(folder, *command):
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout


def link(weft, build, main, *sources):
    (weft.folder / "main.c").write_text(main)
    flags = "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{build}/include", "-Wl,--gc-sections"
    output_of(weft.folder, "cc", *flags, "main.c", *sources, build / "lib/libweft_rt.a", "-lm")
    return output_of(weft.folder, "./a.out")


@pytest.mark.parametrize(("stem", "symbol"), [("net", "net"), ('2 é"*', "model_2_____"), ("weft", "model_weft")])
def test_c_source_holds_the_image_and_links_only_its_kernels(weft, root, build, stem, symbol):
    mirrored = "slice (%3) layer 1 ints (0, 0, 0, 1, 1, 1, 1, -1)"  # which only the host does
    text = (root / GRAPH).read_text().replace("transpose (%3) layer 1 ints (0, 2, 1, 3)", mirrored)
    (weft.folder / "m.graph").write_text(text)
    weft("compile", "m.graph", "-o", "p.weft")
    weft("compile", "m.graph", "-o", f"{stem}.c")
    (weft.folder / "declared.h").symlink_to(f"{stem}.h")
    main = f"""#include <stdio.h>
        #include "declared.h"
        int main(void) {{
          size_t arena;
          weft_rt_model model;
          fwrite({symbol}_image.bytes, 1, {symbol}_image.size, stdout);
          return weft_rt_check_sum(&{symbol}_image) || weft_rt_arena_bytes(&{symbol}_image, &arena, NULL) ||
                 arena != {symbol.upper()}_ARENA_BYTES || !weft_rt_load(&model, &(weft_rt_options){{0}}) ||
                 !weft_rt_run(&model);
        }}\n"""
    assert link(weft, build, main, f"{stem}.c") == (weft.folder / "p.weft").read_bytes()
    assert re.findall(rb"weft_kernel_(\w+)", output_of(weft.folder, "nm", "a.out")) == [b"slice"]


def test_only_wefts_own_header_is_replaced(weft, root):
    weft("asm", root / "docs/examples/matmul.s", "-o", "net.c")
    weft("compile", root / GRAPH, "-o", "net.c")
    (weft.folder / "mine.h").write_text("int mine;\n")
    assert "mine.h is in the way" in weft.refuses("compile", root / GRAPH, "-o", "mine.c")
    assert (weft.folder / "mine.h").read_text() == "int mine;\n"
    assert not (weft.folder / "mine.c").exists()


@pytest.mark.parametrize("kind", ["allocation", "write"])
def test_a_failure_leaves_whole_files_and_the_old_source(weft, root, build, kind):
    failing = {"LD_PRELOAD": str(build / "tests/failing.so"), "FAIL": kind, "FAILED": str(weft.folder / "failed")}
    files, pairs = [weft.folder / "net.c", weft.folder / "net.h"], []
    for source in root / "docs/examples/matmul.s", root / "waves/example.s":
        weft("asm", source, "-o", "net.c")
        pairs.append([file.read_bytes() for file in files])
    for call in itertools.count(1):
        for file, old in zip(files, pairs[0], strict=True):
            file.write_bytes(old)
        done = weft("asm", source, "-o", "net.c", status=None, env={**failing, "FAIL_AT": str(call)})
        left = [file.read_bytes() for file in files]
        assert left in ([pairs[0], [pairs[0][0], pairs[1][1]]] if done.returncode else pairs[1:]), call
        if not (weft.folder / "failed").exists():
            break
        (weft.folder / "failed").unlink()
    assert call > 2


def test_the_library_needs_only_strings_and_mathematics(build):
    listing = output_of(build, "nm", "lib/libweft_rt.a").decode()
    needed = set(re.findall(r" U (\w+)", listing)) - set(re.findall(r"[\da-f] [A-Z] (\w+)", listing))
    libm = output_of(build, "cc", "-print-file-name=libm.so.6").decode().strip()
    mathematics = set(re.findall(r" (\w+)@", output_of(build, "nm", "-D", "--defined-only", libm).decode()))
    strings = {"memcpy", "memmove", "memset", "memcmp", "strlen", "strcmp", "strncmp", "strchr"}
    assert "memcpy" in needed
    assert needed - mathematics - strings - {"_GLOBAL_OFFSET_TABLE_", "__stack_chk_fail"} == set()


def test_firmware_messages_read_as_printf_writes_them(weft, build):
    main = r"""#include <inttypes.h>
        #include <stdio.h>
        #include "weft_status.h"
        #define BOTH(...) printf(__VA_ARGS__), weft_set_error(__VA_ARGS__), printf("\n%s\n", weft_last_error())
        int main(void) {
          BOTH("%d %u 0x%x 100%% %zu", -7, 4000000000u, 255, (size_t)0);
          BOTH("%" PRId64 " %" PRIu64 " %lld", INT64_MIN, UINT64_MAX, -1LL);
          BOTH("\"%.3s\" %.*s %s", "abcdef", 2, "xyz", "end");
          weft_set_error("%g and %d", 0.5, 3);
          weft_error_at(WEFT_IO, "layer %d", 2);
          puts(weft_last_error());
          for (int i = 0; i < 10; i++) weft_set_error("%s%s", weft_last_error(), weft_last_error());
          puts(weft_last_error());
        }
        """
    *pairs, placed, long = link(weft, build, main).decode().splitlines()
    assert pairs[::2] == pairs[1::2]
    assert placed == "layer 2: ? and 3"
    assert long == (placed * 20)[:255]
