// Simulation only: sits in every weft_sram and notes its latest write for the harness, which clears `lane_count`. It
// runs on the SRAM's own clock, so a write that a clock gate holds back is none.
`default_nettype none

/* verilator coverage_off */
/* verilator tracing_off */
module weft_sram_watch #(
    parameter integer LANES = 1
) (
    input wire        clk_i,
    input wire        write_i,
    input wire [31:0] address_i,
    input wire [63:0] lanes_i
);
  logic [7:0] lane_count  /*verilator public_flat_rd*/;
  logic [31:0] address  /*verilator public_flat_rd*/;
  logic [63:0] lanes  /*verilator public_flat_rd*/;

  // No Verilog reads these, so blocking writes cannot race.
  /* verilator lint_off BLKSEQ */
  always @(posedge clk_i) begin
    if (write_i) begin
      lane_count = 8'(LANES);
      address = address_i;
      lanes = lanes_i;
    end
  end
  /* verilator lint_on BLKSEQ */
endmodule

bind weft_sram weft_sram_watch #(.LANES(LANES)) watch (
    .clk_i, .write_i, .address_i(32'(write_address_i)), .lanes_i(64'(write_lanes_i))
);

`default_nettype wire
