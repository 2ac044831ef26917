// One lane's copy of the two look-up tables. An entry shows the cycle after its read.
`default_nettype none

module weft_lookup #(
    parameter integer BUS_BYTES = 16
) (
    input wire clk_i,

    input wire                                               write_i,
    input wire [$clog2(weft_pkg::TABLE_BYTES/BUS_BYTES)-1:0] write_word_i,
    input wire [                            8*BUS_BYTES-1:0] write_data_i,

    input  wire        read_i,
    input  wire [ 8:0] index_i,  // the second table's entries are from 256 up
    output wire [31:0] entry_o
);
  localparam integer ENTRY_BITS = $clog2(BUS_BYTES / 4);

  wire [8*BUS_BYTES-1:0] word;
  logic [ENTRY_BITS-1:0] entry_q;

  weft_sram #(.WIDTH(8 * BUS_BYTES), .WORDS(weft_pkg::TABLE_BYTES / BUS_BYTES)) sram (
      .clk_i, .write_i, .write_address_i(write_word_i), .write_lanes_i(1'b1), .write_data_i,
      .read_i, .read_address_i(index_i[8:ENTRY_BITS]), .read_data_o(word)
  );

  always_ff @(posedge clk_i) if (read_i) entry_q <= index_i[ENTRY_BITS-1:0];

  assign entry_o = word[32*entry_q+:32];
endmodule

`default_nettype wire
