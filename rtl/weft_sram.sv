// The one memory of the core, for a foundry macro to replace: a write port with lane enables, and a registered read
// port whose data holds until the next read.
module weft_sram #(
    parameter integer WIDTH = 8,
    parameter integer WORDS = 2,
    parameter integer LANES = 1
) (
    input logic clk_i,

    input logic                     write_i,
    input logic [$clog2(WORDS)-1:0] write_address_i,
    input logic [        LANES-1:0] write_lanes_i,
    input logic [        WIDTH-1:0] write_data_i,

    input  logic                     read_i,
    input  logic [$clog2(WORDS)-1:0] read_address_i,
    output logic [        WIDTH-1:0] read_data_o
);
  localparam integer LANE_BITS = WIDTH / LANES;

  logic [WIDTH-1:0] words[0:WORDS-1]  /*verilator public_flat_rd*/;

  // Only this block touches `words`, so blocking writes cannot race, and they simulate faster.
  /* verilator lint_off BLKSEQ */
  always @(posedge clk_i) begin
    if (read_i) begin
      read_data_o <= words[read_address_i];
      // Reading a word while it is written is undefined. Wrong data makes any reliance on it show.
      if (write_i && write_address_i == read_address_i) read_data_o <= ~words[read_address_i];
    end
    if (write_i) begin
      if (&write_lanes_i) begin
        words[write_address_i] = write_data_i;
      end else begin
        for (int unsigned lane = 0; lane < LANES; lane = lane + 1) begin
          if (write_lanes_i[lane]) begin
            words[write_address_i][LANE_BITS*lane+:LANE_BITS] = write_data_i[LANE_BITS*lane+:LANE_BITS];
          end
        end
      end
    end
  end
  /* verilator lint_on BLKSEQ */
endmodule
