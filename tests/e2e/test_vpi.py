"""Icarus and Verilator run the same Verilog alike, signal by signal."""

from vcd import Waves


def test_every_known_bit_of_the_waves_equals_that_of_rtl(weft, tmp_path):
    cycles, waves = {}, {}
    for backend in ("rtl", "vpi"):
        options = ["--backend", backend, "--mem-latency", 4, "--waves", f"{backend}.vcd"]
        cycles[backend] = weft.report("gemm", "--size", "4x5x19", *options)["cycles"]
        waves[backend] = Waves(tmp_path / f"{backend}.vcd")
    assert cycles["vpi"] == cycles["rtl"]

    names = waves["rtl"].codes.keys() & waves["vpi"].codes.keys()
    assert {"m_axi_wdata", "compute.array.sum[3][4]"} <= names
    assert len(names) > 0.9 * len(waves["rtl"].codes)
    for name in names:
        # The simulators change the inputs at different points of a cycle, so compare just before each rising edge.
        for time in range(5, 10 * cycles["rtl"], 10):
            rtl, vpi = waves["rtl"].digits(name, time), waves["vpi"].digits(name, time)
            assert rtl == vpi or all(a == b or b in "xz" for a, b in zip(rtl, vpi, strict=True)), (name, time)
