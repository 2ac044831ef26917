// A copy of the look-up tables for each lane. The drain and the vector unit share them, and the drain goes first. A
// write lands at the end of the next cycle, as a scratchpad's does, and an entry shows the cycle after its read.
`default_nettype none

module weft_tables #(
    parameter integer BUS_BYTES    = 16,
    parameter integer DRAIN_LANES  = 16,
    parameter integer VECTOR_LANES = 16,
    parameter integer COPIES       = 16   // the greater of the two
) (
    input  wire clk_i,
    output wire moving_o,  // something may change at the next edge

    input wire                                               write_i,
    input wire [$clog2(weft_pkg::TABLE_BYTES/BUS_BYTES)-1:0] write_word_i,
    input wire [                            8*BUS_BYTES-1:0] write_data_i,

    input  wire                 drain_read_i,
    input  wire [ 9*COPIES-1:0] drain_indexes_i,
    input  wire                 vector_read_i,
    input  wire [ 9*COPIES-1:0] vector_indexes_i,
    output wire [32*COPIES-1:0] entries_o
);
  logic write_q;
  logic [$clog2(weft_pkg::TABLE_BYTES/BUS_BYTES)-1:0] word_q;
  logic [8*BUS_BYTES-1:0] data_q;

  assign moving_o = write_i || write_q || drain_read_i || vector_read_i;

  always_ff @(posedge clk_i) begin
    write_q <= write_i;
    if (write_i) {word_q, data_q} <= {write_word_i, write_data_i};
  end

  for (genvar l = 0; l < COPIES; l = l + 1) begin : lanes
    wire drains = l < DRAIN_LANES && (VECTOR_LANES <= l || drain_read_i);

    weft_lookup #(.BUS_BYTES(BUS_BYTES)) lookup (
        .clk_i, .write_i(write_q), .write_word_i(word_q), .write_data_i(data_q),
        .read_i((l < DRAIN_LANES && drain_read_i) || (l < VECTOR_LANES && vector_read_i)),
        .index_i(drains ? drain_indexes_i[9*l+:9] : vector_indexes_i[9*l+:9]), .entry_o(entries_o[32*l+:32])
    );
  end
endmodule

`default_nettype wire
