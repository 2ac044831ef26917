// The one memory of the core, for a foundry macro to replace: a write port with lane enables, and a registered read
// port whose data holds until the next read. As it stands it becomes block RAM in an FPGA.
`default_nettype none

module weft_sram #(
    parameter integer WIDTH = 8,
    parameter integer WORDS = 2,
    parameter integer LANES = 1
) (
    input wire clk_i,

    input wire                     write_i,
    input wire [$clog2(WORDS)-1:0] write_address_i,
    input wire [        LANES-1:0] write_lanes_i,
    input wire [        WIDTH-1:0] write_data_i,

    input  wire                      read_i,
    input  wire  [$clog2(WORDS)-1:0] read_address_i,
    output logic [        WIDTH-1:0] read_data_o
);
  localparam integer LANE_BITS = WIDTH / LANES;

  // A nonblocking write to an array inside a loop is beyond Verilator 5.006. Nothing reads `words` after the write, so
  // a blocking one means the same, which tests/formal proves. It also saves time by writing a whole word at once.
`ifdef VERILATOR
  `define WEFT_BECOMES =
  `define WEFT_WHOLE_WORD (&write_lanes_i)
`else
  `define WEFT_BECOMES <=
  `define WEFT_WHOLE_WORD 1'b0
`endif

  (* no_rw_check *) logic [WIDTH-1:0] words[0:WORDS-1]  /*verilator public_flat_rd*/;

  always @(posedge clk_i) begin
    if (read_i) begin
      read_data_o <= words[read_address_i];
      // Undefined, so that any reliance on it shows.
      if (write_i && write_address_i == read_address_i) read_data_o <= 'x;
    end
    /* verilator lint_off BLKSEQ */
    if (write_i && `WEFT_WHOLE_WORD) begin
      words[write_address_i] `WEFT_BECOMES write_data_i;
    end else if (write_i) begin
      for (int unsigned lane = 0; lane < LANES; lane = lane + 1) begin
        if (write_lanes_i[lane]) begin
          words[write_address_i][LANE_BITS*lane+:LANE_BITS] `WEFT_BECOMES write_data_i[LANE_BITS*lane+:LANE_BITS];
        end
      end
    end
  end
  /* verilator lint_on BLKSEQ */

  `undef WEFT_BECOMES
  `undef WEFT_WHOLE_WORD
endmodule

`default_nettype wire
