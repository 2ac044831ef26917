// The one clock gate of the core, for a library's integrated cell to replace. An edge passes if either enable was high
// before it. The Verilog gates only logic that would hold still anyway, so with WEFT_NO_CLOCK_GATES, which suits an
// FPGA, the core does the same in the same cycles.
`default_nettype none

module weft_clock_gate (
    input  wire clk_i,
    /* verilator lint_off UNUSEDSIGNAL */  // without gates
    input  wire enable_i,
    input  wire test_enable_i,
    /* verilator lint_on UNUSEDSIGNAL */
    output wire clk_o
);
`ifdef WEFT_NO_CLOCK_GATES
  assign clk_o = clk_i;
`else
  logic open_q;

  always_latch if (!clk_i) open_q = enable_i || test_enable_i;

  assign clk_o = clk_i && open_q;
`endif
endmodule

`default_nettype wire
