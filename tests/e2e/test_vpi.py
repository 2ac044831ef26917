"""Icarus and Verilator run the same Verilog alike, signal by signal."""

import collections


def read_changes(path):
    """For each signal's full name, its values by time."""
    codes, scopes, changes, time = {}, [], collections.defaultdict(dict), 0
    for words in map(str.split, path.read_text().splitlines()):
        match words:
            case ["$scope", _, name, _]:
                scopes.append(name)
            case ["$upscope", _]:
                scopes.pop()
            case ["$var", _, _, code, name, *_]:
                codes[".".join([*scopes, name])] = code
            case [word] if word[0] == "#":
                time = int(word[1:])
            case [word] if word[0] in "01xz":
                changes[word[1:]][time] = word[0]
            case [word, code] if word[0] == "b":
                changes[code][time] = word[1:]
    return {name: changes[code] for name, code in codes.items()}


def test_every_known_bit_of_the_waves_equals_that_of_rtl(weft, tmp_path):
    cycles, waves = {}, {}
    for backend in ("rtl", "vpi"):
        options = ["--backend", backend, "--mem-latency", 4, "--waves", f"{backend}.vcd"]
        cycles[backend] = weft.report("gemm", "--size", "4x5x19", *options)["cycles"]
        waves[backend] = read_changes(tmp_path / f"{backend}.vcd")
    assert cycles["vpi"] == cycles["rtl"]

    names = waves["rtl"].keys() & waves["vpi"].keys()
    assert {"weft_core.m_axi_wdata", "weft_core.compute.array.sum[3][4]"} <= names
    assert len(names) > 0.9 * len(waves["rtl"])
    for name in names:
        rtl = vpi = ""
        # The simulators change the inputs at different points of a cycle, so compare just before each rising edge.
        for time in range(5, 10 * cycles["rtl"], 10):
            rtl = waves["rtl"][name].get(time) or waves["rtl"][name].get(time - 5, rtl)
            vpi = waves["vpi"][name].get(time) or waves["vpi"][name].get(time - 5, vpi)
            assert rtl == vpi or all(a == b or b in "xz" for a, b in zip(rtl, vpi, strict=True)), (name, time)
